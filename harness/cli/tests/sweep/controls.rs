//! On each back end, programs whose true answer is known. They sleep, so their time owes nothing to any compiler.

use std::fs;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Lab, PLAIN, Row, column, number, wait_until};

const SLEEPER: &str = include_str!("../programs/faults/sleeper.cs");

/// A call takes 20 ms, and allocates an array of 424 bytes.
const NAPS: &str = "public class Naps { [Benchmark] public int[] Nap() { Thread.Sleep(20); return new int[100]; } }";

/// A busy machine can only add to a sleep.
#[track_caller]
fn assert_takes(rows: &[Row], milliseconds: f64) {
    for row in rows {
        let (time, ratio) = (number(row, "time_ns") / 1e6 / milliseconds, number(row, "time_ratio"));
        assert!((0.95..1.5).contains(&time) && (0.9..1.1).contains(&ratio), "{row:?}");
    }
}

#[test]
fn on_native_a_sleep_takes_its_own_time_in_every_mode() {
    let lab = Lab::new("corpus = ['Naps.cs', 'Sleeper.cs']\n[grid]\nmode = ['aot', 'interp']", "counts = false")
        .with_file("Naps.cs", NAPS)
        .with_file("Sleeper.cs", &SLEEPER.replace("Sleep(200)", "Sleep(100)"));
    lab.sweep(&[]).exited_with(0);
    let summary = lab.csv("summary");
    assert_takes(&summary[..3], 20.0);
    assert_eq!(column(&summary[..3], "alloc_bytes"), ["424.000000"; 3]);
    assert_takes(&summary[3..], 100.0);
}

#[test]
fn on_ryujit_no_profile_shortens_a_sleep() {
    // This one prints something else each time that its Main is called, so the JIT's time has to be taken off.
    let only_once = SLEEPER
        .replace("WriteLine(Hot())", "WriteLine(Hot() + ++calls)")
        .replace("static Func", "static int calls; static Func");
    let lab = Lab::new("corpus = ['Once.cs', 'Sleeper.cs']\nbackend = 'ryujit'", "")
        .with_file("Once.cs", &only_once)
        .with_file("Sleeper.cs", SLEEPER);
    lab.sweep(&[]).exited_with(0);
    assert_eq!(column(&lab.csv("journal/efforts"), "calls"), ["1", "3"]);
    assert_takes(&lab.csv("summary"), 200.0);
}

#[test]
fn a_suspended_sweep_takes_its_sample_again() {
    let slowly = r#"run_instead 'echo >> "$LAB/runs"; sleep 0.1; exec "$real"'"#;
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]", "run_timeout_s = 4\ncounts = false")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper(slowly);
    let mut sweep =
        lab.command(&["--pgoc", "wrapper", "--csv"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| fs::read(lab.path("runs")).is_ok_and(|runs| runs.len() >= 6));
    kill_process(Pid::from_child(&sweep), Signal::STOP).unwrap();
    thread::sleep(Duration::from_secs(5));
    kill_process(Pid::from_child(&sweep), Signal::CONT).unwrap();

    assert!(sweep.wait().unwrap().success());
    assert!(lab.csv("samples").iter().all(|sample| number(sample, "elapsed_ns") < 4e9));
}
