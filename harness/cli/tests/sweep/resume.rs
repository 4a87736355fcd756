//! No work is lost to a kill, a full disk, a damaged cache or another sweep.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use itertools::Itertools;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::lab::{Lab, Outcome, PLAIN, column, wait_until};

const EXACT_COLUMNS: [&str; 7] = ["benchmark", "cell", "status", "code_bytes", "binary", "build", "hit_rate"];

/// Counts its builds in the file `builds`.
const COUNTING: &str = r#"echo >> "$LAB/builds"; build"#;

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn exact_columns(lab: &Lab) -> Vec<[String; 7]> {
    lab.csv("summary").iter().map(|row| EXACT_COLUMNS.map(|name| row[name].clone())).collect()
}

/// Every child of a sweep starts in its lab.
fn has_processes(lab: &Lab) -> bool {
    let home = lab.path("").canonicalize().unwrap();
    let mut folders = fs::read_dir("/proc").unwrap().flatten().flat_map(|it| fs::read_link(it.path().join("cwd")));
    folders.any(|folder| folder.starts_with(&home))
}

fn with_own_cache(lab: &Lab, arguments: &[&str]) -> Command {
    let mut command = lab.pgolab(arguments);
    command.env("PGOLAB_CACHE", lab.path("cache"));
    command
}

/// Each kill comes a random moment after the journal has grown by a random amount. So the kills spread over all the
/// phases, however fast the machine is.
#[test]
fn a_sweep_killed_twenty_times_keeps_every_pair_and_ends_as_if_left_alone() {
    let experiment = "corpus = '*.cs'\ngrid = { inline_policy = ['default', 'extended'] }\n[measurement]\npairs = 100\nsample_ms = 0.2";
    let lab = Lab::new("", "")
        .with_file("experiment.toml", experiment)
        .with_file("D.cs", include_str!("../programs/Delegates.cs"));
    let journal = |table: &str| read(lab.result(&format!("journal/{table}.csv")));
    let rows =
        || ["benchmarks", "builds", "checks", "counts", "efforts", "samples"].map(journal).concat().lines().count();

    let (mut rng, mut kept) = (ChaCha8Rng::seed_from_u64(1), String::new());
    for _ in 0..20 {
        let goal = rows() + rng.random_range(0..=if kept.is_empty() { 4 } else { 30 });
        let mut sweep = lab.command(&[]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| rows() >= goal || sweep.try_wait().unwrap().is_some());
        std::thread::sleep(Duration::from_millis(rng.random_range(0..60)));
        sweep.kill().unwrap();
        assert!(sweep.wait().unwrap().code().is_none_or(|code| code == 0));
        wait_until(|| !has_processes(&lab));

        assert!(journal("samples").starts_with(&kept));
        // The kill may have cut the last pair short.
        kept = journal("samples").split_inclusive('\n').dropping_back(2).collect();
    }
    assert!(!kept.is_empty());
    lab.sweep(&[]).exited_with(0);
    assert!(journal("samples").starts_with(&kept) && !lab.path("results/experiment-2").exists());

    let (resumed, samples) = (exact_columns(&lab), lab.csv("journal/samples"));
    let treatments = samples.iter().counts_by(|row| (&row["benchmark"], &row["head_binary"], &row["operations"]));
    assert_eq!(treatments.values().collect_vec(), [&200; 6]);
    assert!(samples.iter().map(|row| ["benchmark", "head_binary", "pair", "side"].map(|key| &row[key])).all_unique());

    fs::remove_dir_all(lab.path("results")).unwrap();
    let lab = lab.with_file("experiment.toml", &experiment.replace("100", "6"));
    lab.sweep(&[]).exited_with(0);
    assert_eq!(resumed, exact_columns(&lab));
}

#[test]
fn a_killed_sweep_takes_its_children_with_it_and_frees_its_folder() {
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]", "")
        .with_file("Plain.cs", PLAIN)
        .with_wrapper(r#"[ -e "$LAB/hung" ] || { sleep 600 & touch "$LAB/hung"; wait; }; build"#);
    let arguments = ["--pgoc", "wrapper", "--out", "mine"];
    let mut sweep = lab.command(&arguments).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| lab.path("hung").exists());
    assert!(lab.sweep(&arguments).exited_with(2).stderr.contains("mine is in use"));

    sweep.kill().unwrap();
    sweep.wait().unwrap();
    wait_until(|| !has_processes(&lab));
    assert!(lab.run(&["report", "mine"]).exited_with(2).stderr.contains("has not finished"));
    assert!(lab.sweep(&arguments).exited_with(0).stderr.contains("Resuming the sweep in mine"));
}

