//! Guesses for delegates that pass through the fields of small objects.

use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::{SiteCount, SiteOutcome, SiteRecord};

use crate::program::{Binary, Program, pgoc, scratch, stdout};

static BUILT: LazyLock<(Program, Binary)> = LazyLock::new(|| {
    let program = Program::named("carriers.cs");
    let binary = program.build("");
    assert_eq!(binary.output(), stdout(&mut program.on_coreclr()));
    (program, binary)
});

/// For each copy of the delegate calls in a method, the targets that it has guards for.
fn guards(binary: &Binary, method: &str) -> Vec<String> {
    let sites = binary.sites_in(method).into_iter().filter(|site| site.callee.contains(":Invoke("));
    let names = |site: SiteRecord| {
        let guarded = site.guesses.iter().filter(|guess| guess.guarded);
        guarded.map(|guess| guess.target.split([':', '(']).nth(1).unwrap()).sorted().join(" ")
    };
    sites.map(names).sorted().dedup().collect()
}

#[test]
fn each_query_gets_its_own_predicate_and_only_the_iterator_that_fits_its_source() {
    let binary = &BUILT.1;
    let copies = guards(binary, "ArrayWhereIterator`1[int]:MoveNext");
    assert!(["IsEven", "IsLarge"].iter().all(|own| copies.iter().any(|it| it == own)), "{copies:?}");
    let step = binary.sites_in("Program:Evens").into_iter().find(|site| site.callee.contains(":MoveNext(")).unwrap();
    // `Where` gives an empty array for an empty array. It has three more iterators for other sources.
    assert_eq!((step.outcome, step.candidates), (SiteOutcome::Guarded, 2));
}

#[test]
fn a_closure_is_cloned_for_each_delegate_that_it_holds() {
    assert_eq!(guards(&BUILT.1, "<Repeated>"), ["Negated", "Negated Twice", "Twice"]);
    assert_eq!(guards(&BUILT.0.build("flow_max_contexts=0"), "<Repeated>"), ["Negated Twice"]);
}

#[test]
fn an_event_is_guessed_directly_with_one_subscriber_and_in_its_loop_with_several() {
    let binary = &BUILT.1;
    assert_eq!(guards(binary, "Bell:Knock"), ["Count"]);
    assert_eq!(guards(binary, "Bell:Ring"), [""]);
    assert_eq!(guards(binary, "Action`1[int]:Invoke(int):this (multicast stub)"), ["Add Mix"]);
}

#[test]
fn the_guesses_are_right_when_it_runs() {
    let folder = scratch();
    let counts = folder.path().join("counts.json");
    stdout(pgoc(["count", "-o"]).arg(&counts).arg(&BUILT.0.assembly));
    let sites: Vec<SiteCount> = serde_json::from_slice(&std::fs::read(&counts).unwrap()).unwrap();
    // Only the 1,000 calls of the event that has two subscribers have no guess.
    let missed = sites.iter().filter(|site| site.misses >= 1000).map(|site| site.method.as_str());
    assert_eq!(missed.collect_vec(), ["Bell:Ring(int):this"]);
    assert!(sites.iter().flat_map(|site| &site.guard_hits).sum::<u64>() > 200_000);
}
