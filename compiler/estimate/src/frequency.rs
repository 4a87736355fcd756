//! Static frequency estimates: each instance's block weights, propagated down the call graph.

use std::sync::Arc;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap};
use itertools::Itertools;
use pgoc_analysis::Target;
use pgoc_contract::Knobs;
use pgoc_types::Method;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::flow::{Call, Flow, Instance, Link, Object};
use crate::graph::reverse_postorder;
use crate::site::is_multicast;
use crate::survey::Survey;
use crate::weights::{Weights, is_unoptimized};

pub(crate) struct Frequencies {
    pub flow: Arc<Flow>,
    pub weights: PrimaryMap<Instance, Arc<Weights>>,
    /// How often each is called in one run of the program.
    pub entries: SecondaryMap<Instance, f64>,
    /// What each object counts for when a call is shared among its receivers.
    appeal: SecondaryMap<Object, f64>,
    /// Likewise for a class or a delegate's entry point, whatever its origin.
    target_appeal: FxHashMap<(Option<pgoc_types::Type>, Option<Method>), f64>,
    multicast_share: f64,
}

/// A callee's position in the graph, and how often it is called for each entry to the caller.
type Edge = (usize, f64);

impl Frequencies {
    pub fn estimate(survey: &Survey, flow: Arc<Flow>, knobs: &Knobs) -> Self {
        let mut application_trips = knobs.application_loop_trips.get();
        loop {
            let frequencies = Self::with_trips(survey, flow.clone(), knobs, application_trips);
            application_trips /= 2.0;
            let hot_bytes = frequencies.application_bytes(knobs.warm_library_frequency.get());
            if hot_bytes <= knobs.hot_application_bytes.get().into()
                || application_trips < 2.0 * knobs.library_loop_trips.get()
            {
                return frequencies;
            }
        }
    }

    /// The IL bytes of the application's methods that have a block which runs this often.
    fn application_bytes(&self, least_runs: f64) -> u64 {
        let is_hot =
            |&it: &Instance| self.weights[it].blocks.iter().any(|weight| self.entries[it] * weight >= least_runs);
        let own = self.flow.by_method.iter().filter(|(method, _)| method.assembly().is_application());
        own.filter(|(_, instances)| instances.iter().any(is_hot)).map(|(method, _)| u64::from(method.il_size())).sum()
    }

    fn with_trips(survey: &Survey, flow: Arc<Flow>, knobs: &Knobs, application_trips: f64) -> Self {
        let mut frequencies = Self {
            weights: block_weights(survey, &flow, knobs, application_trips),
            flow,
            entries: SecondaryMap::new(),
            appeal: SecondaryMap::with_default(1.0),
            target_appeal: FxHashMap::default(),
            multicast_share: f64::from(knobs.multicast_likelihood.get()) / 100.0,
        };
        // The first estimate shares each call evenly, and serves to say how often each target is made.
        frequencies.propagate(knobs);
        frequencies.count_objects(knobs.target_exponent.get());
        frequencies.propagate(knobs);
        frequencies
    }

    /// How a call is shared among its links.
    pub fn shares<'a>(&self, call: &Call<'a>) -> impl Iterator<Item = (&'a Link, f64)> + use<'a> {
        let goes_to_multicast = |link: &Link| link.target.is_some_and(|it| is_multicast(it.entry));
        let appeal =
            |link: &Link| if goes_to_multicast(link) { 0.0 } else { link.receiver.map_or(1.0, |it| self.appeal[it]) };
        let mut shares: SmallVec<[f64; 4]> = call.links.iter().map(appeal).collect();
        let total = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        shares.iter_mut().for_each(|share| *share /= total);

        // A delegate that is combined from one target most likely has one member, and is then no multicast delegate.
        let mut members = call.links.iter().filter(|link| !goes_to_multicast(link)).map(|link| link.target);
        if let Some(multicast) = call.links.iter().position(goes_to_multicast).filter(|_| !members.all_equal()) {
            shares.iter_mut().for_each(|share| *share *= 1.0 - self.multicast_share);
            shares[multicast] = self.multicast_share;
        }
        call.links.iter().zip(shares)
    }

    /// How often a call runs for each entry to its instance.
    pub fn weight(&self, instance: Instance, call: &Call<'_>) -> f64 {
        let calls_each_member = is_multicast(self.flow.instances[instance].method);
        if calls_each_member { call.links.len() as f64 } else { self.weights[instance].blocks[call.block] }
    }

    /// What a target counts for among the candidates that signatures give.
    pub fn appeal(&self, target: Target) -> f64 {
        let key = (target.class, Some(target.entry).filter(|_| target.class.is_none()));
        self.target_appeal.get(&key).copied().unwrap_or(0.0)
    }

    fn propagate(&mut self, knobs: &Knobs) {
        let edges = |(instance, data): (Instance, &crate::flow::InstanceData)| {
            let of_call = |call| {
                let weight = self.weight(instance, &call);
                self.shares(&call).map(move |(link, share)| (link.callee.index(), weight * share))
            };
            data.calls().flat_map(of_call).filter(|&(_, weight)| weight > 0.0).collect_vec()
        };
        let graph = self.flow.instances.iter().map(edges).collect_vec();
        let method = |node| self.flow.instances[Instance::new(node)].method;
        let max_entries = |node| if is_unoptimized(method(node)) { 1.0 } else { knobs.max_frequency.get() };
        let max_gain = |node| {
            let is_application = method(node).assembly().is_application();
            if is_application { knobs.application_recursion.get() } else { knobs.library_recursion.get() }
        };
        let roots = self.flow.roots.iter().map(|root| root.index()).collect_vec();
        let entries = propagate(&graph, &roots, max_gain, max_entries);
        self.flow.instances.keys().zip(entries).for_each(|(instance, entries)| self.entries[instance] = entries);
    }

    fn count_objects(&mut self, exponent: f64) {
        let (mut made, mut by_target) = (SecondaryMap::<Object, f64>::new(), FxHashMap::<_, f64>::default());
        let key = |object: Object| {
            let data = self.flow.objects[object];
            (Some(data.class).filter(|_| data.entry.is_none()), data.entry)
        };
        for (instance, data) in &self.flow.instances {
            for &(block, object) in &data.allocations {
                let times = self.entries[instance] * self.weights[instance].blocks[block];
                made[object] += times;
                *by_target.entry(key(object)).or_default() += times;
            }
        }
        for (object, data) in &self.flow.objects {
            // An object of any origin stands for them all. A string literal is made by no code.
            let times = if data.origin.is_some() { Some(made[object]) } else { by_target.get(&key(object)).copied() };
            let unseen = if data.class.is(pgoc_types::Core::String) { 1.0 } else { f64::EPSILON };
            self.appeal[object] = times.unwrap_or(unseen).powf(exponent);
        }
        self.target_appeal = by_target.into_iter().map(|(key, times)| (key, times.powf(exponent))).collect();
    }
}

