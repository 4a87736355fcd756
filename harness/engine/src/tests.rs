//! Sweeps, gates and searches on the fake back end, whose true times are known.

use std::fs;
use std::sync::atomic::Ordering;

use anyhow::Result;
use itertools::Itertools;
use pgolab_model::gate::{Metric, Outcome, Verdict};
use pgolab_model::search::{Fate, Search};
use pgolab_model::{Experiment, Observations, ResultsFolder, SampleRow, Shard, Shards, Silent, Status, pairs};

use crate::confirmation::{self, Finalists};
use crate::fake::{Fault, Lab, Model};
use crate::gate::{Calibration, Gate, calibrate};
use crate::tune::Tune;
use crate::{Plan, sweep};

const USUAL: Model = Model::USUAL;
const NOISY: Model = Model { noise: 0.02, ..USUAL };

fn run_sweep(lab: &Lab, plan: &Plan, out: &str) -> Result<Observations> {
    let claim = plan.claim(&lab.path(out))??;
    sweep::run(plan, &claim.folder, &Silent)?;
    Observations::read(&claim.folder)
}

/// The time ratio of the first program in a cell.
fn ratio(seen: &Observations, cell: &str) -> f64 {
    let all = pairs::by_treatment(&seen.samples, &seen.long_runs);
    all[&("p0", seen.build("p0", cell).unwrap().binary.as_str())].ratio().unwrap().estimate
}

fn assert_near(actual: f64, expected: f64) {
    assert!((actual / expected - 1.0).abs() < 0.02, "{actual} is not {expected}");
}

/// A gate whose base has the first model, and whose head has the second.
fn gate_experiment(lab: &Lab, programs: usize, text: &str) -> Experiment {
    let experiment = lab.experiment(programs, text);
    let sides = [("base", "seed=0"), ("head", "seed=1")]
        .map(|(name, seed)| experiment.parse_cell(name, &[seed.into()]).unwrap());
    experiment.with_sides(sides)
}

fn run_gate(lab: &Lab, metrics: &[Metric], text: &str) -> Result<Outcome> {
    let gate = Gate::new(lab.plan(gate_experiment(lab, 1, text)), metrics.into())?;
    let claim = gate.plan.claim(&lab.path("gate"))??;
    gate.run(&claim.folder, &Silent)
}

/// The verdict on time, with the numbers of short and long pairs that it took.
fn time_verdict(models: [Model; 2], text: &str) -> (Verdict, usize, usize) {
    let check = run_gate(&Lab::new(&models), &[Metric::Time], text).unwrap().checks.pop().unwrap();
    (check.verdict, check.pairs.len(), check.long_pairs.len())
}

#[test]
fn a_sweep_finds_the_true_ratios_and_times_equal_binaries_once() {
    let rarely_slow = Model { rare_ns: 5e6, ..NOISY };
    let lab = Lab::new(&[NOISY, Model { call_ns: 800.0, ..NOISY }, NOISY, rarely_slow]);
    let plan = lab.plan(
        lab.experiment(1, "grid.seed = [1, 2, 3]\nmeasurement = { pairs = 20, sample_ms = 1, long_run_ms = 1000 }"),
    );
    let seen = run_sweep(&lab, &plan, "out").unwrap();
    for (cell, truth) in [("baseline", 1.0), ("seed=1", 0.8), ("seed=3", 1.5)] {
        assert_near(ratio(&seen, cell), truth);
    }
    assert_eq!(seen.samples.iter().counts_by(|row| &row.head_binary).into_values().collect_vec(), [40; 3]);
    let long_pairs = seen.long_runs.iter().counts_by(|row| &row.head_binary).into_values().map(|rows| rows / 2);
    assert_eq!(long_pairs.sorted().collect_vec(), [1, 1, 6]);
}

#[test]
fn a_winner_is_timed_afresh_against_each_rival_and_against_defaults_that_the_grid_lacks() {
    let lab = Lab::new(&[900.0, 1000.0, 500.0, 600.0].map(|call_ns| Model { call_ns, ..NOISY }));
    let plan = lab.plan(lab.experiment(2, "baseline.seed = 1\ngrid.seed = [2, 3]"));
    let (chosen_by, folder) = (run_sweep(&lab, &plan, "out").unwrap(), ResultsFolder::open(&lab.path("out")).unwrap());
    let finalists = Finalists { winner: 1, runner_up: Some(2), benchmarks: vec!["p0".into()] };
    lab.machine.builds.store(0, Ordering::Relaxed);
    confirmation::run(&plan, &folder, &finalists, &Silent).unwrap();

    let fresh = Observations::read(&folder.confirmation()).unwrap();
    for (cell, truth) in [("baseline", 2.0), ("seed=3", 1.2), ("(defaults)", 1.8)] {
        assert_near(ratio(&fresh, cell), truth);
    }
    assert_eq!(lab.machine.builds.load(Ordering::Relaxed), 1);
    assert!(
        fresh.samples.iter().all(|row| row.benchmark == "p0") && fresh.samples[0].layout != chosen_by.samples[0].layout
    );
}

