//! Pieces of syntax that several topics need.

use crate::ast::{Block, Declaration, Expr, Form, Function, Member, Method, Parameter, Passing, Role, Stmt, Type};
use crate::dice::Dice;

/// A number that tells one place in a program from the others.
pub(super) fn mark(dice: &Dice) -> Expr {
    Expr::int(dice.range(1..=999) as i32)
}

/// Half of the time, a compiler cannot tell its value.
pub(super) fn maybe_hidden(dice: &Dice, value: Expr) -> Expr {
    if dice.percent(50) { value.hidden() } else { value }
}

/// True half of the time, as the checksum decides.
pub(super) fn toss() -> Expr {
    Expr::call(&Type::Bool, "Check.Toss", [])
}

/// Catches whatever `block` throws, and notes it in the checksum.
pub(super) fn contained(dice: &Dice, block: impl Into<Block>) -> Stmt {
    let handler = Stmt::new(Form::Catch { class: "Exception", name: Some(dice.name('e')) }, [], [Vec::new()]);
    Stmt::new(Form::Try, [], [block.into(), vec![handler]])
}

pub(super) fn inlining(dice: &Dice) -> Option<&'static str> {
    dice.pick(&[None, None, None, Some("NoInlining"), Some("AggressiveInlining")])
}

pub(super) fn parameter(dice: &Dice, passing: Passing, ty: &Type) -> (Parameter, Expr) {
    let name = dice.name('p');
    (Parameter { name: name.clone(), passing, ty: ty.clone() }, Expr::name(ty, &name))
}

/// The declaration of a new local, and the local.
pub(super) fn local(dice: &Dice, value: Expr) -> (Stmt, Expr) {
    let name = dice.name('v');
    let variable = Expr::name(&value.ty, &name);
    (Stmt::declare(&name, value), variable)
}

pub(super) fn static_method(dice: &Dice, function: Function) -> Method {
    let result = function.result.as_ref().map_or(Type::Void, |result| result.ty.clone());
    Method { name: dice.name('M'), role: Role::Static, inlining: inlining(dice), generic: None, result, function }
}

pub(super) fn static_class(name: &str, members: Vec<Member>) -> Declaration {
    Declaration::Type { keywords: "static class".into(), name: name.into(), bases: Vec::new(), members }
}

/// Adds a class of `helpers` with a method for each scenario, and gives the block that calls those in turn.
pub(super) fn program(
    dice: &Dice,
    mut declarations: Vec<Declaration>,
    mut helpers: Vec<Member>,
    scenarios: Vec<Block>,
) -> (Vec<Declaration>, Block) {
    let (class, mut entry) = (dice.name('G'), Vec::new());
    for body in scenarios {
        let method = static_method(dice, Function { parameters: Vec::new(), body, result: None });
        let call = Expr::call(&Type::Void, &format!("{class}.{}", method.name), []);
        entry.extend([contained(dice, [Stmt::evaluate(call)]), Stmt::new(Form::Checkpoint, [], [])]);
        helpers.push(Member::Method(method));
    }
    // `Run` always ends with a checkpoint of its own.
    entry.pop();
    declarations.push(static_class(&class, helpers));
    (declarations, entry)
}
