//! What one benchmark ran in two builds: its methods, its indirect calls and its direct ones.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::record::SiteCount;
use pgolab_model::{BuildRow, BuildStore, CountedBuild, Observations, place_of_site};

use crate::format::{count, signed_count};
use crate::refusals::{RefusedCall, refused_calls};
use crate::text_table::TextTable;

/// The base's figures and the head's, by the name of what they count.
type BothSides<T> = BTreeMap<String, [T; 2]>;

#[derive(Default)]
pub struct ActivityDiff {
    methods: BothSides<MethodRun>,
    /// By the place in the source, whatever it was inlined into.
    indirect: BothSides<GuardRun>,
    direct: BothSides<CallRun>,
    /// Whether both sides have counts of entries and of direct calls.
    is_complete: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct MethodRun {
    bytes: u64,
    entries: u64,
    calls: u64,
    guards: GuardRun,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct GuardRun {
    hits: u64,
    misses: u64,
}

#[derive(Default)]
struct CallRun {
    executions: u64,
    reason: String,
}

impl GuardRun {
    fn add(&mut self, site: &SiteCount) {
        self.hits += site.guard_hits.iter().sum::<u64>();
        self.misses += site.misses;
    }

    fn executions(self) -> u64 {
        self.hits + self.misses
    }
}

impl MethodRun {
    fn events(self) -> u64 {
        self.entries + self.calls + self.guards.executions()
    }
}

impl ActivityDiff {
    /// Gives nothing unless the results have the benchmark's counts in both builds.
    pub fn read(
        store: &BuildStore,
        seen: &Observations,
        benchmark: &str,
        builds: [&BuildRow; 2],
    ) -> Result<Option<Self>> {
        let [Some(base), Some(head)] = builds.map(|build| seen.counts(benchmark, &build.binary)) else {
            return Ok(None);
        };
        let read = |build: &BuildRow, counts| store.read_counted(&build.build, store.read_counts(counts)?);
        Self::new([&read(builds[0], base)?, &read(builds[1], head)?]).map(Some)
    }

    pub fn new(sides: [&CountedBuild; 2]) -> Result<Self> {
        let mut diff = Self { is_complete: sides.iter().all(|it| it.counts.direct.is_some()), ..Self::default() };
        sides.into_iter().enumerate().try_for_each(|(side, build)| diff.add(side, build)).map(|()| diff)
    }

    fn add(&mut self, side: usize, CountedBuild { record, inlines, counts }: &CountedBuild) -> Result<()> {
        for method in &record.methods {
            self.methods.entry(method.method.clone()).or_default()[side].bytes += u64::from(method.code_bytes);
        }
        let records: HashMap<_, _> =
            record.sites.iter().map(|it| ((it.method.as_str(), &it.inline_path, it.il_offset), it)).collect();
        for site in &counts.sites {
            self.methods.entry(site.method.clone()).or_default()[side].guards.add(site);
            if let Some(it) = records.get(&place_of_site(site)) {
                let place = describe_place(&it.source_method, it.il_offset, it.file.as_ref().zip(it.line));
                self.indirect.entry(format!("{} call {place}", it.kind)).or_default()[side].add(site);
            }
        }
        // One side's direct calls would seem to be all new, if the other side's were not counted.
        let Some(direct) = counts.direct.as_ref().filter(|_| self.is_complete) else { return Ok(()) };
        for (method, &entries) in &direct.methods {
            self.methods.entry(method.clone()).or_default()[side].entries = entries;
        }
        for RefusedCall { call, reason } in refused_calls(counts, inlines)? {
            self.methods.entry(call.method.clone()).or_default()[side].calls += call.executions;
            let place = describe_place(&call.source_method, call.il_offset, call.file.as_ref().zip(call.line));
            let run = &mut self.direct.entry(format!("{} {place}", call.callee)).or_default()[side];
            *run = CallRun { executions: run.executions + call.executions, reason };
        }
        Ok(())
    }

    /// How busy a method was on its busier side: its entries, its direct calls and its indirect ones.
    pub fn events(&self, method: &str) -> u64 {
        self.methods.get(method).map_or(0, |[base, head]| base.events().max(head.events()))
    }

    /// Paragraphs, whose lists are cut at `top` entries.
    pub fn describe(&self, top: usize) -> Vec<String> {
        let ran = self.methods.iter().filter(|(name, _)| self.events(name) > 0);
        let methods = ran.filter(|(_, [base, head])| base != head).map(|(name, sides @ [base, head])| {
            let counts = [|it: &MethodRun| it.entries, |it: &MethodRun| it.calls].map(|part| change(sides, part));
            let guards = guard_columns(&sides.map(|it| it.guards));
            let bytes = signed_count(head.bytes as i64 - base.bytes as i64);
            (self.events(name), [&counts[..], &guards, &[bytes, name.clone()]].concat())
        });
        let indirect =
            self.indirect.iter().filter(|(_, [base, head])| base != head).map(|(name, sides @ [base, head])| {
                (
                    base.executions().max(head.executions()),
                    [&guard_columns(sides)[..], std::slice::from_ref(name)].concat(),
                )
            });
        let direct = self.direct.iter().map(|(name, sides @ [base, head])| {
            let reason = if head.executions > base.executions { &head.reason } else { &base.reason };
            let row = vec![change(sides, |it| it.executions), format!("{name}: {reason}")];
            (base.executions.abs_diff(head.executions), row)
        });
        let lists = [
            list("Methods that ran and differ, busiest first", "entries,calls,hits,misses,bytes,method", methods, top),
            list("Indirect calls that differ, busiest first", "hits,misses,call", indirect, top),
            list("Refused inlines, by the change in the calls that they cost", "calls,callee", direct, top),
        ];
        let lists = lists.into_iter().flatten().collect_vec();
        let remark = lists.is_empty().then(|| "No method that ran differs in its size or its counts.".into());
        [self.totals()].into_iter().chain(lists).chain(remark).collect()
    }

    fn totals(&self) -> String {
        let total = |part: fn(&MethodRun) -> u64| {
            change(&[0, 1].map(|side| self.methods.values().map(|sides| part(&sides[side])).sum::<u64>()), |&sum| sum)
        };
        let direct = if self.is_complete { total(|it| it.calls) } else { "not counted".into() };
        format!(
            "Counts are from one run of the benchmark, as base -> head. A miss is an indirect call that was made.\n\
             Direct calls: {direct}. Guard hits: {}. Misses: {}. Bytes of the methods that ran: {}.",
            total(|it| it.guards.hits),
            total(|it| it.guards.misses),
            total(|it| if it.events() > 0 { it.bytes } else { 0 }),
        )
    }
}

fn describe_place(method: &str, il_offset: u32, line: Option<(&String, u32)>) -> String {
    match line {
        Some((file, line)) => format!("at {file}:{line}, IL {il_offset} of {method}"),
        None => format!("at IL {il_offset} of {method}"),
    }
}

fn guard_columns(sides: &[GuardRun; 2]) -> [String; 2] {
    [change(sides, |it| it.hits), change(sides, |it| it.misses)]
}

fn change<T>(sides: &[T; 2], part: impl Fn(&T) -> u64) -> String {
    let [base, head] = sides.each_ref().map(part);
    if base == head { count(base) } else { format!("{} -> {}", count(base), count(head)) }
}

/// Each row comes with its weight. A row with none is left out.
fn list(title: &str, header: &str, rows: impl Iterator<Item = (u64, Vec<String>)>, top: usize) -> Option<String> {
    let rows = rows.filter(|&(weight, _)| weight > 0).sorted_by_key(|&(weight, _)| Reverse(weight));
    let table = TextTable::new(header.split(','), rows.map(|(_, row)| row));
    (!table.rows.is_empty()).then(|| format!("{title}:\n{}", table.for_terminal(0..table.header.len() - 1, top)))
}
