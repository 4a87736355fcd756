//! Puts values of any type into the checksum, without ever faulting.

use itertools::Itertools;

use super::places::USUAL_LENGTH;
use super::scope::{Kind, Scope};
use crate::ast::{Expr, Op, Stmt, Type, Wrapper};

impl Scope<'_> {
    /// Observes a few of the variables from `first` on.
    pub fn observe_variables(&self, first: usize, count: usize) -> Option<Stmt> {
        let variables = || self.variables[first..].iter().filter(|it| it.kind != Kind::Counter);
        let chosen = (0..count).filter_map(|_| self.dice.among(variables()));
        let scalars = chosen.map(|it| self.scalar(it.expr())).unique().collect_vec();
        (!scalars.is_empty()).then(|| Stmt::observe(scalars))
    }

    /// Observes an expression that has side effects, and so must be evaluated once.
    pub fn observe_result(&self, result: Expr) -> Vec<Stmt> {
        if result.ty == Type::Void {
            return vec![Stmt::evaluate(result)];
        }
        if result.ty.is_scalar() {
            return vec![Stmt::observe([result])];
        }
        let mut scope = self.clone();
        let declaration = scope.bind(result);
        [declaration].into_iter().chain(scope.observe_variables(self.variables.len(), 2)).collect()
    }

    /// A number or a truth value from somewhere inside `whole`, which may be evaluated more than once.
    fn scalar(&self, whole: Expr) -> Expr {
        let ty = whole.ty.clone();
        if let Some(field) = self.dice.among(self.world.fields(&ty)) {
            let part = self.scalar(whole.clone().member(&field.ty, &field.name));
            if !ty.is_reference() || whole.op == Op::Name("this".into()) {
                return part;
            }
            let (is_null, nothing) = (whole.compare("==", Expr::default_of(&ty)), Expr::default_of(&part.ty));
            return Expr::new(&nothing.ty.clone(), Op::Conditional, [is_null, nothing, part]);
        }
        match &ty {
            Type::Bool | Type::Number(_) => whole,
            Type::Of(Wrapper::Array, element) => {
                let index = Expr::int(self.dice.range(0..=USUAL_LENGTH - 1) as i32);
                self.scalar(Expr::call(element, "Check.At", [whole, index]))
            }
            Type::Of(Wrapper::Span, _) => whole.member(&Type::INT, "Length"),
            Type::Of(Wrapper::Nullable, value) => {
                self.scalar(Expr::new(value, Op::CallOn("GetValueOrDefault".into()), [whole]))
            }
            Type::Delegate(_) => whole.compare("==", Expr::default_of(&ty)),
            _ => {
                let exact = self.dice.among(self.world.concrete_subtypes(&ty, usize::MAX));
                Expr::new(&Type::Bool, Op::Is(exact.unwrap_or(Type::INT)), [whole.cast(&Type::Object)])
            }
        }
    }
}
