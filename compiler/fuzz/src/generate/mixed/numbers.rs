//! Arithmetic, conversions and conditions.

use strum::VariantArray;

use super::scope::Scope;
use crate::ast::{Expr, Number, Op, Type, Wrapper};
use crate::generate::literals::{integer, literal};

impl Scope<'_> {
    pub fn arithmetic(&self, number: Number, depth: u32) -> Option<Expr> {
        let ty = Type::Number(number);
        let computed = self.dice.attempt(&[
            (30, &|| Some(self.binary(number, depth))),
            (8, &|| Some(self.division(number, depth))),
            (8, &|| self.shift(number, depth)),
            (5, &|| self.unary(number, depth)),
            (16, &|| Some(self.conversion(number, depth))),
            (3, &|| self.library_call(number, depth)),
            (2, &|| Some(self.sequence_variable()?.member(&Type::INT, "Length"))),
            (self.risk, &|| Some(self.checked(number, depth))),
        ])?;
        Some(computed.cast(&ty))
    }

    /// An operation that can overflow. Only the operation itself is checked, and not its operands.
    pub fn checked(&self, number: Number, depth: u32) -> Expr {
        let mut operation = match self.dice.range(0..=9) {
            0..=3 => self.conversion(number, depth),
            4 if !number.is_unsigned() => self.operand(number, depth).within(Op::Prefix("-")),
            _ => self.operand(number, depth).infix(self.dice.pick(&["+", "-", "*"]), self.operand(number, depth)),
        };
        for operand in operation.operands.iter_mut().filter(|operand| !operand.operands.is_empty()) {
            *operand = operand.clone().within(Op::Context("unchecked"));
        }
        operation.cast(&Type::Number(number)).within(Op::Context("checked"))
    }

    pub fn division(&self, number: Number, depth: u32) -> Expr {
        let promoted = number.promoted();
        let divisor = if number.is_real() || self.is_risky() {
            self.operand(number, depth)
        } else if self.dice.percent(50) {
            integer(promoted, self.dice.pick(&[-1, 1, 2, -2, 3, 4, 5, 7, -7, 8, 10, 16, 255, 641, 1 << 31, 1_000_003]))
        } else {
            self.operand(number, depth).infix("|", integer(promoted, 1))
        };
        self.operand(number, depth).infix(self.dice.pick(&["/", "%"]), divisor)
    }

    pub fn operator(&self, number: Number) -> &'static str {
        let operators = ["+", "+", "-", "*", "^", "&", "|"];
        self.dice.pick(if number.is_real() { &operators[..4] } else { &operators })
    }

    fn operand(&self, number: Number, depth: u32) -> Expr {
        self.value(&Type::Number(number), depth).cast(&Type::Number(number.promoted()))
    }

    fn binary(&self, number: Number, depth: u32) -> Expr {
        let left = self.operand(number, depth);
        // Equal operands and constants are what algebraic rules look for.
        let right = match self.dice.range(0..=9) {
            0 if left.operands.is_empty() => left.clone(),
            1..=3 => literal(number.promoted(), self.dice),
            _ => self.operand(number, depth),
        };
        left.infix(self.operator(number), right)
    }

    fn shift(&self, number: Number, depth: u32) -> Option<Expr> {
        (!number.is_real()).then(|| {
            let constant = Expr::int(self.dice.pick(&[-1, 0, 1, 2, 7, 8, 16, 24, 31, 32, 33, 63, 64, 65]));
            let count = if self.dice.percent(60) { constant } else { self.value(&Type::INT, depth) };
            self.operand(number, depth).infix(self.dice.pick(&["<<", ">>", ">>>"]), count)
        })
    }

    fn unary(&self, number: Number, depth: u32) -> Option<Expr> {
        let allowed = [("-", !number.promoted().is_unsigned()), ("~", !number.is_real())];
        let (operator, _) = self.dice.among(allowed.into_iter().filter(|&(_, is_allowed)| is_allowed))?;
        Some(self.operand(number, depth).within(Op::Prefix(operator)))
    }

    fn conversion(&self, number: Number, depth: u32) -> Expr {
        let from = self.dice.pick(if self.dice.percent(60) { &self.world.numbers } else { Number::VARIANTS });
        Expr::new(&Type::Number(number), Op::Cast, [self.value(&Type::Number(from), depth)])
    }

    /// Only functions whose every result is exactly specified.
    fn library_call(&self, number: Number, depth: u32) -> Option<Expr> {
        let ty = Type::Number(number);
        let (name, parameters) = match number {
            Number::Char => return None,
            _ if self.dice.percent(40) => (self.dice.pick(&["Min", "Max"]), vec![&ty, &ty]),
            _ if number.is_real() => {
                (self.dice.pick(&["Abs", "Sqrt", "Floor", "Ceiling", "Round", "Truncate"]), vec![&ty])
            }
            _ if self.dice.percent(40) => (self.dice.pick(&["RotateLeft", "RotateRight"]), vec![&ty, &Type::INT]),
            _ => (self.dice.pick(&["PopCount", "LeadingZeroCount", "TrailingZeroCount"]), vec![&ty]),
        };
        let arguments: Vec<_> = parameters.into_iter().map(|ty| self.value(ty, depth)).collect();
        Some(Expr::call(&ty, &format!("{number}.{name}"), arguments))
    }

    pub fn condition(&self, depth: u32) -> Expr {
        let dice = self.dice;
        let equality = || dice.pick(&["==", "!="]);
        let inner = || self.value(&Type::Bool, depth);
        let of_kind = |is_wanted: fn(&Type) -> bool| Some(self.likely_type()).filter(is_wanted);
        let chosen = dice.attempt(&[
            (40, &|| {
                let ty = self.world.number(dice);
                let operator = dice.pick(&["<", "<=", ">", ">=", "==", "!="]);
                let right = if dice.percent(30) { self.construct(&ty, 0) } else { self.value(&ty, depth) };
                Some(self.value(&ty, depth).compare(operator, right))
            }),
            (10, &|| Some(self.value(&Type::INT, depth).infix("&", Expr::int(1)).compare(equality(), Expr::int(0)))),
            (12, &|| Some(inner().infix(dice.pick(&["&&", "||", "&&", "||", "&", "|", "^", "=="]), inner()))),
            (4, &|| Some(inner().within(Op::Prefix("!")))),
            (12, &|| Some(self.type_test(depth))),
            (16, &|| {
                let ty = of_kind(Type::is_reference)?;
                let other = if dice.percent(50) { Expr::default_of(&ty) } else { self.value(&ty, depth) };
                Some(self.value(&ty, depth).compare(equality(), other))
            }),
            (12, &|| {
                let ty = of_kind(|ty| matches!(ty, Type::Of(Wrapper::Nullable, _)))?;
                Some(self.value(&ty, depth).member(&Type::Bool, "HasValue"))
            }),
        ]);
        chosen.expect("numbers can always be compared")
    }

    fn type_test(&self, depth: u32) -> Expr {
        let tested = match self.likely_type() {
            Type::Of(Wrapper::Nullable, value) => *value,
            ty => ty,
        };
        let subject = self.value(&self.dice.pick(&self.world.supertypes(&tested)), depth).cast(&Type::Object);
        Expr::new(&Type::Bool, Op::Is(tested), [subject])
    }
}
