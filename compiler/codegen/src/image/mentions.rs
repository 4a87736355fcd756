//! The data and stubs that a body's code may refer to, found without compiling it.

use pgoc_ir::{Body, Callee, Catcher, Op, Symbol, Terminator};
use pgoc_types::Method;

use crate::atom::{Stub, Target};

pub fn of(method: Method, body: &Body) -> Vec<Target> {
    let descriptor = |ty| Target::from(Symbol::Descriptor(ty));
    let mut targets = Vec::new();
    for block in body.blocks.values() {
        targets.extend(block.operations.iter().filter_map(|&value| match *body.op(value) {
            Op::Address(ref symbol) => Some(symbol.clone().into()),
            Op::CastCheck(_, ty) | Op::StoreCheck { safe_in: Some(ty), .. } => Some(descriptor(ty)),
            Op::Initialize(ty) => Some(Target::Initialization(ty)),
            Op::Trap(ref reason) => Some(Target::trap_text(method, reason)),
            Op::Call(ref call) => {
                if let Callee::Math(name) = call.callee {
                    Some(Target::Stub(Stub::Math(name)))
                } else {
                    None
                }
            }
            _ => None,
        }));
        if let Terminator::Try { handler, .. } = &block.end {
            targets.extend(
                handler
                    .catchers
                    .iter()
                    .filter_map(|it| if let Catcher::Type(ty) = *it { Some(descriptor(ty)) } else { None }),
            );
        }
    }
    targets
}
