//! Reports what a body depends on, for reachability.

use itertools::Itertools;
use pgoc_analysis::{Binding, BoundTarget, Need};
use pgoc_ir::{Body, Callee, Catcher, Op, Symbol, Terminator};
use pgoc_types::Universe;

/// The body must be compact.
pub fn needs(body: &Body, universe: Universe) -> Vec<Need> {
    let mut needs = Vec::new();
    let mut helpers = Vec::new();
    for block in body.blocks.values() {
        for op in block.operations.iter().map(|&value| body.op(value)) {
            helpers.extend(op.helper().filter(|helper| !helpers.contains(helper)));
            needs.extend(need_of(op));
            needs.extend(binding(body, op).map(Need::Binding));
        }
        if let Terminator::Try { handler, .. } = &block.end {
            needs.extend(handler.catchers.iter().filter_map(|&catcher| match catcher {
                Catcher::Type(_) => None,
                Catcher::Filter(code, _) => Some(Need::Method(code)),
            }));
        }
    }
    needs.extend(helpers.into_iter().map(|helper| Need::Method(helper.method(universe))));
    needs.into_iter().unique().collect()
}

fn need_of(op: &Op) -> Option<Need> {
    Some(match *op {
        Op::Address(Symbol::Code(method)) => Need::Method(method),
        Op::Address(Symbol::TypeObject(ty)) => Need::TypeObject(ty),
        Op::New(ty) | Op::NewArray(ty, _) | Op::NewDelegate { ty, .. } => Need::Instance(ty),
        Op::IsInstance(_, ty) | Op::CastCheck(_, ty) => Need::TypeTest(ty),
        Op::VirtualCode(_, selector) => Need::Selector(selector),
        Op::Initialize(ty) => Need::Method(ty.static_constructor()?),
        Op::Trap(ref reason) => Need::Unsupported(reason.clone()),
        Op::Call(ref call) => match call.callee {
            Callee::Direct(method) => Need::Method(method),
            Callee::Virtual(selector) => Need::Selector(selector),
            _ => return None,
        },
        _ => return None,
    })
}

fn binding(body: &Body, op: &Op) -> Option<Binding> {
    let Op::NewDelegate { ty, code, .. } = *op else { return None };
    let target = match *body.op(code) {
        Op::Address(Symbol::Code(entry)) => BoundTarget::Entry(entry),
        Op::VirtualCode(_, selector) => BoundTarget::Selector(selector),
        _ => BoundTarget::Unknown,
    };
    Some(Binding { delegate: ty, target })
}
