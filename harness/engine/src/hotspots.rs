//! Samples where a benchmark's time goes, in one cell or in two.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use pgolab_model::{Progress, StackSamples};
use pgolab_stats::Ratio;

use crate::rebuild::{Noted, Rebuild, Rebuilt};
use crate::timing::{FixedSchedule, Treatment, Verified, effort};

/// The cells take turns, so that a slow moment of the machine, or one unlucky process, falls on each alike.
const ROUNDS: u32 = 4;

/// A driver is asked for about this much work at a time.
const BATCH: Duration = Duration::from_millis(30);

pub struct Hotspots {
    /// One for each cell.
    pub samples: Vec<StackSamples>,
    /// With two cells, the second one's time over the first one's. It comes from pairs that were not sampled.
    pub time_ratio: Option<Ratio>,
}

/// Samples each cell for about `time`.
pub fn sample(rebuild: Rebuild<'_>, time: Duration, progress: &dyn Progress) -> Result<Noted<Hotspots>> {
    rebuild.ask(progress, |rebuilt| {
        let binaries = rebuilt.builds.iter().map(|build| build.verified()).collect::<Result<Vec<_>>>()?;
        let calls = binaries.iter().map(|binary| calls_in_a_batch(binary)).collect::<Result<Vec<_>>>()?;
        let mut samples = vec![StackSamples::default(); binaries.len()];
        progress.begin("Sampling", ROUNDS as usize);
        for _ in 0..ROUNDS {
            for (place, binary) in binaries.iter().enumerate() {
                sample_once(binary, calls[place], time / ROUNDS, &mut samples[place])?;
            }
            progress.step();
        }
        ensure!(samples.iter().all(|it| it.total() > 0), "no sample fell within the benchmark; raise --seconds");
        Ok(Hotspots { samples, time_ratio: time_ratio(rebuilt)? })
    })
}

fn calls_in_a_batch(binary: &Verified) -> Result<u64> {
    let alone = Treatment::new("", binary.clone(), binary.clone());
    effort::fill_sample(&[alone], BATCH).map(|(calls, _)| calls)
}

/// A plain program is started again until the time has passed.
fn sample_once(binary: &Verified, calls: u64, time: Duration, samples: &mut StackSamples) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < time {
        samples.extend(binary.executable.sample_stacks(binary.benchmark(), calls, time)?);
    }
    Ok(())
}

fn time_ratio(rebuilt: &Rebuilt<'_>) -> Result<Option<Ratio>> {
    match &rebuilt.builds[..] {
        [base, head] if base.row.binary == head.row.binary => Ok(Some(Ratio::ONE)),
        [base, head] => {
            let mut schedule = FixedSchedule::new(&rebuilt.pipeline.plan.experiment.measurement);
            Ok(Some(rebuilt.time([base, head], &mut schedule)?.1))
        }
        _ => Ok(None),
    }
}
