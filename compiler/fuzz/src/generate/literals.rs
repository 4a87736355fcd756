//! Constants, crowded at the boundaries of each type.

use crate::ast::{Expr, Number, Op, Type};
use crate::dice::Dice;

/// Powers of two at which a type ends, or a real stops holding every integer.
const EDGES: [u32; 10] = [7, 8, 15, 16, 24, 31, 32, 53, 63, 64];

pub(super) fn literal(number: Number, dice: &Dice) -> Expr {
    if number.is_real() { real(number, dice) } else { integer(number, whole(number.bits(), dice)) }
}

/// Keeps the low bits of `value`.
pub(super) fn integer(number: Number, value: i128) -> Expr {
    let unused = 128 - number.bits();
    let value = if number.is_unsigned() { value & ((1 << number.bits()) - 1) } else { value << unused >> unused };
    let text = match number {
        Number::Int => value.to_string(),
        Number::UInt => format!("{value}U"),
        Number::Long => format!("{value}L"),
        Number::ULong => format!("{value}UL"),
        // Roslyn allows these only 32 bits unless told otherwise.
        Number::NInt | Number::NUInt => format!("unchecked(({number})({value}))"),
        _ if value < 0 => format!("({number})({value})"),
        _ => format!("({number}){value}"),
    };
    Expr::new(&Type::Number(number), Op::Literal(text), [])
}

fn whole(bits: u32, dice: &Dice) -> i128 {
    let near = |power: u32| (1 << power) + dice.pick(&[-1, -1, 0, 0, 1]);
    let magnitude = dice.attempt(&[
        (30, &|| Some(dice.pick(&[0, 1, 1, 2, 3]))),
        (20, &|| Some(dice.range(4..=100) as i128)),
        (10, &|| Some(near(bits - 1))),
        (15, &|| dice.among(EDGES.into_iter().filter(|&edge| edge <= bits)).map(near)),
        (8, &|| Some(near(dice.range(2..=bits as usize - 1) as u32))),
        (12, &|| Some(dice.bits().into())),
    ]);
    magnitude.unwrap_or_default() * if dice.percent(25) { -1 } else { 1 }
}

fn real(number: Number, dice: &Dice) -> Expr {
    let text = if dice.percent(12) {
        let name = dice.pick(&["NaN", "PositiveInfinity", "NegativeInfinity", "MaxValue", "MinValue", "Epsilon"]);
        format!("{number}.{name}")
    } else {
        let value = (whole(64, dice) as f64 + dice.pick(&[0.0, 0.0, 0.0, 0.5, -0.5, 0.1, 0.999]))
            * dice.pick(&[1.0, 1.0, 1.0, 1.0, 1.0, -1.0, 1e-9]);
        if number == Number::Float { format!("{:?}f", value as f32) } else { format!("{value:?}d") }
    };
    Expr::new(&Type::Number(number), Op::Literal(text), [])
}
