//! The machinery behind the knob table: look-up by name, parsing, and its errors.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::{KNOBS, Knobs};

/// A kind of compiler that a sweep can drive.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Backend {
    #[default]
    Native,
    RyuJit,
    NativeAot,
    Mono,
}

impl Backend {
    /// Whether it is a .NET runtime, which has a folder of its own and reads `DOTNET_` settings.
    pub fn is_runtime(self) -> bool {
        self == Self::RyuJit
    }
}

/// The part of a build that reads a knob. What an earlier stage works out serves every value of a later one's knobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Finding what the program can reach.
    Scan,
    /// Finding the objects that can reach each call.
    Flow,
    /// Estimating how often each block runs.
    Frequency,
    /// Inlining, and all that follows.
    Inlining,
    /// Choosing guesses and clones. The inliner sees these knobs only in the answers to its questions.
    Guessing,
}

/// One row of the knob table.
pub struct Knob {
    pub name: &'static str,
    pub default: &'static str,
    /// The back ends that honour it.
    pub backends: &'static [Backend],
    pub stage: Stage,
    pub(crate) help: &'static str,
    pub(crate) accepts: fn() -> String,
    pub(crate) read: fn(&Knobs) -> String,
    pub(crate) write: fn(&mut Knobs, &str) -> Option<()>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KnobError {
    #[error("`{0}` is not of the form KNOB=VALUE")]
    NotAnAssignment(String),
    #[error("there is no knob `{0}`; `pgoc knobs` lists them")]
    Unknown(String),
    #[error("`{value}` is not a value of {knob}, which takes {accepts}")]
    BadValue { knob: &'static str, value: String, accepts: String },
}

impl Knob {
    /// Finds a knob by name. Letter case, surrounding spaces and `-` for `_` make no difference.
    pub fn find(name: &str) -> Result<&'static Knob, KnobError> {
        let wanted = name.trim().replace('-', "_");
        KNOBS.iter().find(|knob| knob.name.eq_ignore_ascii_case(&wanted)).ok_or(KnobError::Unknown(name.trim().into()))
    }

    pub fn help(&self) -> &'static str {
        self.help.trim()
    }

    /// The values that it takes, in words.
    pub fn accepts(&self) -> String {
        (self.accepts)()
    }

    /// Its value in `knobs`, in the one spelling that results use.
    pub fn get(&self, knobs: &Knobs) -> String {
        (self.read)(knobs)
    }

    pub fn set(&self, knobs: &mut Knobs, value: &str) -> Result<(), KnobError> {
        let value = value.trim();
        (self.write)(knobs, value).ok_or_else(|| KnobError::BadValue {
            knob: self.name,
            value: value.into(),
            accepts: self.accepts(),
        })
    }
}

impl Knobs {
    pub fn set(&mut self, name: &str, value: &str) -> Result<(), KnobError> {
        Knob::find(name)?.set(self, value)
    }

    /// The files that they name.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        [&self.replay_file, &self.profile_file, &self.profile_command].into_iter().filter_map(|name| name.get())
    }

    /// The values of the knobs that this stage and the earlier ones read.
    pub fn through(&self, last: Stage) -> Vec<String> {
        KNOBS.iter().filter(|knob| knob.stage <= last).map(|knob| knob.get(self)).collect()
    }

    /// The defaults, changed by each `KNOB=VALUE` in turn.
    pub fn from_assignments(assignments: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, KnobError> {
        let mut knobs = Self::default();
        for assignment in assignments {
            let text = assignment.as_ref();
            let (name, value) = text.split_once('=').ok_or_else(|| KnobError::NotAnAssignment(text.into()))?;
            knobs.set(name, value)?;
        }
        Ok(knobs)
    }
}

/// Declares the typed `Knobs` struct and the `KNOBS` table from one list. A knob's doc comment is its help, and
/// its stage is `Inlining` unless it names another.
macro_rules! knobs {
    ($($(#[doc = $help:literal])+ $name:ident: $type:ty = $default:literal, [$($backend:ident),+] $(, $stage:ident)?;)+) => {
        /// A value for every knob.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Knobs {
            $($(#[doc = $help])+ pub $name: $type,)+
        }

        impl Default for Knobs {
            fn default() -> Self {
                Self { $($name: $crate::KnobValue::parse($default).expect("a knob's default is one of its values"),)+ }
            }
        }

        pub static KNOBS: &[$crate::Knob] = &[$($crate::Knob {
            name: stringify!($name),
            default: $default,
            backends: &[$($crate::Backend::$backend),+],
            stage: [$($crate::Stage::$stage,)? $crate::Stage::Inlining][0],
            help: concat!($($help),+),
            accepts: <$type as $crate::KnobValue>::accepts,
            read: |knobs| knobs.$name.to_string(),
            write: |knobs, text| $crate::KnobValue::parse(text).map(|value| knobs.$name = value),
        },)+];
    };
}
pub(crate) use knobs;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_are_written_in_their_canonical_spelling() {
        let knobs = Knobs::default();
        for knob in KNOBS {
            assert_eq!(knob.get(&knobs), knob.default);
        }
    }

    #[test]
    fn spelling_does_not_matter() {
        let typed =
            Knobs::from_assignments([" Max-Candidates = 5", "MATCHING=Delegate_Type", "likelihood_split=70 / 30"]);
        let clean = Knobs::from_assignments(["max_candidates=5", "matching=delegate-type", "likelihood_split=70/30"]);
        assert_eq!(typed.unwrap(), clean.unwrap());
    }

    #[test]
    fn mistakes_are_named() {
        let message = |text| Knobs::from_assignments([text]).unwrap_err().to_string();
        assert_eq!(message("max_guards"), "`max_guards` is not of the form KNOB=VALUE");
        assert_eq!(message("guards=1"), "there is no knob `guards`; `pgoc knobs` lists them");
        assert_eq!(message("max_guards=6"), "`6` is not a value of max_guards, which takes 1 to 5");
        assert!(message("likelihood_split=70/40").contains("add up to at most 100"));
    }
}
