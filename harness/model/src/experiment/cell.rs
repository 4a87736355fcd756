//! A cell: a toolchain, and the settings that it is given.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use indexmap::IndexMap;
use pgoc_contract::decision::DecisionId;
use pgoc_contract::{KNOBS, Knob, Knobs, Mode, Profile, Stage};
use serde::{Deserialize, Serialize};

use crate::{dotnet, files, short_hash};

/// The name of the axis whose values are toolchains.
pub const TOOLCHAIN: &str = "toolchain";

/// The name of the knob that switches decisions off.
pub const SKIP_DECISIONS: &str = "skip_decisions";

pub(super) const PROFILE: &str = "profile";
const PROFILE_FILE: &str = "profile_file";
const PROFILE_COMMAND: &str = "profile_command";

/// The knobs whose values are paths.
pub(super) const FILE_KNOBS: [&str; 3] = ["replay_file", PROFILE_FILE, PROFILE_COMMAND];

/// The knobs that must agree on where likelihoods come from.
pub(super) const SOURCE_KNOBS: [&str; 3] = [PROFILE, PROFILE_FILE, PROFILE_COMMAND];

/// The knobs that a measured profile ignores.
const SYNTHESIS_AXES: [&str; 3] = ["max_candidates", "likelihood_split", "matching"];

/// The knobs that pgolab acts on itself, and that an earlier pgoc does not have.
const NOT_FOR_PGOC: [&str; 2] = ["guards_in_il", "ilc_args"];

/// A value for each of some axes, in the one spelling that results use.
pub type Assignments = IndexMap<String, String>;

/// Whether a knob's value is the name of a command to look for on the `PATH`, and so no path.
pub(super) fn is_bare_command(knob: &str, value: &str) -> bool {
    knob == PROFILE_COMMAND && !value.contains('/')
}

fn is_path(knob: &str, value: &str) -> bool {
    FILE_KNOBS.contains(&knob) && !value.is_empty() && !is_bare_command(knob, value)
}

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

    /// The values of the knobs that decide which calls a program has.
    pub fn scan_values(&self) -> Vec<String> {
        self.settings.knobs.through(Stage::Scan)
    }

    /// Refuses a cell with a table of likelihoods that it would not read, or with none or two to read.
    pub fn ensure_one_source(&self) -> Result<()> {
        let Knobs { profile, profile_file, profile_command, .. } = &self.settings.knobs;
        let mistake = match (*profile == Profile::External, profile_file.get(), profile_command.get()) {
            (false, None, None) | (true, Some(_), None) | (true, None, Some(_)) => return Ok(()),
            (false, Some(_), _) => "sets profile_file, which is read only with profile=external",
            (false, None, Some(_)) => "sets profile_command, which is run only with profile=external",
            (true, None, None) => "has profile=external, so it needs profile_file or profile_command",
            (true, Some(_), Some(_)) => "sets both profile_file and profile_command, and can take only one",
        };
        bail!("the cell `{}` {mistake}", self.name)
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

    /// The file or the command that its likelihoods come from.
    pub fn likelihood_source(&self) -> Option<&Path> {
        self.effective().find(|(name, _)| [PROFILE_FILE, PROFILE_COMMAND].contains(name)).map(|(_, it)| Path::new(it))
    }

    /// Whether a build with them can be cached. It cannot if it runs the program or a command, since no key can hold all
    /// that those might read.
    pub fn is_cacheable(&self) -> bool {
        !self.is_measured() && self.knobs.profile_command.get().is_none()
    }

    /// Changes each path that a knob holds.
    pub(super) fn change_paths(&mut self, change: impl Fn(&Path) -> PathBuf) {
        for (name, value) in self.given.clone().iter().filter(|(name, value)| is_path(name, value)) {
            let changed = change(Path::new(value)).to_string_lossy().into_owned();
            self.set(name, &if is_bare_command(name, &changed) { format!("./{changed}") } else { changed });
        }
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

    /// A hash of its values, and of with what each file holds in place of its path.
    pub fn hash(&self) -> Result<String> {
        let part = |(name, value): (&str, &str)| {
            let content = if is_path(name, value) { files::read(Path::new(value))? } else { value.into() };
            Ok([name.as_bytes(), b"=", &content].concat())
        };
        Ok(short_hash(self.effective().map(part).collect::<Result<Vec<_>>>()?))
    }
}
