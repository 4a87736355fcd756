//! `pgolab sweep --executor slurm`, on the real Slurm that `make test-slurm` starts.

use std::process::{Child, Command, Stdio};
use std::{env, fs};

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process};

use crate::groups::lab_with_a_winner;
use crate::lab::{Lab, Outcome, PLAIN, column, wait_until};
use crate::shards::{DELEGATES, exact_columns, table};

/// Neither a shell nor Slurm's patterns for file names may make anything of it.
const OUT: &str = "it's 100%a $(false) \"x\" =;";

/// While the file `hold` exists, a task's build waits, and leaves its job's id in `held-SHARD`.
const HOLDING: &str = r#"
    [ "$SLURM_JOB_ID" ] || { build; exit; }
    [ ! -e "$LAB/hold" ] || { echo "$SLURM_JOB_ID" > "$LAB/id-$$"; mv "$LAB/id-$$" "$LAB/held-$SLURM_ARRAY_TASK_ID"; }
    while [ -e "$LAB/hold" ]; do sleep 0.1; done
    build"#;

fn require_the_test_cluster() {
    let ours = env::var_os("PGOLAB_TEST_SLURM_CONF");
    assert!(ours.is_some() && ours == env::var_os("SLURM_CONF"), "run these tests with `make test-slurm`");
}

fn new_lab() -> Lab {
    require_the_test_cluster();
    Lab::new("corpus = '*.cs'\ngrid = { max_guards = [1, 2] }", "")
        .with_file("D.cs", DELEGATES)
        .with_file("Plain.cs", PLAIN)
        .with_file("hold", "")
        .with_wrapper(HOLDING)
}

fn slurm(program: &str, arguments: &[&str]) -> String {
    Outcome::of(Command::new(program).args(arguments)).exited_with(0).stdout
}

fn sweep(lab: &Lab, rest: &[&str]) -> Command {
    lab.command(&[&["--pgoc", "wrapper", "--executor", "slurm", "--out", OUT], rest].concat())
}

/// Returns once each node is in the middle of a shard.
fn start(lab: &Lab, rest: &[&str]) -> Child {
    let mut child = sweep(lab, rest).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| ["held-1", "held-2"].iter().all(|it| lab.path(it).exists()) || child.try_wait().unwrap().is_some());
    child
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn a_sweep_on_two_nodes_with_a_task_killed_equals_a_local_one() {
    let lab = new_lab();
    let child = start(&lab, &["--", "--partition=bench", "--time", "17"]);
    // Each task has all of its node, and the third must wait.
    let queue = slurm("squeue", &["--noheader", "--array", "--format=%K %T %P %l %C"]);
    assert_eq!(
        queue.lines().sorted().collect_vec(),
        ["1 RUNNING bench 17:00 2", "2 RUNNING bench 17:00 2", "3 PENDING bench 17:00 1"]
    );

    let victim = fs::read_to_string(lab.path("held-2")).unwrap();
    slurm("scancel", &["--signal=KILL", "--full", victim.trim()]);
    wait_until(|| !slurm("squeue", &["--noheader", "--format=%A"]).lines().contains(&victim.trim()));
    let experiment = fs::read_to_string(lab.path("experiment.toml")).unwrap();
    fs::write(lab.path("experiment.toml"), "being edited").unwrap();
    fs::remove_file(lab.path("hold")).unwrap();
    let outcome = Outcome::from(child.wait_with_output().unwrap()).exited_with(0);
    assert_eq!(outcome.stderr.matches("was lost").count(), 1, "{}", outcome.stderr);
    assert!(outcome.stderr.contains("shard 2 of 3 was lost") && outcome.stdout.contains("over 3 benchmarks"));

    let lab = lab.with_file("experiment.toml", &experiment);
    lab.sweep(&["--out", "local"]).exited_with(0);
    assert_eq!(exact_columns(&lab, OUT), exact_columns(&lab, "local"));
    let samples = table(&lab, &format!("{OUT}/journal/samples.csv"));
    assert_eq!(column(&samples, "host").into_iter().unique().sorted().collect_vec(), ["one", "two"]);
    assert!(fs::read_to_string(lab.path(OUT).join("slurm/2.log")).unwrap().contains("Timing: "));
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn ctrl_c_cancels_only_this_sweeps_tasks_and_the_same_command_resumes() {
    let lab = new_lab();
    let bystander = slurm("sbatch", &["--parsable", "--hold", "--output=/dev/null", "--wrap=true"]);
    let child = start(&lab, &[]);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Outcome::from(child.wait_with_output().unwrap()).exited_with(130);
    wait_until(|| slurm("squeue", &["--noheader", "--format=%A"]) == bystander);
    slurm("scancel", &[bystander.trim()]);

    fs::remove_file(lab.path("hold")).unwrap();
    assert!(Outcome::of(&mut sweep(&lab, &[])).exited_with(0).stderr.contains("Resuming"));
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn tasks_that_outlive_a_killed_pgolab_are_taken_up_and_not_submitted_twice() {
    let lab = new_lab();
    let mut child = start(&lab, &["--shards", "2"]);
    child.kill().unwrap();
    child.wait().unwrap();
    fs::remove_file(lab.path("hold")).unwrap();
    let stderr = Outcome::of(&mut sweep(&lab, &["--shards", "2"])).exited_with(0).stderr;
    assert!(!stderr.contains("Submitted shard"), "{stderr}");
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn a_job_that_is_refused_or_keeps_failing_ends_the_sweep_with_the_cause() {
    let lab = new_lab().with_wrapper(r#"[ -z "$SLURM_JOB_ID" ] || echo >/dev/full || exit; build"#);
    let stderr = Outcome::of(&mut sweep(&lab, &["--shards", "2", "--", "--partition=none"])).exited_with(2).stderr;
    assert!(stderr.contains("invalid partition"), "{stderr}");

    let stderr =
        Outcome::of(sweep(&lab, &["--shards", "2", "--retries", "1"]).env("LC_ALL", "C")).exited_with(2).stderr;
    assert_eq!(stderr.matches("was lost").count(), 2, "{stderr}");
    let (_, conclusion) = stderr.split_once("shards 1-2 did not finish, with --retries 1.").expect(&stderr);
    assert!(conclusion.contains("the disk is full"), "{stderr}");
}

#[test]
#[ignore = "needs the cluster of `make test-slurm`"]
fn the_winner_is_confirmed_on_a_node_and_only_once() {
    require_the_test_cluster();
    let lab = lab_with_a_winner();
    let run = || lab.sweep(&["--executor", "slurm", "--shards", "2", "--out", OUT]).exited_with(0);
    let first = run();
    assert!(first.stderr.contains("Submitted the confirmation"), "{}", first.stderr);
    assert!(first.stdout.contains("and then timed afresh"), "{}", first.stdout);
    let fresh = table(&lab, &format!("{OUT}/confirmation/journal/samples.csv"));
    assert!(!fresh.is_empty() && column(&fresh, "host").iter().all(|host| ["one", "two"].contains(host)));

    let again = run();
    assert!(!again.stderr.contains("Submitted") && again.stdout == first.stdout, "{}", again.stderr);
}
