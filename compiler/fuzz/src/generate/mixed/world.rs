//! What a program declares, without any bodies.

use std::cell::Cell;
use std::iter;

use crate::ast::{Generic, Number, Passing, Role, Type, Wrapper};
use crate::dice::Dice;

#[derive(Default)]
pub(super) struct World {
    /// A program keeps to a few, so that its variables fit its expressions.
    pub numbers: Vec<Number>,
    pub composites: Vec<Composite>,
    pub interface_count: usize,
    pub delegates: Vec<Delegate>,
    pub holders: Vec<Holder>,
    pub callables: Vec<Callable>,
    /// The chance, in percent, that an operation which can fault is left unprotected.
    pub risk: u32,
}

/// A struct or a class.
pub(super) struct Composite {
    pub ty: Type,
    pub parent: Option<usize>,
    pub interfaces: Vec<Type>,
    pub is_abstract: bool,
    pub fields: Vec<Field>,
}

/// A static class.
pub(super) struct Holder {
    pub name: String,
    pub has_constructor: bool,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    pub ty: Type,
}

#[derive(Default)]
pub(super) struct Delegate {
    /// `Invoke`, among the callables.
    pub invoke: usize,
    pub targets: Vec<Target>,
    /// Whether lambdas may be written wherever one is needed, each a target more.
    pub is_open: bool,
}

pub(super) enum Target {
    Method {
        callable: usize,
        type_argument: Option<Type>,
    },
    /// The name of a static method that returns a lambda.
    Factory(String),
}

#[derive(Clone, PartialEq)]
pub(super) enum Owner {
    Holder(usize),
    Type(Type),
}

#[derive(Clone)]
pub(super) struct Callable {
    pub owner: Owner,
    pub name: String,
    pub role: Role,
    pub signature: Signature,
    pub is_called: Cell<bool>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Signature {
    pub level: usize,
    pub generic: Option<Generic>,
    pub parameters: Vec<(Passing, Type)>,
    pub result: Type,
}

impl Signature {
    pub fn instantiate(&self, argument: Option<&Type>) -> Self {
        let Some(argument) = argument else { return self.clone() };
        let parameters = self.parameters.iter().map(|(passing, ty)| (*passing, ty.substitute(argument))).collect();
        Self { level: self.level, generic: None, parameters, result: self.result.substitute(argument) }
    }
}

impl World {
    /// A composite, then its base classes.
    pub fn lineage(&self, index: usize) -> impl Iterator<Item = &Composite> {
        iter::successors(Some(&self.composites[index]), |child| child.parent.map(|parent| &self.composites[parent]))
    }

    /// What a value of `ty` converts to by reference or by boxing, `ty` included.
    pub fn supertypes(&self, ty: &Type) -> Vec<Type> {
        let mut found = match ty {
            Type::Object => Vec::new(),
            Type::Struct(index) | Type::Class(index) => {
                self.lineage(*index).flat_map(|it| iter::once(&it.ty).chain(&it.interfaces)).cloned().collect()
            }
            _ => vec![ty.clone()],
        };
        found.push(Type::Object);
        found
    }

    /// The structs and concrete classes, among the first `limit`, that convert to `ty`.
    pub fn concrete_subtypes(&self, ty: &Type, limit: usize) -> Vec<Type> {
        let concrete = self.composites.iter().take(limit).filter(|it| !it.is_abstract);
        concrete.filter(|it| self.supertypes(&it.ty).contains(ty)).map(|it| it.ty.clone()).collect()
    }

    pub fn fields(&self, ty: &Type) -> Vec<Field> {
        let field = |name: &str, ty: &Type| Field { name: name.into(), ty: ty.clone() };
        match ty {
            Type::Struct(index) | Type::Class(index) => self.lineage(*index).flat_map(|it| it.fields.clone()).collect(),
            Type::Of(Wrapper::Cell, value) => vec![field("Value", value)],
            Type::Of(Wrapper::Pair, value) => vec![field("First", value), field("Second", value)],
            _ => Vec::new(),
        }
    }

    pub fn number(&self, dice: &Dice) -> Type {
        Type::Number(dice.pick(&self.numbers))
    }

    /// A type that is not made from another. It can be constructed from the composites declared so far.
    pub fn plain_type(&self, dice: &Dice) -> Type {
        let is_inhabited = |ty: &Type| !self.concrete_subtypes(ty, usize::MAX).is_empty();
        let composites = || self.composites.iter().map(|it| it.ty.clone()).filter(is_inhabited);
        let chosen = dice.attempt(&[
            (40, &|| Some(self.number(dice))),
            (3, &|| Some(Type::Bool)),
            (4, &|| Some(Type::Object)),
            (16, &|| dice.among(composites().filter(|ty| !ty.is_reference()))),
            (12, &|| dice.among(composites().filter(Type::is_reference))),
            (7, &|| dice.among((0..self.interface_count).map(Type::Interface).filter(is_inhabited))),
            (8, &|| dice.among((0..self.delegates.len()).map(Type::Delegate))),
        ]);
        chosen.unwrap_or(Type::INT)
    }

    /// Any type that a field can have.
    pub fn any_type(&self, dice: &Dice) -> Type {
        let plain = self.plain_type(dice);
        if dice.percent(75) {
            return plain;
        }
        match dice.pick(&[Wrapper::Array, Wrapper::Array, Wrapper::Nullable, Wrapper::Cell, Wrapper::Pair]) {
            Wrapper::Nullable if plain.is_reference() => plain,
            wrapper => plain.wrapped(wrapper),
        }
    }

    pub fn type_argument(&self, generic: &Generic, dice: &Dice) -> Type {
        match generic {
            Generic::Free => Some(self.any_type(dice)).filter(|ty| ty.element().is_none()).unwrap_or(Type::INT),
            Generic::Constrained(interface) => {
                let implementers = self.concrete_subtypes(interface, usize::MAX);
                if dice.percent(20) { interface.clone() } else { dice.pick(&implementers) }
            }
        }
    }

    /// What follows the receiver and its dot in a call, or the whole name of a static method.
    pub fn spell(&self, callable: &Callable, type_argument: Option<&Type>) -> String {
        let name = type_argument.map_or(callable.name.clone(), |ty| format!("{}<{ty}>", callable.name));
        match callable.owner {
            Owner::Holder(index) => format!("{}.{name}", self.holders[index].name),
            Owner::Type(_) => name,
        }
    }
}
