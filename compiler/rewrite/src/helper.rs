//! A *helper* is the static method that takes the place of one call. This is its name and signature.
//!
//! It takes the delegate, and then the arguments of `Invoke`. In generic code it has a type parameter for each of the
//! caller's that it needs, with the same constraints.

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_export::canonical_type;
use pgoc_types::{GenericParameter, Generics, Method, Scope, Type, TypeKind};

use crate::edit::References;
use crate::plan::{Call, Guard};

pub(crate) struct Helper<'a> {
    pub name: String,
    pub call: Call,
    pub guards: &'a [Guard],
    pub parameters: Vec<TypeParameter>,
    /// Over the helper's type parameters.
    pub invoke: Method,
}

pub(crate) struct TypeParameter {
    /// Its position among the caller's, which has those of its class first.
    position: usize,
    /// As the caller names it.
    pub in_caller: Type,
    pub attributes: u16,
    /// Over the helper's type parameters.
    pub constraints: Vec<Type>,
}

/// What a type parameter must be for a guard to apply.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Condition {
    IsReference,
    Is(Type),
}

impl<'a> Helper<'a> {
    pub fn new(number: usize, call: Call, guards: &'a [Guard]) -> Result<Self> {
        let (method, universe) = (call.method, call.method.assembly().universe());
        let in_caller = type_arguments(method.on(method.owner().typical()));
        let declared = method.owner().generic_parameters().into_iter().chain(method.generic_parameters()).collect_vec();
        let needed = needed_parameters(call, guards, &in_caller, &declared)?;

        let mut in_helper = in_caller.clone();
        for (index, &position) in (0..).zip(&needed) {
            in_helper[position] = universe.intern(TypeKind::MethodParameter(index));
        }
        let (of_class, of_method) = in_helper.split_at(method.owner().arity());
        let generics =
            Generics { type_arguments: universe.type_list(of_class), method_arguments: universe.type_list(of_method) };
        let scope = method.assembly().scope(generics);
        let parameter = |&position: &usize| {
            const VARIANCE: u16 = 3;
            let (attributes, constraints) =
                (declared[position].attributes & !VARIANCE, constraints(&declared[position], scope)?);
            anyhow::Ok(TypeParameter { position, in_caller: in_caller[position], attributes, constraints })
        };
        Ok(Self {
            name: format!("Invoke{number}"),
            call,
            guards,
            parameters: needed.iter().map(parameter).try_collect()?,
            invoke: scope.method(call.invoke)?,
        })
    }

    pub fn signature(&self, references: &mut References) -> Result<Vec<u8>> {
        let parameters = self.invoke.argument_types().collect_vec();
        references.static_signature(self.parameters.len(), &parameters, self.invoke.signature().result)
    }

    /// One for each type parameter.
    pub fn conditions(&self, guard: &Guard) -> Vec<Condition> {
        self.parameters.iter().map(|parameter| condition(guard, parameter.position)).collect()
    }
}

/// The positions of the caller's type parameters that the helper needs.
fn needed_parameters(
    call: Call,
    guards: &[Guard],
    in_caller: &[Type],
    declared: &[GenericParameter],
) -> Result<Vec<usize>> {
    let scope = call.method.assembly().scope(Generics::NONE);
    let all = || 0..in_caller.len();
    let delegate = scope.method(call.invoke)?.owner();
    let mut needed = all().filter(|&position| mentions(delegate, in_caller[position])).collect_vec();

    // Instantiations that call the same type of delegate can have different guesses.
    for (a, b) in guards.iter().tuple_combinations() {
        let differs = |&position: &usize| shared_as(a, position) != shared_as(b, position);
        if !needed.iter().any(differs) {
            needed.extend(all().find(differs));
        }
    }

    // A constraint can mention another parameter.
    let mut next = 0;
    while let Some(&position) = needed.get(next) {
        for constraint in constraints(declared.get(position).context("a type parameter is missing")?, scope)? {
            let more = all().filter(|other| !needed.contains(other) && mentions(constraint, in_caller[*other]));
            needed.extend(more.collect_vec());
        }
        next += 1;
    }
    needed.sort();
    Ok(needed)
}

fn constraints(parameter: &GenericParameter, scope: Scope) -> Result<Vec<Type>> {
    Ok(parameter.constraints.iter().map(|&token| scope.ty(token)).try_collect()?)
}

fn condition(guard: &Guard, position: usize) -> Condition {
    let argument = type_arguments(guard.caller)[position];
    if argument.is_reference() { Condition::IsReference } else { Condition::Is(argument) }
}

/// Equal for two guards if their callers' arguments in this position let them share code.
fn shared_as(guard: &Guard, position: usize) -> Condition {
    match condition(guard, position) {
        Condition::Is(argument) => Condition::Is(canonical_type(argument)),
        Condition::IsReference => Condition::IsReference,
    }
}

/// Those of its class, and then its own.
fn type_arguments(method: Method) -> Vec<Type> {
    [method.owner().arguments(), method.arguments()].concat()
}

fn mentions(ty: Type, parameter: Type) -> bool {
    ty == parameter || ty.element().iter().chain(ty.arguments()).any(|&part| mentions(part, parameter))
}
