//! The commands, their options and their files.

use std::fs;

use crate::program::{Program, in_repository, pgoc, scratch, stdout, text};

const ECHO: &str = "Console.WriteLine(string.Join('|', args)); return args.Length;";

#[test]
fn run_passes_arguments_and_gives_the_exit_code() {
    let folder = scratch();
    let source = folder.path().join("My Echo, 2.CS");
    fs::write(&source, format!("\u{feff}{ECHO}\r\n")).unwrap();
    let output = pgoc(["run", "--stats"]).arg(&source).args(["--", "a b", "--set", "é"]).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout).as_str()), (Some(3), "a b|--set|é\n"));
    assert!(text(&output.stderr).contains("Code bytes"));
}

#[test]
fn the_same_input_gives_the_same_bytes_whatever_is_recorded() {
    let program = Program::compile(&in_repository("corpora/conformance/core_collections_linq.cs"));
    let folder = scratch();
    let plain = folder.path().join("plain");
    stdout(pgoc(["build", "--jobs", "1"]).arg(&program.assembly).arg("-o").arg(&plain));
    assert!(fs::read(plain).unwrap() == program.build("").bytes());
}

#[test]
fn the_record_agrees_with_the_listing_and_the_xml() {
    let binary = Program::from_text(ECHO).build("");
    let (record, listing) = (binary.record(), binary.listing("*"));
    let sizes = listing.lines().filter_map(|line| line.strip_prefix("; ")?.strip_suffix(" bytes")?.parse::<u64>().ok());
    assert_eq!(sizes.sum::<u64>(), record.code_bytes);
    assert!(!listing.contains("(bad)"));
    assert_eq!(binary.inline_xml().matches("<Inline>").count() as u64, record.inlines);
}

#[test]
fn the_knob_page_is_what_the_table_gives() {
    let page = fs::read_to_string(in_repository("docs/knobs.md")).unwrap();
    assert!(page == stdout(&mut pgoc(["knobs", "--markdown"])), "run `pgoc knobs --markdown > docs/knobs.md`");
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = scratch();
    let source = folder.path().join("echo.cs");
    fs::write(&source, ECHO).unwrap();
    let output = pgoc(["build", "echo.cs", "-o", "./echo.cs"]).current_dir(&folder).output().unwrap();
    assert_eq!((output.status.code(), fs::read_to_string(source).unwrap().as_str()), (Some(2), ECHO));
}
