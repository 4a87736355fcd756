//! Statements. A loop's counter belongs to its form and is never assigned, so no edit can make a loop endless.

use super::Expr;

pub type Block = Vec<Stmt>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stmt {
    pub form: Form,
    pub operands: Vec<Expr>,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A `ref` local if the operand is passed by reference.
    Declare(String),
    /// Declares a local of the operand's type, which has only the zeroing that its method's header asks for.
    Unassigned(String),
    Evaluate,
    /// Adds each operand to the checksum.
    Observe,
    /// Prints the checksum.
    Checkpoint,
    If,
    /// Counts between `start` and the operand.
    Loop {
        style: LoopStyle,
        counter: String,
        start: i32,
    },
    ForEach(String),
    /// A loop over two blocks, made of `goto`. The operand chooses where to enter, so it is irreducible.
    Tangle(String),
    /// A block with this label after it.
    Labelled(String),
    /// Its one block holds only `Case`s.
    Switch,
    /// `default` has no label.
    Case {
        label: Option<i32>,
        falls_through: bool,
    },
    /// Its second block holds only `Catch`es and a `Finally`.
    Try,
    /// The operand, if any, is a filter. A named exception goes into the checksum.
    Catch {
        class: &'static str,
        name: Option<String>,
    },
    Finally,
    /// Runs only the first few times that any such block is reached, which makes recursion safe.
    Fuelled,
    Jump(Jump),
    /// Throws this class, with the operand as its code.
    Throw(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum LoopStyle {
    Up,
    UpInclusive,
    Down,
    DoWhile,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Jump {
    Break,
    Continue,
    Goto(String),
    Rethrow,
    /// With the operand, if any.
    Return,
}

impl Stmt {
    pub fn new(form: Form, operands: impl Into<Vec<Expr>>, blocks: impl Into<Vec<Block>>) -> Self {
        Self { form, operands: operands.into(), blocks: blocks.into() }
    }

    pub fn evaluate(expr: Expr) -> Self {
        Self::new(Form::Evaluate, [expr], [])
    }

    pub fn declare(name: &str, value: Expr) -> Self {
        Self::new(Form::Declare(name.into()), [value], [])
    }

    pub fn when(condition: Expr, block: impl Into<Block>) -> Self {
        Self::new(Form::If, [condition], [block.into()])
    }

    pub fn observe(scalars: impl Into<Vec<Expr>>) -> Self {
        Self::new(Form::Observe, scalars, [])
    }
}
