//! The conversions and bit counts that are too rare for a template. The interpreter calls them, with raw bits.

use std::convert::identity;

use pgoc_ir::{Kind, Unary};

trait Bits {
    fn of(bits: u64) -> Self;
    fn bits(self) -> u64;
}

macro_rules! bits {
    ($($ty:ty: $of:expr, $bits:expr;)+) => {$(
        impl Bits for $ty {
            fn of(bits: u64) -> Self {
                $of(bits as _)
            }

            fn bits(self) -> u64 {
                $bits(self) as u64
            }
        }
    )+};
}

bits! {
    f32: f32::from_bits, f32::to_bits;
    f64: f64::from_bits, f64::to_bits;
    i32: identity::<i32>, identity;
    i64: identity::<i64>, identity;
    u32: identity::<u32>, identity;
    u64: identity::<u64>, identity;
}

/// The address of a C function that computes this from the bits of a `$from`.
macro_rules! function {
    ($from:ty, $compute:expr) => {{
        extern "C" fn function(bits: u64) -> u64 {
            let compute: fn($from) -> _ = $compute;
            compute(<$from>::of(bits)).bits()
        }
        function as *const () as i64
    }};
}

/// Rust's `as` rounds and saturates just as the IR does.
pub fn unary(op: Unary, from: Kind, to: Kind) -> i64 {
    macro_rules! method {
        ($narrow:ty, $wide:ty, $name:ident) => {
            if from.bits() == 32 { function!($narrow, <$narrow>::$name) } else { function!($wide, <$wide>::$name) }
        };
    }
    macro_rules! convert {
        ($narrow:ty, $wide:ty => $to_narrow:ty, $to_wide:ty) => {
            match (from.bits(), to.bits()) {
                (32, 32) => function!($narrow, |it| it as $to_narrow),
                (32, _) => function!($narrow, |it| it as $to_wide),
                (_, 32) => function!($wide, |it| it as $to_narrow),
                _ => function!($wide, |it| it as $to_wide),
            }
        };
    }
    match op {
        Unary::SignedToFloat => convert!(i32, i64 => f32, f64),
        Unary::UnsignedToFloat => convert!(u32, u64 => f32, f64),
        Unary::FloatToSigned => convert!(f32, f64 => i32, i64),
        Unary::FloatToUnsigned => convert!(f32, f64 => u32, u64),
        Unary::ResizeFloat if to == Kind::F64 => function!(f32, f64::from),
        Unary::ResizeFloat => function!(f64, |it| it as f32),
        Unary::SquareRoot => method!(f32, f64, sqrt),
        Unary::Floor => method!(f32, f64, floor),
        Unary::Ceiling => method!(f32, f64, ceil),
        Unary::RoundToZero => method!(f32, f64, trunc),
        Unary::RoundToEven => method!(f32, f64, round_ties_even),
        Unary::SwapBytes => method!(u32, u64, swap_bytes),
        Unary::LeadingZeros => method!(u32, u64, leading_zeros),
        Unary::TrailingZeros => method!(u32, u64, trailing_zeros),
        Unary::PopulationCount => method!(u32, u64, count_ones),
        _ => unreachable!("{op} has a template"),
    }
}
