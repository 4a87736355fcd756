//! Chooses the helpers that get a copy for one of their callers.
//!
//! A helper such as a sort is too large to inline, so every caller's delegate meets at its `Invoke`. A clone is the same
//! code, compiled on the guess that one parameter holds one target. It still has a guard, so a wrong guess is harmless.

use itertools::Itertools;
use pgoc_types::{Method, Stub};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{CallPoint, Called, Context, Dispatch, FxIndexMap, FxIndexSet, Survey};

/// A method, and the position of one of its arguments.
type Parameter = (Method, u32);

#[derive(Default)]
pub(crate) struct Clones {
    /// With the entry point that the parameter is guessed to hold.
    chosen: FxHashSet<(Parameter, Method)>,
    parameters: FxHashMap<Method, Vec<u32>>,
}

/// What methods do with their delegate parameters.
#[derive(Default)]
struct Uses {
    /// How often each is invoked for one call of its method.
    invocations: FxHashMap<Parameter, f64>,
    /// Where each is passed on to, with the weight of that call.
    passed_to: FxHashMap<Parameter, Vec<(Parameter, f64)>>,
    /// How often each is given a delegate with one known entry point.
    supplies: FxIndexMap<(Parameter, Method), f64>,
}

impl Clones {
    /// Takes the most often invoked first, until their IL comes to `budget` bytes.
    pub fn choose(survey: &Survey, mut budget: u32) -> Self {
        let mut clones = Self::default();
        if budget == 0 {
            return clones;
        }
        let uses = Uses::find(survey);
        let families = uses.supplies.iter().filter_map(|(&(parameter, entry), &frequency)| {
            let (family, invocations) = uses.family(parameter);
            // One invocation for each call is too little to pay for a copy.
            let is_hot = invocations > 1.0 && frequency > 0.0;
            let is_shared =
                family.iter().any(|&(method, position)| survey.flow().has_several_entries(method, position));
            (is_hot && is_shared).then_some((family, entry, frequency * invocations))
        });
        for (family, entry, _) in families.sorted_by(|a, b| b.2.total_cmp(&a.2)) {
            let new =
                family.into_iter().filter(|&parameter| !clones.chosen.contains(&(parameter, entry))).collect_vec();
            let Some(rest) = budget.checked_sub(new.iter().map(|(method, _)| method.il_size()).sum()) else { continue };
            budget = rest;
            for (method, position) in new {
                clones.chosen.insert(((method, position), entry));
                clones.parameters.entry(method).or_default().push(position);
            }
        }
        clones
    }

    pub fn find(&self, survey: &Survey, callee: Method, context: Context<'_>) -> Option<Method> {
        self.parameters.get(&callee)?.iter().find_map(|&position| {
            let entry = survey.flow().only_entry_passed(callee, position, context)?;
            self.chosen
                .contains(&((callee, position), entry))
                .then(|| Method::stub(Stub::Clone(callee, position, entry)))
        })
    }
}

impl Uses {
    fn find(survey: &Survey) -> Self {
        let (mut uses, flow) = (Self::default(), survey.flow());
        for (&method, summary) in &survey.summaries {
            for call in &summary.calls {
                let point = CallPoint { method, il_offset: call.il_offset };
                match call.called {
                    Called::Indirect(Dispatch::Delegate(invoke)) => {
                        if let Some(own) = flow.parameter_passed(point, invoke, 0) {
                            *uses.invocations.entry((method, own)).or_default() += call.weight;
                        }
                    }
                    Called::Direct(callee) => {
                        for (position, _) in (0..).zip(callee.argument_types()).filter(|(_, ty)| ty.is_delegate()) {
                            let context = Context { path: &[point], root: method };
                            if let Some(own) = flow.parameter_passed(point, callee, position) {
                                uses.passed_to
                                    .entry((method, own))
                                    .or_default()
                                    .push(((callee, position), call.weight));
                            } else if let Some(entry) = flow.only_entry_passed(callee, position, context) {
                                *uses.supplies.entry(((callee, position), entry)).or_default() +=
                                    survey.frequency(method) * call.weight;
                            }
                        }
                    }
                    Called::Indirect(Dispatch::Virtual(..)) => {}
                }
            }
        }
        uses
    }

    /// A parameter and all that it is passed on to, and how often they are invoked for one call of the first.
    fn family(&self, first: Parameter) -> (FxIndexSet<Parameter>, f64) {
        let (mut family, mut weights) = (FxIndexSet::from_iter([first]), vec![1.0]);
        let (mut invocations, mut next) = (0.0, 0);
        while let Some(&parameter) = family.get_index(next) {
            invocations += weights[next] * self.invocations.get(&parameter).unwrap_or(&0.0);
            for &(onward, weight) in self.passed_to.get(&parameter).into_iter().flatten() {
                if family.insert(onward) {
                    weights.push(weights[next] * weight);
                }
            }
            next += 1;
        }
        (family, invocations)
    }
}
