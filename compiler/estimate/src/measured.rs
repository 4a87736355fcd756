//! The estimator that follows what instrumented code has counted.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use pgoc_analysis::{Dispatch, Target};
use pgoc_contract::{Knobs, LikelihoodSplit};
use pgoc_ir::{Block, Body, Cfg, Op, Terminator, Weight};
use pgoc_types::{CallPoint, Method};

use crate::estimator::{Estimator, Temperature};
use crate::likelihood::{ranked, share};
use crate::{Candidate, Context, IndirectSite};

pub trait Measurements: Sync {
    /// By the block's number in the method's own body. The entry is 0. A protected block has no count of its own.
    fn block_runs(&self, method: Method, block: u32) -> u64;

    /// How often a call has reached each target, in no particular order.
    fn histogram(&self, point: CallPoint, callee: Dispatch) -> Vec<(Target, u64)>;

    /// Whether the run is over. Until then, code that has not run may well be about to.
    fn is_complete(&self) -> bool;
}

pub(crate) struct Measured<'a> {
    pub measurements: &'a dyn Measurements,
    pub knobs: &'a Knobs,
}

impl Estimator for Measured<'_> {
    fn temperature(&self, root: Method, body: &Body) -> Temperature {
        let runs = |block: Block| self.measurements.block_runs(root, block.as_u32());
        let can_be_cold = self.measurements.is_complete() && self.knobs.cold_frequency.get() > 0.0;
        match body.blocks.keys().map(runs).max().unwrap_or(0) {
            most if most >= self.knobs.min_measured_runs.get().into() => {
                Temperature::Warm { entries: runs(Body::ENTRY) as f64 }
            }
            0 if can_be_cold => Temperature::Cold,
            _ => Temperature::Ordinary,
        }
    }

    /// It also makes cold what never ran. While the program is running, that takes `min_measured_runs` entries.
    fn weigh_branches(&self, context: Context<'_>, body: &mut Body) {
        let (cfg, method) = (Cfg::new(body), context.path[0].method);
        let runs = block_counts(self.measurements, method, body, &cfg);
        let entries = runs[Body::ENTRY];
        if entries == 0 {
            return;
        }
        let is_settled = self.measurements.is_complete() || entries >= self.knobs.min_measured_runs.get().into();
        let taken = edge_counts(body, &cfg, &runs);
        for &block in cfg.order.iter().filter(|&&block| is_settled || runs[block] > 0) {
            body.blocks[block].is_cold |= runs[block] == 0;
            for value in body.blocks[block].operations.clone() {
                if let Op::Call(call) = body.op_mut(value) {
                    call.site.weight = Some(Weight::new(runs[block] as f64 / entries as f64));
                }
            }
            let end = &mut body.blocks[block].end;
            if runs[block] > 0 && matches!(end, Terminator::Branch { .. } | Terminator::Switch { .. }) {
                for (edge, taken) in end.edges_mut().zip(&taken[block]) {
                    edge.probability = taken.map(|taken| Weight::new(taken as f64 / runs[block] as f64));
                }
            }
        }
    }

    fn frequency(&self, site: IndirectSite<'_>) -> f64 {
        self.measurements.histogram(site.context.path[0], site.dispatch).iter().map(|&(_, count)| count as f64).sum()
    }

    fn targets(&self, site: IndirectSite<'_>) -> Arc<[Candidate]> {
        let counts = self.measurements.histogram(site.context.path[0], site.dispatch);
        share(ranked(counts.into_iter().map(|(target, count)| (target, count as f64))), &LikelihoodSplit::Weighted)
            .into()
    }
}

pub(crate) fn block_counts(
    measurements: &dyn Measurements,
    method: Method,
    body: &Body,
    cfg: &Cfg,
) -> SecondaryMap<Block, u64> {
    let mut runs = SecondaryMap::new();
    for &block in &cfg.order {
        let counted = if cfg.handler(body, block).is_some() { cfg.predecessors[block][0] } else { block };
        runs[block] = measurements.block_runs(method, counted.as_u32());
    }
    runs
}

/// How often each edge of each block was taken, as far as block counts tell. A block's count is the sum of its ways in,
/// and of its ways out, so wherever one of those is unknown it follows from the others.
pub(crate) fn edge_counts(
    body: &Body,
    cfg: &Cfg,
    runs: &SecondaryMap<Block, u64>,
) -> SecondaryMap<Block, Vec<Option<u64>>> {
    let mut taken = SecondaryMap::<Block, Vec<Option<u64>>>::new();
    let mut incoming = SecondaryMap::<Block, Vec<(Block, usize)>>::new();
    for &from in &cfg.order {
        for (position, to) in body.blocks[from].end.successors().enumerate() {
            taken[from].push((runs[from] == 0 || runs[to] == 0).then_some(0));
            incoming[to].push((from, position));
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let outgoing = (0..taken[block].len()).map(|position| (block, position)).collect_vec();
            for edges in [&incoming[block], &outgoing] {
                let known: u64 = edges.iter().filter_map(|&(from, position)| taken[from][position]).sum();
                let unknown =
                    edges.iter().filter(|&&(from, position)| taken[from][position].is_none()).exactly_one().ok();
                if let Some(&(from, position)) = unknown {
                    (taken[from][position], changed) = (Some(runs[block].saturating_sub(known)), true);
                }
            }
        }
    }
    taken
}
