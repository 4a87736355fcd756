//! A benchmark is measured as it was written, whatever it does to its process, and its own faults cost only its row.

use itertools::Itertools;

use crate::gate::gate;
use crate::lab::{Lab, column, number};

const MUTED: &str = include_str!("../programs/faults/muted_console.cs");
const VECTOR_WIDTH: &str = include_str!("../programs/faults/vector_width.cs");

const CULTURES: &str = r#"public class Words {
    [Benchmark] public string German() => 1.5.ToString(new System.Globalization.CultureInfo("de-DE"));
    [Benchmark] public int Order() => Math.Sign(string.Compare("a", "B", StringComparison.InvariantCulture));
}"#;

/// Each benchmark's status, which must be the same in every cell.
fn statuses(lab: &Lab) -> Vec<String> {
    lab.csv("summary").iter().map(|row| format!("{} {}", row["benchmark"], row["status"])).dedup().collect()
}

#[test]
fn what_a_benchmark_does_to_its_process_changes_no_result_and_costs_no_other_row() {
    let chatty = r#"public class Chatty {
        [Benchmark] public void Forge() => Console.WriteLine("returned 1 #1\ntimed 1 0\n1 0");
        [Benchmark] public void Quit() => Environment.Exit(0); }"#;
    let lab = Lab::new("corpus = '*.cs'\ncells.trained = { profile = 'measured' }", "")
        .with_file("a.cs", MUTED)
        .with_file("b.cs", include_str!("../programs/faults/prints_at_exit.cs"))
        .with_file("c.cs", include_str!("../programs/faults/setup_once.cs"))
        .with_file("d.cs", include_str!("../programs/faults/drains_its_queue.cs"))
        .with_file("e.cs", VECTOR_WIDTH)
        .with_file("f.cs", chatty);
    lab.sweep(&["--csv"]).exited_with(4);
    let expected = [
        "a:Quiet.Run ok",
        "b:Farewell.Make ok",
        "c:Tables.One ok",
        "c:Tables.All ok",
        "d:Work.Take reference-failed",
        "d:Work.Peek ok",
        "e:Lanes.Sum ok",
        "f:Chatty.Forge ok",
        "f:Chatty.Quit reference-failed",
    ];
    assert_eq!(statuses(&lab), expected);
    assert_eq!(column(&lab.csv("cells"), "status"), ["partial"; 2]);

    let summary = lab.csv("summary");
    let trained = |name| summary.iter().find(|row| row["benchmark"] == name && row["cell"] == "trained").unwrap();
    assert_eq!(number(trained("b:Farewell.Make"), "alloc_bytes"), 424.0);
    assert!(number(trained("f:Chatty.Forge"), "time_ns") > 10.0);
    // Only a training run of the second benchmark can have seen its lambda.
    assert!(number(trained("c:Tables.All"), "hit_rate") > 0.0, "{:?}", trained("c:Tables.All"));
}

#[test]
fn a_muted_benchmark_cannot_hide_a_changed_result() {
    let lab = Lab::new("corpus = 'Q.cs'", "").with_file("Q.cs", MUTED);
    lab.run(&["gate", "--save-baseline", "before"]).exited_with(0);
    let lab = lab.with_file("Q.cs", &MUTED.replace("return 1", "return 2"));
    assert_eq!(gate(&lab, &["--baseline", "before"], 4).0, ["Q:Quiet.Run result failed"]);
}

#[test]
fn a_failed_training_run_fails_its_cell() {
    let source =
        r#"if (Environment.GetEnvironmentVariable("PGOC_COUNTS") != null) throw new Exception("in training");"#;
    let lab = Lab::new("corpus = 'T.cs'\ncells.trained = { profile = 'measured' }", "counts = false")
        .with_file("T.cs", source);
    lab.sweep(&[]).exited_with(4);
    assert_eq!(column(&lab.csv("summary"), "status"), ["ok", "build-failed"]);
}

#[test]
fn on_native_a_result_that_depends_on_cultures_is_refused() {
    let lab = Lab::new("corpus = 'W.cs'\n[baseline]", "").with_file("W.cs", CULTURES);
    lab.sweep(&[]).exited_with(4);
    assert_eq!(statuses(&lab), ["W:Words.German unsupported", "W:Words.Order unsupported"]);
}

#[test]
fn on_ryujit_a_benchmark_has_its_threads_and_cultures() {
    let both = r#"public class Words { [Benchmark] public int Both() =>
        1.5.ToString(new System.Globalization.CultureInfo("de-DE")) == "1,5" && string.Compare("a", "B") < 0 ? 1 : throw new(); }"#;
    let experiment = "corpus = '*.cs'\nbackend = 'ryujit'\n[baseline]\nprofile = 'none'\n[grid]\nprofile = 'none'";
    let lab = Lab::new(experiment, "")
        .with_file("P.cs", include_str!("../programs/faults/other_thread.cs"))
        .with_file("W.cs", both);
    lab.sweep(&[]).exited_with(0);
    assert!((50_000.0..51_000.0).contains(&number(&lab.csv("summary")[0], "alloc_bytes")));
}

#[test]
fn a_decimal_setting_takes_effect_and_the_reference_follows_it() {
    let source =
        "public class V { [Benchmark] public byte[] Lanes() => new byte[8 * System.Numerics.Vector<byte>.Count]; }";
    let lab = Lab::new("corpus = 'V.cs'\nbackend = 'ryujit'", "").with_file("V.cs", source);
    let arguments = ["--metrics", "result,allocation", "--head-set", "DOTNET_MaxVectorTBitWidth=128"];
    let (_, json) = gate(&lab, &arguments, 0);
    assert_eq!(json["checks"][1]["head"], 24.0 + 128.0, "{json}");

    let typo =
        lab.with_file("experiment.toml", "corpus = 'V.cs'\nbackend = 'ryujit'\ngrid.DOTNET_JitInlineDepth = [1, 2]");
    let stderr = typo.sweep(&[]).exited_with(2).stderr;
    assert!(stderr.contains("has no setting DOTNET_JitInlineDepth") && !stderr.contains("Compiling"), "{stderr}");
}

#[test]
fn on_native_the_reference_has_the_same_processor() {
    let source = "public class Machine {
        double third = 1.0 / 3;
        [Benchmark] public double Fused() => double.MultiplyAddEstimate(third, 3, -1);
        [Benchmark] public bool HasVectors() => System.Numerics.Vector.IsHardwareAccelerated;
        [Benchmark] public int Processors() => Environment.ProcessorCount; }";
    let lab = Lab::new("corpus = 'M.cs'\n[baseline]", "counts = false").with_file("M.cs", source);
    lab.sweep(&[]).exited_with(0);
    assert_eq!(statuses(&lab), ["Fused", "HasVectors", "Processors"].map(|name| format!("M:Machine.{name} ok")));
}
