//! Guards at virtual and interface calls.

use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::{SiteOutcome, SiteRecord};

use crate::program::{Binary, Program, stdout, text};

static PROGRAM: LazyLock<(Program, String)> = LazyLock::new(|| {
    let program = Program::named("classes.cs");
    let expected = stdout(&mut program.on_coreclr());
    (program, expected)
});

/// One confident guess at each site with four classes.
const CONFIDENT: &str = "profile=synthesized matching=delegate-type max_candidates=4 likelihood_split=90";

fn build(settings: &str) -> Binary {
    let binary = PROGRAM.0.build(settings);
    assert_eq!(binary.output(), PROGRAM.1, "{settings}");
    binary
}

fn guarded_classes(site: &SiteRecord) -> Vec<&str> {
    site.guesses.iter().filter(|guess| guess.guarded).map(|guess| guess.class.as_deref().unwrap()).collect()
}

fn count(listing: &str, needle: &str) -> usize {
    listing.lines().filter(|line| line.contains(needle)).count()
}

const INDIRECT_CALL: &str = "call    r";

#[test]
fn three_classes_need_no_profile_and_no_fallback_but_four_do() {
    let binary = build("profile=none");
    let site = binary.only_site("Program:OfThree");
    assert_eq!(site.outcome, SiteOutcome::Exact);
    assert_eq!(guarded_classes(&site).into_iter().sorted().collect_vec(), ["First", "Second", "Third"]);
    let listing = binary.listing("Program:OfThree");
    assert_eq!((count(&listing, "descriptor("), count(&listing, "call")), (2, 0), "{listing}");
    assert_eq!(binary.only_site("Program:OfFour").outcome, SiteOutcome::NoProfile);

    assert_eq!(build("profile=none max_exact_classes=2").only_site("Program:OfThree").outcome, SiteOutcome::NoProfile);
}

#[test]
fn no_guard_tests_for_a_class_that_the_receiver_cannot_have() {
    let binary = build("matching=erased max_candidates=9 max_guards=5 min_likelihood=0 max_exact_classes=0");
    assert_eq!(
        guarded_classes(&binary.only_site("Program:OfNuts")).into_iter().sorted().collect_vec(),
        ["Nut", "WingNut"]
    );
}

#[test]
fn the_synthesis_axes_apply_to_classes() {
    let site = |settings: &str| {
        build(&format!("matching=delegate-type min_likelihood=20 max_guards=3 {settings}")).only_site("Program:OfFour")
    };
    assert_eq!(site("max_candidates=3").outcome, SiteOutcome::TooManyCandidates);
    assert_eq!(guarded_classes(&site("max_candidates=4 likelihood_split=weighted target_exponent=4")), ["Bolt"]);
    assert_eq!(guarded_classes(&site("max_candidates=4 likelihood_split=uniform")).len(), 3);
}

#[test]
fn a_spilled_receiver_is_guessed_only_if_an_unknown_class_may_be() {
    let (on, off) = (build(CONFIDENT), build(&format!("{CONFIDENT} gdv_unknown_class=false")));
    assert_eq!(guarded_classes(&on.only_site("Program:Spilled")), ["Dial"]);
    assert_eq!(off.only_site("Program:Spilled").outcome, SiteOutcome::UnknownClass);
    assert_eq!(off.only_site("Program:OfFour").outcome, SiteOutcome::Guarded);
}

#[test]
fn a_guards_class_flows_from_a_factory_to_the_call_on_its_result() {
    let allocated = |binary: &Binary| text(&binary.command().output().unwrap().stderr);
    assert_ne!(allocated(&build("profile=none")), "0");
    // The part can vanish only if both calls are inlined with no test between them.
    for chain in [true, false] {
        assert_eq!(allocated(&build(&format!("{CONFIDENT} chain_guards={chain}"))), "0", "chain_guards={chain}");
    }
}

#[test]
fn a_chain_tests_one_receiver_once() {
    let guards = |chain| count(&build(&format!("{CONFIDENT} chain_guards={chain}")).listing("Program:Twice"), "cmp");
    assert_eq!([true, false].map(guards), [1, 2]);
}

#[test]
fn a_loop_is_cloned_with_its_guard_in_neither_copy() {
    let loops = |settings: &str| {
        let listing = build(&format!("{CONFIDENT} {settings}")).listing("Program:Sum");
        (count(&listing, "imul"), count(&listing, "descriptor("), count(&listing, INDIRECT_CALL))
    };
    assert_eq!(loops("clone_loops=false"), (1, 1, 1));
    assert_eq!(loops("clone_loops=true clone_loop_size=5"), (1, 1, 1));
    assert_eq!(loops("clone_loops=true"), (2, 1, 1));
}
