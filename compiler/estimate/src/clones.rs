//! Chooses the instances that get a copy of their method.
//!
//! A method such as a sort, or an iterator's `MoveNext`, is too large to inline, so every caller's delegate meets at its
//! `Invoke`. A clone is the same code, compiled with the guesses of one instance. It keeps its guards, so a call that
//! goes to the wrong clone is only slower.

use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_types::CallPoint;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::flow::Instance;
use crate::frequency::Frequencies;
use crate::instances::{Mix, dominant};

/// The call that enters an instance most often.
#[derive(Clone, Copy)]
struct Caller {
    instance: Instance,
    il_offset: u32,
    runs: f64,
}

struct Chooser<'a> {
    frequencies: &'a Frequencies,
    /// As a fraction.
    confidence: f64,
    callers: SecondaryMap<Instance, Option<Caller>>,
}

/// Takes those that gain the most guard hits for each byte of IL, until they come to `clone_budget`.
pub(crate) fn choose(frequencies: &Frequencies, knobs: &Knobs) -> FxHashSet<Instance> {
    let confidence = f64::from(knobs.min_confidence.get().max(knobs.min_likelihood.get())) / 100.0;
    let chooser = Chooser { frequencies, confidence, callers: main_callers(frequencies) };
    let bytes =
        |family: &[Instance]| family.iter().map(|&it| frequencies.flow.instances[it].method.il_size()).sum::<u32>();

    let gains = frequencies.flow.by_method.values().filter(|all| all.len() > 1).flat_map(|all| chooser.gains(all));
    let worthwhile = gains.filter(|&(_, hits)| hits >= knobs.min_guard_hits.get()).filter_map(|(instance, hits)| {
        let family = chooser.family(instance)?;
        let hits_per_byte = hits / f64::from(bytes(&family));
        (hits_per_byte >= knobs.clone_hits_per_byte.get()).then_some((family, hits_per_byte))
    });
    let (mut chosen, mut budget) = (FxHashSet::default(), knobs.clone_budget.get());
    for (mut family, _) in worthwhile.sorted_by(|a, b| b.1.total_cmp(&a.1)) {
        family.retain(|instance| !chosen.contains(instance));
        if let Some(rest) = budget.checked_sub(bytes(&family)) {
            budget = rest;
            chosen.extend(family);
        }
    }
    chosen
}

fn main_callers(frequencies: &Frequencies) -> SecondaryMap<Instance, Option<Caller>> {
    let mut callers = SecondaryMap::<Instance, Option<Caller>>::new();
    for (instance, data) in &frequencies.flow.instances {
        for call in data.calls() {
            let is_outside = |callee: Instance| {
                let callee = &frequencies.flow.instances[callee];
                callee.context.is_some() && callee.method != data.method
            };
            for (link, share) in frequencies.shares(&call).filter(|(link, _)| is_outside(link.callee)) {
                let runs = frequencies.entries[instance] * frequencies.weight(instance, &call) * share;
                if callers[link.callee].is_none_or(|known| known.runs < runs) {
                    callers[link.callee] = Some(Caller { instance, il_offset: call.il_offset, runs });
                }
            }
        }
    }
    callers
}

impl Chooser<'_> {
    fn alone(&self, instance: Instance) -> Mix {
        Mix::from_iter([(instance, self.frequencies.entries[instance])])
    }

    /// For each instance of one method, the guard hits that it would get in a clone and does not in the shared code.
    fn gains(&self, all: &[Instance]) -> Vec<(Instance, f64)> {
        let (frequencies, instances) = (self.frequencies, &self.frequencies.flow.instances);
        let (shared, mut shared_guesses) = (frequencies.mix_of(instances[all[0]].method), FxHashMap::default());
        let mut gain = |instance: Instance, il_offset: u32| {
            let targets = frequencies.targets(&self.alone(instance), il_offset);
            let (target, _) = dominant(&targets).filter(|&(_, share)| share >= self.confidence)?;
            let guess =
                shared_guesses.entry(il_offset).or_insert_with(|| dominant(&frequencies.targets(&shared, il_offset)));
            guess.is_none_or(|(guessed, share)| guessed != target || share < self.confidence).then(|| targets[&target])
        };
        let with_context = all.iter().filter(|&&it| instances[it].context.is_some());
        let indirect =
            |it: Instance| instances[it].calls().filter(|call| call.links.iter().any(|link| link.target.is_some()));
        with_context.map(|&it| (it, indirect(it).filter_map(|call| gain(it, call.il_offset)).sum())).collect()
    }

    /// An instance, and the callers that need clones in order to call its clone. `None` if no call could.
    fn family(&self, first: Instance) -> Option<Vec<Instance>> {
        let (frequencies, instances) = (self.frequencies, &self.frequencies.flow.instances);
        let mut family = vec![first];
        loop {
            let callee = *family.last()?;
            let Caller { instance, il_offset, .. } = self.callers[callee]?;
            let (caller, method) = (&instances[instance], instances[callee].method);
            let leads_there = |mix: Mix| {
                let entered = frequencies.enter(mix, CallPoint { method: caller.method, il_offset }, method);
                dominant(&entered).is_some_and(|(likeliest, share)| likeliest == callee && share >= self.confidence)
            };
            if caller.is_dispatcher || !leads_there(self.alone(instance)) {
                return None;
            }
            if caller.context.is_none() || family.contains(&instance) || leads_there(frequencies.mix_of(caller.method))
            {
                return Some(family);
            }
            family.push(instance);
        }
    }
}
