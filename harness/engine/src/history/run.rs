//! The loop that measures a history until no step can be narrowed, and then tests each step on fresh pairs.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use pgolab_backend::Toolchains;
use pgolab_model::gate::Metric;
use pgolab_model::history::{Confirmation, History, State, Timeline};
use pgolab_model::interrupt::{self, Interrupted};
use pgolab_model::{Experiment, Manifest, Observations, Progress, ResultsFolder, Silent, files};

use crate::pipeline::Pipeline;
use crate::timing::FixedSchedule;
use crate::{Plan, sweep};

/// Fixed in advance, and enough to show the least step even after allowing for hundreds of comparisons.
const CONFIRMING_PAIRS: u32 = 80;

/// Makes the cells and the toolchains of points.
pub(super) trait Workshop {
    /// The experiment whose cells are these points.
    fn experiment_of(&self, points: &[&str]) -> Result<Experiment>;

    fn open(&self, experiment: &Experiment) -> Result<Toolchains>;
}

pub(super) struct Run<'a> {
    /// Its only cell is the anchor.
    pub anchor: &'a Plan,
    pub workshop: &'a dyn Workshop,
    pub folder: &'a ResultsFolder,
    pub history: History,
    pub progress: &'a dyn Progress,
}

/// Turns a toolchain's failure into its reason, and warns of it.
pub(super) fn survive<T>(outcome: Result<T>, name: &str, progress: &dyn Progress) -> Result<Result<T, String>> {
    interrupt::check()?;
    match outcome {
        Err(error) if error.is::<Interrupted>() => Err(error),
        outcome => {
            Ok(outcome.map_err(|error| format!("{error:#}")).inspect_err(|it| progress.warn(&format!("{name}: {it}"))))
        }
    }
}

impl Run<'_> {
    pub fn finish(mut self) -> Result<()> {
        self.history.save(self.folder)?;
        while let Some(place) = self.next_point()? {
            self.measure(place)?;
            self.history.save(self.folder)?;
        }
        for (points, benchmarks) in self.untested_steps()? {
            self.confirm(points, &benchmarks)?;
            self.history.save(self.folder)?;
        }
        self.folder.mark_finished()
    }

    fn anchor_name(&self) -> &str {
        &self.anchor.experiment.baseline().name
    }

    /// A point that is due, or else the middle one of those that a step may lie at.
    fn next_point(&self) -> Result<Option<usize>> {
        let with_state = |place: &usize, state| self.history.points[*place].state == state;
        if let due @ Some(_) = (0..self.history.points.len()).find(|place| with_state(place, State::Due)) {
            return Ok(due);
        }
        let seen = Observations::read(self.folder)?;
        let suspects = Timeline::new(&self.history, self.anchor_name(), &seen).suspects();
        let skipped =
            suspects.iter().map(|it| it.between().filter(|place| with_state(place, State::Skipped)).collect_vec());
        Ok(skipped.filter_map(|places| places.get(places.len() / 2).copied()).min())
    }

    /// Gives the reason if one of the toolchains is broken.
    fn plan_of(&self, points: &[&str]) -> Result<Result<Plan, String>> {
        let open = |experiment| Ok((self.workshop.open(&experiment)?, experiment));
        match survive(self.workshop.experiment_of(points).and_then(open), points[points.len() - 1], self.progress)? {
            Ok((toolchains, experiment)) => {
                Plan::new(experiment, self.anchor.corpus.clone(), Arc::new(toolchains)).map(Ok)
            }
            Err(reason) => Ok(Err(reason)),
        }
    }

    /// The journal has every earlier point's pairs, so a binary that one of those gave is not timed again.
    fn measure(&mut self, place: usize) -> Result<()> {
        let name = self.history.points[place].name.clone();
        self.progress.tell(&format!("Measuring {name}, point {} of {}.", place + 1, self.history.points.len()));
        let plan = match self.plan_of(&[self.anchor_name(), &name].into_iter().dedup().collect_vec())? {
            Ok(plan) => plan,
            Err(reason) => {
                self.history.give_up(place, reason);
                return Ok(());
            }
        };
        self.folder.mark_unfinished()?;
        sweep::run(&plan, self.folder, &Silent)?;

        let mut manifest = Manifest::read(self.folder)?;
        manifest.add_cells_of(&plan.manifest);
        let cells = &mut manifest.experiment.cells;
        cells[1..].sort_by_key(|cell| self.history.position(&cell.name));
        manifest.write(self.folder)?;
        self.history.points[place].state = State::Measured;
        Ok(())
    }

    /// The pairs of points between which a time seems to step, with the benchmarks that have no fresh pairs there.
    fn untested_steps(&self) -> Result<Vec<([usize; 2], Vec<String>)>> {
        let seen = Observations::read(self.folder)?;
        let timeline = Timeline::new(&self.history, self.anchor_name(), &seen);
        let untested = timeline
            .suspects()
            .into_iter()
            .filter(|it| it.metric == Metric::Time && timeline.confirmation(it).is_none());
        let by_points = untested.map(|it| ([it.from.point, it.to.point], it.subject.to_owned())).into_group_map();
        Ok(by_points.into_iter().sorted().collect())
    }

    /// Times two points directly against each other, so that nothing rests on pairs from different days.
    fn confirm(&mut self, places: [usize; 2], benchmarks: &[String]) -> Result<()> {
        let names @ [from, to] = places.map(|place| self.history.points[place].name.as_str());
        self.progress.tell(&format!("Timing {to} against {from} on fresh pairs."));
        let Ok(plan) = self.plan_of(&names)? else { return Ok(()) };
        let scratch = files::scratch()?;
        let (plan, mut measurement) = (plan.narrowed(benchmarks)?, self.anchor.experiment.measurement.clone());
        let claim = plan.claim(scratch.path())??;
        plan.adopt_builds(self.folder, &claim.folder)?;

        let pipeline = Pipeline::build_and_check(&plan, &claim.folder, &Silent)?;
        let mut treatments = pipeline.differing_treatments(benchmarks);
        // Under a JIT a pair is many turns, and costs far more.
        let divisor = if plan.corpus.conditions.compiles_as_it_runs { 4 } else { 1 };
        measurement.pairs = measurement.pairs.max(Some(CONFIRMING_PAIRS / divisor));
        measurement.seed = measurement.seed.wrapping_add(1 + self.history.confirmations.len() as u64);
        pipeline.timer()?.run(&mut treatments, &mut FixedSchedule::new(&measurement))?;
        self.history.confirmations.extend(treatments.into_iter().map(|it| Confirmation {
            benchmark: it.name().into(),
            binaries: [it.base.binary, it.head.binary],
            pairs: it.pairs,
        }));
        Ok(())
    }
}
