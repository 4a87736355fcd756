//! The size of the code that matters, from pgoc and from RyuJIT.

use std::collections::HashMap;
use std::iter::Sum;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::record::BuildRecord;

use crate::benchmark::Workload;
use crate::launcher::Launcher;
use crate::ryujit::names::MethodKey;
use crate::ryujit::runtime::Runtime;
use crate::ryujit::trace::Trace;

/// The methods that CoreCLR's tiers find hot, and that have code of their own in all three compilations.
#[derive(Clone, Copy, Debug, Default)]
pub struct HotCode {
    pub methods: usize,
    /// From pgoc, from RyuJIT with no profile, and from its last tier.
    pub bytes: [f64; 3],
}

impl HotCode {
    pub(super) fn measure(
        own: &BuildRecord,
        runtime: &Runtime,
        [optimized, tiered]: [&Launcher; 2],
        workload: &Workload<'_>,
        timeout: Duration,
    ) -> Result<Self> {
        let own = sizes(own.methods.iter().map(|it| (MethodKey::of(&it.method), it.code_bytes)));
        let optimized = Trace::record(runtime, optimized, workload, timeout)?.methods;
        let optimized = sizes(optimized.iter().map(|it| (it.method.key(), it.code_bytes)));
        let hot = Trace::record(runtime, tiered, workload, timeout)?.methods;
        let hot = sizes(hot.iter().filter(|it| it.is_recompiled).map(|it| (it.method.key(), it.code_bytes)));
        let in_all =
            |(key, &last_tier)| Some(Self { methods: 1, bytes: [*own.get(key)?, *optimized.get(key)?, last_tier] });
        Ok(hot.iter().filter_map(in_all).sum())
    }
}

/// Instantiations and overloads that share a key count as one method of their mean size.
fn sizes(methods: impl Iterator<Item = (MethodKey, u32)>) -> HashMap<MethodKey, f64> {
    let mean = |all: Vec<u32>| f64::from(all.iter().sum::<u32>()) / all.len() as f64;
    methods.into_group_map().into_iter().map(|(key, all)| (key, mean(all))).collect()
}

impl Sum for HotCode {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |total, part| Self {
            methods: total.methods + part.methods,
            bytes: std::array::from_fn(|index| total.bytes[index] + part.bytes[index]),
        })
    }
}
