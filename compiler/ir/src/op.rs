//! The operations, and what each may do.

use std::sync::Arc;

use pgoc_types::{Assembly, Field, Method, Primitive, Scalar, Type};
use smallvec::SmallVec;

use crate::{Comparison, Slot, Value};

/// What a value is to the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    I32,
    I64,
    F32,
    F64,
}

impl Kind {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub fn bits(self) -> u32 {
        if matches!(self, Self::I32 | Self::F32) { 32 } else { 64 }
    }
}

/// How a value lies in memory. Narrow integers are extended when loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Access {
    I8,
    U8,
    I16,
    U16,
    I32,
    I64,
    F32,
    F64,
}

impl Access {
    pub fn kind(self) -> Kind {
        match self {
            Self::I64 => Kind::I64,
            Self::F32 => Kind::F32,
            Self::F64 => Kind::F64,
            _ => Kind::I32,
        }
    }

    pub fn size(self) -> u32 {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    pub fn is_narrow(self) -> bool {
        self.size() < 4
    }
}

impl From<Kind> for Access {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::I32 => Self::I32,
            Kind::I64 => Self::I64,
            Kind::F32 => Self::F32,
            Kind::F64 => Self::F64,
        }
    }
}

impl From<Primitive> for Access {
    fn from(primitive: Primitive) -> Self {
        use Primitive::*;
        match primitive {
            SByte => Self::I8,
            Boolean | Byte => Self::U8,
            Int16 => Self::I16,
            Char | UInt16 => Self::U16,
            Int32 | UInt32 => Self::I32,
            Int64 | UInt64 | IntPtr | UIntPtr => Self::I64,
            Single => Self::F32,
            Double => Self::F64,
        }
    }
}

impl From<Scalar> for Access {
    fn from(scalar: Scalar) -> Self {
        if let Scalar::Primitive(primitive) = scalar { primitive.into() } else { Self::I64 }
    }
}

/// An address that is known once the image is laid out. Different symbols have different addresses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Code(Method),
    Descriptor(Type),
    /// The `System.Type` object.
    TypeObject(Type),
    /// A `System.String` object.
    String(Arc<[u16]>),
    /// The storage of a static field.
    Static(Field),
    /// The table of a program's embedded resources.
    Resources(Assembly),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Unary {
    Negate,
    Not,
    /// Wraps to a narrow integer.
    #[strum(to_string = "narrow.{0}")]
    Narrow(Access),
    SignExtend,
    ZeroExtend,
    Truncate,
    SignedToFloat,
    UnsignedToFloat,
    /// Saturates, and turns NaN into 0.
    FloatToSigned,
    FloatToUnsigned,
    ResizeFloat,
    Bitcast,
    SquareRoot,
    Absolute,
    Floor,
    Ceiling,
    RoundToZero,
    RoundToEven,
    SwapBytes,
    LeadingZeros,
    TrailingZeros,
    PopulationCount,
}

/// Shift counts are I32, and wrap at the operand's width. A division must come after the checks that make it safe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    MultiplyHighUnsigned,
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
    RotateLeft,
    RotateRight,
}

impl Binary {
    pub fn is_shift(self) -> bool {
        use Binary::*;
        matches!(self, ShiftLeft | ShiftRight | ShiftRightUnsigned | RotateLeft | RotateRight)
    }

    pub fn is_commutative(self) -> bool {
        matches!(self, Self::Add | Self::Multiply | Self::And | Self::Or | Self::Xor)
    }
}

/// An exception that the machine itself raises. The support library has a `Throw…` method for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Fault {
    NullReference,
    IndexOutOfRange,
    Overflow,
    DivideByZero,
    ArrayTypeMismatch,
    InvalidCast,
    NullDelegateTarget,
}

/// A location in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Value,
    pub offset: i32,
}

impl Place {
    pub fn at(base: Value) -> Self {
        Self { base, offset: 0 }
    }

