//! The bodies of methods, lambdas and constructors.

use super::scope::{Kind, Scope};
use super::world::{Callable, Field, Signature};
use crate::ast::{Block, Expr, Function, Jump, Op, Parameter, Passing, Role, Stmt, Type};

impl Scope<'_> {
    pub fn parameters(&self, signature: &Signature) -> Vec<Parameter> {
        let named = |(passing, ty): &(Passing, Type)| Parameter {
            name: self.dice.name('p'),
            passing: *passing,
            ty: ty.clone(),
        };
        signature.parameters.iter().map(named).collect()
    }

    pub fn method_body(mut self, method: &Callable) -> Function {
        let signature = &method.signature;
        if method.role == Role::Abstract {
            return Function { parameters: self.parameters(signature), body: Vec::new(), result: None };
        }
        self.generic.clone_from(&signature.generic);
        // Most are small enough to inline.
        let size = self.dice.pick(if method.role == Role::Static { &[0, 1, 2, 4, 6] } else { &[0, 0, 0, 1, 3] });
        let (mut function, scope) = self.function(signature, size);
        if method.role == Role::Override && scope.dice.percent(20) {
            let name = format!("base.{}{}", method.name, if signature.generic.is_some() { "<T>" } else { "" });
            let call = Expr::call(&signature.result, &name, scope.arguments(signature, 0));
            function.body.extend(scope.observe_result(call));
        }
        function
    }

    pub fn lambda(&self, delegate: usize) -> Expr {
        let mut scope = self.clone();
        scope.variables.retain(|variable| variable.can_be_captured());
        (scope.in_lambda, scope.in_handler, scope.constructible) = (true, false, usize::MAX);
        let signature = &self.world.callables[self.world.delegates[delegate].invoke].signature;
        let (function, _) = scope.function(signature, self.dice.pick(&[0, 0, 1, 2]));
        Expr::new(&Type::Delegate(delegate), Op::Lambda(Box::new(function)), [])
    }

    /// Also gives the scope at the end of the body.
    pub fn function(self, signature: &Signature, size: usize) -> (Function, Self) {
        let mut scope = self.at_level(signature.level);
        (scope.result, scope.jumps, scope.risk) = (signature.result.clone(), vec![Jump::Return], scope.world.risk);
        let parameters = scope.parameters(signature);
        let (outputs, inputs): (Vec<_>, Vec<_>) = parameters.iter().partition(|it| it.passing == Passing::Out);
        for Parameter { name, passing, ty } in inputs {
            let kind = match passing {
                Passing::Value => Kind::Local,
                Passing::In => Kind::ReadOnlyReference,
                Passing::Ref | Passing::Out => Kind::Reference,
            };
            scope.declare(name, ty, kind);
        }
        let mut body = Vec::new();
        for Parameter { name, ty, .. } in outputs {
            body.push(Stmt::evaluate(Expr::name(ty, name).assign("=", scope.value(ty, 1))));
            scope.declare(name, ty, Kind::Reference);
        }
        let has_result = signature.result != Type::Void;
        body.extend(scope.statements(if has_result { size } else { size.max(1) }));
        let result = has_result.then(|| scope.value(&signature.result, scope.dice.pick(&[1, 2])));
        (Function { parameters, body, result }, scope)
    }

    /// Gives each field of `owner`, which is `this` or a static class, a value that is not null.
    pub fn initialize(&self, owner: &str, fields: &[Field]) -> Block {
        let assignment = |Field { name, ty }: &Field| {
            let value = match ty {
                Type::Number(number) if self.dice.percent(60) => self
                    .value(&Type::INT, 0)
                    .cast(ty)
                    .cast(&Type::Number(number.promoted()))
                    .infix(self.operator(*number), self.construct(&Type::Number(number.promoted()), 0)),
                _ => self.construct(ty, 0),
            };
            Stmt::evaluate(Expr::name(ty, &format!("{owner}.{name}")).assign("=", value.cast(ty)))
        };
        fields.iter().map(assignment).collect()
    }
}
