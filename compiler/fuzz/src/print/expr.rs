//! Prints expressions.

use std::fmt;

use itertools::Itertools;

use super::{body, parameters};
use crate::ast::{Expr, Op, Type};

impl fmt::Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ty, op, operands } = self;
        let at = |index: usize| nested(&operands[index]);
        let list = |from: usize| operands[from..].iter().format(", ");
        // Roslyn folds constants, and rejects those that overflow or divide by zero. They are for pgoc to fold.
        let first = || if operands.iter().all(is_constant) { format!("Check.Id({})", operands[0]) } else { at(0) };
        match op {
            Op::Literal(text) | Op::Name(text) => f.write_str(text),
            Op::Default => write!(f, "default({ty})"),
            Op::Member(name) => write!(f, "{}.{name}", at(0)),
            Op::Index => write!(f, "{}[{}]", at(0), list(1)),
            Op::Prefix(operator) => write!(f, "{operator}{}", first()),
            Op::Infix(operator) => write!(f, "{} {operator} {}", first(), at(1)),
            Op::Step(operator) => write!(f, "{}{operator}", at(0)),
            Op::Assign(operator) => write!(f, "{} {operator} {}", operands[0], operands[1]),
            Op::Cast => write!(f, "({ty}){}", first()),
            Op::Context(keyword) => write!(f, "{keyword}({})", operands[0]),
            Op::Conditional => write!(f, "{} ? {} : {}", first(), at(1), at(2)),
            Op::Is(tested) => write!(f, "{} is {tested}", at(0)),
            Op::As => write!(f, "{} as {ty}", at(0)),
            Op::Call(method) => write!(f, "{method}({})", list(0)),
            Op::CallOn(method) => write!(f, "{}.{method}({})", at(0), list(1)),
            Op::Bind(method) if operands.is_empty() => write!(f, "({ty}){method}"),
            Op::Bind(method) => write!(f, "new {ty}({}.{method})", at(0)),
            Op::Lambda(function) => write!(f, "({ty})(({}) => {})", parameters(&function.parameters), body(function)),
            Op::New => write!(f, "new {ty}({})", list(0)),
            Op::Elements if ty.is_span() => write!(f, "stackalloc {}[] {{ {} }}", element(ty), list(0)),
            Op::Elements => write!(f, "new {ty} {{ {} }}", list(0)),
            Op::Zeroed => write!(f, "new {}[{} % 5]", element(ty), first()),
            Op::Pass(passing) => write!(f, "{passing}{}", operands[0]),
        }
    }
}

/// With parentheses, unless it binds as tightly as a name.
fn nested(expr: &Expr) -> String {
    let is_primary = match &expr.op {
        Op::Literal(text) => !text.starts_with(['-', '(']),
        Op::Default | Op::Name(_) | Op::Member(_) | Op::Index | Op::Context(_) => true,
        Op::Call(_) | Op::CallOn(_) | Op::New => true,
        _ => false,
    };
    if is_primary { expr.to_string() } else { format!("({expr})") }
}

fn is_constant(expr: &Expr) -> bool {
    match expr.op {
        Op::Literal(_) => expr.ty.is_scalar(),
        Op::Default => expr.ty.is_scalar() || expr.ty.is_reference(),
        Op::Context(_) => is_constant(&expr.operands[0]),
        _ => false,
    }
}

fn element(sequence: &Type) -> &Type {
    sequence.element().expect("only arrays and spans are made of elements")
}
