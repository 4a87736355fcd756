//! The knob table. Flags, experiment files, CSV columns and the reference page all derive from it.
//!
//! No value of any knob may change what a program prints.

use crate::table::knobs;
use crate::values::{Bounded, InlinePolicy, LikelihoodSplit, Matching, Profile};

knobs! {
    /// Where guesses come from. `none` guesses no delegate target, like NativeAOT. `wrong` guesses the
    /// lowest-ranked candidates, to price a miss.
    profile: Profile = "synthesized", [Native];

    /// A site with more possible targets than this gets no guess.
    max_candidates: Bounded<1, { u32::MAX }> = "3", [Native];

    /// How likelihood is shared among a site's candidates: evenly, halving by rank, by estimated frequency, or as
    /// given. Rank is by estimated frequency, ties by name.
    likelihood_split: LikelihoodSplit = "ranked", [Native];

    /// Which address-taken methods are a site's candidates: same shape with all reference types alike, legally
    /// bindable, identical signature, or seen bound to that delegate type.
    matching: Matching = "delegate-type", [Native];

    /// The most guards emitted at one site.
    max_guards: Bounded<1, 5> = "3", [Native];

    /// The least likelihood, in percent, that earns a guard.
    min_likelihood: Bounded<0, 100> = "20", [Native];

    /// Which policy judges inline candidates: none at all, RyuJIT's `DefaultPolicy` or `ExtendedDefaultPolicy`, or
    /// a coin that follows `seed`.
    inline_policy: InlinePolicy = "extended", [Native];

    /// Seeds `inline_policy=random`.
    seed: Bounded<0, { u32::MAX }> = "0", [Native];
}
