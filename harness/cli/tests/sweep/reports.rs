//! `pgolab report` and `pgolab diff`, on what a sweep left. tests/test_page.py opens the page in a browser.

use std::fs;

use itertools::Itertools;
use pgolab_report::format::{count, signed_count};

use crate::lab::{Lab, column, number};

const RESULTS: &str = "results/experiment";
const DERIVED: [&str; 5] = ["summary.csv", "cells.csv", "report.html", "samples.parquet", "methods.parquet"];

/// A sweep takes seconds, so one serves for every check.
#[test]
fn a_results_folder_explains_itself() {
    // `Fold` is kept out of the driver, so that the same method holds its call in every cell.
    let source = include_str!("../programs/Delegates.cs")
        .replace("[Benchmark(", "[MethodImpl(MethodImplOptions.NoInlining), Benchmark(");
    let lab = Lab::new("corpus = 'D.cs'\n[grid]\nmax_guards = 2\nseed = [0, 1]", "")
        .with_file("D.cs", &format!("using System.Runtime.CompilerServices;\n{source}"));
    lab.sweep(&[]).exited_with(0);
    fs::remove_file(lab.path("D.cs")).unwrap();

    the_report_is_the_same_each_time(&lab);
    an_export_names_no_path_and_replaces_only_its_like(&lab);
    a_diff_goes_from_the_total_to_the_instructions(&lab);
    the_tables_give_source_lines(&lab);
    mistakes_are_refused(&lab);
    results_with_little_or_no_timing_open(&lab);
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
    let sizes = diff(&["--base", "baseline", "--head", "Max-Guards = 2, seed=0", "--top", "1000"]);
    let total = format!(
        "{} in the base, {} in the head: {}",
        count(base),
        count(head),
        signed_count(head as i64 - base as i64)
    );
    assert!(base != head && sizes.contains(&total) && sizes.contains("By assembly"), "{sizes}");

    let listed = sizes.lines().find(|line| line.contains("Fold(")).unwrap();
    let method = diff(&["--head", "seed=0", "--method", listed.rsplit_once("  ").unwrap().1]);
    for expected in ["base: no-profile", "guard 100% Delegates+<>c", "head: inlined", "\n+    cmp", ", in D.cs:17\n"] {
        assert!(method.contains(expected), "{expected} in {method}");
    }
    assert!(diff(&["--base", "seed=0", "--head", "seed=1"]).contains("No method changed its size"));
}

fn the_tables_give_source_lines(lab: &Lab) {
    for table in ["sites", "inlines"].map(|name| lab.parquet(name)) {
        let (files, lines) = (table["file"].str().unwrap(), table["line"].u32().unwrap());
        let places = files.iter().zip(lines.iter()).unique().collect_vec();
        assert!(places.contains(&(Some("D.cs"), Some(17))) && places.contains(&(None, None)), "{places:?}");
        assert!(files.iter().flatten().all(|file| file == "D.cs" || file.starts_with("/_")), "{places:?}");
    }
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

/// Leaves only the first `pairs` pairs of each binary but the baseline's in a table of the journal.
fn keep_pairs(lab: &Lab, table: &str, pairs: u32) {
    let (path, baseline) = (lab.result(&format!("journal/{table}.csv")), &lab.csv("summary")[0]["binary"]);
    let (text, rows) = (fs::read_to_string(&path).unwrap(), lab.csv(&format!("journal/{table}")));
    let is_kept = rows.iter().map(|row| row["head_binary"] != *baseline && number(row, "pair") < f64::from(pairs));
    let kept = text.split_inclusive('\n').zip([true].into_iter().chain(is_kept)).filter(|(_, is_kept)| *is_kept);
    fs::write(path, kept.map(|(line, _)| line).join("")).unwrap();
}

fn results_with_little_or_no_timing_open(lab: &Lab) {
    let whole = lab.csv("summary");
    fs::write(lab.result("journal/finished"), "{}").unwrap();
    fs::write(lab.result("journal/efforts.csv"), "").unwrap();
    for (short_pairs, long_pairs) in [(6, 1), (2, 1), (0, 0)] {
        keep_pairs(lab, "samples", short_pairs);
        keep_pairs(lab, "long_runs", long_pairs);
        let text = lab.run(&["report", RESULTS]).exited_with(0).stdout;
        let page = fs::read_to_string(lab.result("report.html")).unwrap();
        let (summary, cells, is_timed) = (lab.csv("summary"), lab.csv("cells"), short_pairs == 6);

        for shown in [&text, &page] {
            assert_eq!(shown.contains("Time was not measured"), !is_timed, "{shown}");
            assert!(!shown.contains("against itself"));
        }
        assert_eq!(column(&summary, "size_ratio"), column(&whole, "size_ratio"));
        for row in &summary {
            assert_eq!(row["time_ns"].is_empty(), !is_timed);
            assert_eq!(row["time_ratio"].is_empty(), !is_timed && row["baseline"] == "false");
            assert_eq!(row["alloc_bytes"].is_empty(), short_pairs == 0);
        }
        for row in &cells {
            assert_eq!(row["status"] == "untimed", !is_timed && row["baseline"] == "false");
            assert_eq!([row["rank"].is_empty(), row["size_ratio"].is_empty()], [!is_timed, false]);
        }
    }
}
