//! Decides whether a program can be compiled, and says why not.

use std::fmt;
use std::sync::Arc;

use cranelift_entity::EntitySet;
use itertools::Itertools;
use pgoc_analysis::{Reach, endless_expansion, refuses_program, unsupported_setting};
use pgoc_ir::{Body, Callee, Op, Terminator};
use pgoc_types::{Method, Origin, Universe};
use rustc_hash::FxHashMap;

use crate::bodies::{Bodies, Purpose};

/// Generic methods can multiply without any one type growing too deep.
const MAX_METHODS: usize = 400_000;
/// How many calls deep into a library a certain trap is looked for.
const MAX_DEPTH: u32 = 12;

/// Why a program cannot be compiled.
#[derive(Debug)]
pub struct Refusal {
    reason: String,
    /// From the program's entry point down to the method at fault, if it is one.
    chain: Vec<Method>,
}

impl Refusal {
    fn at(method: Method, reason: String, reach: &Reach) -> Self {
        let chain = reach.chain(method).into_iter().skip_while(|it| it.assembly().origin() == Origin::Support);
        Self { reason, chain: chain.collect() }
    }

    pub(crate) fn check_settings(universe: Universe, purpose: Purpose) -> Result<(), Self> {
        match unsupported_setting(universe.deployment()) {
            Some(setting) if purpose == Purpose::Compilation => Err(Self {
                reason: format!("its runtimeconfig.json asks for {setting}, which pgoc does not support"),
                chain: Vec::new(),
            }),
            _ => Ok(()),
        }
    }

    /// The user's own code must compile completely. Library code that does not is left as a trap.
    pub(crate) fn check(reach: &Reach, purpose: Purpose) -> Result<(), Self> {
        let refuse = |method, reason| Err(Self::at(method, reason, reach));
        if let Some((method, reason)) = reach.traps.iter().find(|(method, reason)| refuses_program(*method, reason))
            && purpose == Purpose::Compilation
        {
            return refuse(*method, reason.to_string());
        }
        if let Some(method) = endless_expansion(reach) {
            return refuse(method, "a generic method calls itself over types that expand without end".into());
        }
        match reach.methods().nth(MAX_METHODS) {
            Some(method) => refuse(method, format!("the program reaches more than {MAX_METHODS} methods")),
            None => Ok(()),
        }
    }

    /// Nor may the user's own code call a method of the class library that is certain to meet a trap.
    pub(crate) fn check_library_calls(bodies: &Bodies, reach: &Reach) -> Result<(), Self> {
        let mut search = TrapSearch { bodies, known: FxHashMap::default() };
        for caller in reach
            .methods()
            .filter(|it| it.assembly().origin() == Origin::Program && bodies.purpose == Purpose::Compilation)
        {
            let body = &bodies.get(caller).body;
            let operations = body.blocks.values().flat_map(|block| &block.operations);
            let callees = operations.filter_map(|&value| callee_of(body.op(value)));
            if let Some(trap) = callees
                .filter(|it| it.assembly().origin() == Origin::Framework)
                .find_map(|it| search.certain_trap(it, MAX_DEPTH))
            {
                let mut refusal = Self::at(caller, trap.reason.to_string(), reach);
                refusal.chain.extend(trap.way_back.into_iter().rev());
                return Err(refusal);
            }
        }
        Ok(())
    }
}

fn callee_of(op: &Op) -> Option<Method> {
    match op {
        Op::Call(call) if let Callee::Direct(callee) = call.callee => Some(callee),
        Op::Initialize(ty) => ty.static_constructor(),
        _ => None,
    }
}

/// Throwing can be a method's whole job. Rejecting an argument never is.
fn throws_on_purpose(body: &Body, op: &Op) -> bool {
    let Op::Throw(exception) = *op else { return false };
    let Op::New(class) = *body.op(exception) else { return true };
    !class.ancestors().any(|it| it.full_name() == "System.ArgumentException")
}

#[derive(Clone)]
struct CertainTrap {
    reason: Arc<str>,
    /// From the method that holds it, up through its callers.
    way_back: Vec<Method>,
}

struct TrapSearch<'a> {
    bodies: &'a Bodies,
    /// A method is entered as having none while it is examined, which ends any circle.
    known: FxHashMap<Method, Option<CertainTrap>>,
}

impl TrapSearch<'_> {
    /// A trap of the method or of its callees, if it cannot do its job without meeting one.
    fn certain_trap(&mut self, method: Method, depth: u32) -> Option<CertainTrap> {
        // A program asks whether it has an instruction set, perhaps far from where it uses it.
        if depth == 0 || method.owner().full_name().starts_with("System.Runtime.Intrinsics.") {
            return None;
        }
        if let Some(known) = self.known.get(&method) {
            return known.clone();
        }
        self.known.insert(method, None);
        let mut trap = self.trap_on_every_path(&self.bodies.get(method).body, depth)?;
        trap.way_back.push(method);
        self.known.insert(method, Some(trap.clone()));
        Some(trap)
    }

    fn trap_on_every_path(&mut self, body: &Body, depth: u32) -> Option<CertainTrap> {
        let (mut pending, mut seen, mut first) = (vec![Body::ENTRY], EntitySet::new(), None);
        while let Some(block) = pending.pop() {
            let trap = body.operations(&[block]).find_map(|(_, op)| match op {
                Op::Trap(reason) => Some(CertainTrap { reason: reason.clone(), way_back: Vec::new() }),
                _ => self.certain_trap(callee_of(op)?, depth - 1),
            });
            match &body.blocks[block].end {
                _ if trap.is_some() => first = first.or(trap),
                Terminator::Return(_) => return None,
                _ if body.operations(&[block]).any(|(_, op)| throws_on_purpose(body, op)) => return None,
                end => pending.extend(end.successors().filter(|&next| seen.insert(next))),
            }
        }
        first
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_NAME: usize = 200;
        const MAX_CHAIN: usize = 24;
        let name = |method: &Method| match method.full_name().char_indices().nth(MAX_NAME) {
            Some((end, _)) => format!("{}…", &method.full_name()[..end]),
            None => method.to_string(),
        };
        let mut names = self.chain.iter().rev().map(name).collect_vec();
        if names.len() > MAX_CHAIN {
            let left_out = names.len() - MAX_CHAIN;
            names.splice(MAX_CHAIN / 2..MAX_CHAIN / 2 + left_out, [format!("({left_out} more)")]);
        }
        f.write_str(&self.reason)?;
        if names.is_empty() { Ok(()) } else { write!(f, "\n    in {}", names.join("\n    from ")) }
    }
}

impl std::error::Error for Refusal {}
