//! `mode` and `tier_threshold` as axes.

use std::fs;

use crate::lab::{Lab, PLAIN, column, number};

const SUMS: &str = "public class Sums {
    [BenchmarkDotNet.Attributes.Benchmark] public long Loop() { long sum = 0; for (int i = 0; i < 5000; i++) sum += i % 7; return sum; }
}";

#[test]
fn interpreted_and_tiered_cells_report_their_start_up() {
    let experiment = "corpus = ['Sums.cs', 'Plain.cs']
        [grid]\nmode = ['interp', 'tiered']\ntier_threshold = [100, 1000000000]\ntier_sync = true";
    let lab = Lab::new(experiment, "").with_file("Sums.cs", SUMS).with_file("Plain.cs", PLAIN);
    lab.sweep(&[]).exited_with(0);

    let summary = lab.csv("summary");
    let (class, plain) = summary.split_at(5);
    let [ahead, interpreted, also_interpreted, eager, never] = class else { unreachable!() };
    assert_eq!(interpreted["binary"], also_interpreted["binary"], "the interpreter has no threshold");
    assert_eq!(ahead["methods_promoted"], "");
    for row in [interpreted, never] {
        assert_eq!([number(row, "methods_promoted"), number(row, "bytes_compiled")], [0.0; 2]);
    }
    assert!(number(eager, "methods_promoted") >= 1.0 && number(eager, "bytes_compiled") > 0.0);
    assert!(summary.iter().all(|row| number(row, "first_result_ns") > 0.0 && number(row, "code_bytes") > 0.0));
    assert_eq!(column(class, "steady_ns"), column(class, "time_ns"));
    assert_eq!(column(plain, "steady_ns"), [""; 5]);

    assert_eq!(fs::read_to_string(lab.result("report.html")).unwrap().matches("class=\"start-up\"").count(), 5);
    let diff = lab.run(&["diff", "results/experiment", "--base", &never["cell"], "--head", &eager["cell"]]);
    assert!(diff.exited_with(0).stdout.contains("Sums:Loop"));
}

#[test]
fn a_mode_can_be_gated_but_not_stored() {
    let lab = Lab::new("corpus = 'Sums.cs'", "").with_file("Sums.cs", SUMS);
    lab.run(&["gate", "--head-set", "mode=interp", "--metrics", "result,allocation"]).exited_with(0);
    let refusal = lab.run(&["gate", "--head-set", "mode=tiered", "--save-baseline", "kept"]).exited_with(2);
    assert!(refusal.stderr.contains("need mode=aot"), "{}", refusal.stderr);
}
