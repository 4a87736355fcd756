//! A sweep that goes well, and the tables that it leaves.

use std::collections::HashSet;
use std::fs;

use itertools::Itertools;
use pgolab_stats::{Pair, Ratio};
use polars::prelude::DataType;

use crate::lab::{Lab, PLAIN, Row, column, number};

const EXPERIMENT: &str = "corpus = '*.cs'
    baseline = { profile = 'none' }
    grid = { profile = ['none', 'synthesized'], seed = [0, 1] }";

const FOLD: &str = "Delegates:Delegates.Fold";
const GUESSING: &str = "profile=synthesized,seed=0";

/// A sweep takes seconds, so one serves for every check.
#[test]
fn a_sweep_leaves_tables_that_agree_with_each_other() {
    let lab = Lab::new(EXPERIMENT, "")
        .with_file("Delegates.cs", include_str!("../programs/Delegates.cs"))
        .with_file("=plain one.cs", &format!("\u{feff}{}", PLAIN.replace('\n', "\r\n")));
    let outcome = lab.sweep(&["--csv"]).exited_with(0);
    assert!(outcome.stdout.contains("geometric means over 3 benchmarks"), "{}", outcome.stdout);
    assert!(outcome.stderr.contains("Timing: ") && !outcome.stderr.contains('\x1b'), "{}", outcome.stderr);

    let summary = lab.csv("summary");
    every_benchmark_is_in_every_cell(&summary);
    equal_binaries_are_one_treatment(&lab, &summary);
    ratios_come_from_the_samples(&lab, &summary);
    cells_are_means_of_the_summary(&lab, &summary);
    a_guess_joins_its_site_and_its_inline(&lab, &summary);
    parquet_matches_csv(&lab);
    the_manifest_resolves_the_experiment(&lab);
}

fn find<'a>(summary: &'a [Row], benchmark: &str, cell: &str) -> &'a Row {
    summary.iter().find(|row| row["benchmark"] == benchmark && row["cell"] == cell).unwrap()
}

fn every_benchmark_is_in_every_cell(summary: &[Row]) {
    let benchmarks = column(summary, "benchmark").into_iter().dedup_with_count().collect_vec();
    assert_eq!(benchmarks, [(5, "./=plain one"), (5, FOLD), (5, "Delegates:Delegates.Allocate")]);
    assert_eq!(column(summary, "status"), ["ok"; 15]);
    assert_eq!(column(summary, "baseline")[..5], ["true", "false", "false", "false", "false"]);
    assert_eq!(column(summary, "seed")[..5], ["0", "0", "1", "0", "1"]);

    let allocated = |benchmark| number(find(summary, benchmark, "baseline"), "alloc_bytes");
    assert_eq!(allocated(FOLD), 0.0);
    assert!((1000.0..1100.0).contains(&allocated("Delegates:Delegates.Allocate")));
}

fn equal_binaries_are_one_treatment(lab: &Lab, summary: &[Row]) {
    let same = find(summary, FOLD, "profile=none,seed=1");
    assert_eq!(
        ["size_ratio", "time_ratio", "time_ratio_low", "time_ratio_high"].map(|name| number(same, name)),
        [1.0; 4]
    );
    assert_eq!(find(summary, FOLD, GUESSING)["time_ns"], find(summary, FOLD, "profile=synthesized,seed=1")["time_ns"]);

    let binaries = column(summary, "binary").into_iter().unique().count();
    assert_eq!(fs::read_dir(lab.result("binaries")).unwrap().count(), binaries);
    let treatments = summary.iter().unique_by(|row| (&row["benchmark"], &row["binary"])).count();
    assert_eq!(lab.csv("samples").len(), treatments * 6 * 2);
}

