//! Means over benchmarks, in which many cases of one thing do not outvote the rest.

use itertools::Itertools;
use pgolab_stats::Ratio;

use crate::summary::SummaryRow;

/// The geometric mean over the programs, of each one's mean over its methods, of each one's mean over its parameters.
/// The rows of a program must be next to each other. `None` if there are none, or if one has no ratio.
pub(crate) fn mean<'a>(ratios: impl IntoIterator<Item = (&'a SummaryRow, Option<Ratio>)>) -> Option<Ratio> {
    let rows: Vec<_> = ratios.into_iter().map(|(row, ratio)| Some((row, ratio?))).collect::<Option<_>>()?;
    let of_program = |rows: &[(&SummaryRow, Ratio)]| {
        let by_method = rows.iter().map(|(row, ratio)| (method_of(row), *ratio)).into_group_map();
        let means =
            by_method.into_iter().sorted_by_key(|&(method, _)| method).map(|(_, it)| Ratio::geometric_mean(&it));
        Ratio::geometric_mean(&means.flatten().collect_vec())
    };
    let programs = rows.chunk_by(|(one, _), (other, _)| one.program == other.program);
    Ratio::geometric_mean(&programs.filter_map(of_program).collect_vec())
}

/// A benchmark's name, without its program and its parameters.
fn method_of(row: &SummaryRow) -> &str {
    let own = row.benchmark.strip_prefix(&row.program).unwrap_or(&row.benchmark);
    own.split(['(', '#']).next().unwrap_or(own)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_parameters_count_as_one_method_and_many_methods_as_one_program() {
        let row = |(benchmark, size): (&str, f64)| SummaryRow {
            benchmark: benchmark.into(),
            program: benchmark[..1].into(),
            size_ratio: Some(size),
            ..SummaryRow::default()
        };
        let rows = [("a:M(N=1)", 16.0), ("a:M(N=2)", 16.0), ("a:M(N=3)", 16.0), ("a:Other", 1.0), ("b", 1.0)].map(row);
        let found = mean(rows.iter().map(|row| (row, row.size_ratio.map(Ratio::exactly)))).unwrap();
        assert!((found.estimate - 2.0).abs() < 1e-9, "{found:?}");
    }
}
