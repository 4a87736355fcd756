//! The advice for sweeps whose figures are made up.

use itertools::Itertools;
use pgolab_model::{BuildRow, Cell, Experiment};
use pgolab_stats::Ratio;

use super::Advice;
use crate::report::Report;
use crate::summary::SummaryRow;

/// A cell's name, its time on each benchmark, and its size. Cells that agree on a time and a size share a binary.
type Made<'a> = (&'a str, &'a [f64], f64);

/// Each benchmark is a group of its own, and every time is known to within `noise`. The first cell is the baseline.
fn report(cells: &[Made<'_>], noise: f64) -> Report {
    let around = |estimate: f64| Ratio { estimate, low: estimate / (1.0 + noise), high: estimate * (1.0 + noise) };
    let cell = |&(name, ..): &Made<'_>| {
        let assignments = name.split(',').filter_map(|text| text.split_once('='));
        Cell::default().with(name, &assignments.map(|(knob, value)| (knob.into(), value.into())).collect())
    };
    let row = |(benchmark, (cell, &(_, times, size))): (usize, (usize, &Made<'_>))| {
        let time = Some(if cell == 0 { Ratio::ONE } else { around(times[benchmark]) });
        SummaryRow {
            benchmark: format!("b{benchmark}"),
            group: format!("g{benchmark}"),
            cell,
            build: Some(BuildRow { binary: format!("{} {size}", times[benchmark]), ..BuildRow::default() }),
            size_ratio: Some(size),
            time_ratio: time,
            measured: time,
            control: Some(around(1.0)),
            pairs: 20,
            ..SummaryRow::default()
        }
    };
    let benchmarks = 0..cells[0].1.len();
    Report {
        experiment: Experiment { cells: cells.iter().map(cell).collect(), ..Experiment::default() },
        summary: benchmarks.clone().cartesian_product(cells.iter().enumerate()).map(row).collect(),
        groups: benchmarks.map(|benchmark| format!("g{benchmark}")).collect(),
        ..Report::default()
    }
    .ranked()
}

fn sweep(grid: &[Made<'_>], noise: f64) -> Report {
    report(&[&[("baseline,profile=none", &[1.0, 1.0][..grid[0].1.len()], 1.0)], grid].concat(), noise)
}

fn headline(grid: &[Made<'_>]) -> String {
    Advice::of(&sweep(grid, 0.01)).unwrap().headline
}

#[test]
fn a_tie_goes_to_the_defaults_and_then_to_the_least_code() {
    let mut grid: Vec<Made<'_>> = vec![("seed=1", &[0.8], 1.05), ("seed=2", &[0.805], 1.02), ("seed=3", &[0.9], 1.0)];
    assert_eq!(headline(&grid), "Choose seed=2");
    grid.push(("seed=0", &[0.806], 1.1));
    assert_eq!(headline(&grid), "Keep the defaults: seed=0");
}

#[test]
fn a_measured_profile_is_never_recommended() {
    assert_eq!(headline(&[("profile=measured", &[0.5], 1.0), ("seed=1", &[0.995], 1.0)]), "Keep the baseline");
}

#[test]
fn the_first_group_decides_and_what_got_slower_is_listed() {
    let advice = Advice::of(&sweep(&[("seed=1", &[0.8, 1.2], 1.0), ("seed=2", &[0.9, 0.1], 1.0)], 0.01)).unwrap();
    assert_eq!(advice.headline, "Choose seed=1");
    assert_eq!(advice.slower.rows.iter().map(|row| &row[0]).collect_vec(), ["b1"]);
    assert!(advice.comparisons.rows[1][2].starts_with("-11.1%"), "{:?}", advice.comparisons.rows);
    assert!(advice.axes[0].contains("shares a change of -10.0%") && advice.axes[0].contains("add -11.1%"));
}

#[test]
fn wide_intervals_are_inconclusive_until_they_have_the_pairs_that_are_asked_for() {
    let grid: [Made<'_>; 2] = [("seed=1", &[0.5], 1.0), ("seed=2", &[0.501], 1.0)];
    let advice = Advice::of(&sweep(&grid, 0.06)).unwrap();
    assert_eq!(advice.headline, "Inconclusive");
    assert!(
        advice.grounds[0].contains("runner-up") && advice.grounds[0].contains("pairs = 140"),
        "{:?}",
        advice.grounds
    );
    let narrower = (1.06f64.ln() / (140.0f64 / 20.0).sqrt()).exp_m1();
    assert_eq!(Advice::of(&sweep(&grid, narrower)).unwrap().headline, "Choose seed=1");
    assert!(Advice::of(&sweep(&[("seed=1", &[0.9], 1.0)], 0.05)).unwrap().grounds[0].contains("The control"));
}

#[test]
fn fresh_pairs_overrule_those_that_chose_the_winner() {
    let with_fresh = |baseline: f64, defaults: f64| {
        let fresh = [
            ("seed=1", &[1.0][..], 1.0),
            ("baseline,profile=none", &[baseline], 1.0),
            ("(defaults)", &[defaults], 1.1),
        ];
        let confirmation = Some(report(&fresh, 0.01).into());
        Advice::of(&Report { confirmation, ..sweep(&[("seed=1", &[0.8], 1.0)], 0.01) }).unwrap().headline
    };
    let headlines = [with_fresh(1.25, 1.1), with_fresh(1.25, 0.9), with_fresh(1.005, 1.1)];
    assert_eq!(headlines, ["Choose seed=1", "Keep the defaults", "Keep the baseline"]);
}

#[test]
fn values_and_benchmarks_that_no_axis_moves_are_named() {
    let names = [1, 2, 3]
        .into_iter()
        .cartesian_product([1, 2])
        .map(|(guards, seed)| format!("max_guards={guards},seed={seed}"));
    let names = names.collect_vec();
    let grid =
        names.iter().map(|name| (&**name, if name.contains("guards=1") { &[0.9, 0.7][..] } else { &[0.8, 0.7] }, 1.0));
    let advice = Advice::of(&sweep(&grid.collect_vec(), 0.01)).unwrap();
    let idle = advice.axes[1..].iter().sorted().collect_vec();
    assert_eq!(idle, ["These values of max_guards give the same binaries: 2, 3.", "seed changed no binary."]);
    assert_eq!(advice.unmoved.rows.iter().map(|row| &row[0]).collect_vec(), ["b1"]);
}

#[test]
fn another_baseline_or_a_filter_needs_no_new_runs() {
    let grid: [Made<'_>; 2] = [("seed=1", &[0.8, 0.5], 1.0), ("seed=2", &[0.4, 0.9], 2.0)];
    let rebased = Advice::of(&sweep(&grid, 0.01).against("seed=1").unwrap()).unwrap();
    assert!(rebased.grounds[0].contains("time is -50.0%") && rebased.grounds[0].contains("code +100.00%"));
    assert_eq!(Advice::of(&sweep(&grid, 0.01).filtered(&["b1".into()]).unwrap()).unwrap().headline, "Choose seed=1");
}
