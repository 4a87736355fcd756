//! Prints statements.

use itertools::Itertools;

use super::braces;
use crate::ast::{Expr, Form, Jump, LoopStyle, Number, Op, Stmt, Type};

pub(super) fn block(statements: &[Stmt]) -> String {
    braces(lines(statements))
}

pub(super) fn lines(statements: &[Stmt]) -> impl Iterator<Item = String> {
    statements.iter().enumerate().map(|(index, it)| statement(it, statements.get(index + 1)))
}

fn statement(Stmt { form, operands, blocks }: &Stmt, next: Option<&Stmt>) -> String {
    let operand = || &operands[0];
    let inner = |index: usize| block(&blocks[index]);
    match form {
        Form::Declare(name) => match operand().op {
            Op::Pass(_) => format!("ref {} {name} = {};", operand().ty, operand()),
            _ => format!("{} {name} = {};", operand().ty, operand()),
        },
        Form::Unassigned(name) => format!("Unsafe.SkipInit(out {} {name});", operand().ty),
        Form::Evaluate => match operand().op {
            Op::Assign(_) | Op::Step(_) | Op::Call(_) | Op::CallOn(_) => format!("{};", operand()),
            _ => format!("_ = {};", operand()),
        },
        Form::Observe => operands.iter().map(observation).join(" "),
        Form::Checkpoint => "Check.Point();".into(),
        Form::If if blocks.get(1).is_none_or(Vec::is_empty) => format!("if ({}) {}", operand(), inner(0)),
        Form::If => format!("if ({}) {} else {}", operand(), inner(0), inner(1)),
        Form::Loop { style, counter, start } => counted_loop(*style, counter, *start, operand(), &inner(0)),
        Form::ForEach(name) => format!("foreach (var {name} in {}) {}", operand(), inner(0)),
        Form::Tangle(counter) => [
            format!("int {counter} = 0; if ({}) goto {counter}_middle;", operand()),
            format!("{counter}_top: {}", inner(0)),
            format!("{counter}_middle: {}", inner(1)),
            format!("if (++{counter} < 3) goto {counter}_top;"),
        ]
        .join("\n"),
        Form::Labelled(label) => format!("{} {label}: ;", inner(0)),
        Form::Switch => format!("switch ({}) {}", operand(), inner(0)),
        Form::Case { label, falls_through } => match next.map(|next| &next.form) {
            Some(Form::Case { label: following, .. }) if *falls_through => {
                format!("{}: {} goto {};", case(*label), inner(0), case(*following))
            }
            _ => format!("{}: {} break;", case(*label), inner(0)),
        },
        Form::Try if blocks[1].is_empty() => inner(0),
        Form::Try => format!("try {} {}", inner(0), lines(&blocks[1]).join(" ")),
        Form::Catch { class, name } => {
            let variable = name.iter().map(|name| format!(" {name}")).join("");
            let filter = operands.iter().map(|filter| format!(" when ({filter})")).join("");
            let observed = name.iter().map(|name| format!("Check.Caught({name});"));
            format!("catch ({class}{variable}){filter} {}", braces(observed.chain(lines(&blocks[0]))))
        }
        Form::Finally => format!("finally {}", inner(0)),
        Form::Fuelled => format!("if (Check.Fuel-- > 0) {}", inner(0)),
        Form::Jump(Jump::Break) => "break;".into(),
        Form::Jump(Jump::Continue) => "continue;".into(),
        Form::Jump(Jump::Goto(label)) => format!("goto {label};"),
        Form::Jump(Jump::Rethrow) => "throw;".into(),
        Form::Jump(Jump::Return) if operands.is_empty() => "return;".into(),
        Form::Jump(Jump::Return) => format!("return {};", operand()),
        Form::Throw(class) => format!("throw new {class}({});", operand()),
    }
}

fn observation(scalar: &Expr) -> String {
    match scalar.ty {
        // No overload is best for a constant of this type.
        Type::Number(Number::NUInt) => format!("Check.Mix((ulong)({scalar}));"),
        _ => format!("Check.Mix({scalar});"),
    }
}

fn counted_loop(style: LoopStyle, i: &str, start: i32, bound: &Expr, body: &str) -> String {
    match style {
        LoopStyle::Up => format!("for (int {i} = {start}; {i} < {bound}; {i}++) {body}"),
        LoopStyle::UpInclusive => format!("for (int {i} = {start}; {i} <= {bound}; {i}++) {body}"),
        LoopStyle::Down => format!("for (int {i} = {bound} - 1; {i} >= {start}; {i}--) {body}"),
        LoopStyle::DoWhile => format!("int {i} = {start}; do {body} while (++{i} < {bound});"),
    }
}

fn case(label: Option<i32>) -> String {
    label.map_or("default".into(), |label| format!("case {label}"))
}
