//! What the observations are worth. Every figure is a knob; nothing here reads IL.

mod default;
mod extended;
mod random;

pub(crate) use default::DefaultPolicy;
pub(crate) use extended::ExtendedPolicy;
use pgoc_contract::{Factor, Knobs, Weight};
pub(crate) use random::toss_coin;

use crate::observe::Precision;
use crate::{Frequency, Observations};

/// The points on which RyuJIT's two shipping policies differ.
pub(crate) trait Heuristic {
    const PRECISION: Precision;

    /// The largest callee that is worth weighing.
    fn max_il_size(&self, site_has_profile: bool) -> u32;

    /// How many times the size of the call the callee may be.
    fn multiplier(&self, seen: &Observations, root_locals: u32) -> f64;

    fn has_too_many_blocks(&self, seen: &Observations) -> bool;

    /// How much of the callee's IL is expected to be imported.
    fn expected_il_size(&self, seen: &Observations) -> u32;
}

/// A benefit multiplier in the making. The order of the steps matters, since some scale or replace it.
#[derive(Default)]
struct Multiplier(f64);

impl Multiplier {
    fn add_if(&mut self, condition: bool, weight: Weight) {
        self.add_each(condition.into(), weight);
    }

    fn add_each(&mut self, count: u32, weight: Weight) {
        self.0 += f64::from(count) * weight.get();
    }

    /// Adds only the first weight whose condition holds.
    fn add_first<const N: usize>(&mut self, choices: [(bool, Weight); N]) {
        self.0 += choices.into_iter().find(|&(condition, _)| condition).map_or(0.0, |(_, weight)| weight.get());
    }

    fn scale_if(&mut self, condition: bool, factor: f64) {
        if condition {
            self.0 *= factor;
        }
    }

    fn replace_if(&mut self, condition: bool, value: Factor) {
        if condition {
            self.0 = value.get();
        }
    }

    fn apply_frequency(&mut self, frequency: Frequency, knobs: &Knobs) {
        self.replace_if(frequency == Frequency::Rare, knobs.inline_multiplier_rare);
        self.add_if(frequency == Frequency::Boring, knobs.inline_weight_boring);
        self.add_if(frequency == Frequency::Warm, knobs.inline_weight_warm);
        self.add_if(frequency == Frequency::Loop, knobs.inline_weight_loop);
    }
}
