//! What a gate found. docs/reference/gate.md describes its JSON form.

use std::str::FromStr;

use pgoc_contract::record::BuildRecord;
use pgolab_stats::gate as stats;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[strum(serialize_all = "kebab-case")]
pub enum Metric {
    /// That the benchmark is on both sides, runs, and gives the right result.
    Result,
    CodeSize,
    Allocation,
    Instructions,
    Time,
}

impl FromStr for Metric {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (all, wanted) = (<Self as strum::VariantArray>::VARIANTS, text.trim().to_lowercase().replace('_', "-"));
        let names: Vec<_> = all.iter().map(Self::to_string).collect();
        let found = names.iter().position(|name| *name == wanted).map(|index| all[index]);
        found.ok_or_else(|| format!("there is no metric `{text}`; the metrics are: {}", names.join(", ")))
    }
}

impl TryFrom<String> for Metric {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Pass,
    /// It did not pass, and a waiver excuses that.
    Waived,
    Inconclusive,
    Regressed,
    /// A wrong result, a failed build or run, or a benchmark that has gone.
    Failed,
}

impl From<stats::Verdict> for Verdict {
    fn from(verdict: stats::Verdict) -> Self {
        match verdict {
            stats::Verdict::Pass => Self::Pass,
            stats::Verdict::Inconclusive => Self::Inconclusive,
            stats::Verdict::Regressed => Self::Regressed,
        }
    }
}

/// One metric of one subject.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// A benchmark; a program, for code size; or [`Check::MEAN`].
    pub subject: String,
    pub metric: Metric,
    pub verdict: Verdict,
    /// Bytes of code; or bytes, instructions or nanoseconds for one operation.
    pub base: Option<f64>,
    pub head: Option<f64>,
    /// Head over base. Growth from zero has none.
    pub ratio: Option<f64>,
    pub at_least: Option<f64>,
    pub at_most: Option<f64>,
    /// As a fraction.
    pub margin: Option<f64>,
    /// Each short pair, as the base's and the head's nanoseconds for one operation.
    pub pairs: Vec<[f64; 2]>,
    pub long_pairs: Vec<[f64; 2]>,
    pub detail: Option<String>,
    pub waiver: Option<String>,
}

impl Check {
    pub const MEAN: &str = "(geometric mean)";

    pub fn new(subject: &str, metric: Metric, verdict: Verdict) -> Self {
        Self {
            subject: subject.into(),
            metric,
            verdict,
            base: None,
            head: None,
            ratio: None,
            at_least: None,
            at_most: None,
            margin: None,
            pairs: Vec::new(),
            long_pairs: Vec::new(),
            detail: None,
            waiver: None,
        }
    }

    pub fn of_counts(subject: &str, metric: Metric, [base, head]: [f64; 2], margin: f64) -> Self {
        Self {
            base: Some(base),
            head: Some(head),
            ratio: if base == head { Some(1.0) } else { Some(head / base).filter(|ratio| ratio.is_finite()) },
            margin: Some(margin),
            ..Self::new(subject, metric, stats::Verdict::of_counts(base, head, margin).into())
        }
    }

    pub fn of_time(subject: &str, judgement: stats::Judgement, margin: f64) -> Self {
        Self {
            ratio: Some(judgement.estimate),
            at_least: judgement.at_least,
            at_most: Some(judgement.at_most),
            margin: Some(margin),
            ..Self::new(subject, Metric::Time, judgement.verdict.into())
        }
    }

    pub fn because(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }

    pub fn unless_waived(self, reason: Option<&str>) -> Self {
        match reason {
            Some(reason) if self.verdict != Verdict::Pass => {
                Self { verdict: Verdict::Waived, waiver: Some(reason.into()), ..self }
            }
            _ => self,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// What each side is, in words.
    pub base: String,
    pub head: String,
    pub checks: Vec<Check>,
    pub notes: Vec<String>,
    /// Each program whose code grew past its margin, with the records of its two builds.
    pub grown: Vec<(String, [BuildRecord; 2])>,
}

impl Outcome {
    /// The worst of the checks. It is never `Waived`.
    pub fn verdict(&self) -> Verdict {
        let verdicts = self.checks.iter().map(|check| check.verdict);
        verdicts.filter(|&verdict| verdict != Verdict::Waived).max().unwrap_or(Verdict::Pass)
    }
}
