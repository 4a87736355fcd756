//! Means over the rows of a summary.

use pgolab_model::means::{self, Term};
use pgolab_stats::Ratio;

use crate::summary::SummaryRow;

/// Each program counts equally. `None` if there are no rows, or if one has no ratio.
pub(crate) fn mean<'a>(ratios: impl IntoIterator<Item = (&'a SummaryRow, Option<Ratio>)>) -> Option<Ratio> {
    let term = |(row, ratio): (&'a SummaryRow, Option<Ratio>)| {
        Some(Term { program: &row.program, benchmark: &row.benchmark, ratio: ratio? })
    };
    means::mean(&ratios.into_iter().map(term).collect::<Option<Vec<_>>>()?)
}
