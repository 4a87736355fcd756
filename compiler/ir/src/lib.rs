//! SSA form, its verifier and its text form. It knows nothing of metadata formats or of policy.
//!
//! Every value is a scalar. Blocks take parameters instead of having phis. Structs live in stack slots, or travel as
//! their scalars. References are plain 64-bit values, because the collector scans stacks conservatively.
//!
//! **Exceptions.** An operation that can throw inside a `try` sits in a *protected block* of its own, entered by
//! [`Terminator::Try`]. The edge to the handler leaves from the block before, so ordinary dominance already says that
//! the handler cannot rely on anything that the operation did, and no pass needs to know more than that.

mod body;
mod cfg;
mod helper;
mod imported;
mod loops;
mod op;
mod text;
mod verify;

pub use body::{Arm, Block, BlockData, Body, Catcher, Edge, Handler, Position, Slot, SlotData, Terminator, Value};
pub use cfg::Cfg;
pub use helper::Helper;
pub use imported::Imported;
pub use loops::Loop;
pub use op::{Access, Binary, Call, Callee, Fault, Kind, Op, Place, Site, Symbol, Unary, Weight};
pub use pgoc_types::il::{Comparison, Relation};
pub use verify::VerifyError;
