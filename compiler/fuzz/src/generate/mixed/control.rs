//! Statements that hold others: branches, loops and handlers.

use itertools::Itertools;
use strum::VariantArray;

use super::places::USUAL_LENGTH;
use super::scope::{Kind, Scope, TOP_LEVEL};
use super::world::Owner;
use crate::ast::{Block, Expr, Form, Jump, LoopStyle, Op, Stmt, Type, Wrapper};

/// C# wants each before its base class.
const CAUGHT_CLASSES: [&str; 8] = [
    "DeepFault",
    "Fault",
    "NullReferenceException",
    "IndexOutOfRangeException",
    "DivideByZeroException",
    "ArithmeticException",
    "InvalidCastException",
    "Exception",
];

impl Scope<'_> {
    /// `size` is the number of statements inside.
    pub fn compound(&self, size: usize) -> Block {
        let one = |statement| Some(vec![statement]);
        let chosen = self.dice.attempt(&[
            (18, &|| one(Stmt::new(Form::If, [self.condition(1)], self.blocks(size, 2)))),
            (12, &|| one(self.counted_loop(size))),
            (12, &|| one(self.sequence_loop(size)?)),
            (14, &|| self.call_loop(size)),
            (7, &|| one(self.switch(size))),
            (22, &|| one(self.try_statement(size))),
            (4, &|| one(self.labelled(size))),
            (3, &|| one(self.tangle(size))),
            (3, &|| one(self.recursion()?)),
        ]);
        chosen.expect("a branch is always possible")
    }

    /// Shares `size` statements among `count` blocks.
    fn blocks(&self, size: usize, count: usize) -> Vec<Block> {
        (0..count).map(|index| self.block((size + count - 1 - index) / count)).collect()
    }

    fn with_jumps(&self, jumps: &[Jump]) -> Self {
        let mut scope = self.clone();
        scope.jumps.extend_from_slice(jumps);
        scope
    }

    fn in_loop(&self, trips: usize, variable: &str, ty: &Type, kind: Kind) -> Self {
        let mut scope = self.with_jumps(&[Jump::Break, Jump::Continue]);
        scope.trips *= trips as u32;
        scope.declare(variable, ty, kind);
        scope
    }

    fn counted_loop(&self, size: usize) -> Stmt {
        let (counter, trips) = (self.dice.name('i'), self.dice.pick(&[1, 2, 3, 3, 4, 7]));
        let body = self.in_loop(trips + 1, &counter, &Type::INT, Kind::Counter).statements(size);
        let form = Form::Loop { style: self.dice.pick(LoopStyle::VARIANTS), counter, start: 0 };
        Stmt::new(form, [Expr::int(trips as i32)], [body])
    }

    /// The shapes from which bounds checks are removed, and their near misses.
    fn sequence_loop(&self, size: usize) -> Option<Stmt> {
        let sequence = self.sequence_variable()?;
        let (name, element) = (self.dice.name('i'), sequence.ty.element()?.clone());
        if self.dice.percent(25) {
            let body = self.in_loop(USUAL_LENGTH, &name, &element, Kind::ReadOnly).statements(size);
            return Some(Stmt::new(Form::ForEach(name), [sequence], [body]));
        }
        let mut scope = self.in_loop(USUAL_LENGTH, &name, &Type::INT, Kind::Counter);
        let at = Expr::new(&element, Op::Index, [sequence.clone(), Expr::name(&Type::INT, &name)]);
        let mut body = scope.statements(size / 2);
        if self.dice.percent(50) {
            body.push(Stmt::evaluate(at.assign("=", scope.value(&element, 1))));
        } else {
            body.extend(scope.observe_result(at));
        }
        body.extend(scope.statements((size - 1) / 2));

        let may_miss = self.dice.percent(35);
        let (style, start) = if may_miss {
            (self.dice.pick(LoopStyle::VARIANTS), self.dice.pick(&[-1, 0, 1, USUAL_LENGTH as i32]))
        } else {
            (self.dice.pick(&[LoopStyle::Up, LoopStyle::Up, LoopStyle::Down, LoopStyle::DoWhile]), 0)
        };
        let form = Form::Loop { style, counter: name, start };
        let statement = Stmt::new(form, [sequence.member(&Type::INT, "Length")], [body]);
        Some(if may_miss { self.contained(vec![statement]) } else { statement })
    }

    /// An indirect call in a loop, on a receiver that may be fixed, reassigned, or different on each trip.
    fn call_loop(&self, size: usize) -> Option<Block> {
        let counter = self.dice.name('i');
        let mut scope = self.in_loop(USUAL_LENGTH, &counter, &Type::INT, Kind::Counter);
        let (callable, owner) = self.dice.among(scope.affordable().filter_map(|callable| match &callable.owner {
            Owner::Type(owner) if owner.is_reference() => Some((callable, owner)),
            _ => None,
        }))?;
        let varies = self.dice.percent(50);
        let mut source = if varies {
            let receivers = self.dice.several(USUAL_LENGTH..=USUAL_LENGTH, || self.construct(owner, 0));
            Expr::new(&owner.wrapped(Wrapper::Array), Op::Elements, receivers)
        } else {
            self.value(owner, 1)
        };
        if self.dice.percent(40) {
            source = source.hidden();
        }
        let declaration = scope.bind(source);
        let mut receiver = scope.variables.last()?.expr();
        if varies {
            receiver = Expr::new(owner, Op::Index, [receiver, Expr::name(&Type::INT, &counter)]);
        }
        let mut body = scope.observe_result(scope.call(callable, Some(receiver.clone()), 1));
        if !varies && self.dice.percent(40) {
            body.push(Stmt::evaluate(receiver.assign("=", scope.construct(owner, 0))));
        }
        body.extend(scope.statements(size - 1));
        let form = Form::Loop { style: LoopStyle::Up, counter, start: 0 };
        Some(vec![declaration, Stmt::new(form, [Expr::int(USUAL_LENGTH as i32)], [body])])
    }

    fn switch(&self, size: usize) -> Stmt {
        let dice = self.dice;
        let mut subject = self.value(&Type::INT, 1);
        if dice.percent(80) {
            subject = subject.infix(dice.pick(&["&", "%"]), Expr::int(dice.pick(&[3, 7])));
        }
        let labels = dice.several(2..=6, || Some(dice.pick(&[0, 0, 1, 1, 2, 2, 3, 3, 4, 5, -1, 100, i32::MIN])));
        let labels = labels.into_iter().unique().chain(dice.percent(60).then_some(None)).collect_vec();
        let bodies = self.with_jumps(&[Jump::Break]).blocks(size, labels.len());
        let cases = labels.into_iter().zip(bodies).map(|(label, mut body)| {
            body.insert(0, Stmt::observe([Expr::int(dice.range(1..=99) as i32)]));
            Stmt::new(Form::Case { label, falls_through: dice.percent(20) }, [], [body])
        });
        Stmt::new(Form::Switch, [subject], [cases.collect()])
    }

    fn try_statement(&self, size: usize) -> Stmt {
        let dice = self.dice;
        let mut classes = CAUGHT_CLASSES.into_iter().filter(|_| dice.percent(12)).collect_vec();
        if dice.percent(65) && !classes.contains(&"Exception") {
            classes.push("Exception");
        }
        let has_finally = classes.is_empty() || dice.percent(30);

        let mut inside = self.clone();
        inside.risk = if classes.contains(&"Exception") { 12 } else { self.risk + 1 };
        let mut body = inside.block(size.div_ceil(2));
        if !classes.is_empty() && dice.percent(50) {
            let throw = Stmt::new(Form::If, [self.condition(0)], [vec![self.throw()]]);
            body.insert(dice.range(0..=body.len()), throw);
        }

        let mut handling = self.with_jumps(&[Jump::Rethrow]);
        handling.in_handler = true;
        let bodies = handling.blocks(size / 2, classes.len());
        let catches = classes.into_iter().zip(bodies).map(|(class, body)| {
            let filter = dice.percent(25).then(|| inside.condition(2));
            let name = dice.percent(80).then(|| dice.name('e'));
            Stmt::new(Form::Catch { class, name }, Vec::from_iter(filter), [body])
        });
        let mut handlers = catches.collect_vec();
        if has_finally {
            handling.jumps.clear();
            let mut body = handling.block(size.div_ceil(3));
            body.extend(dice.percent(20).then(|| Stmt::when(self.condition(0), [self.throw()])));
            handlers.push(Stmt::new(Form::Finally, [], [body]));
        }
        Stmt::new(Form::Try, [], [body, handlers])
    }

    fn labelled(&self, size: usize) -> Stmt {
        let label = self.dice.name('L');
        let mut scope = self.clone();
        // Twice, so that it is often the jump that is drawn.
        scope.jumps.extend([Jump::Goto(label.clone()), Jump::Goto(label.clone())]);
        let mut body = scope.statements(size);
        let leave = Stmt::new(Form::Jump(Jump::Goto(label.clone())), [], []);
        body.insert(self.dice.range(0..=body.len() - 1), Stmt::new(Form::If, [self.condition(1)], [vec![leave]]));
        Stmt::new(Form::Labelled(label), [], [body])
    }

    fn tangle(&self, size: usize) -> Stmt {
        let counter = self.dice.name('i');
        let mut scope = self.in_loop(3, &counter, &Type::INT, Kind::Counter);
        scope.jumps.clone_from(&self.jumps);
        Stmt::new(Form::Tangle(counter), [self.condition(0)], scope.blocks(size.max(2), 2))
    }

    /// A call of any level.
    fn recursion(&self) -> Option<Stmt> {
        let scope = self.may_recurse.then(|| self.clone().at_level(TOP_LEVEL))?;
        let call = scope.call(self.dice.among(scope.affordable())?, None, 0);
        Some(Stmt::new(Form::Fuelled, [], [scope.observe_result(call)]))
    }
}
