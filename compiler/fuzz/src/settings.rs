//! How a program is built and run: knob values drawn from the knob table, the verifier, and forced collections.

use std::fmt;

use itertools::Itertools;
use pgoc_contract::{Backend, KNOBS, Knob, Knobs, Mode};

use crate::dice::Dice;

/// The first needs more than the program to build it. The other modes are hunted on request.
const NEVER_DRAWN: [(&str, &str); 3] = [("inline_policy", "replay"), ("mode", "interp"), ("mode", "tiered")];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// Names and values. The other knobs keep their defaults.
    pub knobs: Vec<(&'static str, String)>,
    /// Whether the IR is verified after each pass.
    pub verify: bool,
    /// The number of allocations between collections.
    pub gc_stress: Option<u32>,
    /// Whether the program goes through `pgoc rewrite` and runs on CoreCLR, instead of being built.
    pub rewrite: bool,
}

impl Settings {
    pub fn draw(seed: u64) -> Self {
        // Inverted, so that they do not follow the program with the same seed.
        let dice = Dice::new(!seed);
        let native = KNOBS.iter().filter(|knob| knob.backends.contains(&Backend::Native));
        let knobs = native.filter_map(|knob| Some((knob.name, draw_value(knob, &dice)?))).collect();
        let (verify, gc_stress) = (dice.percent(30), dice.percent(35).then(|| dice.pick(&[1, 2, 7, 50])));
        Self { knobs, verify, gc_stress, rewrite: false }
    }

    /// Keeps only the knobs that choose guesses.
    pub fn for_rewrite(mut self) -> Self {
        self.knobs.retain(|(name, _)| Knob::find(name).is_ok_and(|knob| knob.backends.contains(&Backend::RyuJit)));
        Self { knobs: self.knobs, rewrite: true, ..Self::default() }
    }

    /// These settings, with some knobs fixed.
    pub fn with(mut self, fixed: &[(&'static str, String)]) -> Self {
        self.knobs.retain(|(name, _)| fixed.iter().all(|(other, _)| other != name));
        self.knobs.extend_from_slice(fixed);
        self
    }

    /// Whether `pgoc build` can make a binary with them.
    pub fn make_binary(&self) -> bool {
        let assignments = self.knobs.iter().map(|(name, value)| format!("{name}={value}"));
        Knobs::from_assignments(assignments).is_ok_and(|knobs| knobs.mode == Mode::Aot)
    }

    /// What follows the input and output in `pgoc build`.
    pub fn build_arguments(&self) -> Vec<String> {
        let knobs = self.knobs.iter().flat_map(|(name, value)| ["--set".into(), format!("{name}={value}")]);
        knobs.chain(self.verify.then(|| "--verify".into())).collect()
    }

    /// These settings, each time with one thing less.
    pub(crate) fn simplifications(&self) -> Vec<Self> {
        let without = |index| {
            let mut simpler = self.clone();
            simpler.knobs.remove(index);
            simpler
        };
        let others = [Self { verify: false, ..self.clone() }, Self { gc_stress: None, ..self.clone() }];
        (0..self.knobs.len()).map(without).chain(others).filter(|simpler| simpler != self).collect()
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stress = self.gc_stress.map(|period| format!("(run with PGOC_GC_STRESS={period})"));
        let command = self.rewrite.then(|| "pgoc rewrite --target coreclr".into());
        let words = command.into_iter().chain(self.build_arguments()).chain(stress).join(" ");
        f.write_str(if words.is_empty() { "the defaults" } else { &words })
    }
}

fn draw_value(knob: &Knob, dice: &Dice) -> Option<String> {
    if knob.name == "seed" {
        return Some(dice.range(1..=1_000_000).to_string());
    }
    // There are dozens of inlining numbers, and moving them all would make most builds inline nothing.
    let is_fine_tuning = knob.name.starts_with("inline_") && knob.default.parse::<f64>().is_ok();
    dice.percent(if is_fine_tuning { 4 } else { 60 }).then(|| dice.among(values(knob))).flatten()
}

/// Whatever a knob accepts among the words that describe it, and among numbers around its default.
fn values(knob: &Knob) -> Vec<String> {
    let is_accepted = |value: &str| knob.set(&mut Knobs::default(), value).is_ok();
    if is_accepted("?") {
        // It takes any text, such as a path, so nothing says what makes sense.
        return Vec::new();
    }
    let mut values = knob.accepts().split([' ', ',']).map(String::from).collect_vec();
    if let Ok(default) = knob.default.parse::<f64>() {
        values.extend([0.0, 1.0, 2.0, 100.0, default / 2.0, default * 2.0, default * 4.0].map(|it| it.to_string()));
    }
    values.into_iter().unique().filter(|it| is_accepted(it) && !NEVER_DRAWN.contains(&(knob.name, it))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_knob_is_drawn_and_every_draw_is_valid() {
        let drawn = (0..500).flat_map(|seed| Settings::draw(seed).knobs).collect_vec();
        let assignments = drawn.iter().map(|(name, value)| format!("{name}={value}")).collect_vec();
        Knobs::from_assignments(&assignments).unwrap();
        for knob in KNOBS.iter().filter(|knob| values(knob).len() > 1 && knob.backends.contains(&Backend::Native)) {
            assert!(drawn.iter().any(|(name, value)| *name == knob.name && value != knob.default), "{}", knob.name);
        }
        for wanted in ["profile=wrong", "inline_policy=random", "likelihood_split=70/20/10", "max_guards=5"] {
            assert!(assignments.iter().any(|it| it == wanted), "{wanted}");
        }
    }
}
