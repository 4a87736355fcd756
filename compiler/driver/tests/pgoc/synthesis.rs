//! Guesses for delegate calls, and the guards that they become.

use std::fs;

use itertools::Itertools;
use pgoc_contract::record::{SiteOutcome, SiteRecord};

use crate::program::{Program, in_repository, stdout};

/// A listing up to its first `ret`. Cold code comes after that.
fn hot_path(listing: &str) -> Vec<&str> {
    listing.lines().map(str::trim).take_while(|&line| line != "ret").collect()
}

#[test]
fn a_guess_removes_the_call_and_the_allocation() {
    let program = Program::named("dropped_allocation.cs");
    let (plain, guessed) = (program.build("profile=none"), program.build("profile=synthesized"));
    let (plain_listing, guessed_listing) = (plain.listing("Program:Test()"), guessed.listing("Program:Test()"));

    assert!(hot_path(&plain_listing).iter().any(|line| line.starts_with("call    r")), "{plain_listing}");
    assert_eq!(plain.output(), stdout(program.on_coreclr().env("DOTNET_TieredCompilation", "0")));
    assert_ne!(plain.output(), "0\n");

    let hot = hot_path(&guessed_listing);
    assert!(
        !hot.iter().any(|line| line.starts_with("call") || line.contains("descriptor(Program)")),
        "{guessed_listing}"
    );
    assert!(
        hot.iter().tuple_windows().any(|(a, b)| a.contains("<Test>b__") && b.starts_with("cmp")),
        "{guessed_listing}"
    );
    assert_eq!(guessed.output(), "0\n");
}

#[test]
fn the_page_about_that_case_shows_the_real_hot_paths() {
    let page = fs::read_to_string(in_repository("docs/reference/delegate-inlining.md")).unwrap();
    let program = Program::named("dropped_allocation.cs");
    for settings in ["profile=none", "profile=synthesized"] {
        let listing = program.build(settings).listing("Program:Test()");
        let hot: String = listing.lines().skip(2).take_while_inclusive(|line| line.trim() != "ret").join("\n");
        assert!(page.contains(&hot), "with {settings}:\n{hot}");
    }
}

fn guarded_targets(site: &SiteRecord) -> Vec<&str> {
    let guarded = site.guesses.iter().filter(|guess| guess.guarded);
    guarded.map(|guess| guess.target.split([':', '(']).nth(1).unwrap()).collect()
}

#[test]
fn each_matching_level_admits_more_than_the_last() {
    let program = Program::named("candidates.cs");
    let candidates = |matching| program.build(&format!("matching={matching}")).only_site("Program:Describe").candidates;
    assert_eq!(["delegate-type", "exact", "assignable", "erased"].map(candidates), [1, 2, 3, 4]);
}

#[test]
fn guards_follow_rank_likelihood_and_limits() {
    let program = Program::named("candidates.cs");
    let expected = stdout(&mut program.on_coreclr());
    let cases: [(&str, &[&str]); 9] = [
        // The ranked shares are 57, 29 and 14 percent.
        ("", &["InInnerLoop", "InLoop"]),
        ("min_likelihood=10", &["InInnerLoop", "InLoop", "Once"]),
        ("max_guards=1", &["InInnerLoop"]),
        ("likelihood_split=uniform", &["InInnerLoop", "InLoop", "Once"]),
        ("likelihood_split=weighted target_exponent=3", &["InInnerLoop", "InLoop"]),
        ("likelihood_split=weighted min_likelihood=37", &[]),
        ("likelihood_split=weighted min_likelihood=37 min_confidence=30", &["InInnerLoop"]),
        ("likelihood_split=10/10/80", &["Once"]),
        ("profile=wrong max_guards=1", &["Once"]),
    ];
    for (settings, targets) in cases {
        let binary = program.build(&format!("likelihood_split=ranked min_likelihood=20 {settings}"));
        assert_eq!(guarded_targets(&binary.only_site("Program:Apply")), targets, "{settings}");
        assert_eq!(binary.output(), expected, "{settings}");
    }
    let site = program.build("max_candidates=2").only_site("Program:Apply");
    assert_eq!((site.outcome, site.candidates), (SiteOutcome::TooManyCandidates, 3));
}

#[test]
fn static_instance_and_struct_targets_are_all_inlined() {
    let binary = Program::named("candidates.cs").build("likelihood_split=uniform");
    let listing = binary.listing("Program:Apply");
    // Each target multiplies by a constant of its own.
    for factor in ["0x3E9", "0x7D3", "0xBBF"] {
        assert!(listing.contains(factor), "{listing}");
    }
}

#[test]
fn each_axis_of_the_default_grid_changes_a_corpus_binary() {
    let program = Program::compile(&in_repository("corpora/linq/text_search.cs"));
    let bytes = |change: &str| {
        program.build(&format!("max_candidates=5 likelihood_split=uniform matching=delegate-type {change}")).bytes()
    };
    let cell = bytes("");
    for change in ["max_candidates=1", "likelihood_split=weighted", "matching=erased"] {
        assert!(bytes(change) != cell, "{change}");
    }
}
