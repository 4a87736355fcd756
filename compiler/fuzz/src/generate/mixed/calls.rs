//! Calls, and the delegates that they go through.

use super::scope::Scope;
use super::world::{Callable, Owner, Signature, Target};
use crate::ast::{Expr, Op, Passing, Role, Type};

impl<'a> Scope<'a> {
    pub fn affordable(&self) -> impl Iterator<Item = &'a Callable> {
        self.world.callables.iter().filter(|it| self.can_afford(it.signature.level))
    }

    /// A call whose result is a `ty`, or a number that is cast to one.
    pub fn call_returning(&self, ty: &Type, depth: u32) -> Option<Expr> {
        let fits = |result: &Type| result == ty || matches!((result, ty), (Type::Number(_), Type::Number(_)));
        let callable = self.dice.among(self.affordable().filter(|it| {
            // A generic method's result may mention its own type parameter, which is not the caller's.
            fits(&it.signature.result) && it.signature.result.substitute(&Type::Void) == it.signature.result
        }))?;
        Some(self.call(callable, None, depth).cast(ty))
    }

    /// `receiver` is chosen here unless it is given.
    pub fn call(&self, callable: &Callable, receiver: Option<Expr>, depth: u32) -> Expr {
        self.spend(callable.signature.level);
        callable.is_called.set(true);
        let type_argument = callable.signature.generic.as_ref().map(|generic| {
            let forwards = self.generic.as_ref() == Some(generic) && self.dice.percent(50);
            if forwards { Type::Parameter } else { self.world.type_argument(generic, self.dice) }
        });
        let signature = callable.signature.instantiate(type_argument.as_ref());
        let name = self.world.spell(callable, type_argument.as_ref());
        match &callable.owner {
            Owner::Holder(_) => Expr::call(&signature.result, &name, self.arguments(&signature, depth)),
            Owner::Type(owner) => {
                let receiver = receiver.unwrap_or_else(|| self.receiver(owner, depth));
                let arguments = self.arguments(&signature, depth);
                let is_unordered = has_unordered_null_check(callable, &receiver, &arguments);
                let receiver = if is_unordered { receiver.within(Op::Call("Check.NotNull".into())) } else { receiver };
                Expr::new(&signature.result, Op::CallOn(name), [vec![receiver], arguments].concat())
            }
        }
    }

    pub fn arguments(&self, signature: &Signature, depth: u32) -> Vec<Expr> {
        let argument = |(passing, ty): &(Passing, Type)| match passing {
            Passing::Value => self.value(ty, depth),
            Passing::In if self.dice.percent(40) => self.value(ty, depth),
            _ => self.place(ty, depth).within(Op::Pass(*passing)),
        };
        signature.parameters.iter().map(argument).collect()
    }

    fn receiver(&self, owner: &Type, depth: u32) -> Expr {
        // A call on a constrained type parameter reaches a struct without boxing it.
        let is_constrained = self.converts(&Type::Parameter, owner) && self.dice.percent(70);
        let ty = if is_constrained { &Type::Parameter } else { owner };
        self.dice.percent(60).then(|| self.read(ty, depth)).flatten().unwrap_or_else(|| self.value(ty, depth))
    }

    /// A new delegate with one target.
    pub fn delegate(&self, index: usize) -> Expr {
        let (ty, delegate) = (Type::Delegate(index), &self.world.delegates[index]);
        if delegate.is_open && !self.in_lambda && self.dice.percent(30) {
            return self.lambda(index);
        }
        let has_receiver = |target: &&Target| match target {
            Target::Factory(_) => true,
            Target::Method { callable, .. } => match &self.world.callables[*callable].owner {
                Owner::Holder(_) => true,
                Owner::Type(owner) => !self.world.concrete_subtypes(owner, self.constructible).is_empty(),
            },
        };
        match self.dice.among(delegate.targets.iter().filter(has_receiver)) {
            None => self.lambda(index),
            Some(Target::Factory(name)) => {
                Expr::call(&ty, &format!("{}.{name}", self.world.holders[0].name), [self.value(&Type::INT, 0)])
            }
            Some(Target::Method { callable, type_argument }) => {
                let callable = &self.world.callables[*callable];
                let receiver = match &callable.owner {
                    Owner::Holder(_) => None,
                    Owner::Type(owner) => Some(self.receiver(owner, 0)),
                };
                Expr::new(&ty, Op::Bind(self.world.spell(callable, type_argument.as_ref())), Vec::from_iter(receiver))
            }
        }
    }

    /// A multicast delegate. It only joins new delegates, since `d += d` in a loop would double without bound.
    pub fn combination(&self, ty: &Type) -> Option<Expr> {
        let Type::Delegate(index) = *ty else { return None };
        let joined = self.delegate(index).infix("+", self.delegate(index));
        Some(match self.dice.range(0..=3) {
            0 => joined.infix("+", self.delegate(index)),
            1 => joined.infix("-", self.value(ty, 0)),
            _ => joined,
        })
    }
}

/// CoreCLR checks the receiver of a generic virtual call before the arguments are evaluated, unless it optimizes the
/// call. See <https://github.com/dotnet/runtime/issues/121711>.
fn has_unordered_null_check(callable: &Callable, receiver: &Expr, arguments: &[Expr]) -> bool {
    let is_constant = |argument: &Expr| matches!(argument.op, Op::Literal(_) | Op::Default);
    callable.signature.generic.is_some()
        && callable.role != Role::Instance
        && !matches!(receiver.ty, Type::Struct(_))
        && !arguments.iter().all(is_constant)
}
