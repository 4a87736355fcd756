//! Results that have lost something are refused, and are left as they are.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::{Itertools, iproduct};

use crate::lab::{Lab, PLAIN};
use crate::shards::DELEGATES;

const TABLES: [&str; 6] = ["benchmarks", "builds", "checks", "counts", "efforts", "samples"];

/// With one shard, the folder serves every command.
const SWEEP: &[&str] = &["sweep", "--shard", "1/1", "--out", "r"];
const REPORT: &[&str] = &["report", "r"];
const DIFF: &[&str] = &["diff", "r", "--head", "defaults"];
const MERGE: &[&str] = &["merge", "r", "--out", "merged"];

/// What is left of a file, if anything.
type Damage = fn(&str) -> Option<String>;

const DAMAGES: [Damage; 5] = [
    |_| None,
    |_| Some(String::new()),
    |text| Some(text[..text.len() - 2].into()),
    |text| Some(text.split_inclusive('\n').take(1).collect()),
    |text| Some(text.split_inclusive('\n').dropping_back(2).collect()),
];

fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

#[track_caller]
fn assert_refused(lab: &Lab, commands: &[&[&str]], complaint: &str) {
    let before = contents(&lab.path("r"));
    for command in commands {
        let stderr = lab.run(command).exited_with(2).stderr;
        assert!(stderr.contains(complaint), "{complaint}: {stderr}");
    }
    assert!(contents(&lab.path("r")) == before && !lab.path("merged").exists());
}

#[test]
fn no_command_takes_damaged_results_for_whole() {
    let lab = Lab::new("corpus = '*.cs'", "").with_file("D.cs", DELEGATES).with_file("Plain.cs", PLAIN);
    lab.run(SWEEP).exited_with(0);
    lab.run(REPORT).exited_with(0);
    let summary = fs::read(lab.path("r/summary.csv")).unwrap();
    let mark_file = lab.path("r/journal/finished");

    // Some versions left the mark empty.
    for (mark, table) in iproduct!([fs::read(&mark_file).unwrap(), Vec::new()], TABLES) {
        fs::write(&mark_file, mark).unwrap();
        let path = lab.path(&format!("r/journal/{table}.csv"));
        let whole = fs::read_to_string(&path).unwrap();
        for damage in DAMAGES {
            damage(&whole).map_or_else(|| fs::remove_file(&path), |rest| fs::write(&path, rest)).unwrap();
            assert_refused(&lab, &[REPORT, DIFF, MERGE], &format!("{table}.csv"));
        }
        if table == "samples" {
            assert_refused(&lab, &[SWEEP], "are damaged");
        }
        fs::write(&path, whole).unwrap();
    }
    lab.run(REPORT).exited_with(0);
    assert_eq!(fs::read(lab.path("r/summary.csv")).unwrap(), summary);

    let builds = contents(&lab.path("r/builds"));
    let (path, whole) = builds.iter().find(|(path, _)| path.to_string_lossy().ends_with(".xml.zst")).unwrap();
    fs::write(path, &whole[..whole.len() / 2]).unwrap();
    assert_refused(&lab, &[REPORT], "cannot read build");
    fs::write(path, whole).unwrap();

    // A kill leaves no mark, and may leave part of a row.
    fs::remove_file(&mark_file).unwrap();
    let samples = fs::read_to_string(lab.path("r/journal/samples.csv")).unwrap();
    fs::write(lab.path("r/journal/samples.csv"), &samples[..samples.len() - 9]).unwrap();
    assert_refused(&lab, &[REPORT, DIFF, MERGE], "has not finished");
    lab.run(SWEEP).exited_with(0);
    assert_eq!(fs::read_to_string(lab.path("r/journal/samples.csv")).unwrap().lines().count(), samples.lines().count());
    lab.run(MERGE).exited_with(0);
}
