//! What must not reach a terminal, or a results folder that may be shared.

use std::fs;

use serde_json::Value;

use crate::lab::{Lab, PLAIN};

#[test]
fn control_characters_in_a_failure_are_shown_as_text() {
    let lab = Lab::new("corpus = 'Plain.cs'", "")
        .with_file("Plain.cs", PLAIN)
        .with_file("bad.toml", "corpus = \"\\u001b[2J\"")
        .with_wrapper(r"[ $seed = 0 ] && build || { printf 'a\033[2Jb\rc\302\233d' >&2; exit 2; }")
        .with_file("experiment.toml", "corpus = 'Plain.cs'\ngrid.seed = 1\n[measurement]\npairs = 6\nsample_ms = 0.5");
    let sweep = lab.sweep(&["--pgoc", "wrapper"]).exited_with(4);
    let gate = lab.run(&["gate", "--pgoc", "wrapper", "--head-set", "seed=1"]).exited_with(4);
    let mistake = lab.sweep(&["bad.toml"]).exited_with(2);
    for shown in [&sweep.stderr, &gate.stdout] {
        assert!(shown.contains(r"a\u001b[2Jb\u000dc\u009bd"), "{shown}");
    }
    for outcome in [sweep, gate, mistake] {
        assert!(!(outcome.stdout + &outcome.stderr).contains(|it: char| it.is_control() && it != '\n'));
    }
}

#[test]
fn the_manifest_holds_paths_relative_to_the_experiment() {
    let lab = Lab::new("", "").with_file("e/in/a.dll", "").with_file("b.dll", "").with_file("c.dll", "");
    let corpus =
        format!("corpus = ['in/*.dll', '../b.dll', '{}']", lab.path("c.dll").canonicalize().unwrap().display());
    let lab = lab
        .with_file("e/old.xml", "<InlineForest></InlineForest>")
        .with_file("e/e.toml", &format!("{corpus}\n[baseline]\ninline_policy = 'replay'\nreplay_file = 'old.xml'"));
    lab.sweep(&[lab.path("e/e.toml").to_str().unwrap(), "--out", "r"]).exited_with(4);

    let text = fs::read_to_string(lab.path("r/manifest.json")).unwrap();
    let experiment = &text.parse::<Value>().unwrap()["experiment"];
    assert_eq!([0, 1, 2].map(|file| &experiment["corpus"][file]["path"]), ["in/a.dll", "../b.dll", "../c.dll"]);
    assert_eq!(experiment["cells"][0]["knobs"]["replay_file"], "old.xml");
    assert!(!text.contains(": \"/"), "{text}");
}
