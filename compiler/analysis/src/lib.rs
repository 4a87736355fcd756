//! Whole-program analysis: substitutions, reachability with reasons, and the profiles that guess indirect calls.
//!
//! It knows nothing of IR or code generation. Whoever reads a method's code reports it as a list of [`Need`]s, and then
//! as a [`Summary`].

mod candidates;
mod cloning;
mod dispatch;
mod expansion;
mod flow;
mod frequency;
mod guesses;
mod matching;
mod measured;
mod profile;
mod reach;
mod site;
mod subtypes;
mod survey;
mod switches;
mod unsupported;

pub use dispatch::{multicast_selector, struct_default, virtual_target};
pub use expansion::endless_expansion;
pub use frequency::loop_weight;
pub use measured::Measurements;
pub use profile::Profile;
pub use reach::{Binding, BoundTarget, Need, Reach};
pub use site::{
    CallPoint, Candidate, Context, Dispatch, Guess, GuessedSite, IndirectSite, SiteProfile, Target, Verdict,
};
pub use survey::{CallSummary, Called, Summary, Survey};
pub use switches::{constant_field, is_folded_switch, switch_value, unsupported_setting};
pub use unsupported::{
    Feature, compares_by_culture, loads_culture, needs_reflection_to_print, only_for_the_library, refused_to_users,
    refuses_program, unsupported_feature, wants_invariant_culture,
};

type FxIndexMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
type FxIndexSet<T> = indexmap::IndexSet<T, rustc_hash::FxBuildHasher>;
