//! Lists and applies the edits that make a program smaller.
//!
//! One walk does both. It numbers a node after its children and before editing it, so any set of edits to one program
//! can be applied together.

use std::hash::{BuildHasher, Hash};
use std::mem;

use rustc_hash::FxBuildHasher;

use crate::ast::{Block, Declaration, Expr, Form, Function, Member, Method, Op, Program, Role, Stmt, Type};

#[derive(Clone, Copy, Debug)]
pub(super) struct Edit {
    node: usize,
    action: Action,
    /// The number of nodes in what it edits.
    pub size: usize,
    /// Stays the same while other parts of the program change.
    pub fingerprint: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Action {
    Remove,
    Default,
    /// Puts one of a node's parts in its place.
    Keep(usize),
}

/// What may take an expression's place.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    SameType,
    AnyScalar,
    Discarded,
    /// It is assigned, or passed by reference.
    Place,
}

pub(super) fn list(program: &Program) -> Vec<Edit> {
    let mut walk = Walk::default();
    walk.program(&mut program.clone());
    walk.possible
}

pub(super) fn apply(program: &Program, edits: &[Edit]) -> Program {
    let mut edited = program.clone();
    Walk { chosen: edits, ..Walk::default() }.program(&mut edited);
    edited
}

#[derive(Default)]
struct Walk<'a> {
    chosen: &'a [Edit],
    possible: Vec<Edit>,
    next_node: usize,
    /// A hash of the enclosing statement, which tells equal expressions apart.
    context: u64,
    removed_methods: Vec<String>,
}

