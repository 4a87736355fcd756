//! The `ryujit` back end, on the real runtime, and `pgolab directions`.

use std::fs;

use itertools::Itertools;
use pgoc_sdk::Sdk;

use crate::counts::GUESSES;
use crate::gate::gate;
use crate::lab::{Lab, PLAIN, Row, column, number};

#[test]
fn a_profile_changes_what_the_real_jit_does() {
    let experiment = "corpus = 'G.cs'
        backend = 'ryujit'
        cells.guessed = {}
        cells.ignored = { DOTNET_JitEnableGuardedDevirtualization = false, profile_entry_count = 0 }";
    // Each benchmark costs some thirty starts of the runtime, so one calls the rest.
    let all = "[Benchmark] public void All() { Second(); Static(); Dropped(); }\n[GlobalSetup]";
    let lab =
        Lab::new(experiment, "").with_file("G.cs", &GUESSES.replace("[Benchmark]", "").replace("[GlobalSetup]", all));
    lab.sweep(&["--csv"]).exited_with(0);

    let summary = lab.csv("summary");
    assert_eq!(column(&summary, "alloc_bytes"), ["24.000000", "0.000000", "24.000000"]);
    assert_eq!(column(&summary, "DOTNET_JitEnableGuardedDevirtualization"), ["", "", "0"]);
    assert!(number(&summary[1], "guesses_applied") > 0.0 && number(&summary[2], "guesses_requested") > 0.0);
    assert_eq!(summary[2]["guesses_applied"], "0");

    let of_build = |table, row: &Row| lab.csv(table).into_iter().filter(|it| it["build"] == row["build"]).collect_vec();
    let outcomes = |row| {
        let own = of_build("sites", row).into_iter().filter(|site| site["method"].starts_with("Guesses:"));
        let name = |site: &Row| site["method"].split([':', '(']).nth(1).unwrap().to_owned();
        own.map(|site| format!("{} {} {}/{}", name(&site), site["outcome"], site["guards"], site["guesses"]))
            .sorted()
            .join(", ")
    };
    // RyuJIT takes one guess for a delegate, and no static method.
    assert_eq!(outcomes(&summary[1]), "Apply guarded 1/2, Choose not-applied 0/1, Invoke guarded 1/1");
    assert_eq!(outcomes(&summary[2]), "Apply not-applied 0/2, Choose not-applied 0/1, Invoke not-applied 0/1");

    let methods = of_build("methods", &summary[1]);
    assert_eq!(methods.iter().map(|it| number(it, "code_bytes")).sum::<f64>(), number(&summary[1], "code_bytes"));
    // Resolving the names of a profile that is then ignored adds no code.
    assert!(methods.iter().all(|it| !it["method"].contains("TypeNameResolver")));
    assert!((number(&summary[2], "size_ratio") - 1.0).abs() < 0.01, "{}", summary[2]["size_ratio"]);
    assert!(lab.result("binaries").join(&summary[1]["binary"]).join("profile.txt").is_file());
}

#[test]
fn dynamic_pgo_has_finished_before_the_clock_starts() {
    let source = "public class D { Func<D> make = () => new D(0); public D() { } D(int x) => make = null!;
        [Benchmark] public void Drop() => make(); }";
    let lab = Lab::new("corpus = 'D.cs'\ncells.dynamic = { profile = 'measured' }", "").with_file("D.cs", source);
    lab.sweep(&["--backend", "ryujit"]).exited_with(0);
    assert_eq!(column(&lab.csv("summary"), "alloc_bytes"), ["24.000000", "0.000000"]);
}

/// Runs a gate, and gives the base's and the head's figure for its one benchmark.
fn gate_figures(lab: &Lab, metric: &str, arguments: &str, code: i32) -> [f64; 2] {
    let (_, json) = gate(lab, &format!("--metrics {metric} {arguments}").split(' ').collect_vec(), code);
    let check = json["checks"].as_array().unwrap().iter().find(|check| check["metric"] == metric).unwrap();
    ["base", "head"].map(|side| check[side].as_f64().unwrap())
}

#[test]
fn guards_in_il_are_kept_with_a_baseline_and_shown_in_a_diff() {
    // A profile gives the JIT no static target, so only a guard in the IL can drop this allocation.
    let source = "public class D { Func<object> make = Make; static object Make() => new object();
        [Benchmark] public void Drop() => make(); }";
    let lab = Lab::new("corpus = 'D.cs'\nbackend = 'ryujit'", "long_run_ms = 0").with_file("D.cs", source);
    gate(&lab, &["--metrics", "allocation", "--head-set", "guards_in_il=true", "--save-baseline", "kept"], 0);
    assert_eq!(gate_figures(&lab, "allocation", "--baseline kept --out gated", 1), [0.0, 24.0]);
    let diff = lab.run(&["diff", "gated", "--method", "Case0:Call("]).exited_with(0).stdout;
    assert!(diff.lines().any(|line| line.starts_with('-') && line.contains("cmp ")), "{diff}");
}

