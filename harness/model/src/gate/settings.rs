//! The `[gate]` table of an experiment file: margins, waivers and the time limit.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::outcome::Metric;
use crate::filter::NamePattern;

/// Unless the table says otherwise, timing may take this long for each benchmark, and no less than the least in all.
const TIME_PER_BENCHMARK: Duration = Duration::from_millis(4500);
const LEAST_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GateSettings {
    code_size: Option<Margin>,
    allocation: Option<Margin>,
    instructions: Option<Margin>,
    time: Option<Margin>,
    mean_time: Option<Margin>,
    time_limit_s: Option<u32>,
    margins: Vec<OwnMargins>,
    waivers: Vec<Waiver>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnMargins {
    benchmark: NamePattern,
    code_size: Option<Margin>,
    allocation: Option<Margin>,
    instructions: Option<Margin>,
    time: Option<Margin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Waiver {
    benchmark: NamePattern,
    /// Without one, it covers every metric but the result.
    metric: Option<Metric>,
    reason: Reason,
}

/// A fraction, written as a percentage.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Margin(pub f64);

impl TryFrom<toml::Value> for Margin {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let percent = match value {
            toml::Value::Integer(whole) => Some(whole as f64),
            toml::Value::Float(real) => Some(real),
            toml::Value::String(text) => text.trim().trim_end_matches('%').trim().parse().ok(),
            _ => None,
        };
        let percent = percent.filter(|percent| percent.is_finite() && *percent >= 0.0);
        percent
            .map(|percent| Self(percent / 100.0))
            .ok_or("a margin is a percentage of 0 or more, such as 5 or \"2.5%\"")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct Reason(String);

impl TryFrom<String> for Reason {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.trim().is_empty() { Err("a waiver needs a reason") } else { Ok(Self(text.trim().into())) }
    }
}

impl GateSettings {
    /// The margin of a subject, which any of `names` picks out. The last entry that sets the margin wins.
    pub fn margin(&self, metric: Metric, names: &[&str]) -> f64 {
        let (own, general, default): (fn(&OwnMargins) -> _, _, _) = match metric {
            Metric::Result => return 0.0,
            Metric::CodeSize => (|own| own.code_size, self.code_size, 0.01),
            Metric::Allocation => (|own| own.allocation, self.allocation, 0.01),
            Metric::Instructions => (|own| own.instructions, self.instructions, 0.01),
            Metric::Time => (|own| own.time, self.time, 0.05),
        };
        let own = self.margins.iter().rev().filter(|entry| picks(&entry.benchmark, names)).find_map(own);
        own.or(general).map_or(default, |margin| margin.0)
    }

    pub fn mean_margin(&self) -> f64 {
        self.mean_time.map_or(0.02, |margin| margin.0)
    }

    /// The reason, if there is a waiver.
    pub fn waiver(&self, metric: Metric, names: &[&str]) -> Option<&str> {
        let covers = |waiver: &&Waiver| waiver.metric.map_or(metric != Metric::Result, |own| own == metric);
        self.waivers.iter().filter(covers).find(|waiver| picks(&waiver.benchmark, names)).map(|it| it.reason.0.as_str())
    }

    /// The patterns of the entries that are about none of `names`.
    pub fn strays(&self, names: &[&str]) -> Vec<&NamePattern> {
        let patterns = self.margins.iter().map(|it| &it.benchmark).chain(self.waivers.iter().map(|it| &it.benchmark));
        patterns.filter(|pattern| !picks(pattern, names)).collect()
    }

    pub fn time_limit(&self, benchmarks: usize) -> Duration {
        let usual = LEAST_TIME.max(TIME_PER_BENCHMARK * benchmarks as u32);
        self.time_limit_s.map_or(usual, |seconds| Duration::from_secs(seconds.into()))
    }
}

/// Only a whole name counts, so that a waiver for `Sort` does not excuse `SortTwice`.
fn picks(pattern: &NamePattern, names: &[&str]) -> bool {
    names.iter().any(|name| pattern.matches_whole(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABLE: &str = r#"
        time = "7.5 %"
        margins = [{ benchmark = "p", time = 10, allocation = 0 }, { benchmark = "*.sort", time = 20 }]
        waivers = [{ benchmark = "p:C.Sort", reason = "why" }, { benchmark = "q", metric = "code_size", reason = "r" }]"#;

    #[test]
    fn the_last_fitting_margin_wins() {
        let settings: GateSettings = toml::from_str(TABLE).unwrap();
        let subjects = [["p", "p:C.Sort"], ["p", "p:C.SortTwice"], ["r", "r"]];
        assert_eq!(subjects.map(|names| settings.margin(Metric::Time, &names)), [0.2, 0.1, 0.075]);
        assert_eq!(subjects.map(|names| settings.margin(Metric::Allocation, &names)), [0.0, 0.0, 0.01]);
    }

    #[test]
    fn a_waiver_covers_only_what_it_names() {
        let settings: GateSettings = toml::from_str(TABLE).unwrap();
        let metrics = [Metric::Result, Metric::CodeSize, Metric::Time];
        assert_eq!(metrics.map(|metric| settings.waiver(metric, &["p:C.Sort"])), [None, Some("why"), Some("why")]);
        assert_eq!(metrics.map(|metric| settings.waiver(metric, &["q"])), [None, Some("r"), None]);
        assert_eq!(settings.waiver(Metric::Time, &["p:C.SortTwice"]), None);
    }

    #[test]
    fn mistakes_are_named() {
        for (text, complaint) in [
            ("time = -1", "a margin is a percentage"),
            ("time = nan", "a margin is a percentage"),
            ("waivers = [{ benchmark = 'p' }]", "missing field `reason`"),
            ("waivers = [{ benchmark = 'p', reason = ' ' }]", "a waiver needs a reason"),
            ("waivers = [{ benchmark = 'p', metric = 'speed', reason = 'r' }]", "there is no metric `speed`"),
        ] {
            let error = toml::from_str::<GateSettings>(text).unwrap_err().to_string();
            assert!(error.contains(complaint), "{error}");
        }
    }
}
