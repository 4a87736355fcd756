//! `pgolab gate` and `pgolab calibrate`. No verdict here rests on the speed of the machine: the engine tests those
//! on its fake back end.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;

use crate::lab::{Lab, Outcome, PLAIN};
use crate::repository::commit_compiler;

const SHOP: &str = "using BenchmarkDotNet.Attributes;
    public class Shop {
        [Benchmark] public byte[] Wrap() => (new byte[1000 + PADDING])[..1];
        [Benchmark] public int Add() => 1 + 1;
        [Benchmark] public int Old() => 3;
    }";

/// Runs a gate, and gives each check that did not pass as `subject metric verdict`.
#[track_caller]
pub fn gate(lab: &Lab, arguments: &[&str], code: i32) -> (Vec<String>, Value) {
    findings(Outcome::of(&mut lab.pgolab(&[&["gate", "--json", "-"], arguments].concat())).exited_with(code))
}

fn findings(outcome: Outcome) -> (Vec<String>, Value) {
    let json: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let unusual = json["checks"].as_array().unwrap().iter().filter(|check| check["verdict"] != "pass");
    let line = |check: &Value| ["subject", "metric", "verdict"].map(|key| check[key].as_str().unwrap()).join(" ");
    (unusual.map(line).collect(), json)
}

fn shop(experiment: &str) -> Lab {
    Lab::new(&format!("corpus = 'S.cs'\n{experiment}"), "").with_file("S.cs", &SHOP.replace("PADDING", "0"))
}

