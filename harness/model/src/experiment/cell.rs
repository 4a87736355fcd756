//! A cell: a toolchain, and the settings that it is given.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use pgoc_contract::decision::DecisionId;
use pgoc_contract::{KNOBS, Knob, Knobs, Mode, Profile};
use serde::{Deserialize, Serialize};

use crate::{dotnet, files, short_hash};

/// The name of the axis whose values are toolchains.
pub const TOOLCHAIN: &str = "toolchain";

/// The name of the knob that switches decisions off.
pub const SKIP_DECISIONS: &str = "skip_decisions";

pub(super) const PROFILE: &str = "profile";
pub(super) const REPLAY_FILE: &str = "replay_file";

/// The knobs that a measured profile ignores.
const SYNTHESIS_AXES: [&str; 3] = ["max_candidates", "likelihood_split", "matching"];

/// The knobs that pgolab acts on itself, and that an earlier pgoc does not have.
const NOT_FOR_PGOC: [&str; 2] = ["guards_in_il", "ilc_args"];

/// A value for each of some axes, in the one spelling that results use.
pub type Assignments = IndexMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    pub name: String,
    /// A key of the experiment's toolchains.
    #[serde(default)]
    pub toolchain: String,
    #[serde(rename = "knobs")]
    pub settings: Settings,
}

impl Cell {
    /// Its value on an axis, or nothing if it is given none.
    pub fn value(&self, axis: &str) -> &str {
        if axis == TOOLCHAIN { &self.toolchain } else { self.settings.given.get(axis).map_or("", String::as_str) }
    }

    /// Its toolchain, and the settings that have an effect. Cells that agree on these give the same build.
    pub fn effective_values(&self) -> Vec<(&str, &str)> {
        [(TOOLCHAIN, self.toolchain.as_str())].into_iter().chain(self.settings.effective()).collect()
    }

    /// Its name, without any assignment of its toolchain.
    pub fn name_without_toolchain(&self) -> String {
        let own = format!("{TOOLCHAIN}={}", self.toolchain);
        let parts: Vec<_> = self.name.split(',').filter(|part| *part != own).collect();
        if parts.is_empty() { "defaults".into() } else { parts.join(",") }
    }

    pub fn with(mut self, name: &str, assignments: &Assignments) -> Self {
        self.name = name.into();
        for (axis, value) in assignments {
            if axis == TOOLCHAIN { self.toolchain = value.clone() } else { self.settings.set(axis, value) }
        }
        self
    }
}

/// pgoc's knobs and the runtime's `DOTNET_` settings. A compiler has its own default for a knob that it is not given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Assignments", into = "Assignments")]
pub struct Settings {
    /// The knobs of `given`, parsed.
    knobs: Knobs,
    given: Assignments,
}

impl From<Assignments> for Settings {
    fn from(given: Assignments) -> Self {
        let mut settings = Self::default();
        given.iter().for_each(|(name, value)| settings.set(name, value));
        settings
    }
}

impl From<Settings> for Assignments {
    fn from(settings: Settings) -> Self {
        settings.given
    }
}

impl Settings {
    /// Every knob, with this version's default for one that is not given.
    pub fn knobs(&self) -> &Knobs {
        &self.knobs
    }

    pub fn given(&self) -> &Assignments {
        &self.given
    }

    /// The same settings, with these decisions skipped too.
    pub fn skipping(&self, ids: &[DecisionId]) -> Self {
        let (mut settings, mut skipped) = (self.clone(), self.knobs.skip_decisions.clone());
        skipped.0.extend(ids);
        settings.set(SKIP_DECISIONS, &skipped.to_string());
        settings
    }

    /// What is given, and is not the default.
    pub fn changed(&self) -> impl Iterator<Item = (&String, &String)> {
        self.given.iter().filter(|(name, value)| Knob::find(name).map_or("", |knob| knob.default) != *value)
    }

    pub fn is_measured(&self) -> bool {
        self.knobs.profile == Profile::Measured
    }

    /// Requires a value that its axis has checked. Stored results may name a knob that only another version has.
    pub(super) fn set(&mut self, name: &str, value: &str) {
        _ = self.knobs.set(name, value);
        self.given.insert(name.into(), value.into());
    }

    /// Gives every knob a value, so that the results record it.
    pub(super) fn fill_in_defaults(&mut self) {
        let defaults = KNOBS.iter().map(|knob| (knob.name.into(), knob.default.into()));
        self.given = defaults.chain(self.given.drain(..)).collect();
    }

    /// What is given, without what is empty and what the profile or the interpreter ignores.
    fn effective(&self) -> impl Iterator<Item = (&str, &str)> {
        let has_effect = |name: &str| match self.knobs.mode {
            Mode::Interp => name == "mode",
            _ => !self.is_measured() || !SYNTHESIS_AXES.contains(&name),
        };
        let given = self.given.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        given.filter(move |&(name, value)| has_effect(name) && !value.is_empty())
    }

    /// The knobs as pgoc takes them: each as `KNOB=VALUE`.
    pub fn for_pgoc(&self) -> Vec<String> {
        let knobs =
            self.effective().filter(|(name, _)| !name.starts_with(dotnet::PREFIX) && !NOT_FOR_PGOC.contains(name));
        knobs.map(|(name, value)| format!("{name}={value}")).collect()
    }

    pub fn for_runtime(&self) -> impl Iterator<Item = (&str, &str)> {
        self.effective().filter(|(name, _)| name.starts_with(dotnet::PREFIX))
    }

    /// A hash of its values, and of what the file that one of them may name holds.
    pub fn hash(&self) -> Result<String> {
        let part = |(name, value): (&str, &str)| match name {
            REPLAY_FILE => files::read(Path::new(value)),
            _ => Ok(format!("{name}={value}").into_bytes()),
        };
        Ok(short_hash(self.effective().map(part).collect::<Result<Vec<_>>>()?))
    }
}
