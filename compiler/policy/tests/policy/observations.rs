use pgoc_policy::{ArgumentFacts, CallSite, Frequency, Observations};
use pgoc_types::{Method, Type};

use crate::fixture::*;

fn seen(site: CallSite) -> Observations {
    judge("", &site).observations
}

/// Checks that an observation is absent at the first site, and has the given count at the second.
#[track_caller]
fn check<T: Into<u32>>(observation: fn(&Observations) -> T, without: CallSite, with: CallSite, count: u32) {
    assert_eq!([without, with].map(|site| observation(&seen(site)).into()), [0, count]);
}

#[track_caller]
fn check_callee<T: Into<u32>>(observation: fn(&Observations) -> T, callee: &str, count: u32) {
    check(observation, call("Shapes:Plain"), call(callee), count);
}

#[track_caller]
fn check_argument<T: Into<u32>>(observation: fn(&Observations) -> T, callee: &str, facts: ArgumentFacts, count: u32) {
    check(observation, call(callee), passing(facts, call(callee)), count);
}

#[test]
fn the_callee_alone_shows_these() {
    check_callee(|it| it.argument_casts, "Shapes:Casts", 1);
    check_callee(|it| it.struct_parameters, "Shapes:TakesStruct", 1);
    check_callee(|it| it.returns_struct, "Shapes:ReturnsStruct", 1);
    check_callee(|it| it.argument_field_accesses, "Shapes:Fields", 6);
    check_callee(|it| it.constant_operands, "Shapes:Offsets", 1);
    check_callee(|it| it.is_from_struct, "Point:Mix", 1);
    check_callee(|it| it.is_from_promotable_struct, "Point:Mix", 1);
    check_callee(|it| it.foldable_boxes, "Shapes:Reboxes", 1);
    check_callee(|it| it.foldable_boxes, "Shapes:TestsBox", 1);
    check_callee(|it| it.backward_jumps, "Shapes:Loops", 1);
    check_callee(|it| it.throws, "Shapes:Throws", 1);
    check_callee(|it| it.switches, "Shapes:Switches", 1);
    check_callee(|it| it.is_instance_constructor, "Shapes:.ctor", 1);
    check_callee(|it| it.looks_like_wrapper, "Shapes:Wrapper", 1);
    check_callee(|it| it.has_simd, "Shapes:Simd", 1);
    check_callee(|it| it.may_return_small_array, "Shapes:SmallArray", 1);
    check_callee(|it| it.argument_unboxings, "Shapes:Unboxes", 1);
    check_callee(|it| it.argument_feeds_test, "Shapes:TestsArgument", 1);
    check_callee(|it| it.argument_feeds_constant_test, "Shapes:TestsConstant", 1);
    check_callee(|it| it.argument_feeds_range_check, "Shapes:Indexes", 2);
    check_callee(|it| it.argument_feeds_range_check, "Shapes:IndexesSpan", 1);
}

#[test]
fn constant_arguments_show_these() {
    check_argument(|it| it.constants_passed, "Shapes:Plain", constant(), 1);
    check_argument(|it| it.foldable_binaries, "Shapes:Offsets", constant(), 1);
    check_argument(|it| it.foldable_unaries, "Shapes:Widens", constant(), 1);
    check_argument(|it| it.foldable_branches, "Shapes:Branches", constant(), 4);
    check_argument(|it| it.foldable_switches, "Shapes:Switches", constant(), 1);
    check_argument(|it| it.constant_divisors, "Shapes:Divides", constant(), 1);
    check_argument(|it| it.constant_argument_feeds_test, "Shapes:TestsArgument", constant(), 1);
    check_argument(|it| it.foldable_intrinsics, "Shapes:Sine", constant(), 1);
}

#[test]
fn exact_arguments_show_these() {
    check_argument(|it| it.exact_arguments, "Shapes:Casts", boxed_int(), 1);
    check_argument(|it| it.more_exact_arguments, "Shapes:Casts", boxed_int(), 1);
    check_argument(|it| it.boxed_arguments, "Shapes:Casts", boxed_int(), 1);
    check_argument(|it| it.foldable_unaries, "Shapes:Casts", boxed_int(), 1);
    check_argument(|it| it.exact_argument_unboxings, "Shapes:Unboxes", boxed_int(), 1);
}

