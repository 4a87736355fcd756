//! Profiles: how likely each branch is, how often each block runs, where each indirect call goes, and which guards and
//! clones that earns.
//!
//! ```text
//! outline ─> flow ─> weights ─> frequency ─> synthesized ─┬─> profile ─> the inliner, and exported profiles
//!            prior ──┘          clones ──────┘            │   guesses
//!                               measured, substituted ────┘
//! ```
//!
//! It reads IL and IR, and runs no part of the program. It knows nothing of inlining or code generation.

mod clones;
mod estimator;
mod external;
mod flow;
mod frequency;
mod graph;
mod guesses;
mod instances;
mod layout;
mod likelihood;
mod measured;
mod outline;
mod prior;
mod profile;
mod site;
mod substituted;
mod survey;
mod synthesized;
mod tables;
mod weights;

pub use estimator::Temperature;
pub use external::{BadRow, LikelihoodRow, Likelihoods};
pub use guesses::least_confidence;
pub use layout::prepare_layout;
pub use measured::Measurements;
pub use profile::{Evidence, Profile};
pub use site::{Candidate, Context, Guess, GuessedSite, IndirectSite, SiteProfile, Verdict};
pub use survey::{Summary, Survey};
pub use synthesized::EarlierEstimates;
pub use tables::{BranchRow, CandidateRow, MethodRuns};

type FxIndexMap<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
