//! Each program in `programs/faults` is the smallest known case of one way to depart from CoreCLR.
//!
//! Small programs are inlined and folded much further than the conformance programs, which cover the same ground.

use std::fs;

use rayon::prelude::*;

use crate::program::{Program, stdout, test_program};

const BUILDS: &[&str] = &["", "profile=none inline_policy=none"];
const MODES: &[&str] = &["mode=interp", "mode=tiered tier_threshold=1 tier_sync=true"];

#[test]
fn each_prints_what_coreclr_prints_in_every_mode() {
    let sources: Vec<_> = fs::read_dir(test_program("faults")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!sources.is_empty());
    sources.par_iter().for_each(|source| {
        let (program, name) = (Program::compile(source), source.display());
        let expected = stdout(&mut program.on_coreclr());
        for settings in BUILDS {
            assert_eq!(program.build(settings).output(), expected, "{name} with `{settings}`");
        }
        for settings in MODES {
            assert_eq!(stdout(&mut program.interpreted(settings)), expected, "{name} with `{settings}`");
        }
    });
}
