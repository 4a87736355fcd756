//! Splits a sweep among machines. Every shard works out the same split by itself, so they need not talk.
//!
//! The work is a list: each benchmark in turn, in each distinct cell. A shard takes one stretch of it, and the baseline
//! of every benchmark that it touches. Cuts fall between benchmarks unless that is too uneven, because a shard cannot
//! know which of another's cells give a binary that it has too.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::experiment::{Cell, Experiment};

/// How much longer the longest shard may get, for the sake of keeping benchmarks whole.
const TOLERATED_SLOWDOWN: f64 = 4.0 / 3.0;

/// What the default number of shards aims at, and its limit.
const CELLS_PER_SHARD: usize = 500;
const MOST_BY_DEFAULT: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    pub number: u32,
    pub count: u32,
}

impl Shard {
    pub const MOST: u32 = 10_000;
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').map(|(number, count)| (number.trim().parse(), count.trim().parse()));
        match numbers {
            Some((Ok(number), Ok(count))) if 1 <= number && number <= count && count <= Self::MOST => {
                Ok(Self { number, count })
            }
            _ => Err(format!("write I/N, such as 1/4: I counts from 1 to N, and N is at most {}", Self::MOST)),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "shard {} of {}", self.number, self.count)
    }
}

/// A shard's benchmarks, each with its stretch of the distinct cells. Those count from the baseline's, which is 0.
pub type Work = IndexMap<String, Range<usize>>;

/// How much of the sweep a folder holds, and how that was run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Extent {
    #[default]
    Whole,
    Shard {
        shard: Shard,
        work: Work,
    },
    Merged {
        shards: u32,
    },
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole => write!(f, "run in one piece"),
            Self::Shard { shard, .. } => write!(f, "but only {shard}"),
            Self::Merged { shards } => write!(f, "split {shards} ways"),
        }
    }
}

/// Tells which benchmarks and cells belong in a results folder.
pub struct Share<'a> {
    /// Absent if they all do.
    work: Option<&'a Work>,
    places: HashMap<&'a str, usize>,
}

impl<'a> Share<'a> {
    pub fn new(extent: &'a Extent, experiment: &'a Experiment) -> Self {
        let work = if let Extent::Shard { work, .. } = extent { Some(work) } else { None };
        Self { work, places: places(experiment) }
    }

    pub fn has_benchmark(&self, benchmark: &str) -> bool {
        self.work.is_none_or(|work| work.contains_key(benchmark))
    }

    pub fn has(&self, benchmark: &str, cell: &Cell) -> bool {
        let place = self.places[cell.name.as_str()];
        self.work.is_none_or(|work| work.get(benchmark).is_some_and(|cells| place == 0 || cells.contains(&place)))
    }
}

/// Numbers the cells, by name. Those that differ in nothing that matters share a number, and so a shard.
fn places(experiment: &Experiment) -> HashMap<&str, usize> {
    let mut distinct = IndexSet::new();
    experiment.cells.iter().map(|cell| (cell.name.as_str(), distinct.insert_full(cell.effective_values()).0)).collect()
}

/// A shard's part of a sweep. `programs` has the names of each program's benchmarks. The files that were `rejected` are
/// no work, and the first shard tells of them.
pub fn work_of_shard(shard: Shard, experiment: &Experiment, programs: &[Vec<&str>], rejected: &[&str]) -> Work {
    let list = WorkList::of(experiment, programs);
    let index = shard.number as usize - 1;
    let (cuts, names) = (list.cuts(shard.count as usize), programs.concat());
    let pieces = list.pieces(cuts[index]..cuts[index + 1]).map(|(benchmark, cells)| (names[benchmark], cells));
    let rejected = rejected.iter().filter(|_| index == 0).map(|&name| (name, 0..list.cells));
    pieces.chain(rejected).map(|(name, cells)| (name.into(), cells.start + 1..cells.end + 1)).collect()
}

/// One shard for each benchmark, or more if the grid is large. It depends on no cluster, so the same command resumes.
pub fn default_shard_count(experiment: &Experiment, programs: &[Vec<&str>]) -> u32 {
    let list = WorkList::of(experiment, programs);
    (list.programs.len() * list.cells.div_ceil(CELLS_PER_SHARD)).clamp(1, MOST_BY_DEFAULT) as u32
}

struct WorkList {
    /// The program of each benchmark.
    programs: Vec<usize>,
    /// How many distinct cells there are besides the baseline, but at least one.
    cells: usize,
}

impl WorkList {
    fn of(experiment: &Experiment, programs: &[Vec<&str>]) -> Self {
        let cells = places(experiment).into_values().max().unwrap_or(0);
        Self::new(programs.iter().map(Vec::len), cells.max(1))
    }

    fn new(benchmarks_of_programs: impl IntoIterator<Item = usize>, cells: usize) -> Self {
        let programs = benchmarks_of_programs.into_iter().enumerate();
        Self { programs: programs.flat_map(|(program, count)| vec![program; count]).collect(), cells }
    }

