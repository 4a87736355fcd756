//! What the read-only statics hold, of the types whose static constructors run at start-up.
//!
//! No other code can see such a field before it is set. So a use can take a number as a constant, and knows an object's
//! class.

use itertools::Itertools;
use pgoc_ir::{Access, Body, Callee, Cfg, Kind, Op, Place, Symbol, Terminator, Unary, Value};
use pgoc_types::{Field, Method};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bodies::Bodies;

#[derive(Clone)]
enum Content {
    /// A constant or an address, and how it was stored.
    Fixed(Op, Access),
    /// A reference with this descriptor.
    Instance(Symbol),
}

#[derive(Default)]
pub struct ReadOnlyStatics(FxHashMap<Field, Content>);

fn field_at(body: &Body, address: Value) -> Option<Field> {
    if let Some(&Symbol::Static(field)) = body.symbol(address) { Some(field) } else { None }
}

impl ReadOnlyStatics {
    /// Each constructor must be free of loops and of indirect calls, and so must all that it calls.
    pub fn find(bodies: &Bodies, constructors: impl Iterator<Item = Method>) -> Self {
        Self(constructors.flat_map(|constructor| contents(bodies, constructor)).collect())
    }

    /// Rewrites the loads of these fields in a method.
    pub fn apply(&self, method: Method, body: &mut Body) {
        for block in body.blocks.keys() {
            for value in std::mem::take(&mut body.blocks[block].operations) {
                match (self.loaded_by(method, body, value), body.op(value).clone()) {
                    (Some(Content::Fixed(known, access)), _) if access.is_narrow() => {
                        let wide = body.append(block, known.clone(), body.result(value));
                        *body.op_mut(value) = Op::Unary(Unary::Narrow(*access), wide);
                    }
                    (Some(Content::Fixed(known, _)), _) => *body.op_mut(value) = known.clone(),
                    (Some(Content::Instance(descriptor)), load) => {
                        let loaded = body.append(block, load, Some(Kind::I64));
                        *body.op_mut(value) = Op::Tested(loaded, descriptor.clone());
                    }
                    (None, _) => {}
                }
                body.blocks[block].operations.push(value);
            }
        }
    }

    pub fn is_loaded_by(&self, method: Method, body: &Body, value: Value) -> bool {
        self.loaded_by(method, body, value).is_some()
    }

    fn loaded_by(&self, method: Method, body: &Body, value: Value) -> Option<&Content> {
        let Op::Load(access, Place { base, offset: 0 }) = *body.op(value) else { return None };
        let field = field_at(body, base).filter(|field| field.owner().static_constructor() != Some(method))?;
        self.0.get(&field).filter(|content| match content {
            Content::Fixed(_, stored) => *stored == access,
            Content::Instance(_) => access == Kind::I64.into(),
        })
    }
}

/// Of the fields that a constructor sets once, whatever path it takes, and that none of its callees mentions.
fn contents(bodies: &Bodies, constructor: Method) -> Vec<(Field, Content)> {
    let body = &bodies.get(constructor).body;
    let (cfg, mut unsure) = (Cfg::new(body), mentioned_by_callees(bodies, body));
    let dominators = cfg.dominators();
    let is_always_run = |block| {
        let returns = cfg.order.iter().filter(|&&last| matches!(body.blocks[last].end, Terminator::Return(_)));
        returns.copied().all(|last| std::iter::successors(Some(last), |&it| dominators[it]).contains(&block))
    };

    let mut found = FxHashMap::default();
    for &block in &cfg.order {
        unsure.extend(body.blocks[block].end.operands().filter_map(|operand| field_at(body, operand)));
        for (_, op) in body.operations(&[block]) {
            match *op {
                Op::Load(..) => {}
                Op::Store(access, Place { base, offset: 0 }, stored)
                    if let Some(field) = field_at(body, base)
                        && let Some(content) = content_of(body.op(stored), access)
                        && !found.contains_key(&field)
                        && is_always_run(block) =>
                {
                    found.insert(field, content);
                }
                _ => op.for_each_operand(|operand| unsure.extend(field_at(body, operand))),
            }
        }
    }
    found.into_iter().filter(|(field, _)| field.definition().is_read_only() && !unsure.contains(field)).collect()
}

fn content_of(stored: &Op, access: Access) -> Option<Content> {
    match *stored {
        Op::Constant(_) | Op::Address(Symbol::String(_) | Symbol::TypeObject(_)) => {
            Some(Content::Fixed(stored.clone(), access))
        }
        Op::New(class) | Op::NewArray(class, _) => Some(Content::Instance(Symbol::Descriptor(class))),
        _ => None,
    }
}

fn mentioned_by_callees(bodies: &Bodies, constructor: &Body) -> FxHashSet<Field> {
    let callees = |body: &Body| {
        let calls = body.blocks.values().flat_map(|block| &block.operations).filter_map(|&it| body.op(it).as_call());
        calls
            .filter_map(|call| if let Callee::Direct(callee) = call.callee { Some(callee) } else { None })
            .collect_vec()
    };
    let (mut pending, mut seen, mut fields) = (callees(constructor), FxHashSet::default(), FxHashSet::default());
    while let Some(method) = pending.pop() {
        if seen.insert(method) {
            let body = &bodies.get(method).body;
            fields
                .extend(body.blocks.values().flat_map(|block| &block.operations).filter_map(|&it| field_at(body, it)));
            pending.extend(callees(body));
        }
    }
    fields
}
