//! `pgolab tune`. Each budget is far more than is needed or far less, so no result here turns on the clock.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use itertools::Itertools;

use crate::lab::{Lab, PLAIN, Row, column, number, parse_csv, wait_until};

fn read(lab: &Lab, file: &str) -> String {
    fs::read_to_string(lab.path("results/experiment-tuned").join(file)).unwrap()
}

fn trials_by_seed(lab: &Lab) -> Vec<Row> {
    parse_csv(&read(lab, "trials.csv")).into_iter().sorted_by_key(|trial| trial["seed"].clone()).collect()
}

#[test]
fn the_winner_is_the_finalist_that_also_gains_on_the_held_out_family() {
    // 1 and 4 give one quick binary, 2 is quick only where it is searched, and 3 is wrong.
    let behaviours = r#"case $seed,$PWD in
        0,*) run_instead 'sleep 0.2; exec "$real"' ;;
        2,*/unseen) run_instead 'sleep 0.4; exec "$real"' ;;
        2,*) run_instead 'exec "$real"' ;;
        3,*) run_instead 'echo 42; exit 3' ;;
        *) build ;;
    esac"#;
    let experiment = "corpus = '*/*.cs'\n[tune]\nbudget = '1h'\nholdout = 'unseen'\nknobs.seed = { from = 0, to = 4 }";
    let lab = Lab::new(experiment, "")
        .with_file("seen/a.cs", PLAIN)
        .with_file("unseen/a.cs", &format!("{PLAIN}\nclass Different;"))
        .with_wrapper(behaviours);
    let stdout = lab.run(&["tune", "--pgoc", "wrapper"]).exited_with(4).stdout;

    let trials = trials_by_seed(&lab);
    let [winner, twin] = if trials[0]["fate"] == "timed" { [&trials[0], &trials[3]] } else { [&trials[3], &trials[0]] };
    assert_eq!([&twin["fate"], &twin["same_as"], &twin["screening_pairs"]], ["merged", &winner["trial"], "0"]);
    assert!(trials[2]["fate"] == "failed" && trials[2]["detail"].starts_with("seen/a: wrong-output"));
    assert!(
        stdout.starts_with(&format!("{} beats the defaults on the held-out families", winner["trial"])),
        "{stdout}"
    );
    let overfitted = stdout.lines().find(|line| line.trim_start().starts_with(&trials[1]["trial"])).unwrap();
    assert!(overfitted.ends_with("not shown to be faster"), "{stdout}");
    assert!(read(&lab, "settings.toml").ends_with(&format!(".\nseed = {}\n", winner["seed"])));

    let benchmarks =
        |stage| column(&parse_csv(&read(&lab, &format!("{stage}/journal/benchmarks.csv"))), "benchmark").len();
    assert_eq!(["rung-1-round-1", "confirmation"].map(benchmarks), [1, 2]);
    let summary = parse_csv(&read(&lab, "confirmation/summary.csv"));
    let held_out = summary.iter().find(|row| row["benchmark"] == "unseen/a" && row["cell"] == winner["trial"]).unwrap();
    let figure = format!("time {:+.1}% (", (number(held_out, "time_ratio") - 1.0) * 100.0);
    assert!(stdout.lines().next().unwrap().contains(&figure), "{figure} in {stdout}");
}

#[test]
fn the_first_group_decides_and_a_finalist_must_work_on_the_others() {
    // 1 and 2 are quick in the first group. Elsewhere 1 is slow enough to lose on the mean of both, and 2 is wrong.
    let behaviours = r#"case $seed,$PWD in
        0,*/real) run_instead 'sleep 0.05; exec "$real"' ;;
        1,*/micro) run_instead 'sleep 0.15; exec "$real"' ;;
        2,*/real) run_instead 'exec "$real"' ;;
        2,*/micro) run_instead 'echo 42; exit 3' ;;
        *) build ;;
    esac"#;
    let experiment = "corpus = '*/*.cs'\ngroups.realistic = 'real'\n[tune]\nbudget = '1s'\nknobs.seed = [1, 2]";
    let lab = Lab::new(experiment, "")
        .with_file("real/a.cs", PLAIN)
        .with_file("micro/a.cs", &format!("{PLAIN}\nclass Different;"))
        .with_wrapper(behaviours);
    let stdout = lab.run(&["tune", "--pgoc", "wrapper"]).exited_with(4).stdout;

    assert!(stdout.contains("more code, in the group realistic."), "{stdout}");
    assert!(read(&lab, "settings.toml").ends_with("seed = 1\n"), "{stdout}");
    assert!(trials_by_seed(&lab)[1]["detail"].starts_with("micro/a: wrong-output"));
    let screened = parse_csv(&read(&lab, "rung-1-round-1/journal/benchmarks.csv"));
    assert_eq!(column(&screened, "benchmark"), ["real/a"]);
}

