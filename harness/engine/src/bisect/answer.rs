//! What a bisection found.

use pgoc_contract::decision::{DecisionIds, DecisionRecord};
use pgolab_model::{Failure, Side};
use pgolab_stats::Ratio;

use super::share::Share;

pub struct Answer {
    pub difference: Difference,
    pub finding: Finding,
}

pub enum Difference {
    /// The two cells give one binary.
    SameBinary,
    /// The base's and the head's.
    Counts([f64; 2]),
    /// The head's over the base's.
    Time(Ratio),
    /// The side whose result is wrong, if there is one.
    Result(Option<(Side, Failure)>),
}

pub enum Finding {
    /// There is no difference, or it is too small to find.
    Nothing,
    /// It remains when all the suspects of either side are skipped.
    NotInDecisions { suspects: usize },
    /// The suspects of this side account for it together, and no few of them do.
    Spread { side: Side, suspects: usize },
    /// The trials contradicted each other, or fresh samples did not bear them out.
    Unconfirmed,
    Culprits {
        /// The side that takes them.
        side: Side,
        suspects: usize,
        culprits: Vec<Culprit>,
        /// A result has none.
        share: Option<Share>,
        /// The value of `skip_decisions` that takes the difference out of that side.
        setting: DecisionIds,
    },
}

#[derive(Clone)]
pub struct Culprit {
    pub decision: DecisionRecord,
    /// The decisions that it lies within, innermost first.
    pub within: Vec<DecisionRecord>,
}
