//! The search, as a pure function over an oracle. It knows nothing of compilers or of timing.

use anyhow::Result;
use itertools::Itertools;

/// A difference that needs more decisions than this counts as spread.
pub const MOST_CULPRITS: usize = 4;

#[derive(Debug, PartialEq)]
pub(super) enum Found {
    /// Skipping these closes the gap, and none of them can be spared.
    Culprits(Vec<usize>),
    /// Skipping every suspect does not close it.
    Absent,
    Spread,
    /// The oracle went back on an answer.
    Unsteady,
}

/// Finds few of the suspects `0..count` whose skipping closes the gap. The oracle says whether skipping a set does.
///
/// It looks for the shortest prefix that closes the gap, whose last member must then be a culprit. With that one always
/// skipped, it goes on among the earlier ones. So of two suspects that would each do, it finds the earlier.
pub(super) fn find_culprits(count: usize, mut closes_gap: impl FnMut(&[usize]) -> Result<bool>) -> Result<Found> {
    let mut closes_with = |prefix: usize, culprits: &[usize]| {
        closes_gap(&(0..prefix).chain(culprits.iter().copied().sorted()).collect_vec())
    };
    if count == 0 || !closes_with(count, &[])? {
        return Ok(Found::Absent);
    }
    let (mut culprits, mut enough) = (Vec::new(), count);
    loop {
        let mut too_few = 0;
        while enough - too_few > 1 {
            let middle = too_few.midpoint(enough);
            if closes_with(middle, &culprits)? { enough = middle } else { too_few = middle }
        }
        enough -= 1;
        culprits.push(enough);
        if closes_with(0, &culprits)? {
            break;
        }
        // One false yes would have led away from the real culprits, so the last yes is asked again.
        if enough == 0 || !closes_with(enough, &culprits)? {
            return Ok(Found::Unsteady);
        }
        if culprits.len() == MOST_CULPRITS {
            return Ok(Found::Spread);
        }
    }
    // One false no would have added a suspect that is not needed.
    for doubted in culprits.clone() {
        let others = culprits.iter().copied().filter(|&it| it != doubted).collect_vec();
        if !others.is_empty() && closes_with(0, &others)? {
            culprits = others;
        }
    }
    Ok(Found::Culprits(culprits.into_iter().sorted().collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SUSPECTS: usize = 200;

    fn search(mut closes_gap: impl FnMut(&[usize]) -> bool) -> Found {
        find_culprits(SUSPECTS, |skipped| Ok(closes_gap(skipped))).unwrap()
    }

    #[test]
    fn one_culprit_is_found_wherever_it_is_in_ten_trials() {
        for culprit in 0..SUSPECTS {
            let mut trials = 0;
            let found = search(|skipped| {
                trials += 1;
                skipped.contains(&culprit)
            });
            assert_eq!(found, Found::Culprits(vec![culprit]));
            assert!(trials <= 10, "{trials}");
        }
    }

    #[test]
    fn two_that_must_both_be_skipped_are_both_found() {
        assert_eq!(search(|skipped| skipped.contains(&0) && skipped.contains(&150)), Found::Culprits(vec![0, 150]));
    }

    #[test]
    fn of_two_that_cost_only_together_one_is_enough() {
        assert_eq!(search(|skipped| skipped.contains(&17) || skipped.contains(&150)), Found::Culprits(vec![17]));
    }

    #[test]
    fn a_cost_that_many_share_is_spread() {
        assert_eq!(search(|skipped| skipped.len() > SUSPECTS / 2), Found::Spread);
    }

    #[test]
    fn a_gap_that_nothing_closes_is_in_no_decision() {
        assert_eq!(search(|_| false), Found::Absent);
        assert_eq!(find_culprits(0, |_| unreachable!()).unwrap(), Found::Absent);
    }

    #[test]
    fn one_wrong_answer_names_no_innocent_unless_it_is_about_that_one_alone() {
        for (culprit, wrong_turn) in (0..SUSPECTS).cartesian_product(1..10) {
            let mut turns = 0..;
            let found = search(|skipped| {
                let is_wrong = turns.next() == Some(wrong_turn) && skipped.len() > 1;
                skipped.contains(&culprit) != is_wrong
            });
            assert!([Found::Culprits(vec![culprit]), Found::Unsteady].contains(&found), "{culprit}: {found:?}");
        }
    }
}
