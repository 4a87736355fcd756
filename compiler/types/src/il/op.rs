//! IL operations, with short and typed encodings folded together.

use std::cmp::Ordering;

use crate::{Primitive, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    pub relation: Relation,
    /// For floating point: true when unordered.
    pub unsigned: bool,
}

impl Relation {
    pub fn signed(self) -> Comparison {
        Comparison { relation: self, unsigned: false }
    }

    pub fn unsigned(self) -> Comparison {
        Comparison { relation: self, unsigned: true }
    }

    /// The relation that holds between ordered operands exactly when this one does not.
    pub fn negated(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Less => Self::GreaterOrEqual,
            Self::LessOrEqual => Self::Greater,
            Self::Greater => Self::LessOrEqual,
            Self::GreaterOrEqual => Self::Less,
        }
    }

    /// The same relation, with its operands the other way round.
    pub fn swapped(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
        }
    }

    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::GreaterOrEqual => ordering.is_ge(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    DivideUnsigned,
    Remainder,
    RemainderUnsigned,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
}

/// The type that a load or store names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Primitive(Primitive),
    Reference,
    Typed(Token),
}

/// Branch targets are byte offsets from the start of the method. Prefixes are operations of their own.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// Also `break`, and the prefixes that make no difference here: `unaligned.` and `no.`.
    Nop,
    Constrained(Token),
    Readonly,
    Tail,
    Volatile,

    LoadArgument(u16),
    ArgumentAddress(u16),
    StoreArgument(u16),
    LoadLocal(u16),
    LocalAddress(u16),
    StoreLocal(u16),
    Duplicate,
    Pop,

    Null,
    Int32(i32),
    Int64(i64),
    Float32(f32),
    Float64(f64),
    String(Token),
    LoadToken(Token),
    SizeOf(Token),

    Arithmetic(Arithmetic),
    Checked {
        op: Arithmetic,
        unsigned: bool,
    },
    Negate,
    Not,
    Compare(Comparison),
    Convert(Primitive),
    ConvertChecked {
        to: Primitive,
        from_unsigned: bool,
    },
    UnsignedToFloat,
    CheckFinite,

    Branch(u32),
    BranchIf(bool, u32),
    BranchCompare(Comparison, u32),
    Switch(Box<[u32]>),
    Return,
    Throw,
    Rethrow,
    Leave(u32),
    EndFinally,
    EndFilter,

    Call(Token),
    CallVirtual(Token),
    CallIndirect(Token),
    Jump(Token),
    NewObject(Token),
    LoadFunction(Token),
    LoadVirtualFunction(Token),

    LoadIndirect(Element),
    StoreIndirect(Element),
    CopyObject(Token),
    InitObject(Token),
    CopyBlock,
    InitBlock,
    StackAllocate,

    LoadField(Token),
    FieldAddress(Token),
    StoreField(Token),
    LoadStatic(Token),
    StaticAddress(Token),
    StoreStatic(Token),

    NewArray(Token),
    LoadLength,
    LoadElement(Element),
    ElementAddress(Token),
    StoreElement(Element),

    Cast(Token),
    IsInstance(Token),
    Box(Token),
    Unbox(Token),
    UnboxAny(Token),

    MakeTypedReference(Token),
    TypedReferenceValue(Token),
    TypedReferenceType,
    ArgumentList,
}

impl Op {
    pub fn targets(&self) -> &[u32] {
        match self {
            Self::Branch(target) | Self::BranchIf(_, target) | Self::BranchCompare(_, target) | Self::Leave(target) => {
                std::slice::from_ref(target)
            }
            Self::Switch(targets) => targets,
            _ => &[],
        }
    }

    /// Whether the next instruction can run after this one.
    pub fn falls_through(&self) -> bool {
        use Op::*;
        !matches!(self, Branch(_) | Leave(_) | Return | Throw | Rethrow | EndFinally | EndFilter | Jump(_))
    }

    /// How many entries it pops, and whether it pushes one. Calls and `ret` depend on a signature, and give nothing.
    pub fn plain_stack_effect(&self) -> (usize, bool) {
        use Op::*;
        match self {
            Nop | Constrained(_) | Readonly | Tail | Volatile | Branch(_) | Leave(_) | EndFinally | Rethrow => {
                (0, false)
            }
            Call(_) | CallVirtual(_) | CallIndirect(_) | NewObject(_) | Jump(_) | Return => (0, false),
            LoadArgument(_) | ArgumentAddress(_) | LoadLocal(_) | LocalAddress(_) | LoadStatic(_)
            | StaticAddress(_) => (0, true),
            Duplicate | Null | Int32(_) | Int64(_) | Float32(_) | Float64(_) | String(_) => (0, true),
            LoadToken(_) | SizeOf(_) | LoadFunction(_) | ArgumentList => (0, true),
            StoreArgument(_) | StoreLocal(_) | StoreStatic(_) | Pop | InitObject(_) => (1, false),
            BranchIf(..) | Switch(_) | Throw | EndFilter => (1, false),
            Negate | Not | Convert(_) | ConvertChecked { .. } | UnsignedToFloat | CheckFinite | StackAllocate => {
                (1, true)
            }
            LoadVirtualFunction(_) | LoadIndirect(_) | LoadField(_) | FieldAddress(_) | NewArray(_) | LoadLength => {
                (1, true)
            }
            Cast(_) | IsInstance(_) | Box(_) | Unbox(_) | UnboxAny(_) => (1, true),
            MakeTypedReference(_) | TypedReferenceValue(_) | TypedReferenceType => (1, true),
            BranchCompare(..) | StoreIndirect(_) | CopyObject(_) | StoreField(_) => (2, false),
            Arithmetic(_) | Checked { .. } | Compare(_) | LoadElement(_) | ElementAddress(_) => (2, true),
            CopyBlock | InitBlock | StoreElement(_) => (3, false),
        }
    }

    pub fn ends_block(&self) -> bool {
        !self.falls_through() || matches!(self, Self::BranchIf(..) | Self::BranchCompare(..) | Self::Switch(_))
    }
}
