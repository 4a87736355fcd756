//! The knob table. Flags, experiment files, CSV columns and the reference page all derive from it.
//!
//! No value of any knob may change what a program prints.

use crate::decision::DecisionIds;
use crate::table::knobs;
use crate::values::{
    Bounded, Factor, FileName, InlinePolicy, LikelihoodSplit, Limit, Matching, Mode, Profile, RareGcStruct, Real, Runs,
    Switch, Text, Trips, Trust, Weight,
};

knobs! {
    /// Where guesses come from. `none` guesses nothing. `measured` counts a run of an instrumented
    /// binary, and ignores `max_candidates`, `likelihood_split` and `matching`. `wrong` guesses the lowest-ranked
    /// candidates, to price a miss. `external` takes its likelihoods from `profile_file` or `profile_command`. On the
    /// `ryujit` back end, `measured` is Dynamic PGO.
    profile: Profile = "synthesized", [Native, RyuJit, NativeAot];

    /// With `profile=external`, a table of likelihoods in the form that `pgoc candidates` writes.
    profile_file: FileName = "", [Native, RyuJit, NativeAot], Guessing;

    /// With `profile=external`, a program that reads the table of `pgoc candidates` on stdin, and prints it with
    /// likelihoods of its own.
    profile_command: FileName = "", [Native, RyuJit, NativeAot], Guessing;

    /// A site with more possible targets than this gets no synthesized guess.
    max_candidates: Bounded<1, { u32::MAX }> = "32", [Native, RyuJit, NativeAot], Guessing;

    /// How likelihood is shared among a site's candidates: evenly, halving by rank, by estimated frequency, or as
    /// given. Rank is by estimated frequency, ties by name.
    likelihood_split: LikelihoodSplit = "weighted", [Native, RyuJit, NativeAot], Guessing;

    /// Which address-taken methods are a site's candidates: same shape with all reference types alike, legally
    /// bindable, identical signature, seen bound to that delegate type, or able to flow to that site. At a virtual
    /// call, the first four all take the constructed classes that fit.
    matching: Matching = "flow", [Native, RyuJit, NativeAot], Guessing;

    /// The most guards emitted at one site.
    max_guards: Bounded<1, 5> = "3", [Native, RyuJit, NativeAot], Guessing;

    /// The least likelihood, in percent, that earns a guard.
    min_likelihood: Bounded<0, 100> = "30", [Native, RyuJit, NativeAot], Guessing;

    /// With `likelihood_split=weighted`, a site gets its synthesized guards only if their likelihoods add up to this
    /// percentage.
    min_confidence: Bounded<0, 100> = "70", [Native, RyuJit, NativeAot], Guessing;

    /// A site in the library gets its synthesized guards only if they are estimated to pass this often. So does a clone.
    min_guard_hits: Runs = "100", [Native, RyuJit, NativeAot], Guessing;

    /// A site in the library, with no candidate from the application, gets no synthesized guess if it is estimated to
    /// run less often than this.
    min_site_frequency: Runs = "300", [Native, RyuJit, NativeAot], Guessing;

    /// A site that lies within this many inlines of guessed calls gets no synthesized guess.
    max_guard_depth: Bounded<1, 255> = "2", [Native], Guessing;

    /// Whether LINQ uses the fewer and slower iterators that NativeAOT gives it, which is the runtime setting
    /// `System.Linq.Enumerable.IsSizeOptimized`. `auto` follows the program's own settings. Without one it is true in
    /// what is made for NativeAOT, and false elsewhere.
    linq_size_optimized: Switch = "auto", [Native, NativeAot], Scan;

    // Synthesis: flow.

    /// A set of more classes or delegate targets than this saturates, and says no more than its declared type.
    flow_max_targets: Bounded<1, 1024> = "32", [Native, RyuJit, NativeAot], Flow;

    /// The most origins for which a set keeps the carriers of one class apart. 0 merges them all.
    flow_max_origins: Bounded<0, 1024> = "4", [Native, RyuJit, NativeAot], Flow;

    /// The most times that methods are analysed again for one caller or one carrier, over the whole program.
    flow_max_contexts: Limit = "20000", [Native, RyuJit, NativeAot], Flow;

    /// The most fields in a carrier that is not an iterator.
    flow_max_carrier_fields: Limit = "8", [Native, RyuJit, NativeAot], Flow;

    // Synthesis: frequencies.

    /// How many times a loop in the application is taken to run.
    application_loop_trips: Trips = "32", [Native, RyuJit, NativeAot], Frequency;

    /// While the application's methods that reach `warm_library_frequency` have more IL bytes than this,
    /// `application_loop_trips` is halved, down to twice `library_loop_trips`. Little of a large program is hot.
    hot_application_bytes: Limit = "40000", [Native, RyuJit, NativeAot], Frequency;

    /// How many times a loop in the library is taken to run, where the prior does not say.
    library_loop_trips: Trips = "2", [Native, RyuJit, NativeAot], Frequency;

    /// Takes the place of `library_loop_trips` in the core library's methods that have only primitive type arguments,
    /// or none. Their loops mostly go over digits and formats, and nest deeply.
    core_loop_trips: Trips = "1.5", [Native, RyuJit, NativeAot], Frequency;

    /// The most times that a loop is taken to run, whatever its constant bound or the prior says.
    max_loop_trips: Trips = "1024", [Native, RyuJit, NativeAot], Frequency;

    /// Whether the library's branches go as they went in the programs that the prior was trained on.
    library_prior: bool = "true", [Native, RyuJit, NativeAot], Frequency;

    /// The most times that a recursive method of the application is taken to run for each call from outside.
    application_recursion: Trips = "32", [Native, RyuJit, NativeAot], Frequency;

    /// The most times that a recursive method of the library is taken to run for each call from outside.
    library_recursion: Trips = "2", [Native, RyuJit, NativeAot], Frequency;

    /// The most times that a method is taken to be called.
    max_frequency: Runs = "100000", [Native, RyuJit, NativeAot], Frequency;

    /// An indirect call is shared among its targets by this power of how often each is made.
    target_exponent: Real<0, 4> = "0.25", [Native, RyuJit, NativeAot], Frequency;

    /// The likelihood, in percent, that a delegate is a multicast one, if it can be a combination of several targets.
    multicast_likelihood: Bounded<0, 100> = "80", [Native, RyuJit, NativeAot], Frequency;

    // Synthesis: what the estimates earn.

    /// A method of the application is warm, and gets weights, if one of its blocks is estimated to run this often.
    warm_application_frequency: Runs = "1.5", [Native, RyuJit, NativeAot];

    /// A method of the library is warm, and gets weights, if one of its blocks is estimated to run this often.
    warm_library_frequency: Runs = "300", [Native, RyuJit, NativeAot], Frequency;

    /// A warm method of the application counts as called at least this often.
    warm_application_entries: Runs = "100", [Native, RyuJit, NativeAot];

    /// The inliner is given the weight of a call in a warm method if the call is estimated to run this often, and
    /// `hot_frequency_per_byte` more. 0 gives no call a weight.
    hot_frequency: Runs = "300", [Native];

    /// What each IL byte of the callee adds to `hot_frequency`.
    hot_frequency_per_byte: Runs = "5", [Native];

    /// A method of the library, or a call in a warm method, is compiled for size if it is estimated to run less often than
    /// this. So is any method that is estimated, or was measured, never to run. 0 is for none.
    cold_frequency: Runs = "0.5", [Native];

    /// The entry count that an exported profile gives each method that is warm or has a guess. A warm method's edge
    /// counts are in proportion to it, and 0 writes no counts at all. With counts, RyuJIT trusts the profile enough to
    /// inline larger targets, and to clone loops.
    profile_entry_count: Bounded<0, { i32::MAX as u32 }> = "1000", [RyuJit, NativeAot];

    /// Whether a sweep has `pgoc rewrite` write the delegate guesses into the IL as guards. `auto` is true on `nativeaot`,
    /// whose compiler ignores them in a profile, and false on `ryujit`.
    guards_in_il: Switch = "auto", [RyuJit, NativeAot];

    /// More arguments for `ilc`, split as a shell would split them, such as `--Ot --instruction-set:native`.
    ilc_args: Text = "", [NativeAot];

    /// Which guessed calls the inliner judges as if it had a trusted profile, even where they are not hot. `outermost` is
    /// the application's own targets, unless the call lies within another guessed inline.
    trust_guesses: Trust = "outermost", [Native];

    /// With `profile=measured`, the fewest runs that make a method's block counts, or a site's targets, worth acting on.
    /// CoreCLR recompiles a method after as many calls.
    min_measured_runs: Limit = "30", [Native];

    /// A virtual call with at most this many possible classes is expanded with no fallback, whatever the profile.
    max_exact_classes: Bounded<0, 5> = "3", [Native], Guessing;

    /// Whether to guess a class when the receiver crossed a block boundary on the IL stack. RyuJIT loses its static
    /// class there, and before .NET 6 gave up.
    gdv_unknown_class: bool = "true", [Native], Guessing;

    /// Whether a delegate call that is proved to have one target is made direct, with no guard. Not with `profile=none`.
    prove_targets: bool = "false", [Native], Guessing;

    /// Whether a likely guard's hit runs straight on into the next indirect call, and its miss into that call's fallback.
    chain_guards: bool = "true", [Native];

    /// The least likelihood, in percent, of a guard that starts a chain. RyuJIT's
    /// `JitGuardedDevirtualizationChainLikelihood`.
    chain_likelihood: Bounded<0, 100> = "75", [Native];

    /// Whether a loop is cloned so that a guess about a receiver that it never changes is tested once, before it.
    clone_loops: bool = "true", [Native];

    /// The most IR operations in a loop that is cloned.
    clone_loop_size: Limit = "400", [Native];

    /// The IL bytes, over the whole program, of methods that may be copied for one caller or one carrier. Needs
    /// `matching=flow`.
    clone_budget: Limit = "2000", [Native], Guessing;

    /// The fewest estimated guard hits that a copy must gain for each of its IL bytes.
    clone_hits_per_byte: Runs = "1", [Native], Guessing;

    /// A block is moved out of line if the profile gives every branch to it less than this probability, in percent, and
    /// it does not leave a loop.
    out_of_line_likelihood: Real<0, 50> = "5", [Native];

    /// Whether a loop's test is copied before it, and otherwise made at its bottom.
    rotate_loops: bool = "true", [Native];

    /// Whether a branch that only chooses between integers becomes a conditional move.
    conditional_moves: bool = "true", [Native];

    /// The inlines, guards, clones and hoists to leave out. `pgolab bisect` finds those that account for a difference.
    skip_decisions: DecisionIds = "", [Native], Guessing;

    /// How the program is executed: compiled ahead of time, interpreted, or interpreted until a method is hot and then
    /// compiled. The last two run inside `pgoc run`.
    mode: Mode = "aot", [Native];

    /// With `mode=tiered`, the calls and backward branches after which a method is compiled.
    tier_threshold: Bounded<1, 1_000_000_000> = "1000", [Native];

    /// Whether the program waits while a hot method is compiled, which makes tiering repeatable.
    tier_sync: bool = "false", [Native];

    /// Whether hot methods are compiled with the interpreter's counts, in place of a synthesized profile.
    tier_pgo: bool = "true", [Native];

    /// Which policy judges inline candidates: none at all, RyuJIT's `DefaultPolicy` or `ExtendedDefaultPolicy`, the
    /// decisions in `replay_file`, or a coin that follows `seed`.
    inline_policy: InlinePolicy = "extended", [Native];

    /// The inline XML that `inline_policy=replay` follows.
    replay_file: FileName = "", [Native];

    /// Seeds `inline_policy=random`.
    seed: Bounded<0, { u32::MAX }> = "0", [Native];

    /// Whether to refuse an unforced inline that brings a struct with references to a rarely run site, where the root's
    /// prolog would zero it on every call. `as-described` refuses any such local or `newobj`. `as-shipped` does what
    /// RyuJIT does in fact: it refuses only a `newobj`, in a callee within `inline_always_il`.
    rare_gc_struct: RareGcStruct = "as-shipped", [Native];

    /// The chance that `inline_policy=random` accepts an unforced candidate.
    inline_random_percent: Bounded<0, 100> = "50", [Native];

    // Inlining: limits. A forced callee is one marked `AggressiveInlining`.

    /// A callee with at most this many IL bytes is inlined without weighing its benefit.
    inline_always_il: Limit = "16", [Native];

    /// The most IL bytes in an unforced callee. Extended policy; RyuJIT's `JitExtDefaultPolicyMaxIL`.
    inline_max_il: Limit = "128", [Native];

    /// Takes the place of `inline_max_il` at a site with a profile. RyuJIT's `JitExtDefaultPolicyMaxILProf`.
    inline_max_il_profiled: Limit = "1024", [Native];

    /// The most IL bytes in an unforced callee, under the default policy.
    inline_default_max_il: Limit = "100", [Native];

    /// The most IL bytes in an unforced callee, at a site whose block ends in a throw.
    inline_max_il_in_throw_block: Limit = "9", [Native];

    /// The most basic blocks in a weighed callee, at a site with no profile. Extended policy; RyuJIT's
    /// `JitExtDefaultPolicyMaxBB`.
    inline_max_blocks: Limit = "7", [Native];

    /// Added to `inline_max_blocks` for each branch that is expected to fold.
    inline_blocks_per_foldable_branch: Limit = "1", [Native];

    /// Added to `inline_max_blocks` for each switch that is expected to fold.
    inline_blocks_per_foldable_switch: Limit = "10", [Native];

    /// Added to `inline_max_blocks` for each copy, fill or comparison whose length is a constant argument.
    inline_blocks_per_unrollable_memop: Limit = "2", [Native];

    /// The most basic blocks in an unforced callee, under the default policy.
    inline_default_max_blocks: Limit = "5", [Native];

    /// The deepest IL stack that an unforced callee may declare.
    inline_max_stack: Limit = "16", [Native];

    /// The most parameters in any callee, not counting `this`.
    inline_max_parameters: Limit = "32", [Native];

    /// The most IL locals in any callee.
    inline_max_locals: Limit = "32", [Native];

    /// How deep inlines may nest. The root's own calls are at depth 1. RyuJIT's `JitInlineDepth`.
    inline_max_depth: Bounded<0, 255> = "20", [Native];

    /// Inlining stops once the root has more locals than this, counting its arguments and what inlines have added.
    inline_max_root_locals: Limit = "921", [Native];

    // Inlining: the budget.

    /// How many times over inlining may multiply a root's estimated compile time. RyuJIT's `JitInlineBudget`.
    inline_budget: Limit = "22", [Native];

    /// A callee with at most this many IL bytes may exceed the budget.
    inline_budget_exempt_il: Limit = "12", [Native];

    /// The IL bytes that a foldable branch is expected to remove, when a callee is checked against the budget. Extended
    /// policy.
    inline_budget_foldable_branch_il: Limit = "35", [Native];

    /// The IL bytes that a foldable switch is expected to remove, when a callee is checked against the budget. Extended
    /// policy.
    inline_budget_foldable_switch_il: Limit = "70", [Native];

    /// The share of a callee's IL that is checked against the budget however much is expected to fold. Extended policy.
    inline_budget_min_il_percent: Bounded<0, 100> = "30", [Native];

    // Inlining: the benefit multiplier, in the order of its steps. It starts at 0, and a candidate is accepted if its
    // estimated size is at most the size of the call times the multiplier.

    /// Added to the benefit multiplier of an instance constructor.
    inline_weight_constructor: Weight = "1.5", [Native];

    /// Added to the benefit multiplier of a struct's method. The default policy asks that the struct be promotable.
    inline_weight_struct_method: Weight = "3", [Native];

    /// Added to the benefit multiplier if the callee returns a struct. Extended policy.
    inline_weight_returns_struct: Weight = "2", [Native];

    /// Added to the benefit multiplier if the callee takes a struct by value, and returns none. Extended policy.
    inline_weight_takes_struct: Weight = "2", [Native];

    /// Added to the benefit multiplier if the callee uses a field of an argument, and neither takes nor returns a
    /// struct. Extended policy.
    inline_weight_argument_field: Weight = "1", [Native];

    /// Added to the benefit multiplier if the callee returns straight after a call.
    inline_weight_wrapper: Weight = "1", [Native];

    /// Added to the benefit multiplier if the callee is mostly loads and stores.
    inline_weight_load_store: Weight = "3", [Native];

    /// Added to the benefit multiplier if an argument feeds a range check. Extended policy.
    inline_weight_range_check: Weight = "1", [Native];

    /// Added to the benefit multiplier if an argument feeds a range check, under the default policy.
    inline_default_weight_range_check: Weight = "0.5", [Native];

    /// Added to the benefit multiplier if the callee is generic and the root is not. Extended policy.
    inline_weight_generic: Weight = "2", [Native];

    /// Added to the benefit multiplier if .NET would share the callee's code among reference types, and would not share
    /// the root's. Extended policy; RyuJIT has no such weight.
    inline_weight_shared_generic: Weight = "0", [Native];

    /// Added to the benefit multiplier once if any branch is expected to fold. Extended policy.
    inline_weight_foldable_branch: Weight = "3", [Native];

    /// Added to the benefit multiplier for each branch that is expected to fold. Extended policy.
    inline_weight_per_foldable_branch: Weight = "1", [Native];

    /// Added to the benefit multiplier if a constant argument feeds a test. The extended policy asks that no branch
    /// fold.
    inline_weight_constant_argument_test: Weight = "3", [Native];

    /// Added to the benefit multiplier if a constant is passed, but feeds no test, and no branch or binary expression
    /// folds. Extended policy.
    inline_weight_constant_argument: Weight = "3", [Native];

    /// Added to the benefit multiplier if a box is expected to fold, in a generic callee of a root that is not generic.
    /// Extended policy.
    inline_weight_foldable_box: Weight = "3", [Native];

    /// Added to the benefit multiplier if a parameter, a local or the result is a SIMD vector.
    inline_weight_simd: Weight = "3", [Native];

    /// Added to the benefit multiplier once if the callee calls any intrinsic that does not fold. Extended policy.
    inline_weight_intrinsic: Weight = "1", [Native];

    /// Added to the benefit multiplier for each call to an intrinsic that does not fold. Extended policy.
    inline_weight_per_intrinsic: Weight = "0.3", [Native];

    /// Added to the benefit multiplier for each argument that is boxed at the site. Extended policy.
    inline_weight_per_boxed_argument: Weight = "0.5", [Native];

    /// Added to the benefit multiplier if an argument's class is known exactly, and is not its parameter's. Extended
    /// policy.
    inline_weight_exact_argument: Weight = "2.5", [Native];

    /// Added to the benefit multiplier once if any intrinsic is expected to fold. Extended policy.
    inline_weight_foldable_intrinsic: Weight = "1", [Native];

    /// Added to the benefit multiplier for each intrinsic that is expected to fold. Extended policy.
    inline_weight_per_foldable_intrinsic: Weight = "1", [Native];

    /// Added to the benefit multiplier once if constant arguments fold any binary expression. Extended policy.
    inline_weight_foldable_binary: Weight = "1", [Native];

    /// Added to the benefit multiplier for each binary expression that constant arguments fold. Extended policy.
    inline_weight_per_foldable_binary: Weight = "1", [Native];

    /// Added to the benefit multiplier for each conversion, negation or cast that is expected to fold. Extended policy.
    inline_weight_per_foldable_unary: Weight = "1", [Native];

    /// Added to the benefit multiplier if the callee divides by a constant argument. Extended policy.
    inline_weight_constant_divisor: Weight = "3", [Native];

    /// Added to the benefit multiplier for each binary expression with one constant operand. Extended policy.
    inline_weight_per_constant_operand: Weight = "0.5", [Native];

    /// Added to the benefit multiplier if the callee tests an argument against a constant.
    inline_weight_constant_test: Weight = "1", [Native];

    /// Added to the benefit multiplier if the callee unboxes an argument whose class is known exactly. Extended policy.
    inline_weight_unbox_exact: Weight = "4", [Native];

    /// Added to the benefit multiplier if the callee unboxes an argument of unknown class. Extended policy.
    inline_weight_unbox: Weight = "1", [Native];

    /// Replaces the benefit multiplier at a rarely run site.
    inline_multiplier_rare: Factor = "1.3", [Native];

    /// Added to the benefit multiplier at an ordinary site: not rare, not in a loop, and with no profile.
    inline_weight_boring: Weight = "1.3", [Native];

    /// Added to the benefit multiplier at a site outside loops that the profile expects to run.
    inline_weight_warm: Weight = "2", [Native];

    /// Added to the benefit multiplier at a site in a loop.
    inline_weight_loop: Weight = "3", [Native];

    /// Added to the benefit multiplier for each copy, fill or comparison whose length is a constant argument. Extended
    /// policy.
    inline_weight_per_unrollable_memop: Weight = "1", [Native];

    /// Added to the benefit multiplier if a switch is expected to fold. Extended policy.
    inline_weight_foldable_switch: Weight = "6", [Native];

    /// Scales the benefit multiplier if the callee has switches, and none is expected to fold. Extended policy.
    inline_scale_switch: Factor = "0", [Native];

    /// Added to the benefit multiplier if the callee may return a new array of constant length. Extended policy.
    inline_weight_small_array: Weight = "4", [Native];

    /// At a site with a profile, the benefit multiplier is scaled by (1 - trust) + `inline_profile_scale` x frequency,
    /// with the frequency capped at 1. Extended policy; a tenth of RyuJIT's `JitExtDefaultPolicyProfTrust`.
    inline_profile_trust: Real<0, 1> = "0.7", [Native];

    /// How much a site's frequency counts: see `inline_profile_trust`. Extended policy; a tenth of RyuJIT's
    /// `JitExtDefaultPolicyProfScale`.
    inline_profile_scale: Factor = "4.2", [Native];

    /// In a root with more locals than this, the benefit multiplier is scaled by 1 - locals / `inline_tracked_locals`.
    /// Extended policy.
    inline_crowded_locals: Limit = "64", [Native];

    /// The number of locals in the root at which the benefit multiplier has fallen to 0. Extended policy; RyuJIT's
    /// `JitMaxLocalsToTrack`.
    inline_tracked_locals: Bounded<1, { u32::MAX }> = "1024", [Native];

    /// Scales the benefit multiplier if the callee has a loop. Extended policy.
    inline_scale_backward_jump: Factor = "0.7", [Native];

    /// Replaces the benefit multiplier at a site whose block ends in a throw. Extended policy. It matters only when
    /// `inline_max_il_in_throw_block` is above `inline_always_il`.
    inline_multiplier_no_return: Factor = "1", [Native];
}
