//! Variables, and the fields and elements that can be reached from them.

use std::iter;

use super::scope::{Kind, Scope, Variable};
use super::world::Field;
use crate::ast::{Expr, Op, Passing, Type, Wrapper};

/// The length of most arrays and spans. A power of two, so that a mask brings an index into range.
pub(super) const USUAL_LENGTH: usize = 4;

const MAX_STEPS: usize = 3;

/// A way into a value. A field with no name is an element.
#[derive(Clone)]
struct Path {
    steps: Vec<Field>,
    is_writable: bool,
}

impl Scope<'_> {
    pub fn read(&self, ty: &Type, depth: u32) -> Option<Expr> {
        self.reach(ty, false, depth)
    }

    /// Somewhere to store a `ty`, in a new object if nothing in scope will do.
    pub fn place(&self, ty: &Type, depth: u32) -> Expr {
        if depth > 0 && self.dice.percent(5) {
            let choice = || self.place(ty, depth - 1).within(Op::Pass(Passing::Ref));
            return Expr::call(ty, "Check.Pick", [self.condition(0), choice(), choice()]);
        }
        if depth > 0 && self.is_risky() {
            return Expr::call(ty, "Check.OrNull", [self.condition(0), self.place(ty, depth - 1).by_ref()]);
        }
        self.reach(ty, true, depth).unwrap_or_else(|| self.construct(&ty.wrapped(Wrapper::Cell), 0).member(ty, "Value"))
    }

    pub fn existing_place(&self, ty: &Type, depth: u32) -> Option<Expr> {
        self.reach(ty, true, depth)
    }

    /// A part of a value that is in no variable, such as the result of a call.
    pub fn part_of_value(&self, ty: &Type, depth: u32) -> Option<Expr> {
        let whole = self.any_type();
        let path = self.dice.among(self.paths(&whole, false, ty, 1).into_iter().filter(|it| !it.steps.is_empty()))?;
        Some(self.follow(self.value(&whole, depth), path, depth))
    }

    pub fn sequence_variable(&self) -> Option<Expr> {
        self.dice.among(self.variables.iter().filter(|it| it.ty.element().is_some())).map(Variable::expr)
    }

    pub fn index(&self, depth: u32) -> Expr {
        let last = USUAL_LENGTH as i32 - 1;
        let any = || self.value(&Type::INT, depth.saturating_sub(1));
        if self.is_risky() {
            let edge = Expr::int(self.dice.pick(&[-1, last, last + 1, i32::MAX, i32::MIN]));
            return if self.dice.percent(50) { edge } else { any() };
        }
        let counters = || self.variables.iter().filter(|it| it.kind == Kind::Counter);
        let chosen = self.dice.attempt(&[
            (4, &|| self.dice.among(counters()).map(|it| it.expr().infix("&", Expr::int(last)))),
            (2, &|| (depth > 0).then(|| any().infix("&", Expr::int(last)))),
            (3, &|| Some(Expr::int(self.dice.range(0..=USUAL_LENGTH - 1) as i32))),
        ]);
        chosen.expect("a constant is always possible")
    }

    fn reach(&self, ty: &Type, for_writing: bool, depth: u32) -> Option<Expr> {
        let mut roots = Vec::new();
        for variable in &self.variables {
            let mut paths = self.paths(&variable.ty, variable.is_writable(), ty, MAX_STEPS);
            paths.retain(|path| path.is_writable || !for_writing);
            if let Some(path) = self.dice.among(paths) {
                // Optimizers know the most about locals, so they can get the most wrong.
                let weight = if variable.kind == Kind::Static { 1 } else { 3 };
                roots.extend(iter::repeat_n((variable, path), weight));
            }
        }
        let (variable, path) = self.dice.among(roots)?;
        Some(self.follow(variable.expr(), path, depth))
    }

    fn paths(&self, from: &Type, is_writable: bool, to: &Type, max_steps: usize) -> Vec<Path> {
        let mut found = Vec::from_iter((from == to).then(|| Path { steps: Vec::new(), is_writable }));
        if max_steps > 0 {
            let element = from.element().map(|ty| Field { name: String::new(), ty: ty.clone() });
            let is_writable = is_writable || from.is_reference() || from.is_span();
            for step in self.world.fields(from).into_iter().chain(element) {
                for mut path in self.paths(&step.ty, is_writable, to, max_steps - 1) {
                    path.steps.insert(0, step.clone());
                    found.push(path);
                }
            }
        }
        found
    }

    fn follow(&self, root: Expr, path: Path, depth: u32) -> Expr {
        path.steps.into_iter().fold(root, |whole, Field { name, ty }| {
            if name.is_empty() {
                Expr::new(&ty, Op::Index, [whole, self.index(depth)])
            } else {
                whole.member(&ty, &name)
            }
        })
    }
}
