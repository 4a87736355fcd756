//! `pgolab diff`.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_contract::record::BuildRecord;
use pgolab_model::{BuildRow, Inlines, Listings, NamePattern, ResultsFolder};
use pgolab_report::diff::{
    ActivityDiff, CellPair, Decisions, SizeDiff, describe_decisions, describe_sizes, find_cells, listing_diff,
};
use pgolab_report::format::{count, plural};

use crate::exit::Exit;
use crate::stored::{Inputs, StoredResults};
use crate::{activity, output};

/// Explain the difference in code between two cells of a sweep or a gate, from the total down to a method's instructions
#[derive(clap::Args)]
pub struct Options {
    /// A results folder
    #[arg(value_name = "DIR")]
    results: PathBuf,

    /// A cell: its name, or enough of KNOB=VALUE,... to single it out
    #[arg(long, value_name = "CELL", default_value = "baseline")]
    base: String,

    /// The cell to compare with it [default: the other cell, if there are two]
    #[arg(long, value_name = "CELL")]
    head: Option<String>,

    /// Only programs whose name contains this; `*` stands for any text
    #[arg(long, value_name = "PATTERN")]
    program: Option<NamePattern>,

    /// Rank by what ran in the benchmarks whose name contains this, and not by bytes
    #[arg(long, value_name = "PATTERN")]
    benchmark: Option<NamePattern>,

    /// Show the guards, inline decisions and instructions that differ in methods whose name contains this
    #[arg(long, value_name = "PATTERN")]
    method: Option<NamePattern>,

    /// The most entries in each list, or methods shown
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,

    #[command(flatten)]
    inputs: Inputs,
}

/// A program's builds in the base and in the head.
struct Sides<'a> {
    program: &'a str,
    builds: &'a [BuildRow; 2],
    records: [BuildRecord; 2],
    /// The benchmarks that were asked for, with what ran in each, if that is known.
    benchmarks: Vec<(&'a str, Option<ActivityDiff>)>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let stored @ StoredResults { folder, manifest, .. } = &StoredResults::open(&options.results)?;
    let pair = find_cells(&manifest.experiment, &options.base, options.head.as_deref())?;
    let mut cells = CellPair::find(folder, &options.base, options.head.as_deref())?;
    let wanted = options.benchmark.as_ref().map(|pattern| stored.benchmarks(pattern)).transpose()?.unwrap_or_default();
    cells.programs.retain(|built| wanted.is_empty() || wanted.iter().any(|row| row.program == built.program));
    if let Some(pattern) = &options.program {
        cells.programs.retain(|built| pattern.matches(&built.program));
        ensure!(!cells.programs.is_empty(), "no program in these results matches `{pattern}`");
    }

    let mut text = format!("base: {}\nhead: {}\n", cells.base, cells.head);
    if let [base, head] = &cells.toolchains
        && base != head
    {
        text += &format!("The base's toolchain is {base}.\nThe head's toolchain is {head}.\n");
    }
    let mut programs = Vec::new();
    for built in &cells.programs {
        match &built.builds {
            Ok(builds @ [base, head]) => {
                let records = [folder.store.read_record(&base.build)?, folder.store.read_record(&head.build)?];
                let mut benchmarks = Vec::new();
                for row in wanted.iter().filter(|row| row.program == built.program) {
                    benchmarks.push((&*row.benchmark, activity::find(stored, row, pair, builds, &options.inputs)?));
                }
                programs.push(Sides { program: &built.program, builds, records, benchmarks });
            }
            Err(reason) => text += &format!("Left out: {}, {reason}.\n", built.program),
        }
    }
    let differences = match &options.method {
        Some(pattern) => methods(options, folder, &programs, pattern)?,
        None if options.benchmark.is_some() => programs.iter().map(|sides| what_ran(options, sides)).join("\n"),
        None => sizes(options, &programs),
    };
    output::print(format!("{text}\n{differences}"))?;
    Ok(if programs.len() < cells.programs.len() { Exit::WrongOutputOrFailedBuild } else { Exit::Pass })
}

fn what_ran(options: &Options, sides: &Sides<'_>) -> String {
    let describe = |(name, activity): &(&str, Option<ActivityDiff>)| match activity {
        Some(activity) => format!("benchmark: {name}\n{}\n", activity.describe(options.top).join("\n\n")),
        None => format!(
            "benchmark: {name}\nThe calls of these cells cannot be counted, so this goes by bytes. \
             `pgolab hotspots` shows what ran.\n\n{}",
            sizes(options, std::slice::from_ref(sides))
        ),
    };
    sides.benchmarks.iter().map(describe).join("\n")
}

