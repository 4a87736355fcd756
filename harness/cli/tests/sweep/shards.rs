//! `pgolab sweep --shard` and `pgolab merge`.

use std::fs;

use itertools::Itertools;
use pgolab_stats::median;

use crate::lab::{Lab, Outcome, PLAIN, Row, column, number, parse_csv};

pub const DELEGATES: &str = include_str!("../programs/Delegates.cs");

/// The last two cells are one build, and the first two one binary.
const GRID: &str = "corpus = '*.cs'\ngrid = { profile = ['synthesized', 'measured'], max_candidates = [4, 5] }";

const FOLD: &str = "D:Delegates.Fold";

pub fn table(lab: &Lab, path: &str) -> Vec<Row> {
    parse_csv(&fs::read_to_string(lab.path(path)).unwrap())
}

/// The summary, without what depends on a clock or a machine.
pub fn exact_columns(lab: &Lab, results: &str) -> Vec<Row> {
    let mut rows = table(lab, &format!("{results}/summary.csv"));
    for row in &mut rows {
        row.retain(|name, _| {
            let others = ["compile_ms", "host", "from_long_runs", "first_call_ratio"];
            !name.starts_with("time_") && !name.ends_with("_ns") && !others.contains(&name.as_str())
        });
    }
    rows
}

/// Runs each shard as a machine of its own would, and gives their folders.
fn run_shards(labs: &[&Lab], count: usize, arguments: &[&str]) -> Vec<String> {
    let run = |(number, lab): (usize, &&Lab)| {
        let mut command = lab.command(&[&["--shard", &format!("{number}/{count}")], arguments].concat());
        Outcome::of(command.env("SLURMD_NODENAME", format!("host{number}")));
        lab.path(&format!("results/experiment-shard-{number}-of-{count}")).display().to_string()
    };
    (1..=count).zip(labs.iter().cycle()).map(run).collect()
}

fn merge(lab: &Lab, shards: &[impl AsRef<str>], out: &str) -> Outcome {
    lab.run(&["merge", "--out", out].into_iter().chain(shards.iter().map(AsRef::as_ref)).collect_vec())
}

#[test]
fn shards_from_two_checkouts_merge_into_what_one_machine_gives() {
    let checkout =
        || Lab::new(GRID, "").with_file("Bad.cs", "class").with_file("D.cs", DELEGATES).with_file("Plain.cs", PLAIN);
    let (lab, other) = (checkout(), checkout());
    lab.sweep(&["--out", "local"]).exited_with(4);
    let shards = run_shards(&[&lab, &other], 3, &[]);

    let merged = merge(&lab, &shards.iter().rev().collect_vec(), "merged").exited_with(4);
    assert!(merged.stdout.contains("Bad: invalid-source"), "{}", merged.stdout);
    assert_eq!(exact_columns(&lab, "merged"), exact_columns(&lab, "local"));
    // With a benchmark for each shard, nothing is timed twice.
    let samples = table(&lab, "merged/journal/samples.csv");
    assert_eq!(samples.len(), table(&lab, "local/journal/samples.csv").len());
    assert_eq!(column(&samples, "host").into_iter().dedup().collect_vec(), ["host1", "host2", "host3"]);
    assert_eq!(column(&table(&lab, &format!("{}/summary.csv", shards[2])), "benchmark"), ["Plain"; 5]);

    shards.iter().for_each(|shard| fs::remove_dir_all(shard).unwrap());
    lab.run(&["report", "merged", "--export", "small"]).exited_with(0);
    assert!(!fs::read_to_string(lab.path("small/summary.csv")).unwrap().contains("host1"));
    let diff =
        |results| lab.run(&["diff", results, "--head", "profile=measured,max_candidates=5"]).exited_with(4).stdout;
    assert_eq!(diff("merged"), diff("local"));
}

#[test]
fn programs_that_know_their_paths_merge_too_and_still_find_their_files() {
    const KNOWING: &str = r#"
        using System.Runtime.CompilerServices;
        using System.Text.RegularExpressions;
        Console.WriteLine(File.ReadAllText(Local.Here()).Length);
        file class Local { public static string Here([CallerFilePath] string path = "") => path; }"#;
    const GENERATED: &str = r#"partial class R { [GeneratedRegex("a")] public static partial Regex A(); }"#;
    const PROJECT: &str = "<Project Sdk='Microsoft.NET.Sdk'><PropertyGroup><OutputType>Exe</OutputType>
        <TargetFramework>net10.0</TargetFramework><ImplicitUsings>enable</ImplicitUsings></PropertyGroup></Project>";
    // Both of these are trimmed, since each starts BenchmarkDotNet.
    const TRIMMED: &str = r#"
        using BenchmarkDotNet.Attributes;
        BenchmarkDotNet.Running.BenchmarkRunner.Run<Knowing>();
        public class Knowing {
            [Benchmark] public int Read() => File.ReadAllText(Here()).Length;
            static string Here([System.Runtime.CompilerServices.CallerFilePath] string path = "") => path;
        }"#;
    let checkout = || {
        Lab::new("corpus = ['app/../Alone.cs', '*/*.csproj', 'Classes.cs']\n[baseline]", "counts = false")
            .with_file("Classes.cs", TRIMMED)
            .with_file("bench/Bench.csproj", PROJECT)
            .with_file("bench/Program.cs", TRIMMED)
            .with_file("Alone.cs", &[KNOWING, GENERATED].concat())
            .with_file("app/App.csproj", PROJECT)
            .with_file("app/Program.cs", KNOWING)
    };
    let (lab, other) = (checkout(), checkout());
    merge(&lab, &run_shards(&[&lab, &other], 2, &[]), "merged").exited_with(0);
}

