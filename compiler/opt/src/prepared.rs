//! Bodies as the inliner takes them: improved by what only the whole program shows.

use std::sync::Arc;

use dashmap::DashMap;
use pgoc_ir::{Block, Body, Callee, Op, Terminator};
use pgoc_types::Method;
use rustc_hash::FxBuildHasher;

use crate::bodies::{Bodies, Purpose};
use crate::import::Imported;
use crate::passes::simplify;
use crate::startup::StartupStatics;

pub struct Prepared {
    pub bodies: Bodies,
    pub startup_statics: StartupStatics,
    done: DashMap<Method, Arc<Imported>, FxBuildHasher>,
}

impl Prepared {
    pub fn new(bodies: Bodies, startup_statics: StartupStatics) -> Self {
        Self { bodies, startup_statics, done: DashMap::default() }
    }

    pub fn get(&self, method: Method) -> Arc<Imported> {
        if let Some(known) = self.done.get(&method) {
            return known.clone();
        }
        let mut imported = self.bodies.get(method);
        let is_startup_check = |op: &Op| matches!(*op, Op::Initialize(ty) if self.startup_statics.contains(ty));
        let body = &imported.body;
        let cuts: Vec<_> =
            body.blocks.keys().filter_map(|block| Some((block, self.end_of_live_code(body, block)?))).collect();
        if !cuts.is_empty()
            || body.blocks.values().flat_map(|block| &block.operations).any(|&it| is_startup_check(body.op(it)))
        {
            let body = &mut Arc::make_mut(&mut imported).body;
            cuts.into_iter().for_each(|(block, position)| _ = body.split(block, position));
            for block in body.blocks.keys() {
                let mut operations = std::mem::take(&mut body.blocks[block].operations);
                operations.retain(|&value| !is_startup_check(body.op(value)));
                body.blocks[block].operations = operations;
            }
            simplify(body, method, self.bodies.verify);
        }
        self.done.entry(method).or_insert(imported).clone()
    }

    pub fn never_returns(&self, method: Method) -> bool {
        let imported = self.bodies.get(method);
        !imported.can_return() && (self.bodies.purpose == Purpose::Compilation || !imported.has_trap())
    }

    /// The position after a call that never returns. Cutting the block there makes all that leads to the call cold.
    fn end_of_live_code(&self, body: &Body, block: Block) -> Option<usize> {
        let data = &body.blocks[block];
        let mut callees = data.operations.iter().map(|&value| body.op(value).as_call().map(|call| call.callee));
        let end =
            1 + callees.position(|it| matches!(it, Some(Callee::Direct(callee)) if self.never_returns(callee)))?;
        (end < data.operations.len() || data.end != Terminator::Unreachable).then_some(end)
    }
}
