//! Histories on the fake back end, whose true steps are known.

use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgolab_backend::Toolchains;
use pgolab_model::history::{History, Point, State, Timeline};
use pgolab_model::{Experiment, Observations, ResultsFolder, Silent};

use super::run::{Run, Workshop};
use crate::fake::{Fault, Lab, Model};

const NOISY: Model = Model { noise: 0.04, ..Model::USUAL };

/// The point named N has the Nth model.
struct Line {
    lab: Lab,
    experiment: Experiment,
    broken: &'static [&'static str],
}

impl Workshop for Line {
    fn experiment_of(&self, points: &[&str]) -> Result<Experiment> {
        let cells = points.iter().map(|name| self.experiment.parse_cell(name, &[format!("seed={name}")]));
        Ok(self.experiment.clone().with_sides(cells.collect::<Result<Vec<_>>>()?))
    }

    fn open(&self, experiment: &Experiment) -> Result<Toolchains> {
        ensure!(experiment.cells.iter().all(|cell| !self.broken.contains(&&*cell.name)), "as modelled");
        Ok(self.lab.toolchains(experiment))
    }
}

impl Line {
    fn new(models: &[Model], programs: usize, broken: &'static [&'static str]) -> Self {
        let lab = Lab::new(models);
        Self { experiment: lab.experiment(programs, "measurement.pairs = 20"), lab, broken }
    }

    /// Covers the points up to `last`. Gives the steps, and how many points have been measured.
    fn measure(&self, last: usize, first_points: usize) -> Result<(Vec<String>, usize)> {
        let anchor = self.lab.plan(self.experiment_of(&["0"])?).for_history()?;
        let claim = anchor.claim(&self.lab.path("out"))??;
        let mut history = History::read(&claim.folder)?.unwrap_or_default();
        history.add((0..=last).map(|name| Point::of_toolchain(&name.to_string())).collect(), first_points);
        Run { anchor: &anchor, workshop: self, folder: &claim.folder, history, progress: &Silent }.finish()?;

        let (history, seen) = (History::read(&claim.folder)?.unwrap(), Observations::read(&claim.folder)?);
        let steps = Timeline::new(&history, "0", &seen).steps().into_iter().map(|it| {
            let ratio = it.ratio.map_or(it.to.status.to_string(), |ratio| format!("{:.1}", ratio.estimate));
            format!("{}..{} {} {ratio}", it.from.point, it.to.point, it.metric)
        });
        Ok((steps.collect(), history.points.iter().filter(|it| it.state == State::Measured).count()))
    }
}

/// Each point has a binary of its own, as fast as its neighbours' unless a step lies between them.
fn drifting(points: usize, call_ns: impl Fn(usize) -> f64) -> Vec<Model> {
    (0..points).map(|point| Model { call_ns: call_ns(point) + point as f64 * 1e-6, ..NOISY }).collect()
}

#[test]
fn a_step_is_narrowed_to_its_point_and_a_history_goes_on() {
    let line = Line::new(&drifting(70, |point| if (23..66).contains(&point) { 1100.0 } else { 1000.0 }), 1, &[]);
    let (steps, measured) = line.measure(63, 3).unwrap();
    assert!(steps == ["22..23 time 1.1"] && measured < 12, "{steps:?} {measured}");

    line.lab.machine.processes.store(0, Ordering::Relaxed);
    assert_eq!(line.measure(63, 3).unwrap(), (steps, measured));
    assert_eq!(line.lab.machine.processes.load(Ordering::Relaxed), 0);
    assert_eq!(line.measure(69, 2).unwrap().0, ["22..23 time 1.1", "65..66 time 0.9"]);
}

#[test]
fn hundreds_of_comparisons_of_equals_mark_no_step() {
    let models = drifting(12, |_| 1000.0).into_iter().map(|model| Model { noise: 0.15, ..model }).collect_vec();
    assert_eq!(Line::new(&models, 20, &[]).measure(11, 12).unwrap(), (Vec::new(), 12));
}

#[test]
fn equal_binaries_are_timed_once_and_broken_points_are_passed_over() {
    let (larger, wrong) = (Model { code_bytes: 1200, ..NOISY }, Model { fault: Some(Fault::WrongResult), ..NOISY });
    let line =
        Line::new(&[NOISY, NOISY, NOISY, larger, larger, Model { code_bytes: 1200, ..wrong }, NOISY], 1, &["2", "6"]);
    assert_eq!(line.measure(6, 2).unwrap().0, ["1..3 code-size 1.2", "4..5 result wrong-output"]);
    let seen = Observations::read(&ResultsFolder::open(&line.lab.path("out")).unwrap()).unwrap();
    assert_eq!(seen.samples.len(), 2 * 2 * 20);
}

#[test]
fn a_history_that_was_stopped_finds_the_same_step() {
    for stop in [3, 70, 200, 400] {
        let line = Line::new(&drifting(8, |point| if point >= 5 { 1200.0 } else { 1000.0 }), 1, &[]);
        *line.lab.machine.stop_at.lock().unwrap() = Some(stop);
        line.measure(7, 4).unwrap_err();
        assert_eq!(line.measure(7, 4).unwrap().0, ["4..5 time 1.2"], "at {stop}");
    }
}
