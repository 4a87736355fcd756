//! Static frequency estimates: each method's weights, propagated down the call graph.
//!
//! An indirect call shares its weight evenly among the targets that can flow to it. Recursion counts as a short loop.

use itertools::Itertools;
use pgoc_types::{Method, Origin, Repr, Scalar, Type};
use rustc_hash::FxHashMap;

use crate::{CallPoint, Called, Context, Dispatch, FxIndexMap, Survey, Target};

/// How many times a recursive method is taken to run for each call from outside.
const RECURSION_WEIGHT: f64 = 4.0;
/// Deep nests of loops and calls would otherwise overflow.
const MAX_FREQUENCY: f64 = 1e100;

/// How many times a loop in that method is taken to run.
///
/// The program's own loops go over its data. The core library's, unless they work on the program's types, mostly go over
/// the digits of a number or the characters of a format, and they nest deeply enough to outweigh all else.
pub fn loop_weight(method: Method) -> f64 {
    let is_core =
        method.assembly() == method.universe().core_library() || method.assembly().origin() == Origin::Support;
    let is_text = |ty: &Type| matches!(ty.repr(), Repr::Scalar(Scalar::Primitive(_)));
    match () {
        _ if method.assembly().is_application() => 32.0,
        _ if is_core && method.owner().arguments().iter().chain(method.arguments()).all(is_text) => 1.5,
        _ => 4.0,
    }
}

pub(crate) struct Frequencies {
    methods: FxHashMap<Method, f64>,
    instances: FxHashMap<Type, f64>,
    entries: FxHashMap<Method, f64>,
}

impl Frequencies {
    pub fn estimate(survey: &Survey) -> Self {
        let graph = call_graph(survey);
        // An override that no receiver flows to is in the program only because its class and its slot both are.
        let can_start =
            |node| survey.summaries.get_index(node).is_some_and(|(method, _)| !method.behind_stub().is_virtual());
        let by_node = propagate(&graph.values().map(Vec::as_slice).collect_vec(), can_start);
        let methods: FxHashMap<_, _> = survey.summaries.keys().copied().zip(by_node).collect();

        let (mut instances, mut entries) = (FxHashMap::default(), FxHashMap::default());
        for (method, summary) in &survey.summaries {
            for &(class, weight) in &summary.allocations {
                *instances.entry(class).or_default() += methods[method] * weight;
            }
        }
        for (method, binding) in &survey.reach.bindings {
            let bound = survey.reach.entries_of(binding.target);
            let frequency =
                methods[method] * loop_weight(*method).powi(binding.loop_depth.min(16).into()) / bound.len() as f64;
            bound.into_iter().for_each(|entry| *entries.entry(entry).or_default() += frequency);
        }
        Self { methods, instances, entries }
    }

    pub fn of_method(&self, method: Method) -> f64 {
        self.methods.get(&method).copied().unwrap_or(0.0)
    }

    /// How often the target's object is made, or its address taken.
    pub fn of_target(&self, target: Target) -> f64 {
        target.class.map_or(self.entries.get(&target.entry), |class| self.instances.get(&class)).copied().unwrap_or(0.0)
    }
}

/// A callee's position in the graph, and its share of the caller's frequency.
type Edge = (usize, f64);

/// The methods in order, and then a node for each dispatch that flow cannot narrow, which its many sites share.
fn call_graph(survey: &Survey) -> FxIndexMap<Called, Vec<Edge>> {
    let mut graph: FxIndexMap<_, _> = survey.summaries.keys().map(|&it| (Called::Direct(it), Vec::new())).collect();
    let spread = |targets: Vec<Target>, weight: f64| {
        let callees = targets.iter().filter_map(|target| survey.summaries.get_index_of(&target.entry));
        callees.map(|callee| (callee, weight / targets.len() as f64)).collect_vec()
    };
    let shared = |graph: &mut FxIndexMap<_, _>, dispatch: Dispatch| {
        let entry = graph.entry(Called::Indirect(dispatch));
        let position = entry.index();
        entry.or_insert_with(|| spread(survey.reach.possible_targets(dispatch), 1.0));
        position
    };
    for (caller, (&method, summary)) in survey.summaries.iter().enumerate() {
        for call in &summary.calls {
            let context = Context { path: &[CallPoint { method, il_offset: call.il_offset }], root: method };
            let edges = match call.called {
                Called::Direct(entry) => spread(vec![Target { entry, class: None }], call.weight),
                Called::Indirect(dispatch) => match survey.flow().targets(&survey.reach, dispatch, context) {
                    Some(targets) => spread(targets, call.weight),
                    None => vec![(shared(&mut graph, dispatch), call.weight)],
                },
            };
            graph[caller].extend(edges);
        }
    }
    graph
}

/// The first node runs once, and so does any other that nothing calls if it `can_start`, as a static constructor can.
fn propagate(graph: &[&[Edge]], can_start: impl Fn(usize) -> bool) -> Vec<f64> {
    let mut frequencies = (0..graph.len()).map(|node| f64::from(can_start(node))).collect_vec();
    graph
        .iter()
        .copied()
        .flatten()
        .filter(|&&(callee, _)| callee != 0)
        .for_each(|&(callee, _)| frequencies[callee] = 0.0);
    let roots = (0..graph.len()).filter(|&node| frequencies[node] > 0.0).collect_vec();

    let (mut postorder, mut is_recursive) = (Vec::new(), vec![false; graph.len()]);
    let (mut is_seen, mut is_finished) = (vec![false; graph.len()], vec![false; graph.len()]);
    let mut path = roots.into_iter().rev().map(|root| (root, graph[root].iter())).collect_vec();
    while let Some((node, edges)) = path.last_mut() {
        is_seen[*node] = true;
        match edges.find(|&&(_, weight)| weight > 0.0) {
            Some(&(callee, _)) if is_seen[callee] => is_recursive[callee] |= !is_finished[callee],
            Some(&(callee, _)) => path.push((callee, graph[callee].iter())),
            None => {
                is_finished[*node] = true;
                postorder.push(*node);
                path.pop();
            }
        }
    }

    let mut is_done = vec![false; graph.len()];
    for node in postorder.into_iter().rev() {
        is_done[node] = true;
        frequencies[node] =
            f64::min(frequencies[node] * if is_recursive[node] { RECURSION_WEIGHT } else { 1.0 }, MAX_FREQUENCY);
        for &(callee, weight) in graph[node].iter().filter(|&&(callee, _)| !is_done[callee]) {
            frequencies[callee] += frequencies[node] * weight;
        }
    }
    frequencies
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weights_multiply_along_calls_and_add_across_callers() {
        assert_eq!(propagate(&[&[(1, 8.0), (2, 0.5)], &[(2, 2.0)], &[]], |_| true), [1.0, 8.0, 16.5]);
    }

    #[test]
    fn recursion_counts_once() {
        assert_eq!(propagate(&[&[(1, 1.0)], &[(2, 0.5)], &[(1, 100.0)]], |_| true), [1.0, 4.0, 2.0]);
    }

    #[test]
    fn what_only_cold_code_calls_is_cold_and_what_nothing_calls_runs_once() {
        assert_eq!(propagate(&[&[(1, 0.0)], &[(2, 8.0)], &[], &[]], |_| true), [1.0, 0.0, 0.0, 1.0]);
    }
}
