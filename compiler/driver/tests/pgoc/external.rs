//! The table of candidates, and likelihoods that come from a file or a command.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Output;
use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::TableCheck;
use pgoc_estimate::CandidateRow;

use crate::program::{Program, pgoc, scratch, stdout, text};

const APPLY: &str = "Program:Apply(System.Func`2[Amount,Amount],int):int";
const ONCE: &str = "Counter:Once(Amount):Amount:this";

/// The bytes of candidates.cs, compiled once.
static ASSEMBLY: LazyLock<Vec<u8>> = LazyLock::new(|| fs::read(&Program::named("candidates.cs").assembly).unwrap());

/// Runs a command of pgoc on the program, in a folder.
fn run(folder: &Path, arguments: &str) -> Output {
    fs::write(folder.join("candidates.dll"), &*ASSEMBLY).unwrap();
    pgoc(arguments.split(' ')).arg("candidates.dll").current_dir(folder).output().unwrap()
}

#[track_caller]
fn assert_refused(output: &Output, message: &str) {
    assert!(output.status.code() == Some(2) && text(&output.stderr).contains(message), "{}", text(&output.stderr));
}

#[test]
fn a_measured_table_has_the_true_runs_and_is_obeyed_once_edited() {
    let folder = scratch();
    let (folder, file) = (folder.path(), folder.path().join("table.csv"));
    assert!(run(folder, "candidates --measure -o table.csv").status.success());
    let mut table = csv::Reader::from_path(&file).unwrap();
    assert_eq!(table.headers().unwrap(), &CandidateRow::COLUMNS[..]);
    let mut rows: Vec<HashMap<String, String>> = table.deserialize().try_collect().unwrap();
    rows.retain(|row| row["method"] == APPLY);
    let runs = rows.iter().map(|row| (row["target"].split('(').next().unwrap(), row["runs"].as_str())).collect_vec();
    assert_eq!(runs, [("Program:InInnerLoop", "9"), ("Scaler:InLoop", "3"), ("Counter:Once", "1")]);

    let mut edited = csv::Writer::from_path(&file).unwrap();
    edited.write_record(CandidateRow::COLUMNS).unwrap();
    for mut row in rows {
        row.insert("likelihood".into(), if row["target"] == ONCE { "90" } else { "0" }.into());
        edited.write_record(CandidateRow::COLUMNS.map(|column| &row[column])).unwrap();
    }
    drop(edited);
    let output = run(folder, "explain --method Program:Apply --set profile=external --set profile_file=table.csv");
    let explained = text(&output.stdout);
    assert!(explained.contains(&format!("90.0% {ONCE} [guarded]")) && !explained.contains("InLoop"), "{explained}");
    assert_eq!(text(&output.stderr), "");

    let before = fs::read(&file).unwrap();
    assert_refused(&run(folder, "candidates -o table.csv"), "table.csv");
    assert_eq!(fs::read(&file).unwrap(), before);
}

#[test]
fn a_row_that_matches_nothing_is_reported() {
    let folder = scratch();
    let table = format!("method,il_offset,target,likelihood\n\"{APPLY}\",7,{ONCE},50\n\"{APPLY}\",7,Gone:F(),50\n");
    fs::write(folder.path().join("table.csv"), table).unwrap();
    let output = run(folder.path(), "check-likelihoods --set profile=external --set profile_file=table.csv");
    let check: TableCheck = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((check.rows, check.unmatched_lines), (2, vec![3]));
    let warning = text(&output.stderr);
    assert!(warning.contains("1 of 2 rows match nothing") && warning.contains("cannot go to Gone:F()"), "{warning}");
}

#[test]
fn a_command_gets_the_table_and_must_succeed() {
    let folder = scratch();
    let build = |settings| run(folder.path(), &format!("build -o program {settings}"));
    assert_refused(&build("--set profile=external --set profile_command=false"), "ended with exit status: 1");
    assert_refused(&build("--set profile_command=cat"), "only with profile=external");
    assert!(!folder.path().join("program").exists());

    let output = build("--set profile=external --set profile_command=cat");
    assert_eq!((output.status.code(), text(&output.stderr).as_str()), (Some(0), ""));
    assert_eq!(stdout(&mut std::process::Command::new(folder.path().join("program"))), "4\n18025\n");
}