/// Instances in which the same branches can be taken share their weights.
fn block_weights(
    survey: &Survey,
    flow: &Flow,
    knobs: &Knobs,
    application_trips: f64,
) -> PrimaryMap<Instance, Arc<Weights>> {
    let mut known = FxHashMap::default();
    let of_instance = flow.instances.values().map(|data| {
        if data.is_dispatcher {
            return Arc::new(Weights { blocks: vec![1.0], probabilities: vec![SmallVec::new()] });
        }
        let can_take = |block: usize, arm: usize| arm >= 2 || data.closed_arms[block] & (1 << arm) == 0;
        let estimate = || {
            Weights::estimate(data.method, survey.methods[&data.method].outline(), knobs, application_trips, can_take)
                .into()
        };
        Arc::clone(known.entry((data.method, &data.closed_arms)).or_insert_with(estimate))
    });
    of_instance.collect()
}

/// How often each node is entered if each root is entered once.
///
/// A first pass leaves out the calls that close a cycle, and so finds the share of each node's entries that come back
/// to it. The second pass multiplies the node's entries by the sum of that geometric series, up to `max_gain`.
fn propagate(
    graph: &[Vec<Edge>],
    roots: &[usize],
    max_gain: impl Fn(usize) -> f64,
    max_entries: impl Fn(usize) -> f64,
) -> Vec<f64> {
    let order =
        reverse_postorder(graph.len(), roots.iter().copied(), |node| graph[node].iter().map(|&(callee, _)| callee));
    let pass = |gain: &dyn Fn(usize) -> f64| {
        let (mut entries, mut returning) = (vec![0.0; graph.len()], vec![0.0; graph.len()]);
        let mut is_done = vec![false; graph.len()];
        roots.iter().for_each(|&root| entries[root] = 1.0);
        for &node in &order {
            (is_done[node], entries[node]) = (true, max_entries(node).min(entries[node] * gain(node)));
            for &(callee, weight) in &graph[node] {
                let calls = entries[node] * weight;
                *if is_done[callee] { &mut returning[callee] } else { &mut entries[callee] } += calls;
            }
        }
        (entries, returning)
    };
    let (entries, returning) = pass(&|_| 1.0);
    pass(&|node| 1.0 / (1.0 - returning[node] / entries[node]).max(1.0 / max_gain(node))).0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(graph: &[&[Edge]]) -> Vec<f64> {
        propagate(&graph.iter().map(|edges| edges.to_vec()).collect_vec(), &[0], |_| 32.0, |_| 1e5)
    }

    #[test]
    fn weights_multiply_along_calls_and_add_across_callers() {
        assert_eq!(entries(&[&[(1, 8.0), (2, 0.5)], &[(2, 2.0)], &[], &[]]), [1.0, 8.0, 16.5, 0.0]);
    }

    #[test]
    fn recursion_that_ends_gives_the_sum_of_its_series() {
        assert_eq!(entries(&[&[(1, 1.0)], &[(2, 0.5)], &[(1, 1.5)]]), [1.0, 4.0, 2.0]);
    }

    #[test]
    fn recursion_that_would_not_end_stops_at_the_limit() {
        assert_eq!(entries(&[&[(1, 1.0)], &[(1, 2.0), (2, 1e9)], &[]]), [1.0, 32.0, 1e5]);
    }
}