    pub fn plus(self, bytes: u32) -> Self {
        Self { offset: self.offset + bytes as i32, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    Direct(Method),
    /// Through the descriptor of the first argument, which is not null.
    Virtual(Method),
    /// Through the delegate in the first argument, which is not null. Names its `Invoke`.
    Delegate(Method),
    Pointer(Value),
    /// A function of the runtime, which neither throws nor calls back.
    Runtime(&'static str),
    /// A function of the C math library.
    Math(&'static str),
}

/// How often something runs for each entry to the body that holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Weight(u32);

impl Weight {
    pub fn new(runs: f64) -> Self {
        Self((runs as f32).min(f32::MAX).to_bits())
    }

    pub fn get(self) -> f64 {
        f32::from_bits(self.0).into()
    }

    pub fn times(self, factor: f64) -> Self {
        Self::new(self.get() * factor)
    }
}

/// Where a call came from, and what has happened to it since.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// Which inline brought it into this body, as the inliner numbers them. `None` for the body's own calls.
    pub inline: Option<u32>,
    pub il_offset: u32,
    pub is_in_loop: bool,
    pub is_in_try: bool,
    pub is_in_catch: bool,
    /// The virtual method or `Invoke` that the IL named, if the call has become direct.
    pub devirtualized_from: Option<Method>,
    /// A guard made it direct.
    pub is_guarded: bool,
    /// What a profile says about it.
    pub weight: Option<Weight>,
    /// The weight that it has for the inliner even if it is not hot, because a guess vouches for it.
    pub trusted_weight: Option<Weight>,
    /// The declared type of a virtual call's receiver, if that is known.
    pub receiver: Option<Type>,
    /// That receiver crossed a block boundary on the IL stack.
    pub has_spilled_receiver: bool,
    pub is_unboxed: bool,
    /// The IL asks for a tail call, and no argument points into the frame.
    pub is_tail: bool,
    /// The inliner has decided about it as it stands.
    pub is_settled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub callee: Callee,
    pub arguments: SmallVec<[Value; 4]>,
    /// An [`Op::SecondResult`], if it returns two scalars.
    pub second: Option<Value>,
    pub site: Site,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A block's parameter.
    Parameter,
    /// Defined by the call that names it, and listed in no block.
    SecondResult,
    /// A value that has been replaced. [`Body::resolve_aliases`](crate::Body::resolve_aliases) removes its uses.
    Alias(Value),

    /// An I32 is kept sign-extended, and a float as its bits.
    Constant(i64),
    Address(Symbol),
    SlotAddress(Slot),

    Unary(Unary, Value),
    Binary(Binary, Value, Value),
    /// Gives 0 or 1.
    Compare(Comparison, Value, Value),
    /// Whether adding, subtracting or multiplying gives the exact result.
    Fits {
        op: Binary,
        unsigned: bool,
        left: Value,
        right: Value,
    },
    Select {
        condition: Value,
        yes: Value,
        no: Value,
    },

    Load(Access, Place),
    Store(Access, Place, Value),
    /// The two ranges are the same, or do not overlap.
    Copy {
        to: Place,
        from: Place,
        size: u32,
    },
    Zero {
        to: Place,
        size: u32,
    },
    /// Zeroes a local on entry to the method that declares it.
    ClearSlot(Slot),

    /// Of an object that is not null.
    DescriptorOf(Value),
    /// The `System.Type` of a descriptor.
    TypeOf(Value),
    /// Of an array or string that is not null.
    Length(Value),
    /// The entry point of a virtual method, for an object that is not null.
    VirtualCode(Value, Method),
    /// The entry point of a delegate that is not null.
    DelegateCode(Value),
    /// What a delegate that is not null passes as its entry point's first argument.
    DelegateTarget(Value),
    /// Gives 0 for null.
    IsInstance(Value, Type),
    /// The same reference, which a test has shown to have that descriptor or, as a delegate, that entry point.
    Tested(Value, Symbol),

    /// A zeroed instance of a class, or box of a struct.
    New(Type),
    /// Takes the array's type and an I64 length.
    NewArray(Type, Value),
    NewDelegate {
        ty: Type,
        target: Value,
        code: Value,
    },

    /// Throws if the address lies in the first page: it is null, or a field or element of null.
    NullCheck(Value),
    /// Throws unless the value is non-zero.
    Check(Fault, Value),
    /// Throws unless the object is null or an instance of the type. For a value type, as `unbox` would have it.
    CastCheck(Value, Type),
    /// Throws unless the array can hold the reference. An array of exactly the type `safe_in` is known to.
    StoreCheck {
        array: Value,
        value: Value,
        safe_in: Option<Type>,
    },
    /// Runs the type's static constructor, unless that has begun already.
    Initialize(Type),

    /// In instrumented code, adds one to the counter at this address.
    Count(u32),
    /// Likewise, adds an address in the image to a histogram.
    CountAddress(u32, Value),

    Call(Box<Call>),
    /// The runtime's `Unwinding`, which holds the exception, in the block that a [`Handler`](crate::Handler) enters.
    Caught,
    Throw(Value),
    /// Takes what [`Op::Caught`] gave, and goes on unwinding to a catcher that is further out.
    Resume(Value),
    /// Code that the compiler does not support. It ends the program with this reason.
    Trap(Arc<str>),
}

/// The operands of an operation, by reference or by mutable reference.
macro_rules! visit_operands {
    ($op:expr, $visit:ident, $($borrow:tt)+) => {
        match $op {
            Op::Parameter | Op::SecondResult | Op::Constant(_) | Op::Address(_) | Op::SlotAddress(_) | Op::ClearSlot(_)
            | Op::New(_) | Op::Initialize(_) | Op::Caught | Op::Trap(_) | Op::Count(_) => {}
            Op::Alias(a) | Op::Unary(_, a) | Op::DescriptorOf(a) | Op::TypeOf(a) | Op::Length(a) | Op::VirtualCode(a, _)
            | Op::DelegateCode(a) | Op::DelegateTarget(a) | Op::IsInstance(a, _) | Op::NewArray(_, a) | Op::NullCheck(a)
            | Op::Check(_, a) | Op::CastCheck(a, _) | Op::Throw(a) | Op::Resume(a) | Op::Tested(a, _) | Op::CountAddress(_, a)
            | Op::Load(_, Place { base: a, .. }) | Op::Zero { to: Place { base: a, .. }, .. } => $visit(a),
            Op::Binary(_, a, b) | Op::Compare(_, a, b) | Op::Fits { left: a, right: b, .. }
            | Op::Store(_, Place { base: a, .. }, b) | Op::NewDelegate { target: a, code: b, .. }
            | Op::StoreCheck { array: a, value: b, .. }
            | Op::Copy { to: Place { base: a, .. }, from: Place { base: b, .. }, .. } => {
                $visit(a);
                $visit(b);
            }
            Op::Select { condition, yes, no } => [condition, yes, no].into_iter().for_each($visit),
            Op::Call(call) => {
                if let Callee::Pointer(code) = $($borrow)+ call.callee {
                    $visit(code);
                }
                ($($borrow)+ call.arguments).into_iter().for_each($visit);
            }
        }
    };
}

impl Op {
    pub fn for_each_operand(&self, mut visit: impl FnMut(Value)) {
        let mut visit = |operand: &Value| visit(*operand);
        visit_operands!(self, visit, &);
    }

    pub fn map_operands(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut visit = |operand: &mut Value| *operand = map(*operand);
        visit_operands!(self, visit, &mut);
    }

    pub fn as_call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }

    /// Running out of memory for a single object ends the program, so `New` does not count.
    pub fn can_throw(&self) -> bool {
        match self {
            Self::Call(call) => !matches!(call.callee, Callee::Runtime(_) | Callee::Math(_)),
            Self::NewArray(..) | Self::Throw(_) | Self::Resume(_) => true,
            _ => self.is_check(),
        }
    }

    /// Whether it does nothing when an equal operation has gone before.
    pub fn is_check(&self) -> bool {
        use Op::*;
        matches!(self, NullCheck(_) | Check(..) | CastCheck(..) | StoreCheck { .. } | Initialize(_))
    }

    /// Whether its result depends on its operands alone.
    pub fn is_pure(&self) -> bool {
        use Op::*;
        matches!(
            self,
            Constant(_)
                | Address(_)
                | SlotAddress(_)
                | Unary(..)
                | Binary(..)
                | Compare(..)
                | Fits { .. }
                | Select { .. }
                | DescriptorOf(_)
                | TypeOf(_)
                | Length(_)
                | VirtualCode(..)
                | DelegateCode(_)
                | DelegateTarget(_)
                | IsInstance(..)
                | Tested(..)
        )
    }

    /// Whether it must run even if its result is unused.
    pub fn has_effect(&self) -> bool {
        use Op::*;
        !self.is_pure()
            && !matches!(self, Parameter | SecondResult | Alias(_) | Load(..) | New(_) | NewDelegate { .. } | Caught)
    }
}
