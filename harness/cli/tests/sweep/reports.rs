//! `pgolab report` and `pgolab diff`, on what a sweep left. tests/test_page.py opens the page in a browser.

use std::fs;

use pgolab_report::format::{count, signed_count};

use crate::lab::{Lab, number};

const RESULTS: &str = "results/experiment";
const DERIVED: [&str; 5] = ["summary.csv", "cells.csv", "report.html", "samples.parquet", "methods.parquet"];

/// A sweep takes seconds, so one serves for every check.
#[test]
fn a_results_folder_explains_itself() {
    let lab = Lab::new("corpus = 'D.cs'\n[grid]\nmax_guards = 2\nseed = [0, 1]", "")
        .with_file("D.cs", include_str!("../programs/Delegates.cs"));
    lab.sweep(&[]).exited_with(0);
    fs::remove_file(lab.path("D.cs")).unwrap();

    the_report_is_the_same_each_time(&lab);
    an_export_names_no_path_and_replaces_only_its_like(&lab);
    a_diff_goes_from_the_total_to_the_instructions(&lab);
    mistakes_are_refused(&lab);
}

fn the_report_is_the_same_each_time(lab: &Lab) {
    let read = || DERIVED.map(|name| fs::read(lab.result(name)).unwrap());
    let first = read();
    DERIVED.iter().for_each(|name| fs::remove_file(lab.result(name)).unwrap());
    lab.run(&["report", RESULTS]).exited_with(0);
    assert!(read() == first);
}

fn an_export_names_no_path_and_replaces_only_its_like(lab: &Lab) {
    for _ in 0..2 {
        lab.run(&["report", RESULTS, "--export", "small"]).exited_with(0);
    }
    assert_eq!(fs::read(lab.path("small/cells.csv")).unwrap(), fs::read(lab.result("cells.csv")).unwrap());
    assert!(!fs::read_to_string(lab.path("small/about.json")).unwrap().contains("pgolab test"));

    fs::write(lab.path("summary.csv"), "mine").unwrap();
    assert!(lab.run(&["report", RESULTS, "--export", "."]).exited_with(2).stderr.contains("is no earlier export"));
    assert_eq!(fs::read_to_string(lab.path("summary.csv")).unwrap(), "mine");
}

fn a_diff_goes_from_the_total_to_the_instructions(lab: &Lab) {
    let diff = |rest: &[&str]| lab.run(&[&["diff", RESULTS], rest].concat()).exited_with(0).stdout;
    let summary = lab.csv("summary");
    let [base, head] = [0, 1].map(|row| number(&summary[row], "code_bytes") as u64);
    let sizes = diff(&["--base", "baseline", "--head", "Max-Guards = 2, seed=0"]);
    let total = format!(
        "{} in the base, {} in the head: {}",
        count(base),
        count(head),
        signed_count(head as i64 - base as i64)
    );
    assert!(base != head && sizes.contains(&total) && sizes.contains("By assembly"), "{sizes}");

    // Whether `Fold` is inlined into the driver decides which method holds the call.
    let listed = sizes.lines().find(|line| line.contains("Fold(") || line.contains(":Call(Delegates")).unwrap();
    let method = diff(&["--head", "seed=0", "--method", listed.rsplit_once("  ").unwrap().1]);
    for expected in ["base: no-profile", "guard 100% Delegates+<>c", "head: inlined", "\n+    cmp"] {
        assert!(method.contains(expected), "{expected} in {method}");
    }
    assert!(diff(&["--base", "seed=0", "--head", "seed=1"]).contains("No method changed its size"));
}

fn mistakes_are_refused(lab: &Lab) {
    for (arguments, complaint) in [
        (&["report", "nowhere"][..], "nowhere is no results folder"),
        (&["diff", RESULTS, "--head", "seed=7"], "there is no cell `seed=7`; the cells are:\n  baseline"),
        (&["diff", RESULTS, "--head", "max_guards=2"], "fits 2 cells"),
        (&["diff", RESULTS, "--head", "seed=0", "--method", "Nothing like it"], "no method matches"),
    ] {
        let stderr = lab.run(arguments).exited_with(2).stderr;
        assert!(stderr.contains(complaint), "{stderr}");
    }
}