#[test]
fn one_benchmark_is_split_by_cell_and_only_its_ratios_cross_hosts() {
    let lab = Lab::new(GRID, "").with_file("D.cs", DELEGATES);
    lab.sweep(&["--filter", "Fold", "--out", "local"]).exited_with(0);
    let shards = run_shards(&[&lab], 4, &["--filter", "Fold"]);
    let rows = shards.iter().map(|shard| table(&lab, &format!("{shard}/summary.csv")).len());
    assert_eq!(rows.collect_vec(), [2, 2, 3, 0]);
    // As an archive of the empty shard would.
    fs::remove_dir(format!("{}/binaries", shards[3])).unwrap();
    merge(&lab, &shards, "merged").exited_with(0);
    assert_eq!(exact_columns(&lab, "merged"), exact_columns(&lab, "local"));

    let (summary, samples) = (table(&lab, "merged/summary.csv"), table(&lab, "merged/journal/samples.csv"));
    assert_eq!(column(&summary, "benchmark"), [FOLD; 5]);
    assert!(summary[0]["host"] == "host1" && summary[1]["host"].starts_with("host1 host2"));
    assert_eq!(summary[1]["time_ratio"], summary[2]["time_ratio"]);
    for pair in samples.iter().into_group_map_by(|row| (&row["head_binary"], &row["pair"])).values() {
        assert!(pair.len() == 2 && pair[0]["host"] == pair[1]["host"]);
    }
    let long_runs = table(&lab, "merged/journal/long_runs.csv");
    let baseline = long_runs.iter().filter(|row| row["host"] == "host1" && row["binary"] == summary[0]["binary"]);
    let time_ns = median(baseline.map(|row| number(row, "elapsed_ns") / number(row, "operations"))).unwrap();
    assert!((number(&summary[0], "time_ns") - time_ns).abs() < 1e-5);
}

#[test]
fn only_all_the_finished_shards_of_one_sweep_are_merged() {
    let lab = Lab::new("corpus = 'Plain.cs'", "counts = false").with_file("Plain.cs", PLAIN).with_wrapper("build");
    let lab = lab.with_file("other.toml", "corpus = 'Plain.cs'").with_file("mine/notes", "");
    for (out, arguments) in [
        ("1", &["--shard", "1/3"][..]),
        ("2", &["--shard", "2/3"]),
        ("3", &["--shard", "3/3"]),
        ("half", &["--shard", "2/2"]),
        ("compiler", &["--shard", "2/3", "--pgoc", "wrapper"]),
        ("experiment", &["--shard", "2/3", "other.toml"]),
    ] {
        lab.sweep(&[arguments, &["--out", out]].concat()).exited_with(0);
    }
    let refuses = |shards: &[&str], complaint: &str| {
        let stderr = merge(&lab, shards, "merged").exited_with(2).stderr;
        assert!(stderr.contains(complaint) && !lab.path("merged").exists(), "{stderr}");
    };
    refuses(&["2"], "missing shards: 1/3, 3/3");
    refuses(&["1", "2", "3", "./2"], "shard 2 of 3 is given twice, as 2 and ./2");
    refuses(&["1", "half", "3"], "split differently");
    refuses(&["1", "compiler", "3"], "1 and compiler are shards of different compilers");
    refuses(&["1", "experiment", "3"], "different experiments: their [measurement] tables differ");
    refuses(&["1", "mine"], "mine is no results folder");
    assert!(lab.run(&["report", "1"]).exited_with(2).stderr.contains("1 is only shard 1 of 3"));
    assert!(lab.sweep(&["--shard", "2/3", "--out", "1"]).exited_with(2).stderr.contains("but only shard 1 of 3"));

    let samples = fs::read_to_string(lab.path("1/journal/samples.csv")).unwrap();
    let kept: String = samples.split_inclusive('\n').take(5).collect();
    fs::write(lab.path("1/journal/samples.csv"), &kept).unwrap();
    fs::remove_file(lab.path("1/journal/finished")).unwrap();
    refuses(&["1", "2", "3"], "shard 1 of 3 in 1 has not finished");
    assert!(lab.sweep(&["--shard", "1/3", "--out", "1"]).exited_with(0).stderr.contains("Resuming"));

    for _ in 0..2 {
        merge(&lab, &["1", "2", "3"], "all").exited_with(0);
        let merged = fs::read_to_string(lab.path("all/journal/samples.csv")).unwrap();
        assert!(merged.starts_with(&kept) && merged.lines().count() == samples.lines().count());
    }
    refuses(&["all"], "all is no shard");
    Outcome::of(lab.command(&["--shard", "3/3", "--out", "again"]).env("SLURMD_NODENAME", "new")).exited_with(0);
    for (out, complaint) in [("all", "another run"), ("mine", "is not empty"), ("1", "only shard 1 of 3")] {
        assert!(merge(&lab, &["1", "2", "again"], out).exited_with(2).stderr.contains(complaint));
    }
}

#[test]
fn options_that_do_not_go_together_are_refused() {
    let lab = Lab::new("corpus = 'a.cs'", "").with_file("a.cs", "");
    for (arguments, complaint) in [
        (&["--shard", "0/2"][..], "I counts from 1"),
        (&["--shards", "2"], "need --executor slurm"),
        (&["--", "--time=5"], "need --executor slurm"),
        (&["--executor", "slurm", "--shard", "1/2"], "say how many with --shards"),
        (&["--executor", "slurm"], "sbatch, which is not on PATH"),
    ] {
        let stderr = Outcome::of(lab.command(arguments).env("PATH", lab.path("nothing"))).exited_with(2).stderr;
        assert!(stderr.contains(complaint) && !lab.path("results").exists(), "{stderr}");
    }
}