#[test]
fn a_killed_search_resumes_and_its_winner_suits_pgoc_and_the_gate() {
    let experiment = "corpus = 'Plain.cs'
        [tune]
        objective = 'size'
        max_slowdown = 1e9
        budget = '1h'
        trials = 12
        defaults = { inline_max_il = 4 }
        knobs = { inline_max_il = { from = 4, to = 512, log = true }, inline_weight_loop = { from = 0, to = 9 } }
        [gate]
        code_size = 0.01";
    let lab = Lab::new(experiment, "").with_file("Plain.cs", PLAIN);
    let folder = lab.path("results/experiment-tuned");
    let mut first_run = lab.pgolab(&["tune"]).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| folder.join("rung-1-round-1/journal/finished").exists() || first_run.try_wait().unwrap().is_some());
    first_run.kill().unwrap();
    first_run.wait().unwrap();
    let samples = read(&lab, "rung-1-round-1/journal/samples.csv");

    let stdout = lab.run(&["tune"]).exited_with(0).stdout;
    assert!(stdout.contains("The corpus is a single family, so none was held out"), "{stdout}");
    assert_eq!(read(&lab, "rung-1-round-1/journal/samples.csv"), samples);
    let trials = parse_csv(&read(&lab, "trials.csv"));
    let smallest = trials.iter().min_by(|a, b| number(a, "size_ratio").total_cmp(&number(b, "size_ratio"))).unwrap();
    assert!(trials.len() == 12 && stdout.starts_with(&format!("{} beats", smallest["trial"])), "{stdout}");
    assert!(trials.iter().filter(|trial| trial["last_stage"] == "confirmation").count() <= 3);

    let settings = "results/experiment-tuned/settings.toml";
    let mut pgoc = Command::new(Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name("pgoc"));
    pgoc.current_dir(lab.path("")).args([
        "build",
        "Plain.cs",
        "-o",
        "tuned",
        "--record",
        "r.json",
        "--settings",
        settings,
    ]);
    assert!(pgoc.status().unwrap().success());
    let record: serde_json::Value = fs::read_to_string(lab.path("r.json")).unwrap().parse().unwrap();
    let summary = parse_csv(&read(&lab, "confirmation/summary.csv"));
    let confirmed = summary.iter().find(|row| row["cell"] == smallest["trial"]).unwrap();
    assert_eq!(record["code_bytes"].to_string(), confirmed["code_bytes"]);
    lab.run(&["gate", "--metrics", "code-size", "--head-settings", settings, "--base-set", "inline_max_il=4"])
        .exited_with(0);
    lab.run(&["gate", "--metrics", "code-size", "--base-settings", settings, "--head-set", "inline_max_il=4"])
        .exited_with(1);

    fs::remove_file(folder.join("report.html")).unwrap();
    assert_eq!(lab.run(&["report", "results/experiment-tuned"]).exited_with(0).stdout, stdout);
    assert!(read(&lab, "report.html").contains(&format!("<h2>{} beats the defaults", smallest["trial"])));
    let other = lab.run(&["tune", "--sampler", "random", "--out", "results/experiment-tuned"]).exited_with(2);
    assert!(other.stderr.contains("holds another search's results"));
}

#[test]
fn with_no_table_the_grid_is_searched_and_the_defaults_may_stand() {
    let lab = Lab::new("corpus = 'Plain.cs'\ngrid.seed = [1, 2, 3]\nexclude = [{ seed = 2 }]", "")
        .with_file("Plain.cs", PLAIN);
    let outcome = lab.run(&["tune", "--budget", "1h"]).exited_with(0);
    assert!(outcome.stderr.contains("[tune.knobs]") && outcome.stdout.starts_with("Nothing beats the defaults."));
    let trials = trials_by_seed(&lab);
    assert_eq!([column(&trials, "seed"), column(&trials, "same_as")], [["1", "3"], ["defaults"; 2]]);
    assert_eq!(read(&lab, "settings.toml"), "# Nothing beats the defaults.\n");
}
