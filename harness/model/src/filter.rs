//! Picks benchmarks, programs and methods by name.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Matches a name that contains it. `*` stands for any text, `.` also matches `:` and `+`, and letter case does not
/// matter, all as in `pgoc disasm`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NamePattern(String);

impl NamePattern {
    pub fn matches(&self, name: &str) -> bool {
        let name = plain(name);
        plain(self.0.trim()).split('*').try_fold(name.as_str(), |rest, part| Some(rest.split_once(part)?.1)).is_some()
    }

    /// Whether it accounts for all of the name.
    pub fn matches_whole(&self, name: &str) -> bool {
        // No name holds this character, so it pins the pattern to both ends.
        Self(format!("\0{}\0", self.0.trim())).matches(&format!("\0{name}\0"))
    }
}

fn plain(text: &str) -> String {
    text.to_lowercase().replace("::", ".").replace([':', '+'], ".")
}

impl From<&str> for NamePattern {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl FromStr for NamePattern {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(text.into())
    }
}

impl fmt::Display for NamePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
