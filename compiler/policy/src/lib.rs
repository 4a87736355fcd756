//! Decides which calls to inline, as RyuJIT would, and reports the decisions in its inline XML. It reads IL, and knows
//! nothing of the IR or of how a call is inlined.
//!
//! The *root* is the method being compiled. The inliner describes each call in it as a [`CallSite`], and asks
//! [`Policy::judge`]. Judging has two halves, which meet only in the table of [`Observations`]:
//!
//! - `observe` says what is so, about the callee and the site. It reads no knobs.
//! - `weigh` says what that is worth, as limits and a benefit multiplier. It reads no IL.
//!
//! The inliner then charges each inline to the root's [`Budget`], and keeps every [`Attempt`] for
//! [`write_inline_xml`].

mod budget;
mod judgement;
mod legality;
mod observations;
mod observe;
mod policy;
mod replay;
mod site;
mod weigh;
mod xml;

pub use budget::Budget;
pub use judgement::{Judgement, Reason};
pub use observations::{Frequency, Observations};
pub use policy::Policy;
pub use replay::ReplayError;
pub use site::{ArgumentFacts, CallSite};
pub use xml::{Attempt, CompiledRoot, InlineLog, TreeText, write_inline_xml, write_inline_xml_reusing};