#[test]
fn two_jits_are_gated_and_diffed_and_a_baseline_keeps_its_own() {
    let source = "public class B { int x = 3; [Benchmark] public int Run() => new Box(x).Value;
        class Box { public int Value; public Box(int x) => Value = x * x + x / 7; } }";
    let experiment = "corpus = 'B.cs'\nbackend = 'ryujit'\ntoolchains.mine.runtime = 'my jit'";
    let lab = Lab::new(experiment, "long_run_ms = 0")
        .with_file("B.cs", source)
        .with_file("my jit/libclrjit.so", "no library");
    assert!(lab.run(&["gate", "--head-set", "toolchain=mine"]).exited_with(2).stderr.contains("the probe failed"));

    // This JIT takes its inlining budget from a setting that is 0, so the box escapes.
    let (jit, name) = (lab.path("my jit/libclrjit.so"), b"JitInlineBudget\0");
    let stock = fs::read(Sdk::find().unwrap().framework_folder().join("libclrjit.so")).unwrap();
    let start = stock.windows(name.len()).position(|window| window == name).unwrap();
    fs::write(&jit, [&stock[..start], b"ReadyToRun\0\0\0\0\0\0", &stock[start + name.len()..]].concat()).unwrap();
    assert_eq!(gate_figures(&lab, "allocation", "--head-set toolchain=mine --out gated", 1), [0.0, 24.0]);
    let diff = lab.run(&["diff", "gated", "--method", "Case0:Call("]).exited_with(0).stdout;
    assert!(diff.lines().any(|line| line.starts_with('+') && line.contains("call     [B:")), "{diff}");

    gate(&lab, &["--metrics", "allocation", "--head-set", "toolchain=mine", "--save-baseline", "kept"], 0);
    fs::write(&jit, stock).unwrap();
    assert_eq!(
        gate_figures(&lab, "allocation", "--head-set toolchain=mine --baseline kept --out later", 0),
        [24.0, 0.0]
    );
    let diff = lab.run(&["diff", "later", "--method", "Case0:Call("]).exited_with(0).stdout;
    assert!(diff.lines().any(|line| line.starts_with('-') && line.contains("call     [B:")), "{diff}");
}

#[test]
fn only_the_instructions_of_the_final_code_are_counted() {
    // The loop is `add`, `dec` and `jne`, and a call adds 17 if it is optimized. Precompiled code only makes the start quicker.
    let source = "public class L { long n = 10000;
        [Benchmark] public long Run() { long sum = 0, i = n; do sum += i; while (--i != 0); return sum; } }";
    let lab = Lab::new("corpus = 'L.cs'\nbackend = 'ryujit'", "").with_file("L.cs", source);
    let sides = "--base-set DOTNET_ReadyToRun=1 --head-set DOTNET_ReadyToRun=1 --head-set profile=none";
    let counts = gate_figures(&lab, "instructions", sides, 0);
    assert!(counts.iter().all(|count| (30_000.0..30_020.0).contains(count)), "{counts:?}");
}

#[test]
fn a_profile_that_changes_nothing_fails_the_probe() {
    let lab = Lab::new("corpus = 'Plain.cs'\nbackend = 'ryujit'", "").with_file("Plain.cs", PLAIN).with_wrapper("");
    let wrong_keys = r#"[ "$1" = profile ] && { 'PGOC' "$@"; sed -i 's/codehash 0x......../codehash 0x00000001/' "${@: -3:1}"; exit; }"#;
    let wrapper = fs::read_to_string(lab.path("wrapper")).unwrap();
    let pgoc = wrapper.split('\'').nth(1).unwrap();
    fs::write(lab.path("wrapper"), wrapper.replacen('\n', &format!("\n{}\n", wrong_keys.replace("PGOC", pgoc)), 1))
        .unwrap();
    assert!(lab.sweep(&["--pgoc", "wrapper"]).exited_with(2).stderr.contains("did not change its code"));
}

#[test]
fn directions_count_only_effects_that_both_sweeps_can_tell() {
    let summary = |backend: &str, rows: [&str; 4]| {
        let header = "benchmark,cell,baseline,backend,size_ratio,time_ratio,time_ratio_low,time_ratio_high";
        let rows = (1..).zip(rows).map(|(number, row)| format!("b{number},c,false,{backend},{row}"));
        format!("{header}\nb1,baseline,true,{backend},1,1,1,1\n{}", rows.format("\n"))
    };
    let (faster, slower, unclear) = ("1.1,0.8,0.7,0.9", "1.1,1.2,1.1,1.3", "0.9,0.99,0.9,1.1");
    let lab = Lab::new("", "")
        .with_file("a/summary.csv", &summary("native", [faster, faster, faster, faster]))
        .with_file("b/summary.csv", &summary("ryujit", [faster, slower, unclear, ",,,"]));
    let printed = lab.run(&["directions", "a", "b"]).exited_with(0).stdout;
    for line in ["exclude 1: 1 of 2 effects", "b2 in c: faster only on native", "alone: 2 of 3", "both change: 2 of 3"]
    {
        assert!(printed.contains(line), "{line}:\n{printed}");
    }
    assert!(lab.run(&["directions", "a", "."]).exited_with(2).stderr.contains("cannot read"));
}