#[test]
fn a_full_disk_stops_the_sweep_and_is_not_blamed_on_a_build() {
    let lab = Lab::new("corpus = 'Plain.cs'", "counts = false")
        .with_file("Plain.cs", PLAIN)
        .with_file("full", "")
        .with_wrapper(r#"[ ! -e "$LAB/full" ] || echo >/dev/full || exit; build"#);
    let stderr = Outcome::of(lab.command(&["--pgoc", "wrapper"]).env("LC_ALL", "C")).exited_with(2).stderr;
    assert!(stderr.contains("the same command resumes it: the disk is full"), "{stderr}");
    fs::remove_file(lab.path("full")).unwrap();
    lab.sweep(&["--pgoc", "wrapper"]).exited_with(0);
    assert_eq!(column(&lab.csv("journal/builds"), "status"), ["ok"; 2]);
}

#[test]
fn results_are_reused_by_their_own_sweep_and_refused_to_any_other() {
    let lab = Lab::new("corpus = 'Plain.cs'\n[baseline]", "counts = false").with_file("Plain.cs", PLAIN);
    lab.sweep(&[]).exited_with(0);
    let first = read(lab.result("summary.csv"));
    let again = lab.sweep(&[]).exited_with(0).stderr;
    assert!(again.contains("has this sweep's results already") && !again.contains("Tabulating"), "{again}");
    std::fs::remove_file(lab.result("summary.csv")).unwrap();
    lab.sweep(&[]).exited_with(0);
    assert_eq!(read(lab.result("summary.csv")), first);
    assert!(lab.sweep(&["--fresh"]).exited_with(0).stdout.ends_with("results/experiment-2\n"));

    let refuses = |lab: &Lab, rest: &[&str]| {
        let stderr = lab.sweep(&[&["--out", "results/experiment"], rest].concat()).exited_with(2).stderr;
        assert!(stderr.contains("holds another sweep's results"), "{stderr}");
    };
    let lab = lab.with_wrapper("build").with_file("other.toml", "corpus = 'Plain.cs'");
    refuses(&lab, &["--pgoc", "wrapper"]);
    refuses(&lab, &["other.toml"]);
    let lab = lab.with_file("Plain.cs", &PLAIN.replace("1000", "999"));
    refuses(&lab, &[]);
    assert_eq!(read(lab.result("summary.csv")), first);
}

#[test]
fn the_cache_is_shared_mended_and_pruned() {
    let lab = Lab::new("corpus = 'Plain.cs'", "counts = false").with_file("Plain.cs", PLAIN).with_wrapper(COUNTING);
    let command = |lab: &Lab, out| with_own_cache(lab, &["sweep", "--pgoc", "wrapper", "--out", out]);
    let builds_of = |lab: &Lab, out| {
        fs::write(lab.path("builds"), "").unwrap();
        Outcome::of(&mut command(lab, out)).exited_with(0);
        read(lab.path("builds")).len()
    };

    let together =
        ["a", "b"].map(|out| command(&lab, out).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    assert!(together.map(|mut sweep| sweep.wait().unwrap().success()) == [true; 2]);
    assert_eq!(builds_of(&lab, "cached"), 0);

    for entry in fs::read_dir(lab.path("cache/entries")).unwrap().flatten() {
        let bytes = fs::read(entry.path()).unwrap();
        fs::write(entry.path(), &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(builds_of(&lab, "damaged"), 2);
    let lab = lab.with_wrapper(&format!("{COUNTING} # another compiler"));
    assert_eq!(builds_of(&lab, "new compiler"), 2);
    let lab = lab.with_file("Plain.cs", &PLAIN.replace("1000", "999"));
    assert_eq!(builds_of(&lab, "new source"), 2);

    assert!(
        Outcome::of(&mut with_own_cache(&lab, &["cache", "prune"])).exited_with(0).stdout.contains("holds 0 entries")
    );
}
