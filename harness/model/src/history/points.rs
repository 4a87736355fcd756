//! `history.json`: the points of a history, and the fresh pairs that tested its steps.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgolab_stats::Pairs;
use serde::{Deserialize, Serialize};

use crate::{ResultsFolder, files};

const FILE: &str = "history.json";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct History {
    format_version: u32,
    /// The oldest comes first.
    pub points: Vec<Point>,
    pub confirmations: Vec<Confirmation>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Point {
    /// The name of its toolchain, and of its cell.
    pub name: String,
    pub commit: Option<Commit>,
    pub state: State,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub date: String,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It is measured only if a step has to be narrowed.
    Skipped,
    Due,
    Measured,
    /// Its toolchain cannot be built or opened, for this reason.
    Broken(String),
}

/// One benchmark at two neighbouring points, timed directly against each other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confirmation {
    pub benchmark: String,
    /// The earlier point's and the later one's.
    pub binaries: [String; 2],
    pub pairs: Pairs,
}

impl Point {
    pub fn of_toolchain(name: &str) -> Self {
        Self { name: name.into(), commit: None, state: State::Skipped }
    }

    pub fn of_commit(commit: Commit) -> Self {
        Self { name: format!("{:.12}", commit.id), commit: Some(commit), state: State::Skipped }
    }
}

impl Default for History {
    fn default() -> Self {
        Self { format_version: FORMAT_VERSION, points: Vec::new(), confirmations: Vec::new() }
    }
}

impl History {
    /// `None` if the folder is not a history's.
    pub fn read(folder: &ResultsFolder) -> Result<Option<Self>> {
        let path = folder.file(FILE);
        if !path.is_file() {
            return Ok(None);
        }
        let damaged = || format!("cannot read {}", path.display());
        let json: serde_json::Value = serde_json::from_str(&files::read_text(&path)?).with_context(damaged)?;
        let found = &json["format_version"];
        ensure!(*found == FORMAT_VERSION, "this history has format {found}, and this pgolab reads {FORMAT_VERSION}");
        serde_json::from_value(json).with_context(damaged)
    }

    pub fn save(&self, folder: &ResultsFolder) -> Result<()> {
        files::write_json(&folder.file(FILE), self)
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.points.iter().position(|point| point.name == name)
    }

    /// Adds those of some points that are new, each beside its neighbour in the list. Up to `most` of them become due,
    /// evenly spaced from the first to the last.
    pub fn add(&mut self, points: Vec<Point>, most: usize) {
        let first_known = points.iter().find_map(|point| self.position(&point.name));
        let (mut place, mut added) = (first_known.unwrap_or(self.points.len()), Vec::new());
        for point in points {
            place = 1 + self.position(&point.name).unwrap_or_else(|| {
                added.push(point.name.clone());
                self.points.insert(place, point);
                place
            });
        }
        let gaps = most.min(added.len()).saturating_sub(1).max(1);
        let chosen = (0..=gaps).filter_map(|step| added.get(step * added.len().saturating_sub(1) / gaps)).collect_vec();
        self.points.iter_mut().filter(|point| chosen.contains(&&point.name)).for_each(|point| point.state = State::Due);
    }

    /// Marks a point as broken. A skipped neighbour takes its place: the next one for the first point that could be
    /// measured, and else the one before.
    pub fn give_up(&mut self, place: usize, reason: String) {
        self.points[place].state = State::Broken(reason);
        let is_first = !self.points[..place].iter().any(|point| point.state == State::Measured);
        let neighbour = self.points.get_mut(if is_first { place + 1 } else { place - 1 });
        neighbour.filter(|point| point.state == State::Skipped).into_iter().for_each(|point| point.state = State::Due);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A point that is due has a capital letter.
    fn after_adding(lists: &[&str], most: usize) -> String {
        let mut history = History::default();
        for list in lists {
            history.points.iter_mut().for_each(|point| point.state = State::Measured);
            history.add(list.chars().map(|name| Point::of_toolchain(&name.to_string())).collect(), most);
        }
        history
            .points
            .iter()
            .map(|it| if it.state == State::Due { it.name.to_uppercase() } else { it.name.clone() })
            .join("")
    }

    #[test]
    fn new_points_find_their_places_and_some_become_due() {
        assert_eq!(after_adding(&["abcdefg"], 3), "AbcDefG");
        assert_eq!(after_adding(&["bd", "abcde"], 9), "AbCdE");
        assert_eq!(after_adding(&["ab", "c"], 9), "abC");
        assert_eq!(after_adding(&["ab", "ab"], 9), "ab");
    }
}
