//! Makes a program from a seed: first the outline of its types and methods, then their bodies.
//!
//! Programs end, and soon. Loops are counted. Every method and delegate type has a level, and a body calls only lower
//! levels, within a budget. A constructor makes only types that were declared before its own.

mod bodies;
mod calls;
mod control;
mod declarations;
mod literals;
mod numbers;
mod observe;
mod outline;
mod places;
mod scope;
mod statements;
mod values;
mod world;

use crate::ast::Program;
use crate::dice::Dice;

pub fn generate(seed: u64) -> Program {
    let dice = Dice::new(seed);
    let world = outline::outline(&dice);
    let (declarations, entry) = declarations::write(&world, &dice);
    Program { name: format!("P{seed}"), declarations, entry }
}