#[test]
fn a_failure_stops_only_its_own_binary() {
    let faulty = [Fault::Build, Fault::WrongResult, Fault::Crash].map(|fault| Model { fault: Some(fault), ..USUAL });
    let lab = Lab::new(&[&[USUAL, Model { call_ns: 500.0, ..USUAL }], &faulty[..]].concat());
    let seen = run_sweep(&lab, &lab.plan(lab.experiment(1, "grid.seed = [1, 2, 3, 4]")), "out").unwrap();
    let status = |cell| {
        let build = seen.build("p0", cell).unwrap();
        seen.failure("p0", &build.binary).map_or(build.status, |failure| failure.status)
    };
    let expected = [Status::Ok, Status::BuildFailed, Status::WrongOutput, Status::Crashed];
    assert_eq!(["seed=1", "seed=2", "seed=3", "seed=4"].map(status), expected);
    assert_near(ratio(&seen, "seed=1"), 0.5);
}

#[test]
fn a_sweep_that_is_stopped_at_any_process_ends_as_if_left_alone() {
    let lab = Lab::new(&[NOISY, Model { rare_ns: 5e6, ..NOISY }]);
    let plan = lab.plan(lab.experiment(2, "grid.seed = 1\nmeasurement = { pairs = 6, sample_ms = 1 }"));
    let times = |rows: &[SampleRow]| {
        rows.iter().map(|it| (it.benchmark.clone(), it.pair, it.layout, it.elapsed_ns)).sorted().collect_vec()
    };
    let whole = run_sweep(&lab, &plan, "whole").unwrap();

    for stop in 0..lab.machine.processes.load(Ordering::Relaxed) {
        lab.machine.processes.store(0, Ordering::Relaxed);
        *lab.machine.stop_at.lock().unwrap() = Some(stop);
        run_sweep(&lab, &plan, "stopped").err().unwrap();
        lab.machine.builds.store(0, Ordering::Relaxed);
        let resumed = run_sweep(&lab, &plan, "stopped").unwrap();
        assert_eq!(times(&resumed.samples), times(&whole.samples), "at {stop}");
        assert_eq!(resumed.long_runs.len(), whole.long_runs.len(), "at {stop}");
        assert_eq!(lab.machine.builds.load(Ordering::Relaxed), 0);
        fs::remove_dir_all(lab.path("stopped")).unwrap();
    }
}

#[test]
fn merged_shards_have_every_build_and_the_true_ratios() {
    let lab = Lab::new(&[1000.0, 500.0, 2000.0].map(|call_ns| Model { call_ns, ..NOISY }));
    let experiment = lab.experiment(2, "grid.seed = [1, 2]");
    let paths = (1..=4).map(|number| {
        run_sweep(&lab, &lab.plan(experiment.clone()).only(Shard { number, count: 4 }), &number.to_string()).unwrap();
        lab.path(&number.to_string())
    });
    let shards = Shards::open(&paths.collect_vec()).unwrap();
    shards.merge(&shards.claim(&lab.path("all")).unwrap().unwrap(), &Silent).unwrap();

    let seen = Observations::read(&ResultsFolder::open(&lab.path("all")).unwrap()).unwrap();
    assert_eq!(seen.builds.len(), 6);
    assert_near(ratio(&seen, "seed=1"), 0.5);
    assert_near(ratio(&seen, "seed=2"), 2.0);
}

#[test]
fn a_gate_stops_at_the_first_look_that_settles_it() {
    let slower = |call_ns| Model { call_ns, ..NOISY };
    assert_eq!(time_verdict([NOISY, NOISY], ""), (Verdict::Pass, 0, 0));
    assert_eq!(time_verdict([NOISY, slower(999.0)], ""), (Verdict::Pass, 10, 1));
    assert_eq!(time_verdict([NOISY, slower(1200.0)], ""), (Verdict::Regressed, 20, 1));
    assert_eq!(time_verdict([NOISY, slower(1200.0)], "gate.time = 30"), (Verdict::Pass, 10, 1));
}

#[test]
fn a_gate_that_runs_out_of_time_is_inconclusive() {
    let models = [1000.0, 1001.0].map(|call_ns| Model { call_ns, noise: 0.25, ..USUAL });
    let text = "measurement.long_run_ms = 0\ngate.time_limit_s";
    assert_eq!(time_verdict(models, &format!("{text} = 0")), (Verdict::Inconclusive, 20, 0));
    assert_eq!(time_verdict(models, &format!("{text} = 100")).0, Verdict::Pass);
}