fn sizes(options: &Options, programs: &[Sides<'_>]) -> String {
    let mut diff = SizeDiff::default();
    for Sides { program, records: [base, head], .. } in programs {
        diff.add(program, base, head);
    }
    let hint = if diff.methods.is_empty() { "" } else { "\nAdd --method NAME to see why a method changed.\n" };
    describe_sizes(&diff, options.top) + hint
}

fn methods(options: &Options, folder: &ResultsFolder, programs: &[Sides<'_>], pattern: &NamePattern) -> Result<String> {
    let (mut shown, mut same, mut unseen) = (Vec::new(), 0, 0);
    for sides in programs {
        let names = sides.records.iter().flat_map(|record| &record.methods).map(|method| method.method.as_str());
        let names: BTreeSet<_> = names.filter(|name| pattern.matches(name) && sides.events(name) != Some(0)).collect();
        if names.is_empty() {
            continue;
        }
        let [base, head] = sides.builds.each_ref().map(|build| -> Result<_> {
            let listings = pgolab_backend::listings(&folder.store, build, pattern, options.inputs.pgoc.as_deref())?;
            Ok(Evidence { inlines: folder.store.read_inlines(&build.build)?, listings })
        });
        let evidence = [base?, head?];
        for name in names.into_iter().sorted_by_key(|name| Reverse((sides.events(name), sides.growth(name).abs()))) {
            if shown.len() == options.top {
                unseen += 1;
            } else if let Some(text) = sides.explain(name, &evidence)? {
                shown.push(text);
            } else {
                same += 1;
            }
        }
    }
    ensure!(
        shown.len() + same + unseen > 0,
        "no method {}matches `{pattern}`; one that is inlined everywhere has no code of its own",
        if options.benchmark.is_some() { "that ran " } else { "" }
    );
    shown.extend((same > 0).then(|| format!("The same on both sides: {}.\n", plural(same, "matching method"))));
    shown.extend((unseen > 0).then(|| format!("Beyond --top: {}.\n", plural(unseen, "matching method"))));
    Ok(shown.join("\n"))
}

/// What explains one build's methods, besides its record.
struct Evidence {
    inlines: Inlines,
    listings: Option<Listings>,
}

impl Sides<'_> {
    fn sizes(&self, name: &str) -> [Option<u64>; 2] {
        let size = |record: &BuildRecord| {
            record.methods.iter().filter(|it| it.method == name).map(|it| u64::from(it.code_bytes)).sum1()
        };
        self.records.each_ref().map(size)
    }

    /// How busy a method was in the benchmarks that were asked for, if that is known.
    fn events(&self, name: &str) -> Option<u64> {
        self.benchmarks.iter().filter_map(|(_, activity)| Some(activity.as_ref()?.events(name))).sum1()
    }

    fn growth(&self, name: &str) -> i64 {
        let [base, head] = self.sizes(name).map(|size| size.unwrap_or(0) as i64);
        head - base
    }

    /// `None` if nothing differs.
    fn explain(&self, name: &str, evidence: &[Evidence; 2]) -> Result<Option<String>> {
        let [base, head] = [0, 1].map(|side| Decisions::read(name, &self.records[side], &evidence[side].inlines));
        let (base, head) = (base?, head?);
        let (guards, inlines) = (base.changed_guards(&head), base.changed_inlines(&head));
        let sizes = self.sizes(name);
        // A side with no code has an empty listing, which is not the same as a missing one.
        let [base, head] = [0, 1].map(|side| match sizes[side] {
            Some(_) => evidence[side].listings.as_ref()?.get(name).map(String::as_str),
            None => Some(""),
        });
        let listing = base.zip(head).map(|(base, head)| listing_diff(base, head));
        let has_lost_a_listing = listing.is_none() && evidence.iter().all(|side| side.listings.is_some());
        if guards.is_empty()
            && inlines.as_ref().is_none_or(Vec::is_empty)
            && listing.as_ref().is_none_or(String::is_empty)
            && !has_lost_a_listing
            && self.growth(name) == 0
        {
            return Ok(None);
        }
        let [base, head] = sizes.map(|size| size.map_or("no code".into(), |size| count(size) + " bytes"));
        Ok(Some(format!(
            "{}  {name}\n{base} in the base, {head} in the head.\n\n{}\n{}\n{}",
            self.program,
            describe_decisions("Guards", &guards),
            inlines.map_or("These results hold no inline decisions to compare.\n".into(), |it| describe_decisions(
                "Inline decisions",
                &it
            )),
            match listing.as_deref() {
                None => "These results hold no machine code to compare.\n".into(),
                Some("") => "Instructions that differ: none.\n".into(),
                Some(listing) => format!("Listing:\n{listing}"),
            },
        )))
    }
}
