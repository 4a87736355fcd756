//! On each back end, programs whose true answer is known. They sleep, so their time owes nothing to any compiler.

use std::fs;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process};

use crate::lab::{Lab, PLAIN, column, number, wait_until};

const SLEEPER: &str = include_str!("../programs/faults/sleeper.cs");

/// A call takes 20 ms, and allocates an array of 424 bytes.
const NAPS: &str = "public class Naps { [Benchmark] public int[] Nap() { Thread.Sleep(20); return new int[100]; } }";

/// A busy machine can only add to a sleep, so the quickest sample of each binary must be near it, and no less.
#[track_caller]
fn assert_takes(lab: &Lab, benchmark: &str, milliseconds: f64) {
    let samples = lab.csv("samples");
    let rows = lab.csv("summary").into_iter().filter(|row| row["benchmark"] == benchmark).collect_vec();
    assert!(rows.len() > 1, "{benchmark} was not compared");
    for row in rows {
        let own = samples.iter().filter(|it| it["benchmark"] == benchmark && it["binary"] == row["binary"]);
        let times = own.map(|sample| number(sample, "elapsed_ns") / number(sample, "operations"));
        let quickest = times.reduce(f64::min).unwrap() / 1e6 / milliseconds;
        assert!((0.95..1.5).contains(&quickest) && number(&row, "time_ratio_high") > 0.9, "{quickest} in {row:?}");
    }
}

#[test]
fn on_native_a_sleep_takes_its_own_time_in_every_mode() {
    let lab = Lab::new("corpus = ['Naps.cs', 'Sleeper.cs']\n[grid]\nmode = ['aot', 'interp']", "counts = false")
        .with_file("Naps.cs", NAPS)
        .with_file("Sleeper.cs", &SLEEPER.replace("Sleep(200)", "Sleep(100)"));
    lab.sweep(&["--csv"]).exited_with(0);
    assert_takes(&lab, "Naps:Naps.Nap", 20.0);
    assert_eq!(column(&lab.csv("summary")[..3], "alloc_bytes"), ["424.000000"; 3]);
    assert_takes(&lab, "Sleeper", 100.0);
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
    lab.sweep(&["--csv"]).exited_with(0);
    assert_eq!(column(&lab.csv("journal/efforts"), "calls"), ["1", "3"]);
    assert_takes(&lab, "Once", 200.0);
    assert_takes(&lab, "Sleeper", 200.0);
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
