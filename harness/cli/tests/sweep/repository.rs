//! Makes a lab a git repository, whose `pgoc` is a few lines around the real one.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::lab::{Lab, Outcome};

/// Commits a compiler that has another default, and gives the commit's name. A setting with a quote does not compile.
pub fn commit_compiler(lab: &Lab, setting: &str) -> String {
    let real = Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name("pgoc");
    let source = format!(
        r#"use std::os::unix::process::CommandExt;
        fn main() {{
            let mut arguments: Vec<_> = std::env::args().skip(1).collect();
            if arguments[0] == "build" {{ arguments.push("--set={setting}".into()); }}
            panic!("{{}}", std::process::Command::new({real:?}).args(arguments).exec());
        }}"#
    );
    fs::create_dir_all(lab.path("src")).unwrap();
    for (name, text) in [
        ("src/main.rs", &*source),
        ("Cargo.toml", "[package]\nname = 'pgoc'\nversion = '0.1.0'\nedition = '2024'\n[workspace]"),
        ("Cargo.lock", "version = 4\n\n[[package]]\nname = \"pgoc\"\nversion = \"0.1.0\"\n"),
    ] {
        fs::write(lab.path(name), text).unwrap();
    }
    git(lab, &["init"]);
    git(lab, &["add", "src", "Cargo.toml", "Cargo.lock"]);
    git(lab, &["commit", "--allow-empty", "-m", &format!("Use <b>{setting}")]);
    git(lab, &["rev-parse", "HEAD"])[..12].into()
}

fn git(lab: &Lab, arguments: &[&str]) -> String {
    let (mut git, identity) =
        (Command::new("git"), "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false");
    Outcome::of(git.args(identity.split(' ')).args(arguments).current_dir(lab.path(""))).exited_with(0).stdout
}
