//! The gate and the sweep price the mean call, and not only the typical one. Every slowdown here is twofold or more, so
//! that no verdict rests on a quiet machine.

use std::fs;

use serde_json::Value;

use crate::gate::gate;
use crate::lab::{Lab, column, number};

const RARE_COST: &str = include_str!("../programs/faults/rare_cost.cs");
const LIVE_HEAP: &str = include_str!("../programs/faults/live_heap.cs");

/// With the default settings.
fn lab_of(source: &str) -> Lab {
    Lab::new("", "")
        .with_file("experiment.toml", "corpus = 'B.cs'\n[baseline]\n[grid]\nseed = 1")
        .with_file("B.cs", source)
}

fn gate_a_change(source: &str, before: &str, after: &str, metrics: &str) -> Vec<String> {
    let lab = lab_of(source);
    lab.run(&["gate", "--save-baseline", "before"]).exited_with(0);
    gate(&lab.with_file("B.cs", &source.replace(before, after)), &["--baseline", "before", "--metrics", metrics], 1).0
}

#[test]
fn a_cost_on_every_fifty_thousandth_call_regresses() {
    assert_eq!(gate_a_change(RARE_COST, "= 1_000;", "= 50_000_000;", "time"), ["B:Log.Append time regressed"]);
}

#[test]
fn dearer_collections_regress() {
    assert_eq!(gate_a_change(LIVE_HEAP, "= false", "= true", "time"), ["B:Cache.Work time regressed"]);
}

#[test]
fn a_rare_allocation_regresses() {
    let source =
        RARE_COST.replace("Sink = Spin(Extra)", "Sink = new byte[Extra].Length + new string('x', Extra).Length");
    assert_eq!(gate_a_change(&source, "= 1_000;", "= 100_000;", "allocation"), ["B:Log.Append allocation regressed"]);
}

/// The rare cost is a sleep, so its true share is known: 200 ms in 20,000 calls is 10,000 ns a call.
#[test]
fn a_sweep_prices_a_rare_cost_that_no_sample_reaches() {
    let source = r#"public class Log {
        readonly int pause = Environment.GetEnvironmentVariable("PAUSE") is null ? 0 : 200;
        long calls, sum;
        [Benchmark] public void Append() {
            if (++calls % 20_000 == 0) Thread.Sleep(pause);
            for (int i = 0; i < 1000; i++) sum = sum * 31 + (sum >> 7);
        } }"#;
    let lab = lab_of(source)
        .with_wrapper(r#"if [ $seed = 1 ]; then run_instead 'PAUSE=1 exec "$real" "$@"'; else build; fi"#);
    lab.sweep(&["--pgoc", "wrapper", "--csv"]).exited_with(0);
    let summary = lab.csv("summary");
    let added = number(&summary[1], "time_ns") - number(&summary[0], "time_ns");
    assert!((5_000.0..20_000.0).contains(&added) && number(&summary[1], "time_ratio_low") > 1.0, "{summary:?}");
    assert_eq!(column(&summary, "from_long_runs"), ["false", "true"]);
    assert!(lab.csv("long_runs").len() >= 4);
}

#[test]
fn calibration_catches_a_slowdown_in_rare_calls() {
    let lab = Lab::new("corpus = 'B.cs'\n[gate]\ntime_limit_s = 2", "long_run_ms = 20")
        .with_file("B.cs", &RARE_COST.replace("Spin(200)", "Spin(2000)"));
    lab.run(&["calibrate", "--gates", "1", "--rare-slowdown", "1000", "--json", "figures.json"]);
    let figures: Value = serde_json::from_slice(&fs::read(lab.path("figures.json")).unwrap()).unwrap();
    assert_eq!(figures["rarely_slowed"]["regressed"], 1, "{figures}");
}

#[test]
fn a_benchmark_that_uses_up_its_input_is_flagged() {
    let source = "public class Sorts {
        static readonly int[] shared = Reversed(4000);
        int[] own = [];
        static int[] Reversed(int count) => [.. Enumerable.Range(0, count).Reverse()];
        static void Sort(int[] a) {
            for (int i = 1; i < a.Length; i++)
                for (int j = i; j > 0 && a[j] < a[j - 1]; j--) (a[j], a[j - 1]) = (a[j - 1], a[j]);
        }
        [GlobalSetup] public void Setup() => own = Reversed(300);
        [Benchmark] public void InPlace() => Sort(own);
        [Benchmark] public void InAStatic() => Sort(shared);
        [Benchmark] public void Copy() => Sort([.. own]); }";
    let lab = Lab::new("corpus = 'S.cs'\n[baseline]", "").with_file("S.cs", source);
    let printed = lab.sweep(&[]).exited_with(0).stdout;
    let is_flagged = lab.csv("summary").into_iter().step_by(2).map(|row| !row["first_call_ratio"].is_empty());
    assert_eq!(is_flagged.collect::<Vec<_>>(), [true, true, false]);
    assert!(printed.contains("The first call costs far more") && printed.contains("  S:Sorts.InPlace: "), "{printed}");
}
