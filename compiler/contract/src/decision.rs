//! Decisions: the inlines, guards, clones and hoists that pgoc is free to leave out, and their stable ids.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::values::KnobValue;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum DecisionKind {
    Inline,
    Guard,
    /// A call goes to a copy of its callee that is compiled for this caller.
    Clone,
    /// A guard is tested once, before a copy of its loop.
    Hoist,
}

impl DecisionKind {
    fn letter(self) -> char {
        match self {
            Self::Inline => 'i',
            Self::Guard => 'g',
            Self::Clone => 'c',
            Self::Hoist => 'h',
        }
    }
}

/// The name of a decision, which is the same in every build that faces it. It is spelled as the first letter of its kind
/// and 12 hexadecimal digits, so no reader of a table takes it for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct DecisionId {
    kind: DecisionKind,
    hash: u64,
}

/// The code that holds a call.
#[derive(Clone, Copy)]
pub enum Holder<'a> {
    /// The compiled method of this name.
    Root(&'a str),
    /// An inline, whose id stands for the root and the whole inline path.
    Inline(DecisionId),
}

impl DecisionId {
    const DIGITS: usize = 12;

    /// Names the decision about a call. `target` has the names of the method and of any class.
    pub fn new(kind: DecisionKind, holder: Holder<'_>, il_offset: u32, target: &[&str]) -> Self {
        let mut hasher = Fnv::START;
        match holder {
            Holder::Root(name) => hasher.add(name.as_bytes()),
            Holder::Inline(inline) => hasher.add(&inline.hash.to_le_bytes()),
        }
        hasher.add(&il_offset.to_le_bytes());
        target.iter().for_each(|name| hasher.add(name.as_bytes()));
        let bits = 4 * Self::DIGITS;
        Self { kind, hash: (hasher.0 ^ (hasher.0 >> bits)) & ((1 << bits) - 1) }
    }

    /// Names the decision to hoist this guard.
    pub fn of_hoist(self) -> Self {
        Self { kind: DecisionKind::Hoist, ..self }
    }

    pub fn kind(self) -> DecisionKind {
        self.kind
    }
}

/// The 64-bit FNV-1a hash. Ids are stored, so they need a hash that no new version of a library can change.
struct Fnv(u64);

impl Fnv {
    const START: Self = Self(0xcbf2_9ce4_8422_2325);

    /// Ends each part with a byte that no UTF-8 text has.
    fn add(&mut self, part: &[u8]) {
        for &byte in part.iter().chain(&[0xff]) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }
}

impl fmt::Display for DecisionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{:02$x}", self.kind.letter(), self.hash, Self::DIGITS)
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is no id of a decision")]
pub struct NotAnId(String);

impl FromStr for DecisionId {
    type Err = NotAnId;

    fn from_str(text: &str) -> Result<Self, NotAnId> {
        let lower = text.to_ascii_lowercase();
        let parse_as = |&kind: &DecisionKind| {
            let digits = lower.strip_prefix(kind.letter())?;
            let is_whole = digits.len() == Self::DIGITS && digits.bytes().all(|it| it.is_ascii_hexdigit());
            u64::from_str_radix(digits, 16).ok().filter(|_| is_whole).map(|hash| Self { kind, hash })
        };
        DecisionKind::VARIANTS.iter().find_map(parse_as).ok_or_else(|| NotAnId(text.into()))
    }
}

impl TryFrom<String> for DecisionId {
    type Error = NotAnId;

    fn try_from(text: String) -> Result<Self, NotAnId> {
        text.parse()
    }
}

impl From<DecisionId> for String {
    fn from(id: DecisionId) -> Self {
        id.to_string()
    }
}

/// A set of ids, as the value of a knob.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DecisionIds(pub BTreeSet<DecisionId>);

impl fmt::Display for DecisionIds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().map(DecisionId::to_string).collect::<Vec<_>>().join(",").fmt(f)
    }
}

impl KnobValue for DecisionIds {
    fn parse(text: &str) -> Option<Self> {
        let words = text.split(',').map(str::trim).filter(|word| !word.is_empty());
        words.map(|word| word.parse().ok()).collect::<Option<_>>().map(Self)
    }

    fn accepts() -> String {
        "ids from `pgoc explain`, joined by commas".into()
    }
}

/// One decision of a build. Where code has been copied, as a `finally` block is, it stands for every copy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DecisionRecord {
    pub id: DecisionId,
    pub kind: DecisionKind,
    /// The compiled method.
    pub root: String,
    /// The method whose IL holds the call.
    pub source_method: String,
    pub il_offset: u32,
    /// Where the call is written, if the assembly of `source_method` has a PDB.
    pub file: Option<String>,
    pub line: Option<u32>,
    pub target: String,
    /// Why the compiler wanted it.
    pub reason: String,
    /// The inline or the guard without which it would not arise. That one comes earlier in the record.
    pub within: Option<DecisionId>,
    /// Whether `skip_decisions` switched it off.
    pub is_skipped: bool,
}

/// How often a call in the IL ran, wherever it may be inlined. `pgoc coverage` lists them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CallCount {
    pub source_method: String,
    pub il_offset: u32,
    pub executions: u64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_a_decision_changes_its_id() {
        let id = |kind, holder, offset, target: &[&str]| DecisionId::new(kind, holder, offset, target);
        let first = id(DecisionKind::Inline, Holder::Root("A"), 1, &["B"]);
        let all = [
            first,
            id(DecisionKind::Guard, Holder::Root("A"), 1, &["B"]),
            id(DecisionKind::Inline, Holder::Root("C"), 1, &["B"]),
            id(DecisionKind::Inline, Holder::Inline(first), 1, &["B"]),
            id(DecisionKind::Inline, Holder::Root("A"), 2, &["B"]),
            id(DecisionKind::Inline, Holder::Root("A"), 1, &["B", "C"]),
            id(DecisionKind::Inline, Holder::Root("A"), 1, &["BC"]),
        ];
        assert_eq!(BTreeSet::from(all).len(), all.len());
        assert_eq!(first.to_string(), "i080a57eecc07", "stored settings rely on it");
    }

    #[test]
    fn a_set_has_one_spelling() {
        let ids = DecisionIds::parse(" G00000000000A, i0123456789ab,,g00000000000a").unwrap();
        assert_eq!(ids.to_string(), "i0123456789ab,g00000000000a");
        for bad in ["i0123", "x0123456789ab", "i+123456789ab", "é", "i0123456789abc"] {
            assert_eq!(DecisionIds::parse(bad), None, "{bad}");
        }
    }
}
