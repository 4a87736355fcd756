//! Sets pgoc's inline decisions beside the real RyuJIT's, in the methods that a corpus defines itself.
//!
//! The JIT's events give no IL offsets, so the calls to one callee within one root are paired in order.
//! A call is *discretionary* by its callee alone, whatever either compiler made of it.

use std::collections::HashSet;
use std::io::Write;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_contract::names::{InlinePath, xml_name};
use pgolab_model::{BuildRow, BuildStore, InlineAttempt, InlineTree, MethodKey, Observation};
use polars::prelude::DataFrame;

use crate::table::{append_csv, columns};

/// A discretionary call, in a method that both compiled.
#[derive(Clone, Debug)]
pub struct Decision {
    pub program: String,
    pub method: String,
    pub inline_path: String,
    pub il_offset: u32,
    pub callee: String,
    pub inlined: bool,
    pub reason: String,
    /// Absent if RyuJIT never judged the call: it expanded it itself, or did not inline its caller.
    pub ryujit_inlined: Option<bool>,
    pub ryujit_reason: Option<String>,
    /// pgoc's, as `name=value` words.
    pub observations: String,
}

impl Decision {
    pub fn agrees(&self) -> Option<bool> {
        self.ryujit_inlined.map(|inlined| inlined == self.inlined)
    }
}

/// The decisions in the methods of one assembly, from pgoc's build of its program and RyuJIT's.
pub fn decisions(store: &BuildStore, builds: [&BuildRow; 2], assembly: &str) -> Result<Vec<Decision>> {
    let inlines = [store.read_inlines(&builds[0].build)?, store.read_inlines(&builds[1].build)?];
    let own_trees = |side: usize| -> Result<Vec<InlineTree<'_>>> {
        let methods = store.read_record(&builds[side].build)?.methods;
        let names: HashSet<_> =
            methods.iter().filter(|it| it.assembly == assembly).map(|it| xml_name(&it.method)).collect();
        Ok(inlines[side].trees()?.into_iter().filter(|tree| names.contains(&*tree.method)).collect())
    };
    let mut ours = own_trees(0)?.into_iter().rev().into_group_map_by(|tree| MethodKey::loose(&tree.method));
    let mut decisions = Vec::new();
    for theirs in own_trees(1)? {
        if let Some(tree) = ours.get_mut(&MethodKey::loose(&theirs.method)).and_then(Vec::pop) {
            decisions.extend(pair_calls(&builds[0].program, &tree, &theirs.attempts()?)?);
        }
    }
    Ok(decisions)
}

fn pair_calls(program: &str, tree: &InlineTree<'_>, ryujit: &[InlineAttempt]) -> Result<Vec<Decision>> {
    let mut theirs = ryujit.iter().rev().into_group_map_by(|it| MethodKey::of(&it.callee));
    let mut inlined_by_both = HashSet::from([InlinePath::default()]);
    let (mut decisions, stock) = (Vec::new(), Knobs::default());
    for attempt in tree.attempts()?.into_iter().sorted_by_cached_key(place) {
        let is_seen_by_both = inlined_by_both.contains(&attempt.inline_path);
        let exact = Some(MethodKey::of(&attempt.callee)).filter(|key| theirs.contains_key(key));
        let key = exact.unwrap_or_else(|| MethodKey::loose(&attempt.callee));
        let partner = theirs.get_mut(&key).filter(|_| is_seen_by_both).and_then(Vec::pop);
        if partner.is_some_and(|it| it.inlined) {
            inlined_by_both.insert(attempt.path_within());
        }
        if is_discretionary(&attempt, &stock) {
            decisions.push(Decision {
                program: program.into(),
                method: tree.method.to_string(),
                inline_path: attempt.inline_path.to_string(),
                il_offset: attempt.il_offset,
                callee: attempt.callee,
                inlined: attempt.inlined,
                reason: attempt.reason,
                ryujit_inlined: partner.map(|it| it.inlined),
                ryujit_reason: partner.filter(|it| !it.inlined).map(|it| it.reason.clone()),
                observations: attempt.observations.iter().map(|(name, value)| format!("{name}={value}")).join(" "),
            });
        }
    }
    Ok(decisions)
}

/// The IL offsets that lead to a call. They sort it into the order in which RyuJIT comes to it.
fn place(attempt: &InlineAttempt) -> Vec<u32> {
    let steps = attempt.inline_path.as_str().split('/').filter_map(|step| step.split(':').next()?.parse().ok());
    steps.chain([attempt.il_offset]).collect()
}

/// Whether the callee is unforced, and of a size that stock RyuJIT neither always takes nor always refuses.
fn is_discretionary(attempt: &InlineAttempt, stock: &Knobs) -> bool {
    let observed = |name| attempt.observations.iter().find(|(key, _)| key == name).map(|&(_, value)| value);
    let sizes = i64::from(stock.inline_always_il.get()) + 1..=stock.inline_max_il.get().into();
    observed("m_IsForceInline").is_none()
        && matches!(observed("m_CodeSize"), Some(Observation::Count(size)) if sizes.contains(&size))
}

/// Whether a file is what [`write_csv`] writes.
pub fn is_csv(content: &[u8]) -> bool {
    content.starts_with(b"program,method,inline_path,")
}

pub fn write_csv(out: &mut dyn Write, decisions: &[Decision]) -> Result<()> {
    let columns = columns!(for decision in decisions;
        program: decision.program.as_str(),
        method: decision.method.as_str(),
        inline_path: decision.inline_path.as_str(),
        il_offset: decision.il_offset,
        callee: decision.callee.as_str(),
        inlined: decision.inlined,
        reason: decision.reason.as_str(),
        ryujit_inlined: decision.ryujit_inlined,
        ryujit_reason: decision.ryujit_reason.as_deref(),
        observations: decision.observations.as_str(),
    );
    Ok(append_csv(out, &DataFrame::new_infer_height(columns)?, true)?)
}
