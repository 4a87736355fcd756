//! Whatever goes wrong gets its status, and the sweep goes on.

use std::fs;
use std::process::Stdio;

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use crate::lab::{Lab, PLAIN, column, wait_until};

#[test]
fn faulty_cells_are_named_and_never_ranked() {
    let faults = r#"case $seed in
        0) build ;;
        1) kill -KILL $$ ;;
        2) exit 0 ;;
        3) run_instead 'echo 42; exit 3' ;;
        4) run_instead 'kill -KILL $$' ;;
        5) run_instead 'sleep 60' ;;
        6) run_instead 'yes' ;;
        7) run_instead 'echo >> "$real.runs"; [ $(wc -l < "$real.runs") -lt 4 ] && exec "$real"' ;;
    esac"#;
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]\n[grid]\nseed = [1, 2, 3, 4, 5, 6, 7]", "run_timeout_s = 4")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper(faults);
    let outcome = lab.sweep(&["--pgoc", "wrapper"]).exited_with(4);
    assert!(outcome.stdout.contains("Plain: wrong-output in 3 of 8 cells"), "{}", outcome.stdout);

    let summary = lab.csv("summary");
    let lines = summary.iter().map(|row| format!("{}: {} {}", row["cell"], row["status"], row["detail"]));
    insta::assert_snapshot!(lines.format("\n").to_string());
    assert_eq!(column(&summary, "time_ratio")[1..], [""; 7]);
    assert_eq!(column(&lab.csv("cells"), "rank"), ["1", "", "", "", "", "", "", ""]);
}

#[test]
fn a_run_is_stopped_at_its_memory_cap() {
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]\n[grid]\nseed = 1", "memory_mb = 700")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper(
            "if [ $seed = 1 ]; then run_instead 'head -c 1G /dev/zero | tail -n 1 | sleep 60'; else build; fi",
        );
    lab.sweep(&["--pgoc", "wrapper"]).exited_with(4);
    assert_eq!(column(&lab.csv("summary"), "status"), ["ok", "out-of-memory"]);
}

#[test]
fn a_hung_baseline_leaves_nothing_to_rank() {
    let lab =
        Lab::new("corpus = 'Plain.cs'", "build_timeout_s = 0.2").with_file("Plain.cs", PLAIN).with_wrapper("sleep 60");
    lab.sweep(&["--pgoc", "wrapper"]).exited_with(4);
    assert_eq!(column(&lab.csv("summary"), "status"), ["build-timeout"; 2]);
    assert_eq!(column(&lab.csv("cells"), "status"), ["failed"; 2]);
}

#[test]
fn a_baseline_that_fails_while_being_timed_takes_the_comparison_with_it() {
    let fault = r#"run_instead 'echo >> "$real.runs"; [ $(wc -l < "$real.runs") -lt 8 ] && exec "$real"'"#;
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]\nseed = 1", "")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper(&format!("if [ $seed = 1 ]; then {fault}; else build; fi"));
    lab.sweep(&["--pgoc", "wrapper"]).exited_with(4);
    assert_eq!(column(&lab.csv("summary"), "status"), ["wrong-output", "baseline-failed"]);
}

#[test]
fn a_bad_file_costs_only_its_own_rows() {
    let lab = Lab::new("corpus = '*.cs'\n[baseline]", "")
        .with_file("a.cs", "int x = ;")
        .with_file("b.cs", "public class B { [Benchmark] int Hidden() => 1; }")
        .with_file("c.cs", "throw new InvalidOperationException(\"no input\");")
        .with_file("d.cs", "Console.WriteLine(Guid.NewGuid());")
        .with_file("e.cs", PLAIN);
    let outcome = lab.sweep(&[]).exited_with(4);
    assert!(outcome.stdout.contains("over only 2 of 5 benchmarks"), "{}", outcome.stdout);
    assert_eq!(column(&lab.csv("cells"), "status"), ["partial"; 2]);

    let expected = [
        ("invalid-source", "a.cs(1,9): error CS1525"),
        ("invalid-source", "B.Hidden is marked [Benchmark], so it must be public"),
        ("reference-failed", "InvalidOperationException: no input"),
        ("unchecked", "its result changes from run to run"),
        ("ok", ""),
    ];
    for (row, (status, detail)) in lab.csv("summary").iter().step_by(2).zip_eq(expected) {
        assert!(row["status"] == status && row["detail"].contains(detail), "{row:?}");
    }
}

#[test]
fn a_compiler_that_changes_midway_voids_the_sweep() {
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]", "")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper("echo >> \"$0\"; exit\n");
    assert!(lab.sweep(&["--pgoc", "wrapper"]).exited_with(2).stderr.contains("wrapper changed during the builds"));
}

#[test]
fn an_interrupt_kills_the_children() {
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]", "")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper(r#"echo $$ > "$LAB/starting"; mv "$LAB/starting" "$LAB/child"; exec sleep 60"#);
    let mut sweep = lab.command(&["--pgoc", "wrapper"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| lab.path("child").exists());

    kill_process(Pid::from_child(&sweep), Signal::INT).unwrap();
    assert_eq!(sweep.wait().unwrap().code(), Some(130));
    let child = fs::read_to_string(lab.path("child")).unwrap().trim().parse().ok().and_then(Pid::from_raw).unwrap();
    assert!(test_kill_process(child).is_err());
    assert_eq!(column(&lab.csv("journal/benchmarks"), "benchmark"), ["Plain"]);
}
