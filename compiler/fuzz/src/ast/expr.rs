//! Expressions.

use super::{Function, Passing, Type};

/// `ty` is exactly the type that C# gives the printed expression, so any expression of that type can take its place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub ty: Type,
    pub op: Op,
    pub operands: Vec<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Literal(String),
    Default,
    /// A variable, a static field or `this`.
    Name(String),
    Member(String),
    /// The operands after the first are the indices.
    Index,
    Prefix(&'static str),
    Infix(&'static str),
    /// `++` or `--`, after its operand.
    Step(&'static str),
    Assign(&'static str),
    Cast,
    /// `checked` or `unchecked`.
    Context(&'static str),
    Conditional,
    Is(Type),
    As,
    Call(String),
    /// The first operand is the receiver.
    CallOn(String),
    /// A delegate for a method: of the operand if there is one, or else static.
    Bind(String),
    Lambda(Box<Function>),
    New,
    /// An array or a stack-allocated span that holds the operands.
    Elements,
    /// An array whose length is the operand modulo 5: never large, but maybe negative.
    Zeroed,
    Pass(Passing),
}

impl Expr {
    pub fn new(ty: &Type, op: Op, operands: impl Into<Vec<Self>>) -> Self {
        Self { ty: ty.clone(), op, operands: operands.into() }
    }

    pub fn name(ty: &Type, name: &str) -> Self {
        Self::new(ty, Op::Name(name.into()), [])
    }

    pub fn int(value: i32) -> Self {
        Self::new(&Type::INT, Op::Literal(value.to_string()), [])
    }

    /// An expression with no parts to shrink.
    pub fn verbatim(ty: &Type, text: impl ToString) -> Self {
        Self::new(ty, Op::Literal(text.to_string()), [])
    }

    pub fn default_of(ty: &Type) -> Self {
        Self::new(ty, Op::Default, [])
    }

    pub fn call(ty: &Type, method: &str, arguments: impl Into<Vec<Self>>) -> Self {
        Self::new(ty, Op::Call(method.into()), arguments)
    }

    pub fn cast(self, ty: &Type) -> Self {
        if self.ty == *ty { self } else { Self::new(ty, Op::Cast, [self]) }
    }

    pub fn member(self, ty: &Type, name: &str) -> Self {
        Self::new(ty, Op::Member(name.into()), [self])
    }

    /// For an operator whose result has the type of its left operand.
    pub fn infix(self, operator: &'static str, right: Self) -> Self {
        Self::new(&self.ty.clone(), Op::Infix(operator), [self, right])
    }

    pub fn compare(self, operator: &'static str, right: Self) -> Self {
        Self::new(&Type::Bool, Op::Infix(operator), [self, right])
    }

    pub fn assign(self, operator: &'static str, value: Self) -> Self {
        Self::new(&self.ty.clone(), Op::Assign(operator), [self, value])
    }

    /// The same value, of which a compiler can tell nothing.
    pub fn hidden(self) -> Self {
        self.within(Op::Call("Check.Hide".into()))
    }

    pub fn by_ref(self) -> Self {
        self.within(Op::Pass(Passing::Ref))
    }

    /// Applies an operation that keeps the type.
    pub fn within(self, op: Op) -> Self {
        Self::new(&self.ty.clone(), op, [self])
    }
}
