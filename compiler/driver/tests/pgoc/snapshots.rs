//! Snapshots of what the estimator, each main pass and the code generator make of the methods in `snapshots.cs`.
//!
//! `INSTA_UPDATE=always` writes them anew.

use std::sync::LazyLock;

use itertools::Itertools;
use pgoc::{Build, Compiler, Input};
use pgoc_codegen::listing::Listings;
use pgoc_contract::Knobs;
use pgoc_opt::{Step, Trace};

use crate::program::{SDK, test_program};

/// The one build that all the tests read, with the default knobs.
static BUILT: LazyLock<(Build, Vec<Trace>)> = LazyLock::new(|| {
    let (input, knobs) = (Input::prepare(&SDK, &test_program("snapshots.cs")).unwrap(), Knobs::default());
    let threads = rayon::ThreadPoolBuilder::new().stack_size(64 << 20).build().unwrap();
    threads.install(|| {
        let compiler = Compiler::new(&SDK, &input, &knobs, true).unwrap();
        compiler.build_tracing(&knobs, |method| method.assembly().is_application()).unwrap()
    })
});

/// What a snapshot shows of a method.
#[derive(Clone, Copy)]
enum View {
    Temperature,
    /// Its temperature, and its IR with the profile's weights.
    Weights,
    /// The candidates of its indirect calls, and its IR with their guards.
    Likelihoods,
    /// Its IR before and after the first change that this pass makes.
    Pass(&'static str),
    Listing,
}

/// Compares a view of `Class:Method` with the snapshot `Class.Method`.
fn check(method: &str, view: View) {
    let (build, traces) = &*BUILT;
    let trace = traces.iter().find(|it| it.method.full_name().starts_with(&format!("{method}("))).unwrap();
    let shown = match view {
        View::Temperature => trace.summary(),
        View::Weights => format!("; {}\n{}", trace.summary(), around(trace, "profile").1.ir),
        View::Likelihoods => format!("{}\n{}", candidates(build, trace), around(trace, "guards").1.ir),
        View::Pass(pass) => {
            let (before, after) = around(trace, pass);
            format!("; before {pass}\n{}\n; after {pass}\n{}", before.ir, after.ir)
        }
        View::Listing => {
            // With source lines, an edit to one method would change the snapshots of the later ones.
            let binary = pgoc_layout::without_debug_sections(&build.executable.bytes);
            let listings = Listings::read(&binary).unwrap();
            listings.listing(listings.methods().iter().find(|it| it.name == trace.method.full_name()).unwrap())
        }
    };
    insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(method.replace(':', "."), shown);
    });
}

/// The step before a pass's first change, and that change.
fn around<'a>(trace: &'a Trace, pass: &str) -> (&'a Step, &'a Step) {
    let found = trace.steps.iter().tuple_windows().find(|(_, step)| step.pass == pass);
    found.unwrap_or_else(|| panic!("{pass} changed nothing:\n{trace}"))
}

fn candidates(build: &Build, trace: &Trace) -> String {
    let optimized = build.program.methods.iter().find(|it| it.method == trace.method).unwrap();
    let candidates = optimized.sites.iter().flat_map(|site| site.profile.candidates.iter());
    candidates.map(|it| format!("; {:.1}% {}\n", it.likelihood, it.target.entry)).join("")
}

/// Makes a test of each `name: method, view;`.
macro_rules! snapshots {
    ($($name:ident: $method:literal, $view:expr;)*) => {
        $(#[test]
        fn $name() {
            check($method, $view);
        })*
    };
}

snapshots! {
    a_loop_gets_the_usual_trips: "Estimator:LoopTrips", View::Weights;
    a_constant_bound_gives_the_trips: "Estimator:ConstantBound", View::Weights;
    a_plain_branch_goes_each_way_equally: "Estimator:EvenBranch", View::Weights;
    nothing_leads_to_a_throw: "Estimator:ThrowPath", View::Weights;
    a_method_called_once_is_ordinary: "Estimator:CalledOnce", View::Temperature;
    a_method_called_in_a_loop_is_warm: "Estimator:CalledInLoop", View::Temperature;
    a_method_called_before_a_throw_is_cold: "Estimator:CalledBeforeThrow", View::Temperature;
    a_guard_passes_as_often_as_its_target_is_likely: "Estimator:TwoTargets", View::Likelihoods;

    promotion_splits_a_struct_into_values: "Passes:Promote", View::Pass("promote");
    propagation_folds_constants: "Passes:Fold", View::Pass("propagate");
    propagation_removes_repeated_checks: "Passes:Propagate", View::Pass("propagate");
    a_stored_value_is_forwarded_to_its_load: "Passes:Forward", View::Pass("forward");
    an_unused_product_is_dead_code: "Passes:DeadCode", View::Pass("dead code");
    an_object_that_does_not_escape_becomes_a_slot: "Passes:Escape", View::Pass("escape");
    an_inlined_result_is_threaded_past_its_test: "Passes:Threading", View::Pass("threading");
    a_small_callee_is_inlined: "Passes:Inlining", View::Pass("inlining");
    a_delegate_call_gets_a_guard: "Passes:Guard", View::Pass("guards");
    a_missed_guard_goes_to_the_next_fallback: "Passes:Chain", View::Pass("chaining");
    a_guard_is_hoisted_out_of_its_loop: "Passes:Hoist", View::Pass("hoisting");
    rotation_copies_the_test_before_the_loop: "Passes:Rotate", View::Pass("rotation");
    a_choice_of_integers_becomes_a_conditional_move: "Passes:Select", View::Pass("conditional moves");
    layout_makes_a_seldom_entered_block_cold: "Passes:Layout", View::Pass("layout");

    a_leaf_has_no_frame: "Code:Leaf", View::Listing;
    a_guard_falls_through_to_its_inlined_target: "Code:Guard", View::Listing;
    an_allocation_needs_no_call_when_there_is_room: "Code:Allocation", View::Listing;
    a_throw_is_out_of_line: "Code:Seldom", View::Listing;
}