fn ratios_come_from_the_samples(lab: &Lab, summary: &[Row]) {
    let (row, samples) = (find(summary, FOLD, GUESSING), lab.csv("samples"));
    let own = samples.iter().filter(|sample| sample["benchmark"] == FOLD && sample["head_binary"] == row["binary"]);
    let (bases, heads): (Vec<_>, Vec<_>) = own.partition(|sample| sample["side"] == "base");
    assert_eq!(heads.iter().filter(|head| head["ran_first"] == "true").count(), 3);

    let pair = |(base, head)| Pair { base: number(base, "elapsed_ns"), head: number(head, "elapsed_ns") };
    let ratio = Ratio::from_pairs(&bases.into_iter().zip_eq(heads).map(pair).collect_vec()).unwrap();
    for (name, value) in
        [("time_ratio", ratio.estimate), ("time_ratio_low", ratio.low), ("time_ratio_high", ratio.high)]
    {
        assert!((number(row, name) - value).abs() < 1e-5, "{name}");
    }
}

fn cells_are_means_of_the_summary(lab: &Lab, summary: &[Row]) {
    let cells = lab.csv("cells");
    assert!(cells.is_sorted_by_key(|cell| number(cell, "rank")));
    for (cell, name) in cells.iter().cartesian_product(["size_ratio", "time_ratio"]) {
        let own = summary.iter().filter(|row| row["cell"] == cell["cell"]);
        let geometric_mean = |ratios: Vec<f64>| ratios.iter().product::<f64>().powf(1.0 / ratios.len() as f64);
        let programs = own.map(|row| (&row["program"], number(row, name))).into_group_map();
        let mean = geometric_mean(programs.into_values().map(geometric_mean).collect());
        assert!((number(cell, name) - mean).abs() < 1e-4, "{name} of {}", cell["cell"]);
    }
}

fn a_guess_joins_its_site_and_its_inline(lab: &Lab, summary: &[Row]) {
    let row = find(summary, FOLD, GUESSING);
    let of_build = |table| lab.csv(table).into_iter().filter(|other| other["build"] == row["build"]).collect_vec();
    let (methods, sites, guesses) = (of_build("methods"), of_build("sites"), of_build("guesses"));
    assert_eq!(methods.iter().map(|method| number(method, "code_bytes")).sum::<f64>(), number(row, "code_bytes"));

    let site = sites.iter().find(|site| site["source_method"].starts_with("Delegates:Fold(")).unwrap();
    assert_eq!([&site["kind"], &site["outcome"]], ["delegate", "guarded"]);
    let is_here = |other: &&Row| ["inline_tree", "inline_path", "il_offset"].iter().all(|&key| other[key] == site[key]);
    let guess = guesses.iter().find(is_here).unwrap();

    let inlines = lab.csv("inlines");
    let inline = inlines.iter().filter(is_here).find(|inline| inline["callee_hash"] == guess["callee_hash"]).unwrap();
    assert_eq!([&inline["method"], &inline["inlined"], &inline["guarded"]], [&site["method"], "true", "true"]);
    assert_eq!(inline["m_CodeSize"], inline["il_bytes"]);

    let own_trees: HashSet<_> = column(&methods, "inline_tree").into_iter().collect();
    let successes =
        inlines.iter().filter(|inline| own_trees.contains(&*inline["inline_tree"]) && inline["inlined"] == "true");
    assert_eq!(successes.count() as f64, number(row, "inlines"));
}

fn parquet_matches_csv(lab: &Lab) {
    for table in ["samples", "methods", "sites", "guesses", "inlines"] {
        let rows = lab.csv(table);
        assert_eq!(lab.parquet(table).shape(), (rows.len(), rows[0].len()), "{table}");
    }
    let inlines = lab.parquet("inlines");
    let types = ["m_Multiplier", "m_CodeSize", "m_IsForceInlineKnown"].map(|name| inlines[name].dtype().clone());
    assert_eq!(types, [DataType::Float64, DataType::Int64, DataType::Boolean]);
}

fn the_manifest_resolves_the_experiment(lab: &Lab) {
    let manifest: serde_json::Value = serde_json::from_slice(&fs::read(lab.result("manifest.json")).unwrap()).unwrap();
    assert_eq!(manifest["format_version"], 1);
    assert_eq!(manifest["experiment"]["cells"][4]["knobs"]["seed"], "1");
    assert!(manifest["tools"]["dotnet_runtime"].as_str().unwrap().starts_with("10."));
}
