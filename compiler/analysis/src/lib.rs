//! Whole-program analysis: substitutions, reachability with reasons, and the targets that the closed world allows.
//!
//! It knows nothing of profiles or code generation. Whoever reads a method's code reports it as a list of [`Need`]s.

mod candidates;
mod dispatch;
mod expansion;
mod matching;
mod reach;
mod subtypes;
mod switches;
mod unsupported;

pub use candidates::{Dispatch, Target};
pub use dispatch::{multicast_selector, struct_default, virtual_target};
pub use expansion::endless_expansion;
pub use matching::matches;
pub use reach::{Binding, BoundTarget, Need, Reach};
pub use switches::{LINQ_SIZE_SWITCH, constant_field, is_folded_switch, switch_value, unsupported_setting};
pub use unsupported::{
    Feature, compares_by_culture, loads_culture, needs_reflection_to_print, only_for_the_library, refused_to_users,
    refuses_program, unsupported_feature, wants_invariant_culture,
};

type FxIndexMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
type FxIndexSet<T> = indexmap::IndexSet<T, rustc_hash::FxBuildHasher>;
