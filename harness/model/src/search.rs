//! `tune.json`: all that a search has tried, planned and concluded. It is saved after every step, for resuming.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use pgolab_stats::Ratio;
use pgolab_stats::sampler::Sampler;
use pgolab_stats::selection::{Figures, Objective, Shortfall};
use serde::{Deserialize, Serialize};

use crate::claim::Occupied;
use crate::families::Families;
use crate::{ResultsFolder, files};

const FILE: &str = "tune.json";
pub const CONFIRMATION: &str = "confirmation";

/// Rises when a key is removed or changes its meaning.
pub const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub format_version: u32,
    /// A hash of all that shapes the search. Only one with the same may take it up.
    pub identity: String,
    pub objective: Objective,
    pub sampler: Sampler,
    pub budget_s: f64,
    pub spent_s: f64,
    /// The part of that which went on building trials.
    pub building_s: f64,
    /// The group whose benchmarks decide, unless all do.
    pub group: Option<String>,
    pub families: Families,
    pub trials: Vec<Trial>,
    pub stages: Vec<Stage>,
    /// Present once it has finished.
    pub finalists: Option<Vec<Finalist>>,
    pub winner: Option<usize>,
}

/// One setting that was tried. Its figures are from screening, so those of the best are partly luck.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub name: String,
    /// Only those that are searched.
    pub knobs: IndexMap<String, String>,
    /// A hash of its binaries, on the searched families.
    pub binaries: String,
    pub size: Option<f64>,
    pub time: Option<Ratio>,
    pub fate: Fate,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// It is worth timing.
    Waiting,
    Timed,
    /// Its code is too large for the objective, so it is not timed.
    TooLarge,
    /// Its binaries are those of an earlier trial, or with `None` those of the defaults.
    SameAs(Option<usize>),
    Failed(String),
}

/// One sweep, in a results folder of that name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stage {
    pub name: String,
    /// Trials are first timed on rung 1, in any number of stages.
    pub rung: u32,
    pub trials: Vec<usize>,
    pub pairs: u32,
    /// Present once it has run.
    pub cost: Option<Cost>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Cost {
    pub timing_s: f64,
    pub pairs_timed: usize,
    pub other_s: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finalist {
    pub trial: usize,
    /// Both are from fresh runs, with intervals that hold for all the finalists together.
    pub held_out: Option<Figures>,
    pub searched: Option<Figures>,
    pub verdict: Verdict,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Confirmed,
    Short(Shortfall),
    Failed(String),
}

impl Finalist {
    /// The figures that decide: from the held-out families, if there are any.
    pub fn deciding(&self) -> Option<Figures> {
        self.held_out.or(self.searched)
    }
}

impl Stage {
    pub fn is_confirmation(&self) -> bool {
        self.name == CONFIRMATION
    }
}

/// A folder that is one search's alone, for as long as this lives.
pub struct TuneClaim {
    pub root: PathBuf,
    pub search: Search,
    /// Whether an earlier run began it.
    pub is_resumed: bool,
    _lock: File,
}

impl Search {
    /// Reads a finished search. `None` if the folder is not a search's.
    pub fn open(root: &Path) -> Result<Option<Self>> {
        if !root.join(FILE).is_file() {
            return Ok(None);
        }
        let search = Self::read(root)?;
        ensure!(search.is_finished(), "the search in {} has not finished; the same command resumes it", root.display());
        Ok(Some(search))
    }

    /// The results of a sweep, or those of a search's confirmation.
    pub fn results_in(root: &Path) -> Result<ResultsFolder> {
        ResultsFolder::open(&Self::open(root)?.map_or(root.into(), |_| root.join(CONFIRMATION)))
    }

    pub fn is_finished(&self) -> bool {
        self.finalists.is_some()
    }

    fn read(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        let damaged = || format!("cannot read {}", path.display());
        let json: serde_json::Value = serde_json::from_str(&crate::read_text(&path)?).with_context(damaged)?;
        let found = &json["format_version"];
        ensure!(*found == FORMAT_VERSION, "this search has format {found}, and this pgolab reads {FORMAT_VERSION}");
        let search: Self = serde_json::from_str(&crate::read_text(&path)?).with_context(damaged)?;
        let twins = search.trials.iter().filter_map(|it| if let Fate::SameAs(twin) = it.fate { twin } else { None });
        let staged = search.stages.iter().flat_map(|stage| stage.trials.iter().copied());
        let finalists = search.finalists.iter().flatten().map(|finalist| finalist.trial);
        let is_whole = twins.chain(staged).chain(finalists).chain(search.winner).all(|it| it < search.trials.len());
        ensure!(is_whole, "{}: it lacks some of its trials", damaged());
        Ok(search)
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        files::write_json(&root.join(FILE), self)
    }

    /// Begins this search in an empty folder, or takes up an earlier run of it.
    pub fn claim(&self, root: &Path) -> Result<Result<TuneClaim, Occupied>> {
        let Some(lock) = files::lock_folder(root)? else { return Ok(Err(Occupied::InUse)) };
        let is_resumed = root.join(FILE).is_file();
        let search = if is_resumed {
            match Self::read(root).ok().filter(|earlier| earlier.identity == self.identity) {
                Some(earlier) => earlier,
                None => return Ok(Err(Occupied::OtherSearch)),
            }
        } else if files::entries(root)?.is_empty() {
            self.save(root).map(|()| self.clone())?
        } else {
            return Ok(Err(Occupied::NotEmpty));
        };
        Ok(Ok(TuneClaim { root: root.into(), search, is_resumed, _lock: lock }))
    }
}
