//! Expressions of any type: new objects, conversions between references and boxes, and side effects.

use super::places::USUAL_LENGTH;
use super::scope::Scope;
use crate::ast::{Expr, Op, Passing, Type, Wrapper};
use crate::generate::literals::literal;

impl Scope<'_> {
    /// An expression of exactly `ty`, with operations nested at most `depth` deep.
    pub fn value(&self, ty: &Type, depth: u32) -> Expr {
        let Some(depth) = depth.checked_sub(1).filter(|_| !ty.is_span()) else { return self.leaf(ty) };
        let inner = || self.value(ty, depth);
        let chosen = self.dice.attempt(&[
            (20, &|| self.read(ty, depth)),
            (if ty.is_scalar() { 4 } else { 14 }, &|| Some(self.construct(ty, depth))),
            (50, &|| match ty {
                Type::Number(number) => self.arithmetic(*number, depth),
                Type::Bool => Some(self.condition(depth)),
                _ => None,
            }),
            (30, &|| self.call_returning(ty, depth)),
            (5, &|| Some(Expr::new(ty, Op::Conditional, [self.condition(0), inner(), inner()]))),
            (4, &|| self.assignment(ty, depth)),
            (2, &|| Some(Expr::call(ty, "Check.Log", [Expr::int(self.dice.range(1..=99) as i32), inner()]))),
            (3, &|| Some(inner().hidden())),
            (4, &|| self.part_of_value(ty, depth)),
            (8, &|| self.upcast(ty, depth)),
            (3, &|| self.downcast(ty, depth)),
            (2, &|| self.unwrap(ty, depth)),
            (4, &|| self.combination(ty)),
            (1, &|| {
                let cell = self.read(&ty.wrapped(Wrapper::Cell), depth)?;
                Some(Expr::new(ty, Op::CallOn("Swap".into()), [cell, inner()]))
            }),
        ]);
        chosen.expect("any type can be constructed")
    }

    fn leaf(&self, ty: &Type) -> Expr {
        let is_read = self.dice.percent(if ty.is_scalar() { 70 } else { 85 });
        is_read.then(|| self.read(ty, 0)).flatten().unwrap_or_else(|| self.construct(ty, 0))
    }

    /// A literal or a new value.
    pub fn construct(&self, ty: &Type, depth: u32) -> Expr {
        let dice = self.dice;
        if !ty.is_scalar() && self.is_risky() && dice.percent(50) {
            return Expr::default_of(ty);
        }
        match ty {
            Type::Void => unreachable!("only calls have no value"),
            Type::Named(_) => unreachable!("only the other topics name types"),
            Type::Bool => Expr::new(ty, Op::Literal(dice.percent(50).to_string()), []),
            Type::Number(number) => literal(*number, dice),
            Type::Parameter => self.read(ty, 0).unwrap_or_else(|| Expr::default_of(ty)),
            Type::Delegate(index) => self.delegate(*index),
            Type::Object if dice.percent(40) => self.value(&self.world.number(dice), depth).cast(ty),
            Type::Object | Type::Struct(_) | Type::Class(_) | Type::Interface(_) => {
                match dice.among(self.world.concrete_subtypes(ty, self.constructible)) {
                    Some(exact) => Expr::new(&exact, Op::New, [self.value(&Type::INT, depth)]).cast(ty),
                    None => Expr::default_of(ty),
                }
            }
            Type::Of(Wrapper::Nullable, _) if dice.percent(25) => Expr::default_of(ty),
            Type::Of(Wrapper::Nullable, value) => self.value(value, depth).cast(ty),
            Type::Of(Wrapper::Cell, value) => Expr::new(ty, Op::New, [self.value(value, depth)]),
            Type::Of(Wrapper::Pair, value) => Expr::new(ty, Op::New, [self.value(value, depth), self.leaf(value)]),
            Type::Of(Wrapper::Array, element) => self.array(element, depth),
            Type::Of(Wrapper::Span, element) => self.span(ty, element),
        }
    }

    pub fn elements(&self, ty: &Type, element: &Type) -> Expr {
        Expr::new(ty, Op::Elements, self.dice.several(USUAL_LENGTH..=USUAL_LENGTH, || self.leaf(element)))
    }

    fn array(&self, element: &Type, depth: u32) -> Expr {
        let ty = element.wrapped(Wrapper::Array);
        if self.is_risky() {
            return Expr::new(&ty, Op::Zeroed, [self.value(&Type::INT, depth)]);
        }
        if element.is_scalar() && self.dice.percent(25) {
            return Expr::new(&ty, Op::Zeroed, [Expr::int(USUAL_LENGTH as i32)]);
        }
        // An array of a subclass makes each store a type check.
        let subclass = self.dice.among(self.world.concrete_subtypes(element, self.constructible));
        let exact = subclass.filter(|it| it.is_reference() && self.dice.percent(4 * self.risk));
        let exact = exact.as_ref().unwrap_or(element);
        self.elements(&exact.wrapped(Wrapper::Array), exact).cast(&ty)
    }

    fn span(&self, ty: &Type, element: &Type) -> Expr {
        let whole = || Expr::new(ty, Op::New, [self.leaf(&element.wrapped(Wrapper::Array))]);
        if !self.dice.percent(5 * self.risk) {
            whole()
        } else if self.dice.percent(50) {
            Expr::new(ty, Op::CallOn("Slice".into()), [whole(), self.index(1)])
        } else {
            Expr::new(ty, Op::New, [self.place(element, 0).within(Op::Pass(Passing::Ref))])
        }
    }

    pub fn assignment(&self, ty: &Type, depth: u32) -> Option<Expr> {
        let place = self.existing_place(ty, depth)?;
        Some(match ty {
            Type::Number(_) if self.dice.percent(15) => place.within(Op::Step(self.dice.pick(&["++", "--"]))),
            Type::Number(number) if self.dice.percent(50) => {
                let operator = if number.is_real() { "+=" } else { self.dice.pick(&["+=", "-=", "*=", "^=", "|="]) };
                place.assign(operator, self.value(ty, depth))
            }
            _ => {
                let value = Some(self.value(ty, depth)).filter(|value| *value != place);
                place.assign("=", value.unwrap_or_else(|| self.construct(ty, depth)))
            }
        })
    }

    fn upcast(&self, ty: &Type, depth: u32) -> Option<Expr> {
        let sources = self.variables.iter().map(|it| &it.ty);
        let from = self.dice.among(sources.filter(|&from| from != ty && !from.is_span() && self.converts(from, ty)))?;
        Some(self.value(from, depth).cast(ty))
    }

    fn downcast(&self, ty: &Type, depth: u32) -> Option<Expr> {
        let from = self.dice.among(self.world.supertypes(ty).into_iter().filter(|from| from != ty))?;
        if self.is_risky() {
            return Some(self.value(&from, depth).cast(ty));
        }
        let tested = match ty {
            _ if self.dice.percent(40) => None,
            _ if ty.is_reference() => Some(ty.clone()),
            Type::Bool | Type::Number(_) | Type::Struct(_) => Some(ty.wrapped(Wrapper::Nullable)),
            _ => None,
        };
        Some(match tested {
            Some(tested) => {
                let attempt = Expr::new(&tested, Op::As, [self.value(&from, depth)]);
                Expr::new(ty, Op::Infix("??"), [attempt, self.leaf(ty)])
            }
            None => self.value(ty, depth).cast(&from).cast(ty),
        })
    }

    fn unwrap(&self, ty: &Type, depth: u32) -> Option<Expr> {
        let nullable = self.read(&ty.wrapped(Wrapper::Nullable), depth)?;
        Some(if self.dice.percent(5 * self.risk) {
            nullable.member(ty, "Value")
        } else {
            Expr::new(ty, Op::Infix("??"), [nullable, self.leaf(ty)])
        })
    }
}
