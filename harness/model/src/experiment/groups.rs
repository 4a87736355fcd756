//! The `[groups]` table, which sorts benchmarks into groups that are averaged apart.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::Value;

use super::file::{AxisTable, Source, one_or_many};
use crate::filter::NamePattern;

/// The group of the benchmarks that are in no other.
const OTHER: &str = "other";

/// The only group, if nothing sorts the benchmarks.
const ALL: &str = "all";

/// The patterns of each group, by its name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Groups(IndexMap<String, Vec<String>>);

/// A benchmark, with all that a pattern may pick it by.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub benchmark: &'a str,
    pub program: &'a str,
    /// BenchmarkDotNet's.
    pub categories: &'a [String],
}

impl Groups {
    pub(super) fn read(source: Source<'_>, table: &AxisTable) -> Result<Self> {
        let mut groups = IndexMap::new();
        for (name, patterns) in table {
            let read = |patterns: &Value| -> Result<Vec<String>> {
                let is_plain = name.starts_with(char::is_alphanumeric) && !name.contains(char::is_control);
                ensure!(
                    is_plain,
                    "the name of the group `{name}` must be one line that starts with a letter or a digit"
                );
                let texts: Option<Vec<_>> =
                    one_or_many(patterns).iter().map(|it| it.as_str().map(String::from)).collect();
                texts.filter(|texts| !texts.is_empty()).context("a group must be one pattern or more, in quotes")
            };
            groups.insert(name.trim().into(), source.at(patterns, read)?);
        }
        Ok(Self(groups))
    }

    /// Gives the group of each member, and then all those groups in order. Without a table, a member's first category is
    /// its group.
    pub fn sort(&self, members: &[Member<'_>]) -> (Vec<String>, Vec<String>) {
        let own = |member: &Member<'_>| match self.0.is_empty() {
            // BenchmarkDotNet ignores the letter case of a category.
            true => member.categories.first().and_then(|own| {
                members
                    .iter()
                    .filter_map(|it| it.categories.first())
                    .find(|first| first.eq_ignore_ascii_case(own))
                    .cloned()
            }),
            false => {
                self.0.iter().find(|(_, patterns)| patterns.iter().any(|it| picks(it, member))).map(|it| it.0.clone())
            }
        };
        let owns = members.iter().map(own).collect_vec();
        let rest = if owns.iter().all(Option::is_none) { ALL } else { OTHER };
        let order = self.0.keys().chain(owns.iter().flatten()).cloned().chain([rest.into()]).unique().collect_vec();
        let owns = owns.into_iter().map(|own| own.unwrap_or(rest.into())).collect_vec();
        let order = order.into_iter().filter(|group| owns.contains(group)).collect();
        (owns, order)
    }

    /// The table's first group that has any of the members, and those members. `None` if there is no table, or if all are
    /// in one group.
    pub fn first<'a>(&self, members: &[Member<'a>]) -> Option<(String, Vec<Member<'a>>)> {
        let (owns, order) = self.sort(members);
        let first = order.first().filter(|_| !self.0.is_empty() && order.len() > 1)?;
        let inside = members.iter().zip(&owns).filter(|(_, own)| *own == first).map(|(member, _)| *member);
        Some((first.clone(), inside.collect()))
    }

    /// The patterns that pick none of the members.
    pub fn strays(&self, members: &[Member<'_>]) -> Vec<&String> {
        self.0.values().flatten().filter(|pattern| !members.iter().any(|member| picks(pattern, member))).collect()
    }
}

/// A pattern is a whole name or category. It may also be a folder, or a file as `corpus` spells it.
fn picks(pattern: &str, member: &Member<'_>) -> bool {
    let path = pattern.trim().replace('\\', "/").to_lowercase();
    let path = path.trim_start_matches("./").trim_end_matches('/');
    let endings = [".cs", ".csproj", ".fsproj", ".vbproj", ".dll"];
    let program = endings.iter().find_map(|ending| path.strip_suffix(ending)).unwrap_or(path);
    let is = |pattern: &str, name: &str| NamePattern::from(pattern).matches_whole(name);
    is(pattern, member.benchmark)
        || member.categories.iter().any(|category| is(pattern, category))
        || is(program, member.program)
        || is(&format!("{path}/*"), member.program)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each member is a benchmark's name, and then its categories.
    fn sort(table: &str, members: &[&str]) -> String {
        let groups = Groups::read(Source(table), &toml::from_str(table).unwrap()).unwrap();
        let words = members.iter().map(|member| member.split(' ').map(String::from).collect_vec()).collect_vec();
        let members = words.iter().map(|words| Member {
            benchmark: &words[0],
            program: words[0].split(':').next().unwrap(),
            categories: &words[1..],
        });
        let (owns, order) = groups.sort(&members.collect_vec());
        format!("{} | {}", owns.join(" "), order.join(" "))
    }

    #[test]
    fn a_benchmark_is_in_the_first_group_that_picks_it_however_that_is_spelled() {
        for pattern in ["b/*", "B", "b/", r"b\*.cs", "./b/y.CS", "*:C.M", "big"] {
            let table = format!("empty = 'z'\nfirst = ['{pattern}']\nsecond = ['a/*', 'b/*']");
            assert_eq!(
                sort(&table, &["a/x", "b/y:C.M Big", "c"]),
                "second first other | first second other",
                "{pattern}"
            );
        }
    }

    #[test]
    fn without_a_table_the_categories_are_the_groups() {
        assert_eq!(sort("", &["a", "b Linq Micro", "c Json", "d LINQ"]), "other Linq Json Linq | Linq Json other");
        assert_eq!(sort("", &["a", "b"]), "all all | all");
    }
}
