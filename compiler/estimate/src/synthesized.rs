//! The estimator that reads only the program's code.

use std::sync::Arc;

use dashmap::DashMap;
use itertools::Itertools;
use pgoc_analysis::{Dispatch, Target};
use pgoc_contract::{Knobs, Matching, Profile as Source, Stage};
use pgoc_ir::{Body, Op, Weight};
use pgoc_types::{Method, MethodKind, Origin, Stub};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::estimator::{Estimator, Temperature};
use crate::flow::{self, Flow, Instance};
use crate::frequency::Frequencies;
use crate::instances::{Mix, dominant};
use crate::likelihood::{ranked, share};
use crate::survey::{Latest, Survey};
use crate::{Candidate, Context, IndirectSite, clones};

/// What one build of a program leaves for the next.
#[derive(Default)]
pub struct EarlierEstimates {
    flow: Latest<Flow>,
    frequencies: Latest<Frequencies>,
}

pub(crate) struct Synthesized<'a> {
    survey: &'a Survey,
    knobs: &'a Knobs,
    frequencies: Arc<Frequencies>,
    cloned: FxHashSet<Instance>,
    root_mixes: DashMap<Method, Mix, FxBuildHasher>,
    by_signature: DashMap<Dispatch, Arc<[Candidate]>, FxBuildHasher>,
}

impl<'a> Synthesized<'a> {
    pub fn new(survey: &'a Survey, knobs: &'a Knobs, earlier: &EarlierEstimates, can_clone: bool) -> Self {
        let flow = earlier.flow.get(knobs, Stage::Flow, || flow::solve(survey, knobs));
        let frequencies =
            earlier.frequencies.get(knobs, Stage::Frequency, || Frequencies::estimate(survey, flow, knobs));
        let is_cloning = can_clone && knobs.profile == Source::Synthesized && knobs.matching == Matching::Flow;
        let cloned = if is_cloning { clones::choose(&frequencies, knobs) } else { FxHashSet::default() };
        Self { survey, knobs, frequencies, cloned, root_mixes: DashMap::default(), by_signature: DashMap::default() }
    }

    /// The instances that a compiled method stands for.
    fn root_mix(&self, root: Method) -> Mix {
        self.root_mixes.entry(root).or_insert_with(|| self.find_root_mix(root)).clone()
    }

    /// A warm method of the application has at least `warm_application_entries` entries.
    fn find_root_mix(&self, root: Method) -> Mix {
        let mut mix = self.frequencies.mix_of(root.original().behind_stub());
        if let MethodKind::Stub(Stub::Clone(_, context)) = root.kind() {
            mix.retain(|&it, _| self.frequencies.flow.instances[it].context == Some(context));
        }
        if root.assembly().is_application() && self.hottest_block(&mix) >= self.knobs.warm_application_frequency.get() {
            let shortfall = self.knobs.warm_application_entries.get() / mix.values().sum::<f64>();
            mix.values_mut().filter(|_| shortfall.is_finite()).for_each(|entries| *entries *= shortfall.max(1.0));
        }
        mix
    }

    /// The instances of the method at the start of the path.
    fn mix(&self, context: Context<'_>) -> Mix {
        let steps = context.path.iter().rev().tuple_windows();
        steps.fold(self.root_mix(context.root), |mix, (&call, next)| self.frequencies.enter(mix, call, next.method))
    }

    fn block_runs(&self, mix: &Mix, block: usize) -> f64 {
        mix.iter().map(|(&instance, entries)| entries * self.frequencies.weights[instance].blocks[block]).sum()
    }

    fn hottest_block(&self, mix: &Mix) -> f64 {
        let count = mix.first().map_or(0, |(&instance, _)| self.frequencies.weights[instance].blocks.len());
        (0..count).map(|block| self.block_runs(mix, block)).fold(0.0, f64::max)
    }

    /// How often each block of a method's IL runs, by its offset. Nothing, unless the method is warm.
    pub fn il_block_runs(&self, method: Method) -> Vec<(u32, f64)> {
        let (mix, summary) = (self.root_mix(method), &self.survey.methods[&method]);
        if summary.il.is_none() || !matches!(self.temperature(method, &summary.imported.body), Temperature::Warm { .. })
        {
            return Vec::new();
        }
        summary
            .outline()
            .blocks
            .iter()
            .enumerate()
            .map(|(it, block)| (block.offset, self.block_runs(&mix, it)))
            .collect()
    }

