//! Instrumented runs: `profile=measured` and `pgoc count`.

use std::fs;

use itertools::Itertools;
use pgoc_contract::record::{BuildRecord, SiteCount};
use serde::de::DeserializeOwned;

use crate::program::{Program, pgoc, scratch, stdout};

/// Runs a command that writes JSON to `out.json`.
fn json<T: DeserializeOwned>(command: &str, program: &Program, options: &str) -> T {
    let folder = scratch();
    stdout(pgoc([command, "--verify"]).arg(&program.assembly).args(options.split(' ')).current_dir(&folder));
    serde_json::from_slice(&fs::read(folder.path().join("out.json")).unwrap()).unwrap()
}

#[test]
fn guesses_are_the_training_runs_histogram_whatever_the_axes_say() {
    let program = Program::named("trained.cs");
    let guesses = |adds| {
        let options =
            format!("-o binary --record out.json --set profile=measured --set max_candidates=1 --train {adds}");
        let site = json::<BuildRecord>("build", &program, &options)
            .sites
            .into_iter()
            .find(|it| it.method.contains("Apply"))
            .unwrap();
        site.guesses.iter().map(|it| format!("{} {} {}", it.target, it.likelihood, it.guarded)).collect_vec()
    };
    assert_eq!(guesses(950), ["Program:Add(int):int 95 true", "Program:Flip(int):int 5 false"]);
    assert_eq!(guesses(0), ["Program:Flip(int):int 100 true"]);
}

#[test]
fn run_trains_on_the_programs_own_arguments_and_prints_once() {
    let program = Program::named("trained.cs");
    let printed = stdout(pgoc(["run", "--set", "profile=measured"]).arg(&program.assembly).args(["--", "600"]));
    assert_eq!(printed, stdout(program.on_coreclr().arg("600")));
}

#[test]
fn count_tells_hits_from_misses() {
    let program = Program::named("trained.cs");
    let counts = |options| {
        let sites: Vec<SiteCount> = json("count", &program, &format!("-o out.json {options} -- 250"));
        sites
            .into_iter()
            .find(|it| it.method.contains("Apply"))
            .map(|it| (it.executions, it.guard_hits, it.misses))
            .unwrap()
    };
    assert_eq!(counts("--set profile=none"), (1000, vec![], 1000));
    assert_eq!(counts("--set profile=measured --train 1000"), (1000, vec![250], 750));
    assert_eq!(counts("--set profile=measured --set min_likelihood=25"), (1000, vec![750, 250], 0));
}
