//! The passes that make inlining pay. They run on every method after import, and again after each round of inlining.
//!
//! Each leaves the body in SSA form with no aliases. Register allocation, instruction selection and code motion are
//! left to Cranelift.

mod conditions;
mod control_flow;
mod dead_code;
pub mod duplicate;
mod escape;
pub mod facts;
pub mod fold;
mod fold_arithmetic;
mod forward;
pub mod promote;
mod propagate;
pub mod rotate;
pub mod select;
mod threading;
pub mod zeroing;

use pgoc_ir::Body;

use crate::trace::Observer;

/// Returns whether it changed anything that could give another pass more to do.
type Pass = fn(&mut Body) -> bool;

const PASSES: &[(&str, Pass)] = &[
    ("promote", promote::run),
    ("propagate", propagate::run),
    ("forward", forward::run),
    ("control flow", control_flow::run),
    // An address that only dead code uses has not escaped.
    ("dead code", dead_code::run),
    ("escape", escape::run),
    ("threading", threading::run),
];

/// Few methods need more than three.
const MAX_ROUNDS: usize = 12;

pub fn simplify(body: &mut Body, observer: Observer<'_>) {
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for (name, pass) in PASSES {
            changed |= pass(body);
            observer.after(name, body);
        }
        if !changed {
            break;
        }
    }
    *body = body.compacted();
    observer.after("renumbering", body);
}
