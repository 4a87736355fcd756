//! The typed syntax tree of a generated program.
//!
//! Every node keeps its children in plain lists, so that the shrinker can edit a tree without knowing each form. Every
//! generated name is a letter and a number, and means one thing in its whole program.

mod expr;
mod stmt;
mod types;

pub use expr::{Expr, Op};
pub use stmt::{Block, Form, Jump, LoopStyle, Stmt};
pub use types::{Generic, Number, Passing, Type, Wrapper};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Program {
    /// Its namespace, and the argument that makes a batch run it.
    pub name: String,
    pub declarations: Vec<Declaration>,
    /// The body of its `Run` method.
    pub entry: Block,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Declaration {
    Delegate {
        name: String,
        result: Type,
        parameters: Vec<Parameter>,
    },
    /// `keywords` may start with attributes, and `name` may end with type parameters.
    Type {
        keywords: String,
        name: String,
        bases: Vec<Type>,
        members: Vec<Member>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Member {
    Field {
        name: String,
        ty: Type,
        is_static: bool,
    },
    /// Passes its parameters on if there is a base class.
    Constructor {
        calls_base: bool,
        function: Function,
    },
    StaticConstructor(Block),
    Method(Method),
    /// A member with no parts to shrink. One that `is_original` takes the others of its name with it when it goes.
    Verbatim {
        name: String,
        is_original: bool,
        text: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Method {
    pub name: String,
    pub role: Role,
    /// A member of `MethodImplOptions`.
    pub inlining: Option<&'static str>,
    pub generic: Option<Generic>,
    pub result: Type,
    pub function: Function,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    Static,
    Instance,
    Virtual,
    /// An interface's method with no body.
    Abstract,
    Override,
    /// Implements an interface's method.
    Implementation {
        is_virtual: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub body: Block,
    /// Returned at the end. It is kept out of the body so that no edit can leave a path without a result.
    pub result: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Parameter {
    pub name: String,
    pub passing: Passing,
    pub ty: Type,
}
