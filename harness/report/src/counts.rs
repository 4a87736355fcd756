//! What the counters saw, by benchmark and by site.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::names::InlinePath;
use pgoc_contract::record::{DirectCall, DirectCounts, SiteCount};
use pgolab_model::{CountRow, ResultsFolder, Row, latest};
use polars::prelude::{Column, DataFrame};

use crate::table::{TREATMENT, frame, left_join};

/// A site's method, inline path and IL offset.
type Place = (String, InlinePath, u32);

pub(crate) struct BinaryCounts {
    pub sites: HashMap<Place, SiteCount>,
    /// Absent if the compiler counted only indirect calls.
    pub direct: Option<DirectCounts>,
}

pub(crate) struct Counts {
    /// The totals of each benchmark in each binary.
    totals: DataFrame,
    /// The stored counts of each binary, one for each benchmark.
    by_binary: HashMap<String, Vec<String>>,
}

impl Counts {
    pub fn read(folder: &ResultsFolder) -> Result<Self> {
        let rows = latest(CountRow::read_all(folder)?, |row| (row.benchmark.clone(), row.binary.clone()));
        let mut totals: Vec<(_, u64, u64)> = Vec::new();
        for row in rows.values() {
            let sites = folder.store.read_counts(&row.counts)?.sites;
            totals.push((row, sites.iter().map(|site| site.misses).sum(), sites.iter().map(useless_guards).sum()));
        }
        let totals = frame!(for &(row, misses, useless) in totals;
            benchmark: &*row.benchmark, binary: &*row.binary, indirect_calls: misses, useless_guards: useless)?;
        Ok(Self { totals, by_binary: rows.into_values().map(|row| (row.binary, row.counts)).into_group_map() })
    }

    /// Adds `indirect_calls`, `useless_guards` and `hit_rate` to rows that have a `benchmark`, a `binary`, and whether
    /// they are the `baseline`.
    pub fn add_to(&self, rows: &DataFrame) -> Result<DataFrame> {
        let rows = left_join(rows, &self.totals, &TREATMENT, "")?;
        let mut rows = left_join(&rows, &rows.filter(rows["baseline"].bool()?)?, &["benchmark"], "_base")?;
        let calls = rows["indirect_calls"].u64()?.iter().zip(rows["indirect_calls_base"].u64()?.iter());
        let hit_rates = calls.map(|(now, before)| Some(1.0 - now? as f64 / before.filter(|&calls| calls > 0)? as f64));
        rows.with_column(Column::new("hit_rate".into(), hit_rates.collect_vec()))?;
        Ok(rows)
    }

    /// What ran, summed over the binary's benchmarks. `None` if it was not counted.
    pub fn of_binary(&self, folder: &ResultsFolder, binary: &str) -> Result<Option<BinaryCounts>> {
        let Some(stored) = self.by_binary.get(binary) else { return Ok(None) };
        let all: Vec<_> = stored.iter().map(|counts| folder.store.read_counts(counts)).try_collect()?;
        let (sites, direct): (Vec<_>, Vec<_>) = all.into_iter().map(|it| (it.sites, it.direct)).unzip();
        let by_place = sites.into_iter().flatten();
        let by_place = by_place.into_grouping_map_by(|it| (it.method.clone(), it.inline_path.clone(), it.il_offset));
        let sites = by_place.reduce(|mut total, _, site| {
            total.executions += site.executions;
            total.misses += site.misses;
            total.guard_hits.iter_mut().zip(site.guard_hits).for_each(|(total, hits)| *total += hits);
            total
        });
        Ok(Some(BinaryCounts { sites, direct: direct.into_iter().collect::<Option<Vec<_>>>().map(add_up) }))
    }
}

fn add_up(runs: Vec<DirectCounts>) -> DirectCounts {
    let mut total = DirectCounts::default();
    for DirectCounts { methods, calls } in runs {
        methods.into_iter().for_each(|(method, entries)| *total.methods.entry(method).or_default() += entries);
        total.calls.extend(calls);
    }
    let key =
        |it: &DirectCall| (it.method.clone(), it.inline_path.as_str().to_owned(), it.il_offset, it.callee.clone());
    total.calls.sort_by_cached_key(key);
    let sum =
        |same: &[DirectCall]| DirectCall { executions: same.iter().map(|it| it.executions).sum(), ..same[0].clone() };
    DirectCounts { calls: total.calls.chunk_by(|one, other| key(one) == key(other)).map(sum).collect(), ..total }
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
