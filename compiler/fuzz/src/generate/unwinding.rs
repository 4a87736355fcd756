//! Nests handlers within and across methods, and throws from everywhere: filters, `catch` and `finally` blocks too.
//!
//! Every block leaves a mark in the checksum, so the order in which they run is all that is compared. A method calls only
//! those before it.

use super::parts::{contained, mark, maybe_hidden, parameter, program, static_method, toss};
use crate::ast::{Block, Declaration, Expr, Form, Function, Jump, LoopStyle, Member, Op, Passing, Stmt, Type};
use crate::dice::Dice;

const CAUGHT_CLASSES: [&str; 6] = ["Exception", "Exception", "Fault", "Fault", "DeepFault", "SystemException"];

/// What code may do at one point in a method.
#[derive(Clone)]
struct Scope<'a> {
    dice: &'a Dice,
    callees: &'a [String],
    /// A parameter that every block may read and change, so that it is alive across handlers.
    state: &'a Expr,
    jumps: Vec<Jump>,
}

pub(super) fn write(dice: &Dice) -> (Vec<Declaration>, Block) {
    let (mut names, mut methods) = (Vec::new(), Vec::new());
    for _ in 0..dice.range(3..=4) {
        let (parameter, state) = parameter(dice, Passing::Value, &Type::INT);
        let scope = Scope { dice, callees: &names, state: &state, jumps: vec![Jump::Return] };
        let body = vec![scope.try_statement(dice.range(1..=3))];
        let method = static_method(dice, Function { parameters: vec![parameter], body, result: Some(scope.is_even()) });
        names.push(method.name.clone());
        methods.push(Member::Method(method));
    }
    // Each call takes other branches.
    let scenario = |name: &String| {
        let call = Stmt::observe([Expr::call(&Type::Bool, name, [mark(dice)])]);
        vec![repeated(dice, 24, vec![contained(dice, [call])])]
    };
    program(dice, Vec::new(), methods, names.iter().map(scenario).collect())
}

fn repeated(dice: &Dice, trips: i32, body: Block) -> Stmt {
    Stmt::new(Form::Loop { style: LoopStyle::Up, counter: dice.name('i'), start: 0 }, [Expr::int(trips)], [body])
}

impl Scope<'_> {
    fn block(&self, depth: usize) -> Block {
        let step = Stmt::observe([self.state.clone().assign("+=", mark(self.dice))]);
        [vec![step], self.dice.several(1..=1 + usize::from(self.dice.percent(25)), || self.statement(depth))].concat()
    }

    fn statement(&self, depth: usize) -> Stmt {
        let (dice, inner) = (self.dice, depth.checked_sub(1));
        let chosen = dice.attempt(&[
            (50, &|| Some(self.try_statement(inner?))),
            (4, &|| {
                Some(repeated(dice, 2, vec![self.with_jumps(&[Jump::Break, Jump::Continue]).try_statement(inner?)]))
            }),
            (3, &|| {
                let label = dice.name('L');
                let body = self.with_jumps(&[Jump::Goto(label.clone())]).try_statement(inner?);
                Some(Stmt::new(Form::Labelled(label), [], [vec![body]]))
            }),
            (4, &|| Some(self.throw())),
            (16, &|| Some(Stmt::when(toss(), [self.throw()]))),
            (4, &|| Some(Stmt::observe([self.may_fault()]))),
            (10, &|| Some(Stmt::observe([self.call()?]))),
            (8, &|| {
                let jump = dice.among(&self.jumps)?;
                let result = Vec::from_iter((*jump == Jump::Return).then(|| self.is_even()));
                Some(Stmt::when(toss(), [Stmt::new(Form::Jump(jump.clone()), result, [])]))
            }),
        ]);
        chosen.expect("throwing is always possible")
    }

    fn try_statement(&self, depth: usize) -> Stmt {
        let dice = self.dice;
        let (catches, handler_depth) = (dice.pick(&[0, 0, 1, 1, 1, 2]), || dice.range(0..=depth));
        let catch = |index: usize| {
            // A clause with no filter could hide those after it, which C# forbids.
            let filter = (index + 1 < catches || dice.percent(55)).then(|| self.filter());
            let form =
                Form::Catch { class: dice.pick(&CAUGHT_CLASSES), name: dice.percent(70).then(|| dice.name('e')) };
            let mut body = self.with_jumps(&[Jump::Rethrow]).block(handler_depth());
            body.truncate(dice.pick(&[1, 3]));
            Stmt::new(form, Vec::from_iter(filter), [body])
        };
        let mut handlers: Block = (0..catches).map(catch).collect();
        if catches == 0 || dice.percent(25) {
            handlers.push(Stmt::new(Form::Finally, [], [Self { jumps: Vec::new(), ..*self }.block(depth)]));
        }
        Stmt::new(Form::Try, [], [self.block(depth), handlers])
    }

    fn filter(&self) -> Expr {
        let dice = self.dice;
        let chosen = dice.attempt(&[
            (4, &|| Some(toss())),
            (3, &|| {
                Some(Expr::call(&Type::Bool, "Check.Log", [self.state.clone(), Expr::verbatim(&Type::Bool, true)]))
            }),
            (2, &|| {
                Some(self.state.clone().within(Op::Step("++")).infix("%", Expr::int(3)).compare("!=", Expr::int(0)))
            }),
            (2, &|| Some(self.may_fault().compare(">", Expr::int(0)))),
            (5, &|| self.call()),
            (1, &|| Some(self.filter().infix(dice.pick(&["&&", "||"]), self.filter()))),
        ]);
        chosen.expect("a toss is always possible")
    }

    fn throw(&self) -> Stmt {
        Stmt::new(Form::Throw(self.dice.pick(&["Fault", "DeepFault"])), [mark(self.dice)], [])
    }

    /// A number, or half of the time an exception that no `throw` raises.
    fn may_fault(&self) -> Expr {
        let (bit, cell) = (self.state.clone().infix("&", Expr::int(1)), Type::named("Cell<int>"));
        match self.dice.range(0..=2) {
            0 => mark(self.dice).infix("/", bit),
            1 => Expr::new(&Type::INT, Op::Index, [Expr::verbatim(&Type::named("int[]"), "(new[] { 1 })"), bit]),
            _ => {
                let choices = [self.is_even(), Expr::default_of(&cell), Expr::new(&cell, Op::New, [bit])];
                maybe_hidden(self.dice, Expr::new(&cell, Op::Conditional, choices)).member(&Type::INT, "Value")
            }
        }
    }

    fn call(&self) -> Option<Expr> {
        Some(Expr::call(&Type::Bool, self.dice.among(self.callees)?, [self.state.clone()]))
    }

    fn is_even(&self) -> Expr {
        self.state.clone().infix("&", Expr::int(1)).compare("==", Expr::int(0))
    }

    fn with_jumps(&self, jumps: &[Jump]) -> Self {
        Self { jumps: [&self.jumps, jumps].concat(), ..*self }
    }
}