#[test]
fn a_gate_sees_a_cost_on_one_call_in_ten_thousand() {
    // Its short samples never reach that call, and at first its base makes fewer calls than its head.
    let base = Model { call_ns: 200_000.0, ..NOISY };
    let (verdict, short, long) = time_verdict([base, Model { rare_ns: 1e9, ..base }], "");
    assert!(verdict == Verdict::Regressed && short == 10 && long >= 2, "{verdict} {short} {long}");
    assert_eq!(time_verdict([Model { rare_ns: 1e9, ..base }, base], "").0, Verdict::Pass);
}

#[test]
fn a_gate_names_each_metric_that_grew_and_each_fault() {
    let unusual = |head: Model| {
        let outcome = run_gate(
            &Lab::new(&[USUAL, head]),
            &[Metric::Result, Metric::CodeSize, Metric::Allocation, Metric::Time],
            "",
        );
        let checks = outcome.unwrap().checks.into_iter().filter(|check| check.verdict != Verdict::Pass);
        checks.map(|it| format!("{} {} {}", it.metric, it.verdict, it.detail.unwrap_or_default())).join("; ")
    };
    assert_eq!(
        unusual(Model { code_bytes: 1020, bytes_per_call: 32, ..USUAL }),
        "code-size regressed ; allocation regressed "
    );
    for (fault, status) in
        [(Fault::Build, "build-failed"), (Fault::WrongResult, "wrong-output"), (Fault::Crash, "crashed")]
    {
        let found = unusual(Model { fault: Some(fault), ..USUAL });
        assert!(found.starts_with(&format!("result failed in the head, {status}")) && !found.contains(';'), "{found}");
    }
}

#[test]
fn a_gate_that_was_stopped_goes_on_from_its_pairs() {
    let lab = Lab::new(&[NOISY, Model { call_ns: 1200.0, ..NOISY }]);
    *lab.machine.stop_at.lock().unwrap() = Some(45);
    run_gate(&lab, &[Metric::Time], "").err().unwrap();
    let kept = fs::read_to_string(lab.path("gate/journal/samples.csv")).unwrap();
    assert!((23..41).contains(&kept.lines().count()), "{kept}");

    let check = run_gate(&lab, &[Metric::Time], "").unwrap().checks.pop().unwrap();
    assert_eq!((check.verdict, check.pairs.len()), (Verdict::Regressed, 20));
    assert!(fs::read_to_string(lab.path("gate/journal/samples.csv")).unwrap().starts_with(&kept));
}

#[test]
fn calibration_counts_no_alarm_on_equal_code_and_catches_each_slowdown() {
    let lab = Lab::new(&[Model { call_ns: 20_000.0, ..NOISY }; 2]);
    let plan = lab.plan(gate_experiment(&lab, 3, ""));
    let regressed = |out, slowdowns| {
        let (claim, mut found) = (plan.claim(&lab.path(out)).unwrap().unwrap(), Calibration::default());
        calibrate(&plan, &claim.folder, 10, slowdowns, &mut found, &Silent).unwrap();
        [found.equal, found.slowed, found.rarely_slowed].map(|tally| tally.regressed)
    };
    assert_eq!(regressed("large", [0.1, 0.5]), [0, 10, 10]);
    assert_eq!(regressed("small", [0.01, 0.01]), [0, 0, 0]);
}

#[test]
fn a_search_finds_the_fastest_setting_that_is_small_enough_even_if_it_is_stopped() {
    let quick = |call_ns, code_bytes| Model { call_ns, code_bytes, ..NOISY };
    let wrong = Model { fault: Some(Fault::WrongResult), ..quick(100.0, 1000) };
    let lab = Lab::new(&[NOISY, quick(900.0, 1000), quick(700.0, 1010), quick(300.0, 2000), wrong, NOISY]);
    let experiment = lab.experiment(3, "[tune]\nbudget = '1h'\nknobs.seed = [1, 2, 3, 4, 5]");
    let search = || -> Result<Search> {
        let cells = experiment.tuning.representative_cells();
        let tune = Tune::new(lab.plan(Experiment { cells, ..experiment.clone() }), &Silent)?;
        let mut claim = tune.claim(&lab.path("search"))??;
        tune.run(&mut claim, &Silent).map(|()| claim.search)
    };
    *lab.machine.stop_at.lock().unwrap() = Some(60);
    search().err().unwrap();

    let Search { trials, winner, .. } = search().unwrap();
    assert_eq!(trials[winner.unwrap()].knobs["seed"], "2");
    let fate = |seed: &str| trials.iter().find(|trial| trial.knobs["seed"] == seed).unwrap().fate.clone();
    assert!(matches!(["3", "4", "5"].map(fate), [Fate::TooLarge, Fate::Failed(_), Fate::SameAs(None)]));
}