#[test]
fn this_is_not_a_constant_passed() {
    assert_eq!(seen(passing(constant(), call("Shapes:Fields"))).constants_passed, 0);
}

#[test]
fn the_address_of_a_local_folds_but_is_not_a_constant_passed() {
    let address = ArgumentFacts { is_local_address: true, ..ArgumentFacts::default() };
    let seen = seen(passing(address, call("Shapes:TestsConstant")));
    assert_eq!((seen.foldable_branches, seen.constants_passed), (1, 0));
}

#[test]
fn a_type_test_folds_with_its_branch() {
    let seen = seen(call("Shapes:TestsType"));
    assert_eq!((seen.foldable_intrinsics, seen.foldable_branches, seen.intrinsics), (3, 1, 0));
}

#[test]
fn only_math_with_an_instruction_is_an_intrinsic() {
    check(|it| it.intrinsics, call("Shapes:Sine"), call("Shapes:Root"), 1);
}

#[test]
fn the_default_policy_sees_tests_but_no_folding() {
    let seen = judge("inline_policy=default", &passing(constant(), call("Shapes:TestsConstant"))).observations;
    assert_eq!((seen.argument_feeds_constant_test, seen.constant_argument_feeds_test), (1, 1));
    assert_eq!((seen.foldable_branches, seen.multiplier), (0, 3.0 + 1.0 + 1.3));
}

#[test]
fn frequency_is_the_first_class_that_fits() {
    let class = |is_in_loop, profile_frequency, is_rarely_run| {
        seen(CallSite { is_in_loop, profile_frequency, is_rarely_run, ..call("Shapes:Plain") }).frequency
    };
    assert_eq!(class(true, Some(0.5), true), Frequency::Loop);
    assert_eq!(class(false, Some(0.5), true), Frequency::Warm);
    assert_eq!(class(false, Some(0.0), false), Frequency::Rare);
    assert_eq!(class(false, None, true), Frequency::Rare);
    assert_eq!(class(false, None, false), Frequency::Boring);
    assert_eq!(seen(call("Demo:Twice")).frequency, Frequency::Unused);
}

#[test]
fn a_struct_parameter_makes_a_call_bigger() {
    let size = |callee| seen(call(callee)).call_size;
    assert_eq!([size("Shapes:ReturnsStruct"), size("Shapes:Fields"), size("Shapes:IndexesSpan")], [55, 85, 135]);
}

/// A class's method that ignores `T`, one that uses it, and a generic method.
fn generic_callees(argument: Type) -> [Method; 3] {
    let of_holder = |name| ty("Holder`1", &[argument]).method(name).unwrap();
    [of_holder("Ignores"), of_holder("Uses"), method("Generics:Method").with_arguments(&[argument])]
}

#[test]
fn the_generic_observations_differ_in_whether_code_is_shared() {
    let plain = method("Roots:Plain");
    let generic = |argument| method("Roots:Generic").with_arguments(&[argument]);
    let pair = |key| ty("System.Collections.Generic.KeyValuePair`2", &[key, int()]);
    for (root, argument, expected) in [
        (plain, string(), (true, true)),
        (plain, int(), (true, false)),
        (plain, pair(string()), (true, true)),
        (plain, pair(int()), (true, false)),
        (generic(int()), string(), (false, true)),
        (generic(int()), int(), (false, false)),
        (generic(string()), string(), (false, false)),
    ] {
        for callee in generic_callees(argument) {
            let seen = seen(CallSite { root, ..call_to(callee) });
            assert_eq!((seen.non_generic_calls_generic, seen.unshared_calls_shared), expected, "{root} to {callee}");
        }
    }
}

#[test]
fn each_generic_observation_has_its_own_weight() {
    let multipliers = |settings| {
        [int(), string()].map(|it| judge(settings, &call_to(generic_callees(it)[0])).observations.multiplier)
    };
    assert_eq!(multipliers(""), [3.3, 3.3]);
    assert_eq!(multipliers("inline_weight_generic=0 inline_weight_shared_generic=2"), [1.3, 3.3]);
}

#[test]
fn shared_code_that_has_no_object_to_ask_is_passed_a_constant() {
    let constants = |argument| generic_callees(argument).map(|callee| seen(call_to(callee)).constants_passed);
    assert_eq!([constants(string()), constants(int())], [[0, 1, 1], [0, 0, 0]]);
}
