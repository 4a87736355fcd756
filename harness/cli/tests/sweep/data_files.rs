//! Results hold only while the files that the benchmarks read stay the same.

use std::fs;

use crate::lab::Lab;

const READS: &str = include_str!("../programs/faults/data_file/reads.cs");

#[test]
fn a_change_to_a_file_that_is_read_makes_another_sweep() {
    let lab = Lab::new("corpus = 'reads.cs'\n[baseline]", "counts = false");
    let lab = lab.with_file("reads.cs", READS).with_file("turns.txt", "100");
    lab.sweep(&[]).exited_with(0);

    let lab = lab.with_file("unread.txt", "");
    assert!(lab.sweep(&[]).exited_with(0).stderr.contains("results already"));

    fs::write(lab.path("turns.txt"), "900").unwrap();
    lab.sweep(&["--out", "results/experiment"]).exited_with(2);
    lab.sweep(&[]).exited_with(0);
    assert!(lab.path("results/experiment-2/summary.csv").is_file());
}

#[test]
fn files_elsewhere_and_listings_count_and_a_log_does_not() {
    let source = "File.AppendAllText(\"log.txt\", \"ran\");\n\
        Console.WriteLine(Directory.GetFiles(\"../inputs\").Length);";
    let lab = Lab::new("corpus = 'code/P.cs'\n[baseline]", "counts = false");
    let lab = lab.with_file("code/P.cs", source).with_file("inputs/first", "");
    lab.sweep(&[]).exited_with(0);
    assert!(lab.sweep(&[]).exited_with(0).stderr.contains("results already"));
    lab.with_file("inputs/second", "").sweep(&["--out", "results/experiment"]).exited_with(2);
}
