//! The types that a generated program can use, and their C# spelling.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Number {
    SByte,
    Byte,
    Short,
    UShort,
    Char,
    Int,
    UInt,
    Long,
    ULong,
    NInt,
    NUInt,
    Float,
    Double,
}

impl Number {
    pub fn bits(self) -> u32 {
        match self {
            Self::SByte | Self::Byte => 8,
            Self::Short | Self::UShort | Self::Char => 16,
            Self::Int | Self::UInt | Self::Float => 32,
            Self::Long | Self::ULong | Self::NInt | Self::NUInt | Self::Double => 64,
        }
    }

    pub fn is_real(self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_unsigned(self) -> bool {
        matches!(self, Self::Byte | Self::UShort | Self::Char | Self::UInt | Self::ULong | Self::NUInt)
    }

    /// The type in which C# does arithmetic on it.
    pub fn promoted(self) -> Self {
        if self.bits() < 32 { Self::Int } else { self }
    }
}

/// What makes a type out of another. `Cell` is a generic class and `Pair` a generic struct, both in `Check.cs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Wrapper {
    Array,
    Span,
    Nullable,
    Cell,
    Pair,
}

/// Structs and classes share one numbering.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Bool,
    Number(Number),
    Object,
    Struct(usize),
    Class(usize),
    Interface(usize),
    Delegate(usize),
    /// The one type parameter of a generic method.
    Parameter,
    Of(Wrapper, Box<Type>),
    /// Any other, as C# spells it.
    Named(String),
}

impl Type {
    pub const INT: Self = Self::Number(Number::Int);

    pub fn named(spelling: impl ToString) -> Self {
        Self::Named(spelling.to_string())
    }

    pub fn wrapped(&self, wrapper: Wrapper) -> Self {
        Self::Of(wrapper, Box::new(self.clone()))
    }

    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Bool | Self::Number(_))
    }

    pub fn is_span(&self) -> bool {
        matches!(self, Self::Of(Wrapper::Span, _))
    }

    pub fn is_reference(&self) -> bool {
        matches!(self, Self::Object | Self::Class(_) | Self::Interface(_) | Self::Delegate(_))
            || matches!(self, Self::Of(Wrapper::Array | Wrapper::Cell, _))
    }

    /// Of an array or a span.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::Of(Wrapper::Array | Wrapper::Span, element) => Some(element),
            _ => None,
        }
    }

    pub fn substitute(&self, argument: &Self) -> Self {
        match self {
            Self::Parameter => argument.clone(),
            Self::Of(wrapper, inner) => inner.substitute(argument).wrapped(*wrapper),
            _ => self.clone(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Bool => f.write_str("bool"),
            Self::Number(number) => number.fmt(f),
            Self::Object => f.write_str("object"),
            Self::Struct(index) => write!(f, "S{index}"),
            Self::Class(index) => write!(f, "C{index}"),
            Self::Interface(index) => write!(f, "I{index}"),
            Self::Delegate(index) => write!(f, "D{index}"),
            Self::Parameter => f.write_str("T"),
            Self::Named(spelling) => f.write_str(spelling),
            Self::Of(Wrapper::Array, element) => write!(f, "{element}[]"),
            Self::Of(Wrapper::Nullable, value) => write!(f, "{value}?"),
            Self::Of(wrapper, argument) => write!(f, "{wrapper}<{argument}>"),
        }
    }
}

/// What a generic method asks of its type argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Generic {
    Free,
    Constrained(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Passing {
    #[strum(to_string = "")]
    Value,
    #[strum(to_string = "ref ")]
    Ref,
    #[strum(to_string = "in ")]
    In,
    #[strum(to_string = "out ")]
    Out,
}
