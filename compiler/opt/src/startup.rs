//! Finds the static constructors that can run before `Main` without anyone noticing.
//!
//! Their types need no check on each use. NativeAOT does much the same by running them at compile time, and without it
//! every use of a cached lambda would pay for a check that it does not pay for there.

use pgoc_ir::{Callee, Cfg, Op, Symbol};
use pgoc_types::{Method, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::bodies::Bodies;
use crate::passes::facts::is_valid_address;

/// Limits on what is done for a type that the program may never use.
const MAX_CALL_DEPTH: u32 = 6;
const MAX_ARRAY_LENGTH: i64 = 4096;
const MAX_OPERATIONS: usize = 20_000;

pub struct StartupStatics {
    types: FxHashSet<Type>,
}

impl StartupStatics {
    /// `methods` are the reachable ones.
    pub fn find(bodies: &Bodies, methods: impl Iterator<Item = Method>) -> Self {
        let mut search = Search { bodies, verdicts: FxHashMap::default() };
        let owners =
            methods.filter(|method| method.name() == ".cctor" && method.definition().is_some()).map(Method::owner);
        Self { types: owners.filter(|&owner| search.is_harmless_type(owner)).collect() }
    }

    pub fn constructors(&self) -> impl Iterator<Item = Method> {
        self.types.iter().filter_map(|ty| ty.static_constructor())
    }

    /// None of them can see another's statics, so they may run in any order.
    pub fn contains(&self, ty: Type) -> bool {
        self.types.contains(&ty)
    }
}

struct Search<'a> {
    bodies: &'a Bodies,
    /// A type is entered as harmful while it is examined, which ends any circle.
    verdicts: FxHashMap<Type, bool>,
}

impl Search<'_> {
    fn is_harmless_type(&mut self, ty: Type) -> bool {
        if let Some(&verdict) = self.verdicts.get(&ty) {
            return verdict;
        }
        self.verdicts.insert(ty, false);
        let mut budget = MAX_OPERATIONS;
        let verdict =
            ty.static_constructor().is_some_and(|constructor| self.is_harmless(constructor, ty, 0, &mut budget));
        self.verdicts.insert(ty, verdict);
        verdict
    }

    /// Whether a method surely returns, and touches only new objects and its own type's statics.
    fn is_harmless(&mut self, method: Method, owner: Type, depth: u32, budget: &mut usize) -> bool {
        let body = &self.bodies.get(method).body;
        let cfg = Cfg::new(body);
        let Some(rest) = budget.checked_sub(body.value_count()) else { return false };
        *budget = rest;
        // A struct's method is followed only if its `this` is valid.
        let is_this = |value| takes_struct(method) && body.parameters()[0] == value;
        let is_valid = |address| is_valid_address(body, address, &is_this);
        let mut operations = body.operations(&cfg.order);
        cfg.looping_blocks().is_empty()
            && operations.all(|(_, op)| match *op {
                Op::Initialize(ty) => ty == owner || self.is_harmless_type(ty),
                Op::Address(Symbol::Static(field)) => field.owner() == owner || field.definition().has_data(),
                Op::NewArray(_, length) => body.integer(length).is_some_and(|it| (0..=MAX_ARRAY_LENGTH).contains(&it)),
                Op::Call(ref call) => match call.callee {
                    Callee::Direct(callee) => {
                        depth < MAX_CALL_DEPTH
                            && (!takes_struct(callee) || is_valid(call.arguments[0]))
                            && self.is_harmless(callee, owner, depth + 1, budget)
                    }
                    _ => false,
                },
                Op::NullCheck(address) => is_valid(address),
                Op::Trap(_) => false,
                _ => !op.can_throw(),
            })
    }
}

fn takes_struct(method: Method) -> bool {
    method.object_entry() != method
}
