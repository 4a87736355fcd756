use pgoc_policy::Reason::{self, *};
use pgoc_policy::{Budget, CallSite, Policy};

use crate::fixture::*;

/// Makes anything at an ordinary site profitable.
const GENEROUS: &str = "inline_weight_boring=1000";

#[track_caller]
fn check(settings: &str, site: CallSite, expected: Reason) {
    assert_eq!(judge(settings, &site).reason, expected, "{} with `{settings}`", site.callee);
}

#[test]
fn no_policy_inlines_what_is_illegal() {
    for settings in ["", "inline_policy=default", "inline_policy=random inline_random_percent=100"] {
        check(settings, call("Limits:Abstract"), HasNoBody);
        check(settings, call("Demo:Log"), MarkedNoInlining);
        check(settings, call("Limits:Locks"), Synchronized);
        check(settings, call("Limits:Catches"), HasExceptionHandling);
        check(settings, call("Limits:Allocates"), HasLocalloc);
        check(settings, CallSite { is_recursive: true, ..call("Limits:ForcedLarge") }, Recursive);
        check(settings, CallSite { depth: 21, ..call("Limits:ForcedFails") }, TooDeep);
        check(settings, CallSite { is_in_catch: true, ..call("Demo:Twice") }, WithinCatch);
        check(settings, CallSite { is_in_filter: true, ..call("Demo:Twice") }, WithinFilter);
    }
}

#[test]
fn a_finally_is_no_obstacle() {
    check("", call("Limits:Finally"), BelowAlwaysInlineSize);
}

#[test]
fn forced_callees_skip_the_size_limits() {
    check("", call("Limits:Large"), TooManyIlBytes);
    check("", call("Limits:ForcedLarge"), Forced);
    check("", call("Limits:Fails"), DoesNotReturn);
    check("", CallSite { is_in_catch: true, ..call("Limits:ForcedFails") }, Forced);
    check("inline_policy=none", call("Limits:ForcedLarge"), Disabled);
}

#[test]
fn a_throw_block_takes_only_tiny_callees() {
    check("", call("Limits:Thirteen"), BelowAlwaysInlineSize);
    check("", CallSite { is_in_throw_block: true, ..call("Limits:Thirteen") }, TooManyIlBytes);
    check("", CallSite { is_in_throw_block: true, ..call("Demo:Twice") }, BelowAlwaysInlineSize);
}

#[test]
fn the_limit_of_profit_is_the_call_times_the_multiplier() {
    // The callee weighs 216 and the call 115. Its other observations are worth 1.
    check("inline_weight_boring=0.88", call("Demo:Scale"), Profitable);
    check("inline_weight_boring=0.87", call("Demo:Scale"), Unprofitable);
}

#[test]
fn folding_or_a_profile_lifts_the_block_limit() {
    check(GENEROUS, call("Shapes:Branches"), TooManyBlocks);
    check("", passing(constant(), call("Shapes:Branches")), Profitable);
    check("", CallSite { profile_frequency: Some(1.0), ..call("Shapes:Branches") }, Profitable);
    check("inline_policy=default", passing(constant(), call("Shapes:Branches")), TooManyBlocks);
}

#[test]
fn a_profile_scales_the_multiplier_and_lifts_the_size_limit() {
    let at = |frequency, callee| CallSite { profile_frequency: Some(frequency), ..call(callee) };
    let multiplier = |frequency| format!("{:.2}", judge("", &at(frequency, "Shapes:Plain")).observations.multiplier);
    assert_eq!([0.0, 0.5, 1.0, 8.0].map(multiplier), ["0.39", "4.80", "9.00", "9.00"]);
    check("inline_weight_warm=100", at(1.0, "Limits:Large"), Profitable);
    check("inline_weight_warm=100 inline_policy=default", at(1.0, "Limits:Large"), TooManyIlBytes);
}

/// Inlines the same call until it is refused, or a hundred times.
fn exhaust(policy: &Policy, site: &CallSite, all_ancestors_forced: bool) -> (usize, Reason, Budget) {
    let mut budget = policy.budget(site.root);
    let mut inlines = 0;
    loop {
        let judgement = policy.judge(site, &budget);
        if !judgement.is_accepted() || inlines == 100 {
            return (inlines, judgement.reason, budget);
        }
        budget.charge(site, &judgement, all_ancestors_forced);
        inlines += 1;
    }
}

#[test]
fn the_budget_ends_inlining_except_of_the_exempt() {
    // The root starts at 63, and may reach 22 times that. Each inline adds 2 x 20 - 14.
    for settings in ["", "inline_policy=random inline_random_percent=100"] {
        let policy = policy(settings);
        let (inlines, reason, spent) = exhaust(&policy, &call("Demo:Scale"), true);
        assert_eq!((inlines, reason), ((22 * 63 - 63) / 26, OverBudget));

        let is_accepted = |site| policy.judge(&site, &spent).is_accepted();
        assert!(is_accepted(call("Demo:Twice")) && is_accepted(call("Limits:ForcedLarge")));
        assert!(!is_accepted(CallSite { depth: 2, ..call("Limits:ForcedLarge") }));
    }
}

#[test]
fn a_chain_of_forced_inlines_brings_its_own_budget() {
    let nested = CallSite { depth: 2, ..call("Limits:ForcedLarge") };
    assert_eq!(exhaust(&policy(""), &nested, true).1, Forced);
    assert_eq!(exhaust(&policy(""), &nested, false).1, OverBudget);
}

#[test]
fn inlines_fill_the_roots_locals() {
    let (inlines, reason, _) = exhaust(&policy("inline_max_root_locals=9"), &call("Demo:Scale"), true);
    assert_eq!((inlines, reason), (5, TooManyLocals));
}

#[test]
fn rare_gc_struct_has_three_readings() {
    let backs_out = |callee: &str, is_rarely_run| {
        ["off", "as-shipped", "as-described"].map(|reading| {
            let site = CallSite { is_rarely_run, ..call(&format!("GcStructs:{callee}")) };
            let judgement = judge(&format!("{GENEROUS} inline_multiplier_rare=1000 rare_gc_struct={reading}"), &site);
            assert!(judgement.is_accepted() || judgement.reason == RareGcStruct, "{callee}: {}", judgement.reason);
            !judgement.is_accepted()
        })
    };
    for (callee, expected) in [
        ("SmallTemporary", [false, true, true]),
        ("SmallLocal", [false, false, true]),
        ("WeighedTemporary", [false, false, true]),
        ("WeighedLocal", [false, false, true]),
        ("ForcedTemporary", [false; 3]),
        ("SmallParameter", [false; 3]),
        ("SmallWithoutReferences", [false; 3]),
    ] {
        assert_eq!(backs_out(callee, true), expected, "{callee}");
        assert_eq!(backs_out(callee, false), [false; 3], "{callee}");
    }
}

#[test]
fn the_coin_is_fair_and_follows_the_seed() {
    let tosses = |seed: u32| -> Vec<bool> {
        let policy = policy(&format!("inline_policy=random seed={seed}"));
        let site = call("Demo:Twice");
        let budget = policy.budget(site.root);
        (0..1000)
            .map(|il_offset| policy.judge(&CallSite { il_offset, ..site.clone() }, &budget).is_accepted())
            .collect()
    };
    assert!((450..550).contains(&tosses(1).into_iter().filter(|&accepted| accepted).count()));
    assert_eq!(tosses(1), tosses(1));
    assert_ne!(tosses(1), tosses(2));
}
