//! The records of a method's profile, as the runtime numbers them.

use std::iter::repeat_n;

use pgoc_contract::Knobs;
use pgoc_types::{Method, Type};

use crate::counts::{EdgeCount, edge_counts};
use crate::sharing::{SharedGuess, SharedMethod, SharedSite};

/// A likelihood is a share of a histogram's slots. The JIT resolves the name in each, so there are few.
const SLOTS: u32 = 20;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    BlockCount = 65,
    HistogramCount = 177,
    ClassHistogram = 195,
    MethodHistogram = 196,
    EdgeCount = 385,
    LikelyClass = 451,
    LikelyMethod = 452,
}

pub(crate) struct Record {
    pub kind: Kind,
    pub il_offset: u32,
    /// The percentage of a likely class or method, or the IL offset that an edge goes to.
    pub other: u32,
    pub values: Vec<Value>,
}

#[derive(Clone, Copy)]
pub(crate) enum Value {
    Count(u32),
    Class(Type),
    Method(Method),
    /// Stands for the targets that were not guessed.
    Unknown,
}

/// Nothing, if the method keeps no guess and is not warm.
pub(crate) fn records(method: &SharedMethod, knobs: &Knobs, of_site: fn(&SharedSite) -> Vec<Record>) -> Vec<Record> {
    let sites = method.sites.iter().filter(|site| site.kept().next().is_some());
    let guesses: Vec<_> = sites.flat_map(of_site).collect();
    let entries = knobs.profile_entry_count.get();
    if entries == 0 || (guesses.is_empty() && method.block_runs.is_empty()) {
        return guesses;
    }
    counts(method, entries).into_iter().chain(guesses).collect()
}

fn counts(method: &SharedMethod, entries: u32) -> Vec<Record> {
    let record = |kind, il_offset, other, count| Record { kind, il_offset, other, values: vec![Value::Count(count)] };
    let of_edge = |EdgeCount { from, to, count }| record(Kind::EdgeCount, from, to, count);
    match edge_counts(method.method, &method.block_runs, entries) {
        Some(edges) => edges.into_iter().map(of_edge).collect(),
        None => vec![record(Kind::BlockCount, 0, 0, entries)],
    }
}

fn value(guess: &SharedGuess) -> Value {
    guess.class.map_or(Value::Method(guess.target), Value::Class)
}

pub(crate) fn histogram(site: &SharedSite) -> Vec<Record> {
    let slots = |guess: &SharedGuess| ((guess.percent * SLOTS + 50) / 100).max(1) as usize;
    let mut values: Vec<_> = site.kept().flat_map(|guess| repeat_n(value(guess), slots(guess))).collect();
    values.resize(values.len().max(SLOTS as usize), Value::Unknown);
    let kind = if matches!(values[0], Value::Class(_)) { Kind::ClassHistogram } else { Kind::MethodHistogram };
    let record = |kind, values| Record { kind, il_offset: site.il_offset, other: 0, values };
    vec![record(Kind::HistogramCount, vec![Value::Count(values.len() as u32)]), record(kind, values)]
}

/// A lone guess needs no histogram, and so keeps its exact percentage.
pub(crate) fn likeliest_or_histogram(site: &SharedSite) -> Vec<Record> {
    let [guess] = site.kept().collect::<Vec<_>>()[..] else { return histogram(site) };
    let kind = if guess.class.is_some() { Kind::LikelyClass } else { Kind::LikelyMethod };
    vec![Record { kind, il_offset: site.il_offset, other: guess.percent, values: vec![value(guess)] }]
}