impl Walk<'_> {
    /// Numbers a node whose parts began at `first`, and gives the action chosen for it.
    fn offer(&mut self, first: usize, content: &impl Hash, actions: impl Iterator<Item = Action>) -> Option<Action> {
        let node = self.next_node;
        self.next_node += 1;
        let mut actions = actions;
        if !self.chosen.is_empty() {
            return actions.find(|&action| self.chosen.iter().any(|it| it.node == node && it.action == action));
        }
        let hash = FxBuildHasher.hash_one((self.context, content));
        let fingerprint = |action| FxBuildHasher.hash_one((hash, action));
        let size = self.next_node - first;
        self.possible.extend(actions.map(|action| Edit { node, action, size, fingerprint: fingerprint(action) }));
        None
    }

    fn keeps(&mut self, first: usize, content: &impl Hash, is_removable: bool) -> bool {
        self.offer(first, content, is_removable.then_some(Action::Remove).into_iter()).is_none()
    }

    fn program(&mut self, program: &mut Program) {
        program.declarations.retain_mut(|declaration| {
            let first = self.next_node;
            if let Declaration::Type { name, bases, members, .. } = declaration {
                self.context = FxBuildHasher.hash_one(name);
                bases.retain(|base| self.keeps(self.next_node, base, matches!(base, Type::Named(_))));
                members.retain_mut(|member| self.member(member));
            }
            self.keeps(first, declaration, true)
        });
        self.block(&mut program.entry);

        // Overrides and implementations go with the method that they stand in for.
        for declaration in &mut program.declarations {
            if let Declaration::Type { members, .. } = declaration {
                members.retain(|member| match member {
                    Member::Method(Method { name, .. }) | Member::Verbatim { name, .. } => {
                        !self.removed_methods.contains(name)
                    }
                    _ => true,
                });
            }
        }
    }

    /// Whether it stays.
    fn member(&mut self, member: &mut Member) -> bool {
        let first = self.next_node;
        match member {
            Member::Field { .. } => {}
            Member::Verbatim { name, is_original, text } => {
                let stays = self.keeps(first, text, true);
                if !stays && *is_original {
                    self.removed_methods.push(name.clone());
                }
                return stays;
            }
            Member::Constructor { function, .. } => {
                self.function(function);
                return true;
            }
            Member::StaticConstructor(body) => self.block(body),
            Member::Method(method) => {
                self.function(&mut method.function);
                if !self.keeps(self.next_node, method, method.inlining.is_some()) {
                    method.inlining = None;
                }
                let stays = self.keeps(first, method, !matches!(method.role, Role::Implementation { .. }));
                if !stays && method.role != Role::Override {
                    self.removed_methods.push(method.name.clone());
                }
                return stays;
            }
        }
        self.keeps(first, member, true)
    }

    fn function(&mut self, function: &mut Function) {
        let outer = mem::replace(&mut self.context, FxBuildHasher.hash_one(&function.parameters));
        let first = self.next_node;
        self.block(&mut function.body);
        if let Some(result) = &mut function.result {
            self.expr(result, Position::SameType);
        }
        // The result often needs the locals, so they can only go together.
        if !self.keeps(first, function, !function.body.is_empty()) {
            function.body.clear();
            function.result = function.result.as_ref().map(|result| Expr::default_of(&result.ty));
        }
        self.context = outer;
    }

    fn block(&mut self, block: &mut Block) {
        *block = mem::take(block).into_iter().flat_map(|statement| self.statement(statement)).collect();
    }

    /// Gives what takes its place.
    fn statement(&mut self, mut statement: Stmt) -> Block {
        let first = self.next_node;
        let outer = mem::replace(&mut self.context, FxBuildHasher.hash_one(&statement));
        let Stmt { form, operands, blocks } = &mut statement;
        let (position, is_optional) = match form {
            Form::Observe => (Position::AnyScalar, operands.len() > 1),
            Form::Evaluate => (Position::Discarded, false),
            _ => (Position::SameType, matches!(form, Form::Catch { .. })),
        };
        operands.retain_mut(|operand| {
            let first = self.next_node;
            self.expr(operand, position);
            self.keeps(first, operand, is_optional)
        });
        blocks.iter_mut().for_each(|block| self.block(block));
        self.context = outer;

        let mut parts = parts(&statement);
        let actions = [Action::Remove].into_iter().chain((0..parts.len()).map(Action::Keep));
        match self.offer(first, &statement, actions) {
            None => vec![statement],
            Some(Action::Keep(index)) => parts.swap_remove(index).clone(),
            Some(_) => Vec::new(),
        }
    }

    fn expr(&mut self, expr: &mut Expr, position: Position) {
        let first = self.next_node;
        let starts_with_place = match expr.op {
            Op::Assign(_) | Op::Step(_) | Op::Pass(_) => true,
            Op::Member(_) => position == Position::Place && !expr.operands[0].ty.is_reference(),
            _ => false,
        };
        for (index, operand) in expr.operands.iter_mut().enumerate() {
            self.expr(operand, if index == 0 && starts_with_place { Position::Place } else { Position::SameType });
        }
        if let Op::Lambda(function) = &mut expr.op {
            self.function(function);
        }

        let is_fixed = position == Position::Place || matches!(expr.op, Op::Pass(_));
        let mut stand_ins = Vec::new();
        if !is_fixed {
            find_stand_ins(expr, &mut stand_ins, &|it| match position {
                Position::AnyScalar => it.ty.is_scalar(),
                Position::Discarded => true,
                _ => it.ty == expr.ty,
            });
        }
        let can_default =
            !is_fixed && position == Position::SameType && !matches!(expr.op, Op::Default | Op::Literal(_));
        let actions = can_default.then_some(Action::Default).into_iter().chain((0..stand_ins.len()).map(Action::Keep));
        match self.offer(first, expr, actions) {
            None => {}
            Some(Action::Keep(index)) => *expr = stand_ins[index].clone(),
            Some(_) => *expr = Expr::default_of(&expr.ty),
        }
    }
}

/// The blocks that can stand where a statement does.
fn parts(statement: &Stmt) -> Vec<&Block> {
    let clauses = |index: usize| statement.blocks[index].iter().map(|clause| &clause.blocks[0]);
    let mut parts: Vec<_> = match statement.form {
        // Taking the fuel away could make recursion endless.
        Form::Fuelled | Form::Case { .. } | Form::Catch { .. } | Form::Finally => Vec::new(),
        Form::Switch => clauses(0).collect(),
        Form::Try => statement.blocks[..1].iter().chain(clauses(1)).collect(),
        _ => statement.blocks.iter().collect(),
    };
    parts.retain(|part| !part.is_empty());
    parts
}

/// The outermost expressions inside `expr` that fit.
fn find_stand_ins<'a>(expr: &'a Expr, found: &mut Vec<&'a Expr>, fits: &dyn Fn(&Expr) -> bool) {
    for operand in &expr.operands {
        if fits(operand) && !matches!(operand.op, Op::Pass(_)) {
            found.push(operand);
        } else {
            find_stand_ins(operand, found, fits);
        }
    }
}
