//! Mathematics and bit twiddling.

use pgoc_ir::{Binary, Callee, Kind, Unary, Value};
use pgoc_types::Primitive;

use super::{Expansion, Use};
use crate::import::Importer;

/// The method, and its C functions for double and for float. CoreCLR calls the same ones, so every digit agrees.
const MATH_LIBRARY: &[(&str, &str, &str)] = &[
    ("Acos", "acos", "acosf"),
    ("Acosh", "acosh", "acoshf"),
    ("Asin", "asin", "asinf"),
    ("Asinh", "asinh", "asinhf"),
    ("Atan", "atan", "atanf"),
    ("Atan2", "atan2", "atan2f"),
    ("Atanh", "atanh", "atanhf"),
    ("Cbrt", "cbrt", "cbrtf"),
    ("Cos", "cos", "cosf"),
    ("Cosh", "cosh", "coshf"),
    ("Exp", "exp", "expf"),
    ("FusedMultiplyAdd", "fma", "fmaf"),
    ("Log", "log", "logf"),
    ("Log10", "log10", "log10f"),
    ("Log2", "log2", "log2f"),
    ("Pow", "pow", "powf"),
    ("Sin", "sin", "sinf"),
    ("Sinh", "sinh", "sinhf"),
    ("Tan", "tan", "tanf"),
    ("Tanh", "tanh", "tanhf"),
];

impl Importer<'_> {
    pub(super) fn math_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        let signature = call.method.signature();
        let Some(number) = signature.parameters.first().and_then(|ty| ty.primitive()).filter(|_| !signature.has_this)
        else {
            return Ok(None);
        };
        let (first, is_unary) = (call.scalar(0)?, call.arguments.len() == 1);
        let kind = self.body.kind(first);
        let op = match call.name {
            "ConvertToInteger" | "ConvertToIntegerNative" => {
                let to = call.type_argument(0)?.primitive().filter(|to| to.size() >= 4 && !to.is_float());
                // But for its vector conversions, the class library passes only numbers that are in range.
                let may_overflow = self.is_outside_library() || self.method.name().ends_with("Native");
                if let Some(to) = to.filter(|_| call.name.ends_with("Native") && may_overflow) {
                    return self.convert_natively(first, to);
                }
                return Ok(to.map(|to| self.convert(first, to).into()));
            }
            _ if !number.is_float() => return Ok(None),
            "Sqrt" => Unary::SquareRoot,
            "Abs" => Unary::Absolute,
            "Floor" => Unary::Floor,
            "Ceiling" => Unary::Ceiling,
            "Truncate" => Unary::RoundToZero,
            "Round" if is_unary => Unary::RoundToEven,
            name => {
                let row = MATH_LIBRARY.iter().find(|row| row.0 == name && call.method.il_size() == 0);
                let Some(&(_, double, float)) = row else { return Ok(None) };
                let function = if kind == Kind::F32 { float } else { double };
                return self.call_as(Callee::Math(function), call.method, call.arguments).map(Some);
            }
        };
        Ok(Some(self.unary(op, first, kind).into()))
    }

    fn convert_natively(&mut self, number: Value, to: Primitive) -> Expansion {
        let helper = match (to.size(), to.is_signed()) {
            (4, true) => "ToInt32",
            (4, false) => "ToUInt32",
            (_, true) => "ToInt64",
            (_, false) => "ToUInt64",
        };
        let number = self.coerce(number, Kind::F64)?;
        self.call(self.universe.support_method("Pgoc.NativeConversions", helper), &[number.into()]).map(Some)
    }

    /// `Matrix4x4.Invert` rounds otherwise without SSE. It takes its SSE path, whose one instruction has an overlay.
    pub(super) fn inverts_matrix(&self) -> bool {
        self.method.owner().full_name() == "System.Numerics.Matrix4x4+Impl" && self.method.name().contains("Invert")
    }

    pub(super) fn bit_intrinsic(&mut self, call: Use<'_>) -> Expansion {
        let number = call.method.signature().parameters.first().and_then(|ty| ty.primitive());
        if !number.is_some_and(|number| number.size() >= 4 && !number.is_float()) {
            return Ok(None);
        }
        let value = call.scalar(0)?;
        let kind = self.body.kind(value);
        let count = match call.name {
            "ReverseEndianness" => return Ok(Some(self.unary(Unary::SwapBytes, value, kind).into())),
            "RotateLeft" => return Ok(Some(self.binary(Binary::RotateLeft, value, call.scalar(1)?).into())),
            "RotateRight" => return Ok(Some(self.binary(Binary::RotateRight, value, call.scalar(1)?).into())),
            "LeadingZeroCount" => self.unary(Unary::LeadingZeros, value, kind),
            "TrailingZeroCount" => self.unary(Unary::TrailingZeros, value, kind),
            "PopCount" => self.unary(Unary::PopulationCount, value, kind),
            "Log2" => {
                let non_zero = self.binary_constant(Binary::Or, value, 1);
                let zeros = self.unary(Unary::LeadingZeros, non_zero, kind);
                self.binary_constant(Binary::Xor, zeros, i64::from(kind.bits() - 1))
            }
            _ => return Ok(None),
        };
        Ok(Some(self.coerce(count, Kind::I32)?.into()))
    }
}
