//! No command writes over an input, a source file or a user's edit. Each still replaces its own earlier output.

use std::fs;
use std::os::unix::fs::symlink;

use itertools::{Itertools, iproduct};

use crate::lab::{Lab, Outcome, PLAIN};

const DUMP: &str = "<InlineForest>\n<Methods>\n</Methods>\n</InlineForest>";

fn run(lab: &Lab, arguments: &str) -> Outcome {
    lab.run(&arguments.split(' ').collect_vec())
}

fn read(lab: &Lab, name: &str) -> String {
    fs::read_to_string(lab.path(name)).unwrap()
}

#[test]
fn each_output_option_replaces_only_its_own_kind() {
    let lab = Lab::new("corpus = 'Plain.cs'", "")
        .with_file("Plain.cs", PLAIN)
        .with_file("Other.cs", "class Other;")
        .with_file("data.json", r#"{ "verdict": "mine" }"#)
        .with_file("README.md", "# Mine")
        .with_file("dump.xml", DUMP);
    let gate = "gate --metrics code-size --baseline B";
    run(&lab, "gate --metrics code-size --save-baseline B").exited_with(0);
    symlink("B", lab.path("link")).unwrap();
    symlink("Other.cs", lab.path("soft")).unwrap();
    fs::hard_link(lab.path("Plain.cs"), lab.path("hard")).unwrap();

    let precious = ["Plain.cs", "Other.cs", "data.json", "README.md", "dump.xml", "experiment.toml", "B/baseline.json"];
    let before = precious.map(|name| read(&lab, name));
    let spellings = ["link/baseline.json", "soft", "hard", "new/../Other.cs", "./B/../experiment.toml"];
    let options = ["--json", "--markdown", "--junit"].map(|option| format!("{gate} {option}"));
    let others = ["calibrate --json", "agreement -o", "inlines dump.xml -o"].map(String::from);
    for (command, path) in iproduct!([options, others].concat(), precious.iter().chain(&spellings)) {
        let stderr = run(&lab, &format!("{command} {path}")).exited_with(2).stderr;
        assert!(stderr.contains("is the input") || stderr.contains("is no earlier output"), "{stderr}");
    }
    assert_eq!(precious.map(|name| read(&lab, name)), before);

    assert!(run(&lab, "gate --save-baseline C --json C/baseline.json").exited_with(2).stderr.contains("is the input"));
    assert!(run(&lab, "gate --json B/out --junit link/out").exited_with(2).stderr.contains("for two outputs"));
    for _ in 0..2 {
        run(&lab, &format!("{gate} --json B/g.json --markdown g.md --junit g.xml")).exited_with(0);
        run(&lab, "inlines dump.xml -o i.csv").exited_with(0);
        run(&lab, "inlines dump.xml -o i.parquet").exited_with(0);
    }
    run(&lab, &format!("{gate} --markdown g.xml")).exited_with(2);
}

#[test]
fn edited_settings_and_exports_are_left_alone() {
    let lab = Lab::new("corpus = 'Plain.cs'\ngrid.seed = [1, 2]", "")
        .with_file("Plain.cs", PLAIN)
        .with_file("theirs/settings.toml", "seed = 5")
        .with_file("site/about.json", r#"{ "name": "mine" }"#);
    run(&lab, "tune --out t").exited_with(0);
    let (chosen, edited) = (read(&lab, "t/settings.toml"), "max_guards = 3\n");
    let lab = lab.with_file("t/settings.toml", edited).with_file("t/trials.csv", "with my notes");
    assert!(run(&lab, "tune --out t").exited_with(0).stdout.contains("t/settings.toml has been edited"));
    assert_eq!(read(&lab, "t/trials.csv"), "with my notes");
    run(&lab, "report t --export small").exited_with(0);
    assert_eq!([read(&lab, "t/settings.toml"), read(&lab, "small/settings.toml")], [edited, &chosen]);

    // Another search may replace an export, whatever its line endings, until someone edits that.
    run(&lab, "tune --out u --trials 1").exited_with(0);
    let windows = read(&lab, "small/trials.csv").replace('\n', "\r\n");
    let lab = lab.with_file("small/trials.csv", &windows);
    run(&lab, "report u --export small").exited_with(0);
    let lab = lab.with_file("small/settings.toml", edited);
    for file in ["small/settings.toml", "theirs/settings.toml", "site/about.json"] {
        let (folder, before) = (file.split_once('/').unwrap().0, read(&lab, file));
        assert!(run(&lab, &format!("report t --export {folder}")).exited_with(2).stderr.contains(file));
        assert_eq!(read(&lab, file), before);
    }
    assert!(!lab.path("theirs/summary.csv").exists());

    fs::remove_file(lab.path("t/settings.toml")).unwrap();
    run(&lab, "tune --out t").exited_with(0);
    assert_eq!(read(&lab, "t/settings.toml"), chosen);
}
