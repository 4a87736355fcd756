//! What a search is said to have found, and the files that it leaves for people and for the compiler.
//!
//! Only the confirmation's figures are ever stated. Those from screening chose the finalists, so they flatter them.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::settings;
use pgolab_model::search::{Fate, Finalist, Search, Trial, Verdict};
use pgolab_model::{Cell, Drafts, ResultsFolder, TOOLCHAIN};
use pgolab_stats::selection::{Figures, Objective, Shortfall};
use polars::prelude::{Column, DataFrame};

use crate::format::{interval, percent, plural};
use crate::page;
use crate::publish::PAGE;
use crate::report::Report;
use crate::table::{append_csv, columns};
use crate::text_table::TextTable;

pub const SETTINGS: &str = "settings.toml";
const TRIALS: &str = "trials.csv";

/// A finished search, with the tables of its confirmation.
#[derive(Clone, Copy)]
pub struct Findings<'a> {
    pub search: &'a Search,
    pub confirmation: &'a Report,
}

/// A file's name and text.
pub type File = (&'static str, String);

impl<'a> Findings<'a> {
    fn finalists(self) -> &'a [Finalist] {
        self.search.finalists.as_deref().unwrap_or_default()
    }

    fn winner(self) -> Option<&'a Finalist> {
        self.finalists().iter().find(|finalist| Some(finalist.trial) == self.search.winner)
    }

    /// The place in the confirmation's cells of the winner, or else of the defaults.
    fn chosen_cell(self) -> usize {
        let name = self.search.winner.map(|trial| &self.search.trials[trial].name);
        self.confirmation.experiment.cells.iter().position(|cell| Some(&cell.name) == name).unwrap_or(0)
    }

    pub fn headline(self) -> String {
        let Some((trial, figures)) = self.winner().and_then(|it| Some((it.trial, it.deciding()?))) else {
            return "Nothing beats the defaults".into();
        };
        let place = if self.has_holdout() { "the held-out families" } else { "fresh runs of the searched benchmarks" };
        format!("{} beats the defaults on {place}: {}", self.search.trials[trial].name, in_words(figures))
    }

    /// Sentences on what was asked, what was tried, and how the finalists were judged.
    pub fn grounds(self) -> Vec<String> {
        let Search { objective, sampler, trials, group, families, spent_s, budget_s, .. } = self.search;
        let limit = |fraction: f64| format!("{}%", (fraction * 1e8).round() / 1e6);
        let objective = match *objective {
            Objective::Time { max_code_growth } => {
                format!("least time with at most {} more code", limit(max_code_growth))
            }
            Objective::Size { max_slowdown } => format!("least code with at most {} more time", limit(max_slowdown)),
        };
        let fates = trials.iter().counts_by(|trial| fate(&trial.fate));
        let fates = ["timed", "too-large", "merged", "failed"].iter().filter_map(|it| Some((it, fates.get(it)?)));
        let fates = fates.map(|(fate, count)| format!("{count} {}", fate.replace('-', " "))).join(", ");
        let group = group.as_ref().map_or(String::new(), |group| format!(", in the group {group}"));
        let mut sentences = vec![
            format!("The objective was the {objective}{group}."),
            format!(
                "In {spent_s:.0} s of a budget of {budget_s:.0} s, the {sampler} sampler tried {} on {}{}{fates}.",
                plural(trials.len(), "setting"),
                families.searched.keys().join(", "),
                if fates.is_empty() { "" } else { ": " },
            ),
        ];
        let pairs = self.search.stages.last().map_or(0, |stage| stage.pairs);
        sentences.push(match self.finalists().len() {
            0 => "None gave new code that works and has the size that the objective asks, so there was no finalist.".into(),
            1 => format!("The one finalist was timed afresh, in {pairs} pairs a benchmark, with a 95% interval."),
            count => format!(
                "The {count} finalists were timed afresh, in {pairs} pairs a benchmark, with intervals that hold together at 95%."
            ),
        });
        sentences.push(if self.has_holdout() {
            format!("Held out of the search, to judge it: {}.", families.held_out.keys().join(", "))
        } else {
            let why = if families.searched.len() == 1 { "The corpus is a single family, so none" } else { "No family" };
            format!("{why} was held out, and the result says nothing about other programs.")
        });
        sentences
    }

    fn has_holdout(self) -> bool {
        !self.search.families.held_out.is_empty()
    }

    /// It has no rows if there was no finalist.
    pub fn finalist_table(self) -> TextTable {
        let groups = [("held-out", self.has_holdout()), ("searched", true)];
        let titles = groups.iter().filter(|(_, is_shown)| *is_shown).map(|(name, _)| name);
        let titles = titles.flat_map(|name| [format!("{name} time"), "interval".into(), "code".into()]);
        let cells = |figures: Option<Figures>| {
            figures.map_or(["-"; 3].map(String::from), |it| {
                [percent(it.time.estimate, 1), interval(it.time), percent(it.size, 2)]
            })
        };
        let row = |finalist: &Finalist| {
            let figures = [finalist.held_out, finalist.searched].into_iter().skip(usize::from(!self.has_holdout()));
            let name = self.search.trials[finalist.trial].name.clone();
            [name].into_iter().chain(figures.flat_map(cells)).chain([self.verdict(finalist).into()]).collect()
        };
        TextTable {
            header: ["finalist".into()].into_iter().chain(titles).chain(["verdict".into()]).collect(),
            rows: self.finalists().iter().map(row).collect(),
        }
    }

    fn verdict(self, finalist: &Finalist) -> &'static str {
        match (&finalist.verdict, self.search.objective) {
            (Verdict::Confirmed, _) if Some(finalist.trial) == self.search.winner => "winner",
            (Verdict::Confirmed, _) => "confirmed",
            (Verdict::Short(Shortfall::Time), Objective::Time { .. }) => "not shown to be faster",
            (Verdict::Short(Shortfall::Time), Objective::Size { .. }) => "not shown to be fast enough",
            (Verdict::Short(Shortfall::Size), Objective::Time { .. }) => "too much code",
            (Verdict::Short(Shortfall::Size), Objective::Size { .. }) => "not smaller",
            (Verdict::Failed(_), _) => "failed",
        }
    }

    /// Each knob in which the finalists and the defaults differ.
    fn knob_table(self) -> TextTable {
        let experiment = &self.confirmation.experiment;
        let row = |knob: &str, value: fn(&Cell, &str) -> String| {
            [knob.into()].into_iter().chain(experiment.cells.iter().map(|cell| value(cell, knob))).collect()
        };
        TextTable {
            header: row("knob", |cell, _| cell.name.clone()),
            rows: experiment
                .varying_axes()
                .iter()
                .map(|knob| row(knob, |cell, knob| cell.value(knob).into()))
                .collect(),
        }
    }

    /// Each trial that broke something, with what and how.
    pub fn failures(self) -> Vec<String> {
        let trials = self.search.trials.iter().enumerate();
        trials.filter_map(|(index, trial)| Some(format!("{}: {}", trial.name, self.failure(index)?))).collect()
    }

    fn failure(self, trial: usize) -> Option<&'a String> {
        let verdict = self.finalists().iter().find(|finalist| finalist.trial == trial).map(|it| &it.verdict);
        match (&self.search.trials[trial].fate, verdict) {
            (Fate::Failed(reason), _) | (_, Some(Verdict::Failed(reason))) => Some(reason),
            _ => None,
        }
    }

    /// The knobs of the winner, or else of the defaults, that are not as pgoc has them.
    pub fn assignments(self) -> String {
        let experiment = &self.confirmation.experiment;
        let cell = &experiment.cells[self.chosen_cell()];
        let toolchain =
            (cell.toolchain != experiment.default_toolchain).then(|| settings::line(TOOLCHAIN, &cell.toolchain));
        toolchain.into_iter().chain(cell.settings.changed().map(|(name, value)| settings::line(name, value))).collect()
    }

    /// `results` are the confirmation's. Settings that are already there stay as they are.
    pub fn write(self, root: &Path, results: &ResultsFolder) -> Result<()> {
        let (chosen, headline, grounds) = (self.chosen_cell(), self.headline(), self.grounds());
        let (tables, failures) = ([self.finalist_table(), self.knob_table()], self.failures());
        let search = page::Search { chosen, headline, grounds, tables, failures };
        let page = page::html(results, self.confirmation, Some(&search))?;
        let drafts = Drafts::in_folder(root)?;
        for (name, text) in self.small_files()?.into_iter().chain([(PAGE, page)]) {
            if name != SETTINGS || root.join(name).symlink_metadata().is_err() {
                let written = fs::write(drafts.file(name), text);
                written.with_context(|| format!("cannot write {}", root.join(name).display()))?;
            }
        }
        drafts.commit()
    }

    /// Whether the folder has all that [`Self::write`] writes.
    pub fn are_written(root: &Path) -> bool {
        [SETTINGS, TRIALS, PAGE].iter().all(|name| root.join(name).is_file())
    }

    /// Whether the folder's settings file sets other values than the search chose.
    pub fn are_settings_edited(self, root: &Path) -> bool {
        !settings::read(&root.join(SETTINGS)).is_ok_and(|there| there == settings::parse(&self.assignments()))
    }

    pub fn small_files(self) -> Result<Vec<File>> {
        let mut csv = Vec::new();
        append_csv(&mut csv, &self.trial_frame()?, true)?;
        let settings = format!("# {}.\n{}", self.headline(), self.assignments());
        Ok(vec![(SETTINGS, settings), (TRIALS, String::from_utf8(csv)?)])
    }

    fn trial_frame(self) -> Result<DataFrame> {
        let Search { trials, stages, .. } = self.search;
        let knobs = trials.first().into_iter().flat_map(|trial| trial.knobs.keys());
        let knobs = knobs.map(|it| {
            Column::new(it.into(), trials.iter().map(|trial| trial.knobs.get(it).map(String::as_str)).collect_vec())
        });
        let twin = |trial: &Trial| match trial.fate {
            Fate::SameAs(twin) => Some(twin.map_or("defaults", |twin| trials[twin].name.as_str())),
            _ => None,
        };
        let stages_of = |trial| stages.iter().filter(move |stage| stage.trials.contains(&trial));
        let numbered = trials.iter().enumerate().collect_vec();
        let outcome = columns!(for &(index, trial) in numbered;
            fate: fate(&trial.fate),
            same_as: twin(trial),
            last_stage: stages_of(index).next_back().map(|stage| stage.name.as_str()),
            size_ratio: trial.size,
            screening_pairs: stages_of(index).filter(|it| !it.is_confirmation()).map(|it| it.pairs).sum::<u32>(),
            screening_time_ratio: trial.time.map(|time| time.estimate),
            detail: self.failure(index).map(|reason| reason.lines().join(" ")),
        );
        let name = columns!(for trial in trials; trial: trial.name.as_str());
        Ok(DataFrame::new_infer_height([name, knobs.collect(), outcome].concat())?)
    }
}

fn fate(fate: &Fate) -> &'static str {
    match fate {
        Fate::Waiting | Fate::Timed => "timed",
        Fate::TooLarge => "too-large",
        Fate::SameAs(_) => "merged",
        Fate::Failed(_) => "failed",
    }
}

fn in_words(figures: Figures) -> String {
    format!(
        "time {} ({}) for {} code",
        percent(figures.time.estimate, 1),
        interval(figures.time),
        percent(figures.size, 2)
    )
}
