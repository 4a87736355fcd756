//! The `[measurement]` table.

use std::time::Duration;

use anyhow::{Result, ensure};
use pgolab_stats::MIN_PAIRS;
use serde::{Deserialize, Serialize};

pub const MAX_PAIRS: u32 = 1000;
const USUAL_SAMPLE_MS: f64 = 6.0;
const MAX_LONG_RUN_MS: f64 = 600_000.0;
const DAY_IN_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Measurement {
    /// Pairs for each treatment. If absent, slow benchmarks get fewer than quick ones.
    pub pairs: Option<u32>,
    /// How long the timed part of a sample should last. It is preceded by as long a warm-up. If absent, a sweep shortens
    /// the samples that lose nothing by it.
    pub sample_ms: Option<f64>,
    /// The least time of a long run. With 0 there are none. If absent, a gate's are longer than a sweep's.
    pub long_run_ms: Option<f64>,
    /// Seeds the order of the runs.
    pub seed: u64,
    pub build_timeout_s: f64,
    pub run_timeout_s: f64,
    /// The most resident memory of any build or run, in MiB.
    pub memory_mb: u64,
    /// Whether to count guard hits and misses, which takes a second build of each distinct binary.
    pub counts: bool,
}

impl Default for Measurement {
    fn default() -> Self {
        Self {
            pairs: None,
            sample_ms: None,
            long_run_ms: None,
            seed: 0,
            build_timeout_s: 120.0,
            run_timeout_s: 30.0,
            memory_mb: 4096,
            counts: true,
        }
    }
}

impl Measurement {
    pub(super) fn validate(&self) -> Result<()> {
        ensure!(
            self.pairs.is_none_or(|pairs| (MIN_PAIRS..=MAX_PAIRS).contains(&pairs) && pairs % 2 == 0),
            "`pairs` must be an even number from {MIN_PAIRS} to {MAX_PAIRS}, so that each side goes first equally often"
        );
        ensure!(self.memory_mb > 0, "`memory_mb` must be above 0");
        for (name, seconds) in [("build_timeout_s", self.build_timeout_s), ("run_timeout_s", self.run_timeout_s)] {
            ensure!(
                seconds > 0.0 && seconds <= DAY_IN_SECONDS,
                "`{name}` must be above 0 and at most {DAY_IN_SECONDS}"
            );
        }
        let sample_ms = self.sample_ms.unwrap_or(USUAL_SAMPLE_MS);
        ensure!(
            sample_ms > 0.0 && sample_ms / 1000.0 <= self.run_timeout_s / 10.0,
            "`sample_ms` must be above 0 and at most a tenth of `run_timeout_s`"
        );
        ensure!(
            self.long_run_ms.is_none_or(|ms| (0.0..=MAX_LONG_RUN_MS).contains(&ms)),
            "`long_run_ms` must be from 0 to {MAX_LONG_RUN_MS}"
        );
        Ok(())
    }

    /// The least time of a long run, or `None` if there are to be no long runs.
    pub fn long_run_time(&self, default: Duration) -> Option<Duration> {
        let time = self.long_run_ms.map_or(default, |ms| Duration::from_secs_f64(ms / 1000.0));
        (!time.is_zero()).then_some(time)
    }

    pub fn sample_time(&self) -> Duration {
        Duration::from_secs_f64(self.sample_ms.unwrap_or(USUAL_SAMPLE_MS) / 1000.0)
    }
}
