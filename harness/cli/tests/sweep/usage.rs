//! Mistakes that are refused before any work, and where results go.

use std::fs;

use crate::lab::{Lab, PLAIN, column};

fn refusal(lab: &Lab, arguments: &[&str]) -> String {
    let outcome = lab.sweep(arguments).exited_with(2);
    assert!(outcome.stdout.is_empty() && !lab.path("results").exists());
    outcome.stderr
}

#[test]
fn set_up_mistakes_are_refused_before_a_folder_is_made() {
    let lab = Lab::new("corpus = 'a.cs'", "").with_file("a.cs", "").with_file("bad.toml", "corpus = 'b/*.cs'");
    assert!(refusal(&lab, &["missing.toml"]).starts_with("pgolab: cannot read missing.toml"));
    assert!(refusal(&lab, &["bad.toml"]).starts_with("pgolab: bad.toml: line 1: `b/*.cs` matches no file"));
    assert!(refusal(&lab, &["--pgoc", "a.cs"]).contains("a.cs --version` failed"));
}

#[test]
fn a_folder_with_anything_in_it_is_left_alone() {
    let lab = Lab::new("corpus = 'a.cs'", "").with_file("a.cs", "").with_file("mine/summary.csv", "precious");
    assert!(refusal(&lab, &["--out", "mine"]).contains("mine is not empty"));
    assert_eq!(fs::read_dir(lab.path("mine")).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(lab.path("mine/summary.csv")).unwrap(), "precious");
}

#[test]
fn the_default_folder_is_never_an_earlier_one() {
    let lab =
        Lab::new("corpus = 'a.dll'", "").with_file("a.dll", "").with_file("results/experiment/summary.csv", "old");
    assert!(lab.sweep(&[]).exited_with(4).stdout.ends_with("The tables are in results/experiment-2\n"));
    assert_eq!(fs::read_to_string(lab.result("summary.csv")).unwrap(), "old");
}

#[test]
fn a_filter_picks_benchmarks_and_a_dry_run_only_counts_them() {
    let lab = Lab::new("corpus = '*.cs'\n[grid]\nseed = { from = 1, to = 2 }", "counts = false")
        .with_file("D.cs", include_str!("../programs/Delegates.cs"))
        .with_file("Plain.cs", PLAIN);
    assert!(refusal(&lab, &["--filter", "fold", "--filter", "nothing"]).contains("`nothing` matches no benchmark"));

    let plan = lab.sweep(&["--dry-run"]).exited_with(0).stdout;
    assert!(
        plan.starts_with("2 cells and the baseline.\n3 benchmarks in 2 programs: 6 builds.\nEstimated time: "),
        "{plan}"
    );
    assert!(!lab.path("results").exists());

    lab.sweep(&["--filter", "delegates.f*d"]).exited_with(0);
    assert_eq!(column(&lab.csv("summary"), "benchmark"), ["D:Delegates.Fold"; 3]);
}
