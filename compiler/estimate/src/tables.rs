//! What the estimator saw and what a run counted, as rows for other programs to read.

use itertools::Itertools;
use pgoc_analysis::{Dispatch, Target};
use pgoc_contract::Knobs;
use pgoc_ir::Cfg;
use pgoc_types::{CallPoint, Method};
use rayon::prelude::*;
use serde::Serialize;

use crate::estimator::Estimator;
use crate::measured::{block_counts, edge_counts};
use crate::prior::prior_key;
use crate::site::is_multicast;
use crate::synthesized::{EarlierEstimates, Synthesized};
use crate::{FxIndexMap, IndirectSite, Measurements, Survey};

/// An indirect call, and one of its possible targets.
#[derive(Serialize)]
pub struct CandidateRow {
    pub method: String,
    pub il_offset: u32,
    pub target: String,
    pub kind: &'static str,
    pub callee: String,
    pub method_in_application: bool,
    pub target_in_application: bool,
    pub target_il_bytes: u32,
    pub is_cold: bool,
    pub site_frequency: f64,
    pub possible_targets: usize,
    pub flowing_targets: usize,
    pub can_flow: bool,
    pub flow_share: f64,
    pub made_share: f64,
    pub synthesized_likelihood: f64,
    pub likelihood: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub runs: Option<u64>,
}

impl CandidateRow {
    /// The names of its fields, in order.
    pub const COLUMNS: [&str; 18] = [
        "method",
        "il_offset",
        "target",
        "kind",
        "callee",
        "method_in_application",
        "target_in_application",
        "target_il_bytes",
        "is_cold",
        "site_frequency",
        "possible_targets",
        "flowing_targets",
        "can_flow",
        "flow_share",
        "made_share",
        "synthesized_likelihood",
        "likelihood",
        "runs",
    ];
}

/// How often one arm of a branch in the library was taken, over all the instantiations of its method.
#[derive(Serialize)]
pub struct BranchRow {
    pub key: String,
    pub method: String,
    pub branch: u32,
    pub target: u32,
    pub runs: u64,
}

/// The runs of each block of a warm method's IL, by offset. The entry is the first.
pub struct MethodRuns {
    pub method: Method,
    pub blocks: Vec<(u32, f64)>,
}

/// The method, after the receiver's class if that only inherits it.
pub(crate) fn target_name(target: Target) -> String {
    let method = target.entry.behind_stub();
    target
        .class
        .filter(|&class| class != method.owner())
        .map_or_else(|| method.to_string(), |class| format!("{class} -> {method}"))
}

impl Survey {
    /// By method, offset and rank. With `measurements` they have their runs.
    pub fn candidate_rows(
        &self,
        knobs: &Knobs,
        earlier: &EarlierEstimates,
        measurements: Option<&dyn Measurements>,
    ) -> Vec<CandidateRow> {
        let estimator = Synthesized::new(self, knobs, earlier, false);
        let calls = self
            .indirect_calls()
            .sorted_by_key(|(point, ..)| (point.method.full_name(), point.il_offset))
            .collect_vec();
        let rows = |(point, dispatch, is_cold)| {
            self.site_rows(&estimator, IndirectSite::in_place(dispatch, &point, is_cold), measurements)
        };
        calls.into_par_iter().flat_map_iter(rows).collect()
    }

    fn site_rows(
        &self,
        estimator: &Synthesized<'_>,
        site: IndirectSite<'_>,
        measurements: Option<&dyn Measurements>,
    ) -> Vec<CandidateRow> {
        let (point @ CallPoint { method, il_offset }, callee) = (site.context.path[0], site.dispatch.callee());
        let possible = self.reach.possible_targets(site.dispatch);
        let flowing = FxIndexMap::from_iter(estimator.flowing_targets(site));
        let likelihoods: FxIndexMap<_, _> =
            estimator.targets(site).iter().map(|it| (it.target, it.likelihood)).collect();
        let runs = measurements.map(|it| FxIndexMap::from_iter(it.histogram(point, site.dispatch)));
        let (flow_total, made_total) = (flowing.values().sum(), possible.iter().map(|&it| estimator.appeal(it)).sum());
        let percent = |part: f64, total: f64| if total > 0.0 { (1e6 * part / total).round() / 1e4 } else { 0.0 };
        let likelihood = |target| percent(likelihoods.get(&target).copied().unwrap_or(0.0), 100.0);
        // An empty sum is -0, and adding 0 makes that 0.
        let site_frequency = estimator.frequency(site) + 0.0;

        let targets = likelihoods.keys().chain(&possible).chain(runs.iter().flat_map(|it| it.keys())).copied();
        let row = |target: Target| CandidateRow {
            method: method.to_string(),
            il_offset,
            target: target_name(target),
            kind: match site.dispatch {
                Dispatch::Delegate(_) if is_multicast(target.entry) => "multicast",
                Dispatch::Delegate(_) => "delegate",
                Dispatch::Virtual(..) if callee.owner().is_interface() => "interface",
                Dispatch::Virtual(..) => "virtual",
            },
            callee: callee.to_string(),
            method_in_application: method.assembly().is_application(),
            target_in_application: target.entry.assembly().is_application(),
            target_il_bytes: target.entry.behind_stub().il_size(),
            is_cold: site.is_cold,
            site_frequency,
            possible_targets: possible.len(),
            flowing_targets: flowing.len(),
            can_flow: flowing.contains_key(&target),
            flow_share: percent(flowing.get(&target).copied().unwrap_or(0.0), flow_total),
            made_share: percent(estimator.appeal(target), made_total),
            synthesized_likelihood: likelihood(target),
            likelihood: likelihood(target),
            runs: runs.as_ref().map(|runs| runs.get(&target).copied().unwrap_or(0)),
        };
        targets.unique().map(row).collect()
    }

    /// The branches of the library that ran, and whose every arm has a known count.
    pub fn branch_rows(&self, measurements: &dyn Measurements) -> Vec<BranchRow> {
        let mut totals = FxIndexMap::<_, u64>::default();
        for (&method, summary) in self.methods.iter().filter(|(method, _)| measurements.block_runs(**method, 0) > 0) {
            let Some((key, definition)) = prior_key(method).zip(method.implementation()) else { continue };
            let (body, cfg) = (&summary.imported.body, Cfg::new(&summary.imported.body));
            let runs = block_counts(measurements, method, body, &cfg);
            let taken = edge_counts(body, &cfg, &runs);
            for &block in cfg.order.iter().filter(|&&block| runs[block] > 0) {
                let arms = body.blocks[block].end.edges().zip(&taken[block]).map(|(edge, &runs)| edge.arm.zip(runs));
                for (arm, runs) in arms.collect::<Option<Vec<_>>>().unwrap_or_default() {
                    *totals.entry((format!("{}:{}", definition.owner(), definition.name()), key, arm)).or_default() +=
                        runs;
                }
            }
        }
        let rows = totals.into_iter().sorted();
        rows.map(|((method, key, arm), runs)| BranchRow {
            key: format!("{key:08x}"),
            method,
            branch: arm.branch,
            target: arm.target,
            runs,
        })
        .collect()
    }

    /// The synthesized block weights of the warm methods.
    pub fn warm_methods(&self, knobs: &Knobs, earlier: &EarlierEstimates) -> Vec<MethodRuns> {
        let estimator = Synthesized::new(self, knobs, earlier, false);
        let runs = self.methods.keys().map(|&method| MethodRuns { method, blocks: estimator.il_block_runs(method) });
        runs.filter(|it| !it.blocks.is_empty()).collect()
    }
}
