//! The Pareto frontier of two costs.

/// Whether none of `all` is as cheap as `point` in both costs, and cheaper in one.
pub fn is_on_frontier(point: (f64, f64), all: &[(f64, f64)]) -> bool {
    !all.iter().any(|&other| other != point && other.0 <= point.0 && other.1 <= point.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trade_offs_and_ties_stay() {
        let all = [(1.0, 1.0), (1.1, 0.8), (1.1, 0.8), (1.1, 0.9), (1.2, 0.8)];
        assert_eq!(all.map(|point| is_on_frontier(point, &all)), [true, true, true, false, false]);
    }
}
