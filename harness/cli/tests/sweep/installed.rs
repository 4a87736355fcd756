//! Use with no checkout: the release archive, `pgolab init`, and what a shell needs.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use pgolab_model::Experiment;

use crate::lab::{Lab, Outcome};

fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn built(program: &str) -> PathBuf {
    Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name(program)
}

#[test]
fn init_writes_a_small_experiment_with_the_defaults_and_then_all_the_rest() {
    let lab = Lab::new("", "");
    assert!(lab.run(&["init", "new folder"]).exited_with(0).stdout.starts_with("Wrote 5 files"));
    lab.run(&["init", "new folder", "--full"]).exited_with(0);
    for name in ["experiment.toml", "corpora/default.toml", "corpora/nativeaot.toml"] {
        let experiment = Experiment::load(&lab.path("new folder").join(name), None).unwrap();
        assert!(experiment.cells.contains(&experiment.defaults_beside(&experiment.cells[1]).unwrap()), "{name}");
    }
    let described = |path: PathBuf| {
        let Experiment { corpus, cells, measurement, .. } = Experiment::load(&path, None).unwrap();
        (corpus.iter().map(|file| fs::read(&file.path).unwrap()).collect_vec(), cells, measurement)
    };
    assert!(described(lab.path("new folder/corpora/full.toml")) == described(in_checkout("corpora/full.toml")));
}

#[test]
fn init_overwrites_nothing() {
    let mine = "corpora/linq/sales_report.cs";
    let lab = Lab::new("", "").with_file("experiment.toml", "mine").with_file(mine, "mine");
    symlink("../elsewhere", lab.path("corpora/full.toml")).unwrap();
    let first = lab.run(&["init", "--full"]).exited_with(0).stdout;
    assert!(first.contains("Kept experiment.toml") && first.matches("Kept").count() == 3, "{first}");
    assert!(lab.run(&["init", "--full"]).exited_with(0).stdout.contains("Wrote 0 files"));
    assert_eq!(["experiment.toml", mine].map(|name| fs::read_to_string(lab.path(name)).unwrap()), ["mine"; 2]);
    assert!(lab.path("corpora/linq/text_search.cs").is_file() && !lab.path("elsewhere").exists());
    assert!(lab.run(&["init", "experiment.toml"]).exited_with(2).stderr.contains("cannot write experiment.toml/"));
}

#[test]
fn the_release_archive_sweeps_and_completes_by_itself() {
    let lab = Lab::new("", "");
    let mut dist = Command::new(in_checkout("scripts/dist.sh"));
    let archive = Outcome::of(dist.arg(built("")).arg(lab.path("dist"))).exited_with(0).stdout;
    let script = r#"set -e
        tar -xf "$1" --strip-components=1
        PATH=$PWD/bin:$PATH
        for program in pgolab pgoc; do
            $program --version
            . share/bash-completion/completions/$program
        done
        COMP_WORDS=(pgolab sweep --exe) COMP_CWORD=2; _pgolab pgolab --exe sweep; echo "${COMPREPLY[@]}"
        COMP_WORDS=(pgoc dis) COMP_CWORD=1; _pgoc pgoc dis pgoc; echo "${COMPREPLY[@]}"
        mkdir empty; cd empty; pgolab init --full >&2
        printf 'corpus = "corpora/delegates/wrong_guess.cs"\nmeasurement.pairs = 6' > one.toml
        pgolab sweep one.toml"#;
    let mut bash = Command::new("bash");
    bash.args(["-c", script, "-", archive.trim()]).current_dir(lab.path("")).env("PGOLAB_CACHE", lab.path("cache"));
    let (stdout, version) = (Outcome::of(&mut bash).exited_with(0).stdout, env!("CARGO_PKG_VERSION"));
    assert!(stdout.starts_with(&format!("pgolab {version}\npgoc {version}\n--executor\ndisasm\n")), "{stdout}");
    assert!(stdout.ends_with("The tables are in results/one\n"), "{stdout}");
}

#[test]
fn with_no_sdk_both_programs_say_where_to_get_one() {
    let lab = Lab::new("corpus = 'a.cs'", "").with_file("a.cs", "");
    for (program, arguments) in [("pgolab", &["sweep"][..]), ("pgoc", &["run", "a.cs"])] {
        let mut command = Command::new(built(program));
        command.args(arguments).current_dir(lab.path("")).env_clear().env("HOME", lab.path(""));
        let stderr = Outcome::of(&mut command).exited_with(2).stderr;
        assert!(stderr.contains("https://dot.net/download") && !stderr.contains("make "), "{stderr}");
    }
}

/// `script` gives the command a terminal.
#[test]
fn no_color_takes_every_escape_off_a_terminal() {
    let lab = Lab::new("corpus = 'a.dll'", "").with_file("a.dll", "");
    for line in ["\"$PGOLAB\" --help", "\"$PGOLAB\" sweep --fresh", "\"$PGOC\" mistake"] {
        let has_escapes = |no_color| {
            let mut command = Command::new("script");
            command.args(["--quiet", "--command", line, "/dev/null"]).current_dir(lab.path(""));
            command.env("PGOLAB", built("pgolab")).env("PGOC", built("pgoc")).env("PGOLAB_CACHE", lab.path("cache"));
            Outcome::of(command.env("TERM", "xterm").env("NO_COLOR", no_color).env_remove("CLICOLOR"))
                .stdout
                .contains('\x1b')
        };
        assert_eq!(["", "1"].map(has_escapes), [true, false], "{line}");
    }
}