    /// How often this copy of a call goes to each target that can flow to it.
    pub fn flowing_targets(&self, site: IndirectSite<'_>) -> Vec<(Target, f64)> {
        Vec::from_iter(self.frequencies.targets(&self.mix(site.context), site.context.path[0].il_offset))
    }

    fn by_signature(&self, dispatch: Dispatch) -> Arc<[Candidate]> {
        let find = || {
            let level =
                if self.knobs.matching == Matching::Flow { Matching::DelegateType } else { self.knobs.matching };
            let matching = self.survey.reach.matching_targets(dispatch, level).into_iter();
            share(ranked(matching.map(|target| (target, self.appeal(target)))), &self.knobs.likelihood_split).into()
        };
        self.by_signature.entry(dispatch).or_insert_with(find).clone()
    }

    pub fn appeal(&self, target: Target) -> f64 {
        self.frequencies.appeal(target)
    }
}

impl Estimator for Synthesized<'_> {
    fn temperature(&self, root: Method, _: &Body) -> Temperature {
        let (mix, knobs) = (self.root_mix(root), self.knobs);
        let is_application = root.assembly().is_application();
        let warm = if is_application { knobs.warm_application_frequency } else { knobs.warm_library_frequency };
        let is_cold = |runs: f64| match root.assembly().origin() {
            // Checks and casts call the support library without any call in the IR.
            Origin::Support => false,
            Origin::Framework => runs < knobs.cold_frequency.get(),
            Origin::Program | Origin::Dependency => runs == 0.0 && knobs.cold_frequency.get() > 0.0,
        };
        match self.hottest_block(&mix) {
            runs if runs > 0.0 && runs >= warm.get() => Temperature::Warm { entries: mix.values().sum() },
            runs if is_cold(runs) => Temperature::Cold,
            _ => Temperature::Ordinary,
        }
    }

    fn weigh_branches(&self, context: Context<'_>, body: &mut Body) {
        let (mix, method) = (self.mix(context), context.path[0].method);
        let entries: f64 = mix.values().sum();
        let Some(summary) = self.survey.methods.get(&method).filter(|it| entries > 0.0 && it.il.is_some()) else {
            return;
        };
        let outline = summary.outline();
        for block in body.blocks.keys() {
            for position in 0..body.blocks[block].operations.len() {
                if let Op::Call(call) = body.op_mut(body.blocks[block].operations[position]) {
                    let runs = self.block_runs(&mix, outline.block_at(call.site.il_offset));
                    call.site.weight = Some(Weight::new(runs / entries));
                }
            }
            for edge in body.blocks[block].end.edges_mut() {
                edge.probability = edge.arm.and_then(|arm| {
                    let (from, to) = (outline.block_at(arm.branch), outline.block_at(arm.target));
                    let position = outline.blocks[from].successors.iter().position(|&it| it == to)?;
                    let taken = mix.iter().map(|(&instance, entries)| {
                        let weights = &self.frequencies.weights[instance];
                        entries * weights.blocks[from] * weights.probabilities[from][position]
                    });
                    Some(taken.sum::<f64>() / self.block_runs(&mix, from)).filter(|it| it.is_finite()).map(Weight::new)
                });
            }
        }
    }

    fn frequency(&self, site: IndirectSite<'_>) -> f64 {
        let (point, mix) = (site.context.path[0], self.mix(site.context));
        match self.survey.methods.get(&point.method).filter(|summary| summary.il.is_some()) {
            Some(summary) => self.block_runs(&mix, summary.outline().block_at(point.il_offset)),
            None => mix.values().sum(),
        }
    }

    fn targets(&self, site: IndirectSite<'_>) -> Arc<[Candidate]> {
        let (il_offset, is_flow) = (site.context.path[0].il_offset, self.knobs.matching == Matching::Flow);
        let flowing =
            is_flow.then(|| self.mix(site.context)).filter(|mix| !self.frequencies.is_saturated(mix, il_offset));
        match flowing {
            Some(mix) => share(ranked(self.frequencies.targets(&mix, il_offset)), &self.knobs.likelihood_split).into(),
            None => self.by_signature(site.dispatch),
        }
    }

    fn clone_for(&self, callee: Method, context: Context<'_>) -> Option<Method> {
        self.frequencies.flow.by_method.get(&callee)?.iter().find(|it| self.cloned.contains(it))?;
        let (instance, _) = dominant(&self.frequencies.enter(self.mix(context), context.path[0], callee))?;
        let calls = self.frequencies.flow.instances[instance].context.filter(|_| self.cloned.contains(&instance))?;
        Some(Method::stub(Stub::Clone(callee, calls)))
    }
}
