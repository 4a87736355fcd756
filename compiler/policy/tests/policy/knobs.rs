//! A knob that does nothing is a defect.

use pgoc_contract::{KNOBS, Knob, Knobs};
use pgoc_policy::{CallSite, Policy};
use pgoc_types::Method;

use crate::fixture::*;

/// Some knobs belong to another policy, or act only once some other limit is tight or loose.
const BASES: &[&str] = &[
    "",
    "inline_policy=default",
    "inline_policy=random",
    "inline_budget=1",
    "inline_budget=1 inline_budget_min_il_percent=0 inline_weight_boring=1000",
    "inline_max_il_in_throw_block=100",
    "inline_crowded_locals=0",
    "inline_tracked_locals=1",
    "inline_max_blocks=0 inline_always_il=0 inline_weight_boring=1000",
];

const VALUES: &[&str] = &["0", "1", "100", "1000", "-1000", "off", "none"];

fn callees() -> impl Iterator<Item = Method> {
    // Only the core library can call the intrinsics that copy memory.
    let owners = ["Demo", "Shapes", "Point", "Limits", "GcStructs", "System.Buffer"].map(|name| ty(name, &[]));
    let methods = |owner: pgoc_types::Type| owner.definition().unwrap().methods().map(move |it| over_int(it.on(owner)));
    owners.into_iter().flat_map(methods).chain([method("Generics:Method").with_arguments(&[string()])])
}

fn sites_of(callee: Method) -> [CallSite; 7] {
    let plain = || CallSite { root: method("Roots:ByRef"), ..call_to(callee) };
    [
        plain(),
        passing(constant(), plain()),
        passing(boxed_int(), plain()),
        CallSite { is_in_loop: true, ..plain() },
        CallSite { is_rarely_run: true, ..plain() },
        CallSite { is_in_throw_block: true, ..plain() },
        CallSite { profile_frequency: Some(0.5), ..plain() },
    ]
}

fn decisions(knobs: &Knobs, sites: &[CallSite]) -> Vec<bool> {
    let policy = Policy::new(knobs).unwrap();
    sites.iter().map(|site| policy.judge(site, &policy.budget(site.root)).is_accepted()).collect()
}

#[test]
fn every_inline_knob_turns_some_decision() {
    let sites: Vec<_> = callees().flat_map(sites_of).collect();
    let baselines: Vec<_> = BASES
        .iter()
        .map(|settings| Knobs::from_assignments(settings.split_whitespace()).unwrap())
        .map(|base| (decisions(&base, &sites), base))
        .collect();
    let has_effect = |knob: &Knob| {
        baselines.iter().any(|(before, base)| {
            VALUES.iter().any(|value| {
                let mut knobs = base.clone();
                knob.set(&mut knobs, value).is_ok() && decisions(&knobs, &sites) != *before
            })
        })
    };

    let is_ours = |knob: &&Knob| knob.name.starts_with("inline_") || ["rare_gc_struct", "seed"].contains(&knob.name);
    let idle: Vec<_> = KNOBS.iter().filter(is_ours).filter(|knob| !has_effect(knob)).map(|knob| knob.name).collect();
    assert_eq!(idle, [""; 0]);
}
