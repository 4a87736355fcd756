//! Whole-program analysis: substitutions, reachability with reasons, and profile synthesis.
//!
//! It knows nothing of IR or code generation. Whoever reads a method's code reports it as a list of [`Need`]s.

mod dispatch;
mod matching;
mod reach;
mod switches;
mod synthesis;
mod unsupported;

pub use dispatch::{multicast_selector, virtual_target};
pub use reach::{Binding, BoundTarget, Need, Reach};
pub use switches::{constant_field, switch_value};
pub use synthesis::{Guess, SiteProfile, SynthesizedProfile};
pub use unsupported::{Feature, unsupported_feature};

type FxIndexMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
type FxIndexSet<T> = indexmap::IndexSet<T, rustc_hash::FxBuildHasher>;
