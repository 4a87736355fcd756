//! What the journals of some stages say of a trial. Pairs belong to a binary, whichever trial or stage gave it.

use pgolab_model::means::{Term, mean};
use pgolab_model::pairs::{self, PairsByTreatment};
use pgolab_model::{Attempt, BenchmarkRow, BuildRow, Failure, Observations, Status};
use pgolab_stats::selection::Figures;
use pgolab_stats::{Pairs, Ratio};

pub(super) struct Evidence<'a> {
    seen: &'a Observations,
    pairs: PairsByTreatment<'a>,
}

impl<'a> Evidence<'a> {
    pub fn new(seen: &'a Observations) -> Self {
        Self { seen, pairs: pairs::by_treatment(&seen.samples, &seen.long_runs) }
    }

    /// A cell against another, over those wanted benchmarks that work in the other. `None` if there are none. It is an
    /// error if the cell breaks any benchmark, wanted or not.
    pub fn compare(
        &self,
        cell: &str,
        base: &str,
        is_wanted: impl Fn(&BenchmarkRow) -> bool,
    ) -> Result<Option<Figures>, String> {
        let (mut times, mut sizes) = (Vec::new(), Vec::new());
        for row in self.seen.benchmarks.values().filter(|row| row.status.is_usable()) {
            let Ok(base) = self.working_build(row, base) else { continue };
            let head = self.working_build(row, cell).map_err(|failure| format!("{}: {failure}", row.benchmark))?;
            if !is_wanted(row) {
                continue;
            }
            let pairs = self.pairs.get(&(row.benchmark.as_str(), head.binary.as_str()));
            let time = if head.binary == base.binary { Some(Ratio::ONE) } else { pairs.and_then(Pairs::ratio) };
            let term = |ratio| Term { program: &row.program, benchmark: &row.benchmark, ratio };
            times.push(term(time.ok_or_else(|| format!("{}: it has too few pairs", row.benchmark))?));
            sizes.push(term(Ratio::exactly(size_ratio(head, base))));
        }
        Ok(mean(&times).zip(mean(&sizes)).map(|(time, size)| Figures { time, size: size.estimate }))
    }

    fn working_build(&self, benchmark: &BenchmarkRow, cell: &str) -> Attempt<&BuildRow> {
        let build = self.seen.build(&benchmark.program, cell);
        let build = build.ok_or_else(|| Failure::new(Status::BuildFailed, "the journal has no build of it"))?;
        if build.status != Status::Ok {
            return Err(Failure::new(build.status, &build.detail));
        }
        self.seen.failure(&benchmark.benchmark, &build.binary).map_or(Ok(build), Err)
    }
}

pub(super) fn size_ratio(head: &BuildRow, base: &BuildRow) -> f64 {
    head.code_bytes.max(1) as f64 / base.code_bytes.max(1) as f64
}
