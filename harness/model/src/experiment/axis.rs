//! What an experiment can vary: the toolchain, one of pgoc's knobs, or one of the runtime's `DOTNET_` settings.

use anyhow::{Result, anyhow, bail, ensure};
use pgoc_contract::{Backend, KNOBS, Knob, KnobError, Knobs};
use toml::Value;

use super::cell::TOOLCHAIN;
use super::toolchain::{self, Toolchains};
use crate::dotnet::{PREFIX, is_decimal};
use crate::nearest;

pub(super) enum Axis<'a> {
    Toolchain(&'a Toolchains),
    Knob(&'static Knob),
    Setting(String),
}

impl<'a> Axis<'a> {
    pub fn find(name: &str, toolchains: &'a Toolchains) -> Result<Self> {
        let name = name.trim();
        if name.eq_ignore_ascii_case(TOOLCHAIN) {
            return Ok(Self::Toolchain(toolchains));
        }
        let Some((_, setting)) = name.split_at_checked(PREFIX.len()).filter(|it| it.0.eq_ignore_ascii_case(PREFIX))
        else {
            let known = KNOBS.iter().map(|knob| knob.name).chain([TOOLCHAIN]);
            return Knob::find(name).map(Self::Knob).map_err(|error| with_nearest(error, name, known));
        };
        let is_name = !setting.is_empty() && setting.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        ensure!(is_name, "`{name}` is no name of a setting");
        Ok(Self::Setting(format!("{PREFIX}{setting}")))
    }

    pub fn ensure_honoured_by(&self, backend: Backend) -> Result<()> {
        match self {
            Self::Knob(knob) if !knob.backends.contains(&backend) => {
                bail!("the {backend} back end does not honour {}", knob.name)
            }
            Self::Setting(name) if !backend.is_runtime() => {
                bail!("{name} is a setting of the .NET runtime, so it needs backend = \"ryujit\"")
            }
            _ => Ok(()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Toolchain(_) => TOOLCHAIN,
            Self::Knob(knob) => knob.name,
            Self::Setting(name) => name,
        }
    }

    /// As [`Self::canonical`], for a value from a command line. A setting's is read as it would be in a file, unquoted.
    pub fn canonical_of_text(&self, text: &str) -> Result<String> {
        let bare = text.parse().map(Value::Integer).ok().or(text.parse().map(Value::Boolean).ok());
        self.canonical(&bare.filter(|_| matches!(self, Self::Setting(_))).unwrap_or(Value::String(text.into())))
    }

    /// A value in the one spelling that results use.
    pub fn canonical(&self, value: &Value) -> Result<String> {
        match self {
            Self::Toolchain(all) => match value {
                Value::String(name) => toolchain::find(all, name).cloned(),
                _ => bail!("{TOOLCHAIN} takes the name of a toolchain, in quotes"),
            },
            Self::Knob(knob) => knob_value(knob, value),
            Self::Setting(name) => setting_value(name, value),
        }
    }
}

fn knob_value(knob: &Knob, value: &Value) -> Result<String> {
    let text = match value {
        Value::String(text) => text.clone(),
        Value::Integer(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Boolean(truth) => truth.to_string(),
        other => bail!("{} takes {}, but is given a TOML {}", knob.name, knob.accepts(), other.type_str()),
    };
    let mut knobs = Knobs::default();
    knob.set(&mut knobs, &text).map_err(|error| {
        let accepts = knob.accepts();
        let is_value =
            |word: &&str| word.starts_with(char::is_alphabetic) && knob.set(&mut Knobs::default(), word).is_ok();
        with_nearest(error, &text, accepts.split([',', ' ']).filter(is_value))
    })?;
    Ok(knob.get(&knobs))
}

fn with_nearest<'a>(error: KnobError, typed: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    match nearest(typed, known) {
        Some(nearest) => anyhow!("{error}. Did you mean `{nearest}`?"),
        None => error.into(),
    }
}

/// A number is shown in decimal. Text means what it would mean to the runtime, so its digits are usually hexadecimal.
fn setting_value(name: &str, value: &Value) -> Result<String> {
    let is_hexadecimal = |text: &str| text.len() > 1 && text.bytes().all(|it| it.is_ascii_digit()) && !is_decimal(name);
    Ok(match *value {
        Value::String(ref text) if is_hexadecimal(text) => format!("0x{text}"),
        Value::String(ref text) if !text.contains(char::is_control) => text.clone(),
        Value::Boolean(truth) => u8::from(truth).to_string(),
        Value::Integer(number @ 0..) => number.to_string(),
        _ => bail!("{name} takes a whole number from 0 up, true or false, or one line of text"),
    })
}
