//! What the journals of some stages say, taken together. Pairs belong to a binary, whichever trial or stage gave it.

use std::collections::HashMap;

use anyhow::Result;
use indexmap::IndexMap;
use pgolab_stats::selection::Figures;
use pgolab_stats::{Pairs, Ratio, geometric_mean};

use crate::journal::{BenchmarkRow, BuildRow, CheckRow, LongRunRow, Row, SampleRow};
use crate::{Failure, ResultsFolder, Status, pairs};

type Key = (String, String);

#[derive(Default)]
pub(super) struct Evidence {
    benchmarks: IndexMap<String, BenchmarkRow>,
    /// By program and cell.
    builds: HashMap<Key, BuildRow>,
    /// Both by benchmark and binary.
    failures: HashMap<Key, Failure>,
    pairs: HashMap<Key, Pairs>,
}

impl Evidence {
    /// Gives how many pairs the stage timed, and in how many seconds.
    pub fn add(&mut self, folder: &ResultsFolder) -> Result<(usize, f64)> {
        self.benchmarks.extend(BenchmarkRow::read_all(folder)?.into_iter().map(|row| (row.benchmark.clone(), row)));
        self.builds
            .extend(BuildRow::read_all(folder)?.into_iter().map(|it| ((it.program.clone(), it.cell.clone()), it)));
        let failed = CheckRow::read_all(folder)?.into_iter().filter(|row| row.status != Status::Ok);
        self.failures.extend(failed.map(|row| ((row.benchmark, row.binary), Failure::new(row.status, row.detail))));

        let (samples, long_runs) = (SampleRow::read_all(folder)?, LongRunRow::read_as_samples(folder)?);
        for ((benchmark, binary), new) in pairs::by_treatment(&samples, &long_runs) {
            let all = self.pairs.entry((benchmark.into(), binary.into())).or_default();
            all.short.extend(new.short);
            all.long.extend(new.long);
        }
        Ok((samples.len() / 2, samples.last().map_or(0.0, |last| last.started_ms as f64 / 1000.0)))
    }

    /// A cell against another, over those benchmarks of the wanted programs that work in the other. `None` if there are
    /// none, and an error if the cell breaks one.
    pub fn compare(&self, cell: &str, base: &str, is_wanted: impl Fn(&str) -> bool) -> Result<Option<Figures>, String> {
        let (mut times, mut sizes) = (Vec::new(), Vec::new());
        for row in self.benchmarks.values().filter(|row| row.status.is_usable() && is_wanted(&row.program)) {
            let Ok(base) = self.working_build(row, base) else { continue };
            let head = self.working_build(row, cell).map_err(|failure| format!("{}: {failure}", row.benchmark))?;
            let pairs = self.pairs.get(&(row.benchmark.clone(), head.binary.clone()));
            let time = if head.binary == base.binary { Some(Ratio::ONE) } else { pairs.and_then(Pairs::ratio) };
            times.push(time.ok_or_else(|| format!("{}: it has too few pairs", row.benchmark))?);
            sizes.push(size_ratio(head, base));
        }
        Ok(Ratio::geometric_mean(&times).zip(geometric_mean(sizes)).map(|(time, size)| Figures { time, size }))
    }

    fn working_build(&self, benchmark: &BenchmarkRow, cell: &str) -> Result<&BuildRow, Failure> {
        let build = self.builds.get(&(benchmark.program.clone(), cell.into()));
        let build = build.ok_or_else(|| Failure::new(Status::BuildFailed, "the journal has no build of it"))?;
        if build.status != Status::Ok {
            return Err(Failure::new(build.status, &build.detail));
        }
        self.failures.get(&(benchmark.benchmark.clone(), build.binary.clone())).cloned().map_or(Ok(build), Err)
    }
}

pub(super) fn size_ratio(head: &BuildRow, base: &BuildRow) -> f64 {
    head.code_bytes.max(1) as f64 / base.code_bytes.max(1) as f64
}
