//! Makes a program that mixes all the everyday constructs: first the outline of its types and methods, then their
//! bodies.
//!
//! Programs end, and soon. Loops are counted. Every method and delegate type has a level, and a body calls only lower
//! levels, within a budget. A constructor makes only types that were declared before its own.

mod bodies;
mod calls;
mod control;
mod declarations;
mod numbers;
mod observe;
mod outline;
mod places;
mod scope;
mod statements;
mod values;
mod world;

use crate::ast::{Block, Declaration};
use crate::dice::Dice;

pub(super) fn write(dice: &Dice) -> (Vec<Declaration>, Block) {
    declarations::write(&outline::outline(dice), dice)
}
