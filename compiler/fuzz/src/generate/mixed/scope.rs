//! What code may do at one point in a body.

use std::cell::Cell;
use std::rc::Rc;

use super::world::World;
use crate::ast::{Expr, Generic, Jump, Type};
use crate::dice::Dice;

/// The level of the methods that only `Run` calls.
pub(super) const TOP_LEVEL: usize = 3;

/// By level: how many calls of level 0 one call may amount to.
const COST: [u32; TOP_LEVEL + 1] = [1, 12, 60, 2000];

#[derive(Clone)]
pub(super) struct Variable {
    pub name: String,
    pub ty: Type,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Local,
    ReadOnly,
    Counter,
    /// A `ref` local or parameter, or a struct's `this`.
    Reference,
    ReadOnlyReference,
    Static,
}

impl Variable {
    pub fn expr(&self) -> Expr {
        Expr::name(&self.ty, &self.name)
    }

    /// A span never is, since assigning one could let stack memory escape.
    pub fn is_writable(&self) -> bool {
        matches!(self.kind, Kind::Local | Kind::Reference | Kind::Static) && !self.ty.is_span()
    }

    pub fn can_be_captured(&self) -> bool {
        !matches!(self.kind, Kind::Reference | Kind::ReadOnlyReference) && !self.ty.is_span()
    }
}

#[derive(Clone)]
pub(super) struct Scope<'a> {
    pub world: &'a World,
    pub dice: &'a Dice,
    pub variables: Vec<Variable>,
    pub generic: Option<Generic>,
    pub result: Type,
    pub jumps: Vec<Jump>,
    pub in_handler: bool,
    pub in_lambda: bool,
    pub may_recurse: bool,
    /// How many of the world's composites may be constructed here.
    pub constructible: usize,
    /// See [`World::risk`].
    pub risk: u32,
    /// How many times this point can run in one call.
    pub trips: u32,
    level: usize,
    budget: Rc<Cell<u32>>,
}

impl<'a> Scope<'a> {
    /// Sees no variables, and may call nothing.
    pub fn empty(world: &'a World, dice: &'a Dice) -> Self {
        Self {
            world,
            dice,
            variables: Vec::new(),
            generic: None,
            result: Type::Void,
            jumps: Vec::new(),
            in_handler: false,
            in_lambda: false,
            may_recurse: false,
            constructible: usize::MAX,
            risk: 0,
            trips: 1,
            level: 0,
            budget: Rc::default(),
        }
    }

    pub fn with_statics(mut self) -> Self {
        for holder in &self.world.holders {
            for field in &holder.fields {
                self.declare(&format!("{}.{}", holder.name, field.name), &field.ty, Kind::Static);
            }
        }
        self
    }

    /// Starts a new budget.
    pub fn at_level(self, level: usize) -> Self {
        Self { level, may_recurse: true, trips: 1, budget: Rc::new(COST[level].into()), ..self }
    }

    pub fn declare(&mut self, name: &str, ty: &Type, kind: Kind) {
        self.variables.push(Variable { name: name.into(), ty: ty.clone(), kind });
    }

    pub fn can_afford(&self, level: usize) -> bool {
        level < self.level && self.trips * COST[level] <= self.budget.get()
    }

    pub fn spend(&self, level: usize) {
        self.budget.set(self.budget.get().saturating_sub(self.trips * COST[level]));
    }

    pub fn is_risky(&self) -> bool {
        self.dice.percent(self.risk)
    }

    pub fn any_type(&self) -> Type {
        if self.generic.is_some() && self.dice.percent(25) { Type::Parameter } else { self.world.any_type(self.dice) }
    }

    /// Mostly the type of some variable, so that expressions have something to work on.
    pub fn likely_type(&self) -> Type {
        let seen = self.dice.among(self.variables.iter().filter(|it| !it.ty.is_span()));
        seen.filter(|_| self.dice.percent(70)).map_or_else(|| self.any_type(), |it| it.ty.clone())
    }

    pub fn converts(&self, from: &Type, to: &Type) -> bool {
        let is_constraint = *from == Type::Parameter && self.generic == Some(Generic::Constrained(to.clone()));
        is_constraint || self.world.supertypes(from).contains(to)
    }
}
