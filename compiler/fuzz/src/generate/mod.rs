//! Makes a program from a seed, whose last digit chooses the topic.

mod dispatch;
mod grids;
mod hierarchy;
mod layouts;
mod literals;
mod mixed;
mod parts;
mod shapes;
mod unwinding;
mod zeroing;

use crate::ast::Program;
use crate::dice::Dice;

/// What a program explores. Some faults need a rare combination of constructs, which a mixed program would seldom hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, clap::ValueEnum)]
#[strum(serialize_all = "lowercase")]
pub enum Topic {
    Mixed,
    Dispatch,
    Unwinding,
    Layouts,
    Grids,
    Zeroing,
}

impl Topic {
    pub fn of(seed: u64) -> Self {
        match seed % 10 {
            0..=2 => Self::Mixed,
            3 | 4 => Self::Dispatch,
            5 => Self::Unwinding,
            6 | 7 => Self::Layouts,
            8 => Self::Grids,
            _ => Self::Zeroing,
        }
    }
}

pub fn generate(seed: u64) -> Program {
    let write = match Topic::of(seed) {
        Topic::Mixed => mixed::write,
        Topic::Dispatch => dispatch::write,
        Topic::Unwinding => unwinding::write,
        Topic::Layouts => layouts::write,
        Topic::Grids => grids::write,
        Topic::Zeroing => zeroing::write,
    };
    let (declarations, entry) = write(&Dice::new(seed));
    Program { name: format!("P{seed}"), declarations, entry }
}
