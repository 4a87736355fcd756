//! `pgolab sweep --executor slurm`, with scripts in place of Slurm's commands, for what a real cluster will not do on
//! request.

use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::{env, fs};

use itertools::Itertools;
use rustix::process::{Pid, Signal, kill_process};

use crate::groups::lab_with_a_winner;
use crate::lab::{Lab, Outcome, PLAIN, wait_until};

/// `plan` says what each call of `sbatch` does.
fn new_lab(plan: &[&str]) -> Lab {
    let lab = Lab::new("corpus = '*.cs'\n[baseline]", "counts = false");
    with_scripts(lab.with_file("A.cs", PLAIN).with_file("B.cs", PLAIN), plan)
}

fn with_scripts(lab: Lab, plan: &[&str]) -> Lab {
    let mut lab = lab.with_file("plan", &(plan.join("\n") + "\n"));
    for command in ["bin/sbatch", "bin/squeue", "bin/scancel"] {
        lab = lab.with_file(command, include_str!("scripted_slurm.sh"));
        fs::set_permissions(lab.path(command), fs::Permissions::from_mode(0o755)).unwrap();
    }
    lab
}

fn sweep(lab: &Lab, sbatch_options: &[&str]) -> Command {
    let mut command = lab.command(&[&["--executor", "slurm", "--shards", "2", "--"], sbatch_options].concat());
    command.env("PATH", format!("{}:{}", lab.path("bin").display(), env::var("PATH").unwrap()));
    command
}

/// The cluster that each call of a command asked.
fn calls(lab: &Lab, command: &str) -> Vec<String> {
    let calls = fs::read_to_string(lab.path("calls")).unwrap_or_default();
    calls.lines().filter_map(|call| Some(call.strip_prefix(command)?.trim().into())).collect()
}

#[test]
fn a_resubmission_that_times_out_is_tried_again_on_the_named_cluster() {
    let lab = new_lab(&["queue lose-2", "time-out", "queue"]);
    let outcome = Outcome::of(&mut sweep(&lab, &["--clusters=far"])).exited_with(0);
    assert!(outcome.stderr.contains("Socket timed out") && outcome.stdout.contains("over 2 benchmarks"));
    assert_eq!(calls(&lab, "sbatch"), ["far"; 3]);
    assert_eq!(calls(&lab, "squeue").into_iter().unique().collect_vec(), ["far"]);
    assert!(calls(&lab, "scancel").is_empty());
}

#[test]
fn a_job_that_was_queued_despite_a_time_out_is_not_submitted_again() {
    let lab = new_lab(&["queue time-out"]);
    Outcome::of(&mut sweep(&lab, &[])).exited_with(0);
    assert_eq!(calls(&lab, "sbatch"), ["local"]);
}

#[test]
fn healthy_tasks_finish_even_if_no_more_can_be_submitted() {
    let lab = new_lab(&[&["queue lose-2"][..], &["refuse"; 5]].concat());
    let stderr = Outcome::of(&mut sweep(&lab, &[])).exited_with(2).stderr;
    assert!(stderr.contains("shard 2 could not be submitted. sbatch refused"), "{stderr}");
    assert!(lab.result("shards/1/journal/finished").exists());
}

#[test]
fn a_confirmation_that_was_lost_is_all_that_the_same_command_runs() {
    // The plan ends with the shards, so no later job is queued.
    let lab = with_scripts(lab_with_a_winner(), &["queue"]);
    let stderr = Outcome::of(&mut sweep(&lab, &[])).exited_with(2).stderr;
    assert!(stderr.contains("the confirmation did not finish, with --retries 2."), "{stderr}");

    fs::remove_file(lab.path("calls")).unwrap();
    let Outcome { stdout, stderr, .. } = Outcome::of(&mut sweep(&lab, &[])).exited_with(0);
    assert!(stderr.contains("Submitted the confirmation") && !stderr.contains("Submitted shard"), "{stderr}");
    assert!(stdout.contains("and then timed afresh"), "{stdout}");
}

#[test]
fn ctrl_c_cancels_on_the_named_cluster() {
    let lab = new_lab(&["queue", "never used"]);
    let child = sweep(&lab, &["-M", "far"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| calls(&lab, "squeue").len() > 1);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    Outcome::from(child.wait_with_output().unwrap()).exited_with(130);
    assert_eq!([calls(&lab, "sbatch"), calls(&lab, "scancel")], [["far"]; 2]);
    assert_eq!(fs::read_dir(lab.path("queue/far")).unwrap().count(), 0);
}
