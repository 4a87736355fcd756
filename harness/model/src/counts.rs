//! What the counters saw of one benchmark in one binary.

use std::collections::HashMap;

use pgoc_contract::names::InlinePath;
use pgoc_contract::record::{BuildRecord, DirectCall, DirectCounts, SiteCount};

use crate::inlines::Inlines;

/// A call's compiled method, inline path and IL offset.
pub type Place<'a> = (&'a str, &'a InlinePath, u32);

#[derive(Clone, Debug, Default)]
pub struct Counts {
    /// The indirect calls that ran.
    pub sites: Vec<SiteCount>,
    /// Absent if the compiler counted only indirect calls.
    pub direct: Option<DirectCounts>,
}

/// What a compiler decided for a program, and what one of its benchmarks then did.
pub struct CountedBuild {
    pub record: BuildRecord,
    pub inlines: Inlines,
    pub counts: Counts,
}

pub fn place_of_site(site: &SiteCount) -> Place<'_> {
    (&site.method, &site.inline_path, site.il_offset)
}

pub fn place_of_call(call: &DirectCall) -> Place<'_> {
    (&call.method, &call.inline_path, call.il_offset)
}

impl Counts {
    /// What this run did beyond another.
    pub fn without(mut self, other: &Self) -> Self {
        subtract_sites(&mut self.sites, &other.sites);
        if let Some((own, other)) = self.direct.as_mut().zip(other.direct.as_ref()) {
            subtract_direct(own, other);
        }
        self
    }
}

fn subtract_sites(sites: &mut Vec<SiteCount>, others: &[SiteCount]) {
    let others: HashMap<_, _> = others.iter().map(|site| (place_of_site(site), site)).collect();
    for site in sites.iter_mut() {
        let Some(&other) = others.get(&place_of_site(site)) else { continue };
        site.executions = site.executions.saturating_sub(other.executions);
        site.misses = site.misses.saturating_sub(other.misses);
        site.guard_hits.iter_mut().zip(&other.guard_hits).for_each(|(hits, other)| *hits = hits.saturating_sub(*other));
    }
    sites.retain(|site| site.executions > 0);
}

fn subtract_direct(own: &mut DirectCounts, other: &DirectCounts) {
    for (method, entries) in &mut own.methods {
        *entries = entries.saturating_sub(other.methods.get(method).copied().unwrap_or(0));
    }
    own.methods.retain(|_, entries| *entries > 0);

    let others: HashMap<_, _> = other.calls.iter().map(|it| ((place_of_call(it), &it.callee), it.executions)).collect();
    for call in &mut own.calls {
        let other = others.get(&(place_of_call(call), &call.callee)).copied().unwrap_or(0);
        call.executions = call.executions.saturating_sub(other);
    }
    own.calls.retain(|call| call.executions > 0);
}
