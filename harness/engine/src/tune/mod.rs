//! Searches ranges of knobs for a setting that beats the defaults. docs/reference/tuning.md gives the method.
//!
//! A *trial* is one setting. It is built first, since its size or its equality with another may spare it any timing.
//! All timing is done by *stages*, each of which is an ordinary sweep in a folder of its own.

mod evidence;
mod planner;
mod prepared;
mod run;

pub use prepared::Tune;
