//! The shell steps of docs/examples/github-gate.yml, run in a repository that is laid out as GitHub's checkout is.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use itertools::Itertools;

use crate::lab::{Lab, Outcome, PLAIN};

const WORKFLOW: &str = include_str!("../../../../docs/examples/github-gate.yml");
const PGOLAB: &str = env!("CARGO_BIN_EXE_pgolab");

/// The lines of the step with this name that are indented below its `run: |`.
fn script(step: &str) -> String {
    let (_, rest) = WORKFLOW.split_once(&format!("- name: {step}\n")).unwrap();
    rest.split_once("run: |\n").unwrap().1.lines().take_while(|line| line.starts_with(&" ".repeat(10))).join("\n")
}

fn shell(lab: &Lab, script: &str) -> Outcome {
    let mut bash = Command::new("bash");
    bash.args(["-e", "-c", script]).current_dir(lab.path("")).env("PGOLAB_CACHE", lab.path("cache"));
    Outcome::of(bash.env("GITHUB_OUTPUT", "outputs").env("GITHUB_STEP_SUMMARY", "summary")).exited_with(0)
}

#[test]
fn a_pull_request_is_gated_against_the_tip_that_the_last_push_left_in_the_cache() {
    let real = Path::new(PGOLAB).with_file_name("pgoc");
    let pgoc = format!(
        "use std::os::unix::process::CommandExt;
        fn main() {{ panic!(\"{{}}\", std::process::Command::new({real:?}).args(std::env::args().skip(1)).exec()) }}"
    );
    // No noise can use up this margin.
    let lab = Lab::new("", "")
        .with_file(".ci/gate.toml", "corpus = 'Plain.cs'\n[gate]\ntime = '1000%'")
        .with_file(".ci/Plain.cs", PLAIN)
        .with_file("src/main.rs", &pgoc)
        .with_file("Cargo.toml", "[package]\nname = 'pgoc'\nversion = '0.1.0'\nedition = '2024'\n[workspace]")
        .with_file("Cargo.lock", "version = 4\n\n[[package]]\nname = \"pgoc\"\nversion = \"0.1.0\"\n")
        .with_file("summary", "");
    let history = "git init -b main; git config user.name t; git config user.email t@example.com
        git config commit.gpgsign false; git add .; git commit -m start
        git switch -c change; git commit --allow-empty -m change
        git switch main; git commit --allow-empty -m 'pushed since'";
    shell(&lab, history);
    let tip = shell(&lab, "git rev-parse HEAD").stdout;
    fs::create_dir_all(lab.path("target/release")).unwrap();
    symlink(PGOLAB, lab.path("target/release/pgolab")).unwrap();
    assert!(shell(&lab, &script("Build this commit as a base")).stderr.contains("building pgoc"));

    shell(&lab, "git switch --detach; git merge --no-ff -m merge change");
    shell(&lab, &script("Find the base"));
    assert_eq!(fs::read_to_string(lab.path("outputs")).unwrap(), format!("sha={tip}"));
    assert!(!shell(&lab, &script("Gate")).stderr.contains("building pgoc"));
    assert!(fs::read_to_string(lab.path("summary")).unwrap().contains(&format!("commit {}", &tip[..12])));
}
