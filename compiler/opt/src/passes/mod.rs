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
use pgoc_types::Method;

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

/// Whether to check the IR after every pass. A failure is a bug in the compiler, so it panics.
#[derive(Clone, Copy, Debug)]
pub struct Verify(pub bool);

impl Verify {
    pub(crate) fn after(self, pass: &str, method: Method, body: &Body) {
        if let Some(error) = self.0.then(|| body.verify().err()).flatten() {
            panic!("bad IR in {method} after {pass}: {error}\n{body}");
        }
    }
}

pub fn simplify(body: &mut Body, method: Method, verify: Verify) {
    for _ in 0..MAX_ROUNDS {
        let mut changed = false;
        for (name, pass) in PASSES {
            changed |= pass(body);
            verify.after(name, method, body);
        }
        if !changed {
            break;
        }
    }
    *body = body.compacted();
}
