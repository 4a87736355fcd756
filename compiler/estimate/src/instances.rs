//! Finds the instances that one copy of a method's code stands for, by following its inline path down the call graph.

use itertools::Itertools;
use pgoc_analysis::Target;
use pgoc_types::{CallPoint, Method};

use crate::FxIndexMap;
use crate::flow::{Instance, Link};
use crate::frequency::Frequencies;

/// Instances of one method, each with how often it is entered.
pub(crate) type Mix = FxIndexMap<Instance, f64>;

impl Frequencies {
    /// Every instance of a method.
    pub fn mix_of(&self, method: Method) -> Mix {
        self.flow.by_method.get(&method).into_iter().flatten().map(|&it| (it, self.entries[it])).collect()
    }

    /// Tells `visit` where the calls at an offset go, and how often.
    pub fn follow(&self, mix: &Mix, il_offset: u32, mut visit: impl FnMut(&Link, f64)) {
        let mut dispatchers = Mix::default();
        for (&instance, &entries) in mix {
            for call in self.flow.instances[instance].calls_at(il_offset) {
                let runs = entries * self.weight(instance, &call);
                for (link, share) in self.shares(&call) {
                    if self.flow.instances[link.callee].is_dispatcher {
                        *dispatchers.entry(link.callee).or_default() += runs * share;
                    } else {
                        visit(link, runs * share);
                    }
                }
            }
        }
        for (dispatcher, runs) in dispatchers {
            let calls = self.flow.instances[dispatcher].calls();
            calls.flat_map(|call| self.shares(&call)).for_each(|(link, share)| visit(link, runs * share));
        }
    }

    /// Whether the receiver of an indirect call has saturated in all of the instances.
    pub fn is_saturated(&self, mix: &Mix, il_offset: u32) -> bool {
        let calls = mix.keys().flat_map(|&instance| self.flow.instances[instance].calls_at(il_offset));
        calls.flat_map(|call| call.links).map(|link| self.flow.instances[link.callee].is_dispatcher).all_equal_value()
            == Ok(true)
    }

    /// The instances of `callee` that a call leads to.
    pub fn enter(&self, mix: Mix, point: CallPoint, callee: Method) -> Mix {
        // A stub has no instances of its own, and stands for those of its method.
        if point.method != callee && point.method.behind_stub() == callee {
            return mix;
        }
        let mut entered = Mix::default();
        self.follow(&mix, point.il_offset, |link, runs| {
            if self.flow.instances[link.callee].method == callee {
                *entered.entry(link.callee).or_default() += runs;
            }
        });
        entered
    }

    /// How often an indirect call goes to each target.
    pub fn targets(&self, mix: &Mix, il_offset: u32) -> FxIndexMap<Target, f64> {
        let mut targets = FxIndexMap::default();
        self.follow(mix, il_offset, |link, runs| {
            link.target.into_iter().for_each(|it| *targets.entry(it).or_default() += runs)
        });
        targets
    }
}

/// The key that has the largest part of the total, and that part.
pub(crate) fn dominant<K: Copy>(counts: &FxIndexMap<K, f64>) -> Option<(K, f64)> {
    let total: f64 = counts.values().sum();
    let (&key, most) = counts.iter().rev().max_by(|a, b| a.1.total_cmp(b.1))?;
    (total > 0.0).then(|| (key, most / total))
}
