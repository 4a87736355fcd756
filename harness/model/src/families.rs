//! Splits the corpus into the families that are searched, and those that only judge the finalists.

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use serde::{Deserialize, Serialize};

/// Each family's name, with its programs.
type Members = IndexMap<String, Vec<String>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Families {
    pub searched: Members,
    pub held_out: Members,
}

impl Families {
    /// A family is a folder directly within the one that holds the whole `corpus`, or a file there. Only the `usable`
    /// programs count. Unless some are `named`, a third of the families is held out, and at least one of two.
    pub fn split(corpus: &[&str], usable: &[&str], named: Option<&[String]>, seed: u64) -> Result<Self> {
        let is_shared = |depth| corpus.iter().map(|program| program.split_inclusive('/').nth(depth)).all_equal_value();
        let depth =
            (0..).take_while(|&depth| matches!(is_shared(depth), Ok(Some(part)) if part.ends_with('/'))).count();
        let mut all = Members::new();
        for program in usable {
            all.entry(program.split('/').nth(depth).unwrap_or(program).into()).or_default().push(program.to_string());
        }

        let names = all.keys().sorted().cloned().collect_vec();
        let chosen: Vec<_> = match named {
            Some(named) => named.iter().map(|name| find(&names, name)).try_collect()?,
            None => names.sample(&mut ChaCha8Rng::seed_from_u64(seed), (names.len() + 1) / 3).collect(),
        };
        let (held_out, searched): (Members, Members) = all.into_iter().partition(|(name, _)| chosen.contains(&name));
        ensure!(!searched.is_empty(), "every family is held out, which leaves nothing to search on");
        Ok(Self { searched, held_out })
    }

    pub fn is_searched(&self, program: &str) -> bool {
        self.searched.values().flatten().any(|member| member == program)
    }
}

/// It may be typed as a path.
fn find<'a>(families: &'a [String], typed: &str) -> Result<&'a String> {
    let name = typed.trim().trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
    let found = families.iter().find(|family| family.to_lowercase() == name.trim_end_matches(".cs"));
    found
        .with_context(|| format!("there is no family `{typed}` to hold out; the families are: {}", families.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(corpus: &[&str], named: Option<&[&str]>, seed: u64) -> String {
        let named = named.map(|names| names.iter().map(|name| name.to_string()).collect_vec());
        match Families::split(corpus, corpus, named.as_deref(), seed) {
            Ok(Families { searched, held_out }) => {
                format!("{} | {}", searched.keys().join(" "), held_out.keys().join(" "))
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_family_is_a_folder_or_a_file_below_what_all_share() {
        let corpus = ["all/json/a", "all/json/b/Project", "all/xml/a", "all/Mine"];
        assert_eq!(split(&corpus, Some(&[r"all\JSON\", "Mine.cs"]), 0), "xml | json Mine");
        assert_eq!(split(&corpus[..2], Some(&[]), 0), "a b | ");
        assert_eq!(split(&corpus[..1], None, 0), "a | ");
    }

    #[test]
    fn the_seed_holds_out_a_third() {
        let splits = (0..20).map(|seed| split(&["a", "b", "c", "d", "e", "f"], None, seed)).collect_vec();
        assert!(splits.iter().all(|split| split.find('|') == Some("a b c d ".len())) && !splits.iter().all_equal());
        assert!(["a | b", "b | a"].contains(&split(&["a", "b"], None, 0).as_str()));
    }

    #[test]
    fn mistakes_are_named() {
        assert_eq!(split(&["a", "b"], Some(&["c"]), 0), "there is no family `c` to hold out; the families are: a, b");
        assert!(split(&["a"], Some(&["a"]), 0).starts_with("every family is held out"));
    }
}
