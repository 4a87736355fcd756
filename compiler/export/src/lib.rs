//! Writes a synthesized profile in the formats that .NET's own compilers read. It knows nothing of how the guesses
//! were made, and runs nothing.
//!
//! .NET shares one body among the instantiations of a method over reference types, and keys a profile by that body. So
//! `sharing` first merges pgoc's exact sites. Each format then keeps the guesses that its reader can use, and `schema`
//! turns those, and the `counts` of the warm methods, into the records that both formats hold.

mod counts;
mod mibc;
mod schema;
mod sharing;
mod text;

pub use mibc::{mibc, without_exact_expansions};
use pgoc_contract::record::SiteRecord;
pub use sharing::{ExactGuess, SharedGuess, SharedMethod, SharedSite, canonical_type, merge};
pub use text::text;

pub struct Exported {
    pub bytes: Vec<u8>,
    /// The sites that have guesses. A guess counts as `guarded` if the file holds it.
    pub sites: Vec<SiteRecord>,
}
