//! Benchmarks that were written for BenchmarkDotNet, and not for pgolab.

use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::lab::{Lab, column};

const SUITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/suite");
const MIXED: &str = include_str!("../programs/Mixed.cs");

const CASES: [&str; 5] = [
    "Lists.Sum(Count=3)",
    "Parsing.Count",
    "Parsing.Slice(start=2, length=1)",
    "Creating<Int32>.New",
    "Creating<List<String>>.New",
];

fn benchmarks(lab: &Lab) -> Vec<String> {
    column(&lab.csv("summary"), "benchmark").into_iter().dedup().map(String::from).collect()
}

#[test]
fn files_are_compiled_with_those_that_they_need() {
    let lab = Lab::new(&format!("corpus = '{SUITE}/*/*.cs'\n[baseline]"), "counts = false");
    let outcome = lab.sweep(&[]).exited_with(0);
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let file = |case: &str| if case.starts_with("Lists") { "Lists" } else { "Parsing" };
    assert_eq!(benchmarks(&lab), CASES.map(|case| format!("Bench/{}:{case}", file(case))));
    // With no set-up, which is in another file, there would be no text to slice.
    let binary = lab.result("binaries").join(&lab.csv("summary")[4]["binary"]);
    let printed = std::process::Command::new(binary).args(["check", "1"]).output().unwrap().stdout;
    assert!(printed.starts_with(b"returned [b]"));
}

#[test]
fn a_project_needs_no_package_and_is_left_untouched() {
    let lab = Lab::new(&format!("corpus = '{SUITE}/Bench/Bench.csproj'\n[baseline]"), "counts = false");
    lab.sweep(&[]).exited_with(0);
    assert_eq!(benchmarks(&lab), CASES.map(|case| format!("Bench/Bench:{case}")));
    assert!(fs::read_dir(Path::new(SUITE).join("Bench")).unwrap().all(|entry| entry.unwrap().path().is_file()));
}

#[test]
fn a_mistake_in_a_benchmark_is_not_trimmed_away_with_its_configuration() {
    let source = "#!/usr/bin/env dotnet\n#:package BenchmarkDotNet@0.15.2\n\
        [Config(typeof(C))] public class B { [Benchmark] public int M() => H.F(); }\n\
        class C : ManualConfig;\n\
        static class H { public static int F() => slip; }";
    let lab = Lab::new("corpus = 'B.cs'", "").with_file("B.cs", source);
    lab.sweep(&[]).exited_with(4);
    let detail = &lab.csv("summary")[0]["detail"];
    assert!(detail.contains("B.cs(5,43): error CS0103") && detail.matches("error").count() == 1, "{detail}");
}

#[test]
fn one_that_varies_is_timed_and_one_that_cannot_be_built_costs_the_others_nothing() {
    let lab = Lab::new("corpus = 'M.cs'\ngrid.profile = 'measured'", "counts = false").with_file("M.cs", MIXED);
    let stdout = lab.sweep(&[]).exited_with(4).stdout;
    assert!(stdout.contains("use --backend ryujit for them:\n  M:Mixed.Threaded: "), "{stdout}");

    let measured = lab.csv("summary").into_iter().filter(|row| row["baseline"] == "false").collect_vec();
    assert_eq!(column(&measured, "status"), ["ok", "unchecked", "unchecked", "unsupported"]);
    assert_eq!(measured.iter().map(|row| row["time_ratio"].is_empty()).collect_vec(), [false, false, false, true]);
    assert!(measured[3]["detail"].contains("needs threads"));
}

#[test]
fn files_on_the_command_line_get_the_default_grid() {
    let lab = Lab::new("", "").with_file("Mixed.cs", MIXED).with_file("Plain.cs", crate::lab::PLAIN);
    let plan = lab.sweep(&["Mixed.cs", "Plain.cs", "--dry-run"]).exited_with(0).stdout;
    assert!(plan.starts_with("48 cells and the baseline.\n5 benchmarks in 2 programs"), "{plan}");
    assert!(lab.sweep(&["experiment.toml", "Plain.cs"]).exited_with(2).stderr.contains("must come alone"));
}
