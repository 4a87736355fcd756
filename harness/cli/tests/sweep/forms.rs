//! A benchmark does the work that BenchmarkDotNet would have it do, and a bad one costs only its own row.

use std::process::Command;

use itertools::Itertools;

use crate::lab::{Lab, Row, column, number};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

fn lab_of(files: &[&str]) -> Lab {
    let corpus = files.iter().map(|file| format!("'{PROGRAMS}/{file}.cs'")).join(", ");
    Lab::new(&format!("corpus = [{corpus}]\n[baseline]"), "counts = false")
}

fn baseline_rows(lab: &Lab) -> Vec<Row> {
    lab.csv("summary").into_iter().filter(|row| row["baseline"] == "true").collect()
}

/// Without the name of its program.
fn short_name(row: &Row) -> &str {
    row["benchmark"].split_once(':').map_or(&row["benchmark"], |(_, name)| name)
}

#[test]
fn sources_attributes_and_results_mean_what_they_do_to_benchmarkdotnet() {
    let faults = ["instance_source", "derived_attributes", "lazy_results", "odd_signatures"];
    let faults = faults.map(|name| format!("faults/{name}"));
    let lab = lab_of(&faults.iter().map(String::as_str).chain(["Signatures"]).collect_vec());
    let stderr = lab.sweep(&["--csv"]).exited_with(0).stderr;
    assert!(stderr.contains("Open<T> is left out"), "{stderr}");

    let rows = baseline_rows(&lab);
    assert_eq!(column(&rows, "status").into_iter().dedup().collect_vec(), ["ok"]);
    let mut lines = Vec::new();
    for of_binary in rows.chunk_by(|one, next| one["binary"] == next["binary"]) {
        for (case, row) in of_binary.iter().enumerate() {
            let mut driver = Command::new(lab.result("binaries").join(&row["binary"]));
            let printed =
                String::from_utf8(driver.args(["check", &case.to_string()]).output().unwrap().stdout).unwrap();
            lines.push(format!("{}: {:.40}", short_name(row), printed.split(" #").next().unwrap()));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));

    let bytes = |name| number(rows.iter().find(|row| short_name(row) == name).unwrap(), "alloc_bytes");
    assert!(bytes("Streams.Plain") > 4000.0 && bytes("Streams.Async") > 4000.0 && bytes("Streams.Deferred") > 100.0);
    // BenchmarkDotNet's own `Consume` costs a store, and no call.
    let methods = lab.csv("methods");
    let has_method = |part| column(&methods, "method").iter().any(|method| method.contains(part));
    assert!(has_method("Seven") && !has_method("Consumer:Consume"));
}

#[test]
fn an_ill_formed_benchmark_costs_one_row() {
    let lab = lab_of(&["Flawed"]);
    lab.sweep(&[]).exited_with(4);
    let rows = baseline_rows(&lab);
    let lines = rows.iter().map(|row| format!("{} {} {}", short_name(row), row["status"], row["detail"]));
    insta::assert_snapshot!(lines.format("\n").to_string());
    assert_eq!(column(&lab.csv("cells"), "time_ratio").iter().filter(|ratio| ratio.is_empty()).count(), 0);
}

#[test]
fn only_what_configures_benchmarkdotnet_is_dropped_and_a_dry_run_says_so() {
    let unknown = "[Absent.Cached, Config(typeof(Quick))] public class B { [Benchmark] public int M() => 1; }";
    let lab = Lab::new(&format!("corpus = ['{PROGRAMS}/faults/missing_using.cs', 'B.cs']"), "");
    let stdout = lab.with_file("B.cs", unknown).sweep(&["--dry-run"]).exited_with(4).stdout;
    assert!(stdout.contains("0 benchmarks in 0 programs"), "{stdout}");
    assert!(stdout.contains("missing_using.cs(2,7): error CS0246"), "{stdout}");
    assert!(stdout.contains("B.cs(1,2): error CS0246") && stdout.matches("error").count() == 2, "{stdout}");
}
