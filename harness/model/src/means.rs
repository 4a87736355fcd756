//! Means over benchmarks, in which many cases of one thing do not outvote the rest.

use itertools::Itertools;
use pgolab_stats::Ratio;

/// A benchmark's ratio, with the names that say what it is a case of.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub program: &'a str,
    pub benchmark: &'a str,
    pub ratio: Ratio,
}

/// The geometric mean over the programs, of each one's mean over its methods, of each one's mean over its parameters.
/// `None` if there are no terms.
pub fn mean(terms: &[Term<'_>]) -> Option<Ratio> {
    let of_method = |terms: &[Term<'_>]| Ratio::geometric_mean(&terms.iter().map(|term| term.ratio).collect_vec());
    let of_program = |terms: &[Term<'_>]| {
        let methods = terms.chunk_by(|one, other| one.method() == other.method());
        Ratio::geometric_mean(&methods.filter_map(of_method).collect_vec())
    };
    let sorted = terms.iter().copied().sorted_by_key(|term| (term.program, term.method())).collect_vec();
    let programs = sorted.chunk_by(|one, other| one.program == other.program);
    Ratio::geometric_mean(&programs.filter_map(of_program).collect_vec())
}

impl<'a> Term<'a> {
    /// The benchmark's name, without its program and its parameters.
    fn method(&self) -> &'a str {
        let own = self.benchmark.strip_prefix(self.program).unwrap_or(self.benchmark);
        own.split(['(', '#']).next().unwrap_or(own)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_parameters_count_as_one_method_and_many_methods_as_one_program() {
        let ratios = [("a:M(N=1)", 16.0), ("b", 1.0), ("a:M(N=2)", 16.0), ("a:Other", 1.0), ("a:M(N=3)", 16.0)];
        let terms =
            ratios.map(|(benchmark, ratio)| Term { program: &benchmark[..1], benchmark, ratio: Ratio::exactly(ratio) });
        let found = mean(&terms).unwrap();
        assert!((found.estimate - 2.0).abs() < 1e-9, "{found:?}");
    }
}
