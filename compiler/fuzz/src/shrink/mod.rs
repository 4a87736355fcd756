//! Reduces a program while it stays interesting.
//!
//! Judging is slow to start and cheap for each further program. So a round judges many single edits at once, largest
//! first, and then the ones that worked, together.

mod edits;
mod names;

use std::cmp::Reverse;
use std::iter;

use anyhow::Result;
use rustc_hash::FxHashSet;

use self::edits::Edit;
use crate::ast::Program;

/// Limits on the candidates of one round.
const MAX_CANDIDATES: usize = 150;
const MAX_SOURCE_BYTES: usize = 500_000;

/// Gives ever smaller interesting programs, the smallest last. `judge` says which of some programs are interesting.
/// They have distinct names, and a few may not compile.
pub fn shrink(program: &Program, mut judge: impl FnMut(&[Program]) -> Result<Vec<bool>>) -> Result<Vec<Program>> {
    let mut trail = Vec::new();
    let mut failed = FxHashSet::default();
    let mut length_when_forgotten = 0;
    loop {
        let current = trail.last().unwrap_or(program);
        let (tried, candidates) = propose(current, &failed);
        if candidates.is_empty() {
            // An edit that failed may work now that others have been made.
            if trail.len() == length_when_forgotten {
                return Ok(trail);
            }
            length_when_forgotten = trail.len();
            failed.clear();
            continue;
        }

        let (mut worked, mut interesting) = (Vec::new(), Vec::new());
        for ((is_interesting, edit), candidate) in judge(&candidates)?.into_iter().zip(tried).zip(candidates) {
            if is_interesting {
                worked.push(edit);
                interesting.push(candidate);
            } else {
                failed.insert(edit.fingerprint);
            }
        }
        let combined = combine(current, &worked);
        if !combined.is_empty() {
            let verdicts = judge(&combined)?;
            interesting.extend(combined.into_iter().zip(verdicts).filter_map(|(it, is_kept)| is_kept.then_some(it)));
        }
        trail.extend(interesting.into_iter().min_by_key(|candidate| candidate.to_string().len()));
    }
}

fn propose(program: &Program, failed: &FxHashSet<u64>) -> (Vec<Edit>, Vec<Program>) {
    let mut edits = edits::list(program);
    edits.retain(|edit| !failed.contains(&edit.fingerprint));
    edits.sort_by_key(|edit| Reverse(edit.size));
    let room = (MAX_SOURCE_BYTES / program.to_string().len()).clamp(1, MAX_CANDIDATES);
    let valid = edits.into_iter().filter_map(|edit| Some((edit, edited(program, &[edit])?)));
    valid.take(room).enumerate().map(|(index, (edit, candidate))| (edit, named(candidate, index))).unzip()
}

/// Edits that work alone may not work together, so this tries all of them, the first two thirds, and so on.
fn combine(program: &Program, worked: &[Edit]) -> Vec<Program> {
    let counts = iter::successors(Some(worked.len()), |count| Some(count * 2 / 3)).take_while(|&count| count > 1);
    let valid = counts.filter_map(|count| edited(program, &worked[..count]));
    valid.enumerate().map(|(index, candidate)| named(candidate, index)).collect()
}

fn edited(program: &Program, edits: &[Edit]) -> Option<Program> {
    let candidate = edits::apply(program, edits);
    names::is_complete(&candidate, &candidate.to_string()).then_some(candidate)
}

/// The names are equally long, so that they play no part in which candidate is smallest.
fn named(program: Program, index: usize) -> Program {
    Program { name: format!("R{index:03}"), ..program }
}