    /// Where each shard starts, and then the end.
    fn cuts(&self, shards: usize) -> Vec<usize> {
        let longest =
            |cuts: &[usize]| cuts.windows(2).map(|ends| self.cost(ends[0]..ends[1])).max().unwrap_or(0) as f64;
        let (whole, even) = (self.cut_at_multiples(self.cells, shards), self.cut_at_multiples(1, shards));
        if longest(&whole) <= longest(&even) * TOLERATED_SLOWDOWN { whole } else { even }
    }

    /// Each shard in turn takes as nearly as it can an equal part of what is left, and at least one step.
    fn cut_at_multiples(&self, step: usize, shards: usize) -> Vec<usize> {
        // A program's benchmarks share its builds, which cost about as much as the timing of one of them.
        let sharers = self.programs.iter().counts();
        let weight = |place: usize| 1.0 + 1.0 / sharers[&self.programs[place / self.cells]] as f64;
        let end = self.programs.len() * self.cells;
        let mut weight_left: f64 = (0..end).step_by(step).map(weight).sum();

        let (mut cuts, mut place) = (vec![0], 0);
        for shards_left in (2..=shards).rev() {
            let (target, mut taken) = (weight_left / shards_left as f64, 0.0);
            while place < end && (taken == 0.0 || taken + weight(place) / 2.0 < target) {
                taken += weight(place);
                place += step;
            }
            weight_left -= taken;
            cuts.push(place);
        }
        cuts.push(end);
        cuts
    }

    /// Each benchmark that a stretch touches, with its cells there.
    fn pieces(&self, stretch: Range<usize>) -> impl Iterator<Item = (usize, Range<usize>)> {
        let piece = move |benchmark| {
            let start = benchmark * self.cells;
            (benchmark, stretch.start.saturating_sub(start)..(stretch.end - start).min(self.cells))
        };
        (stretch.start / self.cells..stretch.end.div_ceil(self.cells)).map(piece).filter(|(_, cells)| !cells.is_empty())
    }

    /// Counts a stretch's treatments and builds, with the baselines', as if no two binaries were equal.
    fn cost(&self, stretch: Range<usize>) -> usize {
        let of_programs = self.pieces(stretch).into_group_map_by(|&(benchmark, _)| self.programs[benchmark]);
        let cost = |pieces: Vec<(usize, Range<usize>)>| {
            let cells: usize = pieces.iter().map(|(_, cells)| cells.len()).sum();
            (cells + pieces.len()) + (cells.min(self.cells) + 1)
        };
        of_programs.into_values().map(cost).sum()
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    fn lengths(benchmarks_of_programs: &[usize], cells: usize, shards: usize) -> Vec<usize> {
        let cuts = WorkList::new(benchmarks_of_programs.to_vec(), cells).cuts(shards);
        cuts.windows(2).map(|ends| ends[1] - ends[0]).collect()
    }

    #[test]
    fn every_benchmark_and_cell_is_in_exactly_one_shard() {
        let corpora: [&[usize]; 5] = [&[], &[1], &[7], &[1, 5, 1, 2], &[1; 13]];
        for (corpus, cells, shards) in iproduct!(corpora, [1, 2, 48], 1..=20) {
            let list = WorkList::new(corpus.to_vec(), cells);
            let cuts = list.cuts(shards);
            let pieces = cuts.windows(2).flat_map(|ends| list.pieces(ends[0]..ends[1]));
            let taken = pieces.flat_map(|(benchmark, cells)| iproduct!([benchmark], cells));
            assert_eq!(cuts.len(), shards + 1);
            assert_eq!(taken.collect_vec(), iproduct!(0..list.programs.len(), 0..cells).collect_vec());
        }
    }

    #[test]
    fn many_benchmarks_stay_whole() {
        assert_eq!(lengths(&[1; 9], 10, 4), [20, 20, 20, 30]);
        assert_eq!(lengths(&[12], 10, 3), [40; 3]);
        assert_eq!(lengths(&[1; 500], 10_000, 100), [50_000; 100]);
    }

    #[test]
    fn few_benchmarks_are_cut_by_cell() {
        assert_eq!(lengths(&[1], 1000, 4), [250; 4]);
        assert_eq!(lengths(&[1; 5], 1000, 4), [1250; 4]);
        assert_eq!(lengths(&[1], 2, 4), [1, 1, 0, 0]);
    }

    #[test]
    fn benchmarks_that_share_their_builds_weigh_less() {
        assert_eq!(lengths(&[11, 1, 1, 1, 1, 1, 1], 10, 2), [110, 60]);
    }

    #[test]
    fn shards_count_from_one() {
        assert_eq!(" 2 / 2".parse(), Ok(Shard { number: 2, count: 2 }));
        for text in ["0/2", "3/2", "0/0", "1", "-1/2", "1/2/3", "a/b", "1/10001", ""] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