#[test]
fn equal_binaries_pass_untimed_and_a_worse_knob_is_explained_in_every_form() {
    let lab = Lab::new("corpus = 'D.cs'", "").with_file("D.cs", include_str!("../programs/Delegates.cs"));
    let (unusual, json) = gate(&lab, &["--head-set", "seed=1"], 0);
    let checks = json["checks"].as_array().unwrap();
    assert!(
        unusual.is_empty() && checks.len() == 8 && checks.iter().all(|check| check["pairs"][0].is_null()),
        "{json}"
    );

    let worse = "gate --head-set inline_always_il=100 --metrics code-size --markdown out/pr.md --junit out/junit.xml";
    let table = lab.run(&worse.split(' ').collect::<Vec<_>>()).exited_with(1).stdout;
    assert!(table.contains("The methods that grew most") && table.contains("REGRESSED. 3 checks"), "{table}");
    assert!(fs::read_to_string(lab.path("out/pr.md")).unwrap().contains("| **regressed** | code-size |"));
    assert!(fs::read_to_string(lab.path("out/junit.xml")).unwrap().contains(r#"tests="3" failures="1""#));

    // Each gate leaves an ordinary results folder.
    assert!(lab.run(&["report", "results/experiment-gate-2"]).exited_with(0).stdout.contains("Time was not measured"));
    assert!(lab.run(&["diff", "results/experiment-gate-2"]).exited_with(0).stdout.contains("Top regressions"));
}

#[test]
fn instructions_are_counted_on_request() {
    let lab = Lab::new("corpus = '*.cs'", "")
        .with_file("D.cs", include_str!("../programs/Delegates.cs"))
        .with_file("Plain.cs", PLAIN);
    let arguments =
        ["--metrics", "result", "--instructions", "--head-set", "profile=none", "--head-set", "inline_policy=none"];
    let (unusual, json) = gate(&lab, &arguments, 1);
    assert!(unusual.contains(&"D:Delegates.Fold instructions regressed".into()), "{json}");
    let mut counted = json["checks"].as_array().unwrap().iter().filter(|check| check["metric"] == "instructions");
    // It makes a hundred small calls, and start-up must not be in the count.
    assert!((300.0..3000.0).contains(&counted.next().unwrap()["base"].as_f64().unwrap()), "{json}");
    assert_eq!(counted.count(), 2);
}

#[test]
fn a_stored_baseline_gates_a_change_to_the_csharp() {
    let lab = shop("");
    lab.run(&["gate", "--save-baseline", "my base"]).exited_with(0);
    // As an archive might leave them.
    for file in fs::read_dir(lab.path("my base/binaries")).unwrap().flatten() {
        fs::set_permissions(file.path(), fs::Permissions::from_mode(0o644)).unwrap();
    }
    let against = ["--baseline", "my base", "--metrics", "result,code-size,allocation"];
    // Lines that have moved leave the binary the same.
    let source = fs::read_to_string(lab.path("S.cs")).unwrap();
    fs::write(lab.path("S.cs"), format!("// A comment.\n{source}")).unwrap();
    assert!(gate(&lab, &[&against[..], &["--out", "moved"]].concat(), 0).0.is_empty());
    assert_eq!(fs::read_dir(lab.path("moved/binaries")).unwrap().count(), 1);

    let index = fs::read(lab.path("my base/baseline.json")).unwrap();
    let lab = lab.with_file("S.cs", &SHOP.replace("PADDING", "500").replace("1 + 1", "5").replace("Old", "New"));
    let expected = [
        "S:Shop.Old result failed",
        "S:Shop.Add result failed",
        "S:Shop.New result inconclusive",
        "S:Shop.Wrap allocation regressed",
    ];
    assert_eq!(gate(&lab, &[&against[..], &["--save-baseline", "my base"]].concat(), 4).0, expected);
    assert_eq!(fs::read(lab.path("my base/baseline.json")).unwrap(), index);
    assert_eq!(gate(&lab, &[&against[..], &["--filter", "New"]].concat(), 3).0, expected[2..3]);

    let excuses = "corpus = 'S.cs'
        [gate]
        margins = [{ benchmark = '*.Wrap', allocation = '60%' }, { benchmark = 'Wrap', allocation = 0 }]
        waivers = [{ benchmark = 'S', metric = 'result', reason = 'rewritten' }]";
    let lab = lab.with_file("experiment.toml", excuses).with_file("my base/notes.txt", "mine");
    let (unusual, json) = gate(&lab, &[&against[..], &["--save-baseline", "my base"]].concat(), 0);
    assert!(unusual.len() == 3 && unusual.iter().all(|line| line.ends_with("result waived")), "{json}");
    assert_eq!(json["notes"][0], "The [gate] entry for `Wrap` matches no benchmark.");
    assert!(gate(&lab, &against, 0).0.is_empty() && lab.path("my base/notes.txt").exists());

    let files: Vec<_> = fs::read_dir(lab.path("my base/binaries")).unwrap().flatten().collect();
    assert_eq!(files.len(), 1);
    files.iter().for_each(|file| fs::write(file.path(), "").unwrap());
    assert!(lab.run(&["gate", "--baseline", "my base"]).exited_with(2).stderr.contains("is damaged"));
}

#[test]
fn unsupported_and_unsteady_benchmarks_are_treated_as_in_a_sweep() {
    let source = "public class M {
        [Benchmark] public int Threaded() => Task.Run(() => 1).Result;
        [Benchmark] public long Clock() => DateTime.UtcNow.Ticks / (5 * TimeSpan.TicksPerSecond);
        [Benchmark] public int Fine() => 1; }";
    let lab = Lab::new("corpus = 'M.cs'\n[baseline]", "").with_file("M.cs", source);
    let (unusual, json) = gate(&lab, &["--save-baseline", "kept"], 0);
    assert!(unusual.is_empty() && json["notes"].to_string().contains("M:M.Threaded is left out"), "{json}");
    lab.sweep(&[]).exited_with(4);
    assert!(lab.path("kept/binaries").join(&lab.csv("summary")[4]["binary"]).is_file());

    // By now the clock has moved on, which must not pass for a changed result.
    std::thread::sleep(std::time::Duration::from_secs(5));
    assert!(gate(&lab, &["--baseline", "kept"], 0).0.is_empty());
    assert_eq!(gate(&lab, &["--filter", "Threaded"], 4).0.len(), 1);
}

#[test]
fn calibration_writes_its_figures_and_misses_a_slowdown_within_the_margin() {
    let lab = shop("[gate]\ntime = 1000");
    lab.run(&["calibrate", "--filter", "Add", "--gates", "2", "--json", "figures.json"]).exited_with(3);
    let figures: Value = serde_json::from_slice(&fs::read(lab.path("figures.json")).unwrap()).unwrap();
    assert_eq!(["gates", "regressed"].map(|key| figures["slowed"][key].as_u64()), [Some(2), Some(0)]);
}

#[test]
fn a_wrong_or_unbuildable_head_fails_whatever_else_is_waived() {
    let waiver = "[[gate.waivers]]\nbenchmark = '*'\nreason = 'busy'";
    let lab = Lab::new(&format!("corpus = 'Plain.cs'\n{waiver}"), "")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper("if [ $seed = 1 ]; then run_instead 'echo 42; exit 3'; else exit 2; fi");
    let real = Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name("pgoc");
    for (seed, detail) in [("seed=1", "in the head, wrong-output"), ("seed=2", "in the head, build-failed")] {
        let (unusual, json) =
            gate(&lab, &["--base-rev", real.to_str().unwrap(), "--pgoc", "wrapper", "--head-set", seed], 4);
        assert!(unusual == ["Plain result failed"] && json.to_string().contains(detail), "{json}");
    }
}

#[test]
fn a_revision_is_built_from_git_once() {
    let lab = Lab::new("corpus = 'Plain.cs'", "").with_file("Plain.cs", PLAIN);
    for setting in ["inline_always_il=100", "seed=1"] {
        commit_compiler(&lab, setting);
    }

    let against = |revision| {
        let mut command = lab.pgolab(&["gate", "--json", "-", "--metrics", "code-size", "--base-rev", revision]);
        Outcome::of(command.env("PGOLAB_CACHE", lab.path("cache")))
    };
    let size_ratio = |outcome: Outcome| findings(outcome.exited_with(0)).1["checks"][0]["ratio"].as_f64().unwrap();
    assert_eq!(size_ratio(against("HEAD")), 1.0);
    let (first, second) = (against("HEAD~1"), against("HEAD~1"));
    assert!(first.stderr.contains("building pgoc at HEAD~1") && !second.stderr.contains("building pgoc"));
    assert!(size_ratio(second) < 1.0);
    assert!(against("nowhere").exited_with(2).stderr.contains("`nowhere` is neither a file nor a commit"));
}

#[test]
fn mistakes_are_refused_before_any_work() {
    let sizes_only =
        r#"{ "format_version": 1, "description": "", "dotnet_runtime": "", "has_binaries": false, "programs": [] }"#;
    let lab = shop("")
        .with_file("mine/notes.txt", "precious")
        .with_file("theirs/baseline.json", "{}")
        .with_file("sizes/baseline.json", sizes_only)
        .with_file("future/baseline.json", r#"{ "format_version": 3 }"#);
    for (arguments, complaint) in [
        ("--head-set max_gaurds=1", "Did you mean `max_guards`?"),
        ("--base-set max_guards", "is not of the form KNOB=VALUE"),
        ("--metrics speed", "there is no metric `speed`"),
        ("--baseline mine", "mine is no baseline"),
        ("--baseline future", "it has format 3"),
        ("--baseline sizes", "saved without binaries"),
        ("--baseline sizes --base-set seed=1", "cannot be used with"),
        ("--save-baseline mine", "mine is neither empty nor a baseline"),
        ("--save-baseline theirs", "theirs is neither empty nor a baseline"),
        ("--junit S.cs", "S.cs is the input"),
        ("--json experiment.toml", "experiment.toml is the input"),
        ("--backend ryujit --head-set DOTNET_JitInlineBugdet=20", "Did you mean `DOTNET_JitInlineBudget`?"),
        ("--head-set mode=interp --instructions", "need mode=aot"),
        ("--head-set toolchain=mine", "there is no toolchain `mine`"),
        ("--out mine", "mine is not empty"),
    ] {
        let stderr = Outcome::of(lab.pgolab(&["gate"]).args(arguments.split(' '))).exited_with(2).stderr;
        assert!(stderr.contains(complaint) && !stderr.contains("Compiling"), "{stderr}");
    }
}
