//! Bodies as the inliner takes them: improved by what only the whole program shows.

use std::sync::Arc;

use dashmap::DashMap;
use pgoc_analysis::Reach;
use pgoc_ir::{Block, Body, Callee, Op, Terminator};
use pgoc_types::{Method, Type};
use rustc_hash::FxBuildHasher;

use crate::bodies::{Bodies, Purpose};
use crate::passes::simplify;
use crate::read_only::ReadOnlyStatics;
use crate::startup::StartupStatics;
use crate::trace::Observer;
use pgoc_ir::Imported;

pub struct Prepared {
    pub bodies: Bodies,
    pub startup_statics: StartupStatics,
    read_only: ReadOnlyStatics,
    /// The types of the program's arrays of references.
    arrays: Vec<Type>,
    done: DashMap<Method, Arc<Imported>, FxBuildHasher>,
}

impl Prepared {
    pub fn new(bodies: Bodies, reach: &Reach) -> Self {
        let startup_statics = StartupStatics::find(&bodies, reach.methods());
        // Another compiler may not know what they hold, and then needs guesses for the calls on them.
        let constructors = startup_statics.constructors().filter(|_| bodies.purpose == Purpose::Compilation);
        let read_only = ReadOnlyStatics::find(&bodies, constructors);
        let arrays =
            reach.instances.iter().copied().filter(|ty| ty.element().is_some_and(Type::is_reference)).collect();
        Self { bodies, startup_statics, read_only, arrays, done: DashMap::default() }
    }

    pub fn get(&self, method: Method) -> Arc<Imported> {
        if let Some(known) = self.done.get(&method) {
            return known.clone();
        }
        let imported = self.improve(self.bodies.get(method), Observer::untraced(method, self.bodies.verify));
        self.done.entry(method).or_insert(imported).clone()
    }

    /// Takes the imported body of the observer's method.
    pub fn improve(&self, mut imported: Arc<Imported>, observer: Observer<'_>) -> Arc<Imported> {
        let (method, body) = (observer.method, &imported.body);
        let cuts: Vec<_> =
            body.blocks.keys().filter_map(|block| Some((block, self.end_of_live_code(body, block)?))).collect();
        let is_improved = |&it| self.is_needless(body.op(it)) || self.read_only.is_loaded_by(method, body, it);
        if !cuts.is_empty() || body.blocks.values().flat_map(|block| &block.operations).any(is_improved) {
            let body = &mut Arc::make_mut(&mut imported).body;
            cuts.into_iter().for_each(|(block, position)| _ = body.split(block, position));
            for block in body.blocks.keys() {
                let mut operations = std::mem::take(&mut body.blocks[block].operations);
                operations.retain(|&value| !self.is_needless(body.op(value)));
                body.blocks[block].operations = operations;
            }
            self.read_only.apply(method, body);
            observer.after("whole program", body);
            simplify(body, observer);
        }
        imported
    }

    fn is_needless(&self, check: &Op) -> bool {
        match *check {
            Op::Initialize(ty) => self.startup_statics.contains(ty),
            // No array of a narrower type exists to stand in for it.
            Op::StoreCheck { safe_in: Some(ty), .. } => self.arrays.iter().all(|&it| it == ty || !it.casts_to(ty)),
            _ => false,
        }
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
