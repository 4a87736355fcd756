//! What the counters at indirect calls saw, by benchmark and by site.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::names::InlinePath;
use pgoc_contract::record::SiteCount;
use pgolab_engine::ResultsFolder;
use pgolab_engine::journal::{CountRow, Row};

/// A site's method, inline path and IL offset.
pub(crate) type Place = (String, InlinePath, u32);

/// One benchmark in one binary.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub indirect_calls: u64,
    /// Guards that were reached and never hit.
    pub useless_guards: u64,
}

#[derive(Default)]
pub(crate) struct Counts {
    /// By benchmark and binary.
    tallies: HashMap<(String, String), Tally>,
    /// The stored counts of each binary, one for each benchmark.
    by_binary: HashMap<String, Vec<String>>,
}

impl Counts {
    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        let mut all = Self::default();
        for CountRow { benchmark, binary, counts } in CountRow::read_if_present(folder)? {
            let sites = folder.read_counts(&counts)?;
            let (indirect_calls, useless_guards) =
                (sites.iter().map(|site| site.misses).sum(), sites.iter().map(useless_guards).sum());
            if all.tallies.insert((benchmark, binary.clone()), Tally { indirect_calls, useless_guards }).is_none() {
                all.by_binary.entry(binary).or_default().push(counts);
            }
        }
        Ok(all)
    }

    pub fn tally(&self, benchmark: &str, binary: &str) -> Option<Tally> {
        self.tallies.get(&(benchmark.into(), binary.into())).copied()
    }

    /// The sites that ran, summed over the binary's benchmarks. `None` if it was not counted.
    pub fn sites(&self, folder: &ResultsFolder, binary: &str) -> Result<Option<HashMap<Place, SiteCount>>> {
        let Some(stored) = self.by_binary.get(binary) else { return Ok(None) };
        let sites: Vec<_> = stored.iter().map(|counts| folder.read_counts(counts)).flatten_ok().try_collect()?;
        let by_place =
            sites.into_iter().into_grouping_map_by(|it| (it.method.clone(), it.inline_path.clone(), it.il_offset));
        Ok(Some(by_place.reduce(|mut total, _, site| {
            total.executions += site.executions;
            total.misses += site.misses;
            total.guard_hits.iter_mut().zip(site.guard_hits).for_each(|(total, hits)| *total += hits);
            total
        })))
    }
}

/// A guard is reached by whatever goes on to a later guard, or to the fallback.
fn useless_guards(site: &SiteCount) -> u64 {
    let is_passed = |position: usize| site.misses > 0 || site.guard_hits[position..].iter().any(|&hits| hits > 0);
    site.guard_hits.iter().positions(|&hits| hits == 0).filter(|&position| is_passed(position)).count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_guard_that_is_never_reached_is_not_useless() {
        let useless = |guard_hits: &[u64], misses| {
            let (method, inline_path, il_offset, executions) = Default::default();
            useless_guards(&SiteCount {
                method,
                inline_path,
                il_offset,
                executions,
                misses,
                guard_hits: guard_hits.into(),
            })
        };
        assert_eq!(
            [useless(&[5, 0], 0), useless(&[5, 0], 1), useless(&[0, 5, 0], 0), useless(&[0, 0], 3)],
            [0, 1, 1, 2]
        );
    }
}
