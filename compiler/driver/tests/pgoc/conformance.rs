//! Every program in `corpora/conformance` prints what CoreCLR printed, whatever the knobs say.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rayon::prelude::*;

use crate::program::{Program, in_repository, stdout};

const SETTINGS: &[&str] = &[
    "",
    "profile=none inline_policy=none",
    "profile=wrong matching=erased max_candidates=100 max_guards=5 min_likelihood=0 inline_policy=random seed=1",
    "matching=flow max_candidates=100 likelihood_split=80/20 prove_targets=true max_exact_classes=1",
];

/// The last gives a mix of the tiers, and is run with collections forced.
const MODES: &[&str] = &["mode=interp", "mode=tiered tier_threshold=1 tier_sync=true", "mode=tiered tier_threshold=20"];

/// Allocations between forced collections.
const STRESS: &str = "5";
/// These keep so much alive that collecting that often would take hours.
const LARGE_HEAP_STRESS: &[(&str, &str)] = &[("core_gc_pressure", "20000")];

/// Every setting on every program takes several minutes, so that is left to `PGOC_ALL_SETTINGS=1`.
fn settings_for(name: &str) -> &'static [&'static str] {
    let gets_all = name.starts_with("guard_") || std::env::var_os("PGOC_ALL_SETTINGS").is_some();
    if gets_all { SETTINGS } else { &SETTINGS[..1] }
}

fn expected(source: &Path) -> String {
    fs::read_to_string(source.with_extension("out")).unwrap()
}

fn sources() -> Vec<PathBuf> {
    let files = fs::read_dir(in_repository("corpora/conformance")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "cs")).collect()
}

#[test]
fn programs_print_what_coreclr_prints() {
    let sources = sources();
    assert!(!sources.is_empty());
    sources.par_iter().for_each(|source| {
        let (program, name) = (Program::compile(source), source.file_stem().unwrap().to_str().unwrap());
        assert_eq!(stdout(&mut program.on_coreclr()), expected(source), "{name}.out is not what CoreCLR prints");
        let stress = LARGE_HEAP_STRESS.iter().find(|&&(large, _)| large == name).map_or(STRESS, |&(_, stress)| stress);
        for settings in settings_for(name) {
            let binary = program.build(settings);
            assert_eq!(binary.output(), expected(source), "{name} with `{settings}`");
            let binary = binary.relinked(1);
            // Memory that is freed too early can as well send a program round in circles.
            let stressed = stdout(Command::new("timeout").arg("300").arg(binary.path()).env("PGOC_GC_STRESS", stress));
            assert_eq!(stressed, expected(source), "{name} with `{settings}`, relinked and collecting often");
        }
        for settings in MODES {
            let mut command = program.interpreted(settings);
            command.envs(MODES.ends_with(&[settings]).then_some(("PGOC_GC_STRESS", stress)));
            assert_eq!(stdout(&mut command), expected(source), "{name} with `{settings}`");
        }
    });
}

#[test]
fn every_kind_of_delegate_survives_every_matching_level() {
    for name in ["guard_multicast", "guard_target_kinds"] {
        let source = in_repository(&format!("corpora/conformance/{name}.cs"));
        let program = Program::compile(&source);
        for matching in ["erased", "assignable", "exact", "delegate-type", "flow"] {
            let binary =
                program.build(&format!("matching={matching} max_candidates=100 max_guards=5 min_likelihood=0"));
            assert!(binary.sites_in("Program").iter().any(|site| site.guesses.iter().any(|guess| guess.guarded)));
            assert_eq!(binary.output(), expected(&source), "{name} with {matching}");
        }
    }
}

/// These shapes prove nothing unless their sites are really guarded.
#[test]
fn faults_of_other_compilers_do_not_appear_behind_guards() {
    let source = in_repository("corpora/conformance/guard_field_reports.cs");
    let program = Program::compile(&source);
    for profile in ["synthesized", "measured"] {
        let binary = program.build(&format!("profile={profile} max_candidates=100 max_guards=5 min_likelihood=0"));
        assert_eq!(binary.output(), expected(&source), "with the {profile} profile");
        let guesses = |method| binary.sites_in(&format!("Program:{method}(")).into_iter().flat_map(|site| site.guesses);
        for method in ["ViaDelegate", "Describe", "Pull", "SumFrom", "Tell"] {
            assert!(guesses(method).any(|guess| guess.guarded), "{method} with the {profile} profile");
        }
        assert_eq!(guesses("InsistOnUnicorn").count(), 0);
    }
}
