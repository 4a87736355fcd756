//! Tells, without Roslyn, that an edit took away something that is still needed.

use rustc_hash::FxHashSet;

use crate::ast::{Declaration, Expr, Form, Function, Jump, Member, Op, Program, Stmt};

/// Whether every generated name in `text`, which is `program` printed, is declared, and every jump has somewhere to go.
pub(super) fn is_complete(program: &Program, text: &str) -> bool {
    let mut found = Found::default();
    found.names.insert(&program.name);
    program.declarations.iter().for_each(|declaration| found.declaration(declaration));
    found.block(&program.entry, &[]);

    let is_generated = |word: &&str| {
        word.len() > 1
            && word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.bytes().skip(1).all(|byte| byte.is_ascii_digit())
    };
    let mut used = text.split(|it: char| !it.is_ascii_alphanumeric()).filter(is_generated);
    !found.has_stray_jump && used.all(|name| found.names.contains(name))
}

#[derive(Default)]
struct Found<'a> {
    names: FxHashSet<&'a str>,
    has_stray_jump: bool,
}

impl<'a> Found<'a> {
    fn declaration(&mut self, declaration: &'a Declaration) {
        match declaration {
            Declaration::Delegate { name, parameters, .. } => {
                self.names.insert(name);
                self.names.extend(parameters.iter().map(|it| it.name.as_str()));
            }
            Declaration::Type { name, members, .. } => {
                self.names.extend(name.split('<').next());
                members.iter().for_each(|member| self.member(member));
            }
        }
    }

    fn member(&mut self, member: &'a Member) {
        match member {
            Member::Field { name, .. } | Member::Verbatim { name, .. } => self.names.extend([name.as_str()]),
            Member::Constructor { function, .. } => self.function(function),
            Member::StaticConstructor(body) => self.block(body, &[]),
            Member::Method(method) => {
                self.names.insert(&method.name);
                self.function(&method.function);
            }
        }
    }

    fn function(&mut self, function: &'a Function) {
        self.names.extend(function.parameters.iter().map(|it| it.name.as_str()));
        self.block(&function.body, &[]);
        function.result.iter().for_each(|result| self.expr(result));
    }

    /// `allowed` are the jumps that the enclosing statements give a meaning.
    fn block(&mut self, block: &'a [Stmt], allowed: &[Jump]) {
        for Stmt { form, operands, blocks } in block {
            let (name, added): (_, &[Jump]) = match form {
                Form::Declare(name) | Form::Unassigned(name) | Form::Tangle(name) | Form::Labelled(name) => {
                    (Some(name), &[])
                }
                Form::Loop { counter: name, .. } | Form::ForEach(name) => (Some(name), &[Jump::Break, Jump::Continue]),
                Form::Catch { name, .. } => (name.as_ref(), &[Jump::Rethrow]),
                Form::Switch => (None, &[Jump::Break]),
                _ => (None, &[]),
            };
            if let Form::Jump(jump @ (Jump::Break | Jump::Continue | Jump::Rethrow)) = form {
                self.has_stray_jump |= !allowed.contains(jump);
            }
            self.names.extend(name.map(String::as_str));
            operands.iter().for_each(|operand| self.expr(operand));
            blocks.iter().for_each(|block| self.block(block, &[allowed, added].concat()));
        }
    }

    fn expr(&mut self, expr: &'a Expr) {
        if let Op::Lambda(function) = &expr.op {
            self.function(function);
        }
        expr.operands.iter().for_each(|operand| self.expr(operand));
    }
}
