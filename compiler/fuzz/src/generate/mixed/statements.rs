//! Blocks, and the statements that hold no others.

use strum::VariantArray;

use super::scope::{Kind, Scope};
use crate::ast::{Block, Expr, Form, Jump, Number, Op, Passing, Stmt, Type, Wrapper};
use crate::generate::parts::contained;

impl Scope<'_> {
    /// About `size` statements, counting nested ones. What it declares stays in scope.
    pub fn statements(&mut self, size: usize) -> Block {
        let first_local = self.variables.len();
        let mut block = Vec::new();
        let mut left = size;
        while left > 0 {
            if self.dice.percent(if block.len() < size / 4 { 80 } else { 15 }) {
                block.push(self.declaration());
                left -= 1;
            } else if left > 1 && self.dice.percent(55) {
                let share = self.dice.range(2..=left.min(7));
                block.extend(self.compound(share - 1));
                left -= share;
            } else {
                block.extend(self.simple());
                left -= 1;
            }
        }
        // Some locals are left alone, to be dead or not to escape.
        block.extend(self.observe_variables(first_local, 2 * (self.variables.len() - first_local)));
        block
    }

    pub fn block(&self, size: usize) -> Block {
        self.clone().statements(size)
    }

    /// Declares a local that starts as `value`.
    pub fn bind(&mut self, value: Expr) -> Stmt {
        let name = self.dice.name('v');
        self.declare(&name, &value.ty, if matches!(value.op, Op::Pass(_)) { Kind::Reference } else { Kind::Local });
        Stmt::new(Form::Declare(name), [value], [])
    }

    fn declaration(&mut self) -> Stmt {
        let dice = self.dice;
        if let Some(ty) = dice.percent(8).then(|| self.any_type()).filter(|ty| !ty.is_reference()) {
            let name = dice.name('v');
            self.declare(&name, &ty, Kind::Local);
            return Stmt::new(Form::Unassigned(name), [Expr::default_of(&ty)], []);
        }
        let value = dice.attempt(&[
            (80, &|| Some(self.value(&self.any_type(), dice.pick(&[1, 1, 2])))),
            (8, &|| Some(self.existing_place(&self.likely_type(), 1)?.within(Op::Pass(Passing::Ref)))),
            (self.risk, &|| {
                let place = self.existing_place(&self.likely_type(), 1)?;
                Some(Expr::call(&place.ty.clone(), "Check.OrNull", [self.condition(0), place.by_ref()]).by_ref())
            }),
            (4, &|| Some(self.construct(&self.world.plain_type(dice).wrapped(Wrapper::Span), 0))),
            (3, &|| {
                let element = self.world.number(dice);
                (!self.in_handler).then(|| self.elements(&element.wrapped(Wrapper::Span), &element))
            }),
        ]);
        self.bind(value.expect("any type has a value"))
    }

    fn simple(&self) -> Block {
        let dice = self.dice;
        let depth = dice.pick(&[1, 2, 2, 3]);
        let one = |statement| Some(vec![statement]);
        let chosen = dice.attempt(&[
            (24, &|| one(Stmt::evaluate(self.assignment(&self.likely_type(), depth - 1)?))),
            (12, &|| one(Stmt::evaluate(self.assignment(&self.world.number(dice), depth)?))),
            (3, &|| one(Stmt::evaluate(self.place(&self.world.number(dice), 2).within(Op::Step("++"))))),
            (10, &|| one(Stmt::observe([self.value(&self.world.number(dice), depth)]))),
            (4, &|| one(self.observe_variables(0, 2)?)),
            (22, &|| Some(self.observe_result(self.call(dice.among(self.affordable())?, None, 1)))),
            (8, &|| one(self.probe())),
            (10, &|| one(Stmt::new(Form::If, [self.condition(1)], [vec![self.jump()?]]))),
            (self.risk, &|| one(Stmt::new(Form::If, [self.condition(0)], [vec![self.throw()]]))),
        ]);
        chosen.expect("a number can always be observed")
    }

    /// Arithmetic that is likely to fault, with a handler to itself.
    fn probe(&self) -> Stmt {
        let mut scope = self.clone();
        scope.risk = 60;
        let number = self.dice.pick(Number::VARIANTS);
        let result = if self.dice.percent(70) { self.checked(number, 0) } else { scope.division(number, 0) };
        self.contained(vec![Stmt::observe([result])])
    }

    fn jump(&self) -> Option<Stmt> {
        let jump = self.dice.among(&self.jumps)?;
        let result = (*jump == Jump::Return && self.result != Type::Void).then(|| self.value(&self.result, 1));
        Some(Stmt::new(Form::Jump(jump.clone()), Vec::from_iter(result), []))
    }

    pub fn throw(&self) -> Stmt {
        Stmt::new(Form::Throw(self.dice.pick(&["Fault", "DeepFault"])), [self.value(&Type::INT, 0)], [])
    }

    /// Catches whatever `block` throws, and notes it in the checksum.
    pub fn contained(&self, block: Block) -> Stmt {
        contained(self.dice, block)
    }
}
