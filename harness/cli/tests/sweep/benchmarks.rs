//! The forms that a benchmark can take.

use std::process::Command;

use itertools::Itertools;
use pgoc_sdk::{Compilation, Sdk, Target};

use crate::lab::{Lab, PLAIN, column, number};

#[test]
fn benchmarkdotnet_classes_work_as_they_are() {
    let lab = Lab::new("corpus = 'F.cs'\n[baseline]", "").with_file("F.cs", include_str!("../programs/Features.cs"));
    lab.sweep(&["--csv"]).exited_with(0);

    let baseline = lab.csv("summary").into_iter().filter(|row| row["baseline"] == "true").collect_vec();
    let binary = lab.result("binaries").join(&baseline[0]["binary"]);
    let printed = |case: usize| {
        let output = Command::new(&binary).args(["check", &case.to_string()]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        text.lines().map(|line| line.split(" #").next().unwrap()).dedup().join("; ")
    };
    let lines = baseline.iter().enumerate().map(|(case, row)| format!("{}: {}", row["benchmark"], printed(case)));
    insta::assert_snapshot!(lines.format("\n").to_string());

    let samples = lab.csv("samples");
    let operations = |name| number(samples.iter().find(|sample| sample["benchmark"] == name).unwrap(), "operations");
    assert_eq!(operations("F:Hooks.Drain"), 1.0);
    assert_eq!(operations("F:Hooks.Two") % 4.0, 0.0);
}

#[test]
fn a_built_assembly_is_a_plain_program() {
    let lab = Lab::new("corpus = 'app.dll'\n[baseline]", "").with_file("Plain.cs", PLAIN);
    let (sources, output) = (&[lab.path("Plain.cs")], &lab.path("app.dll"));
    let target = Target::Program { main_class: None };
    Sdk::find().unwrap().compile(Compilation { sources, references: &[], target, output }).unwrap();

    lab.sweep(&[]).exited_with(0);
    let summary = lab.csv("summary");
    assert_eq!(column(&summary, "benchmark"), ["app"; 2]);
    assert_eq!(column(&summary, "alloc_bytes"), [""; 2]);
}

#[test]
fn a_slower_binary_measures_slower() {
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]\n[grid]\nseed = 1", "")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper(r#"if [ $seed = 1 ]; then run_instead 'sleep 0.3; exec "$real"'; else build; fi"#);
    lab.sweep(&["--pgoc", "wrapper"]).exited_with(0);

    let cells = lab.csv("cells");
    assert_eq!(column(&cells, "cell"), ["baseline", "seed=1"]);
    assert_eq!(column(&cells, "frontier"), ["true", "false"]);
    assert!(number(&cells[1], "time_ratio") > 1.2);
}
