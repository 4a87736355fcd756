//! The direct calls that a benchmark made, with the reason for which each was not inlined.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use pgoc_contract::names::{method_hash, xml_name};
use pgoc_contract::record::DirectCall;
use pgolab_model::{Counts, InlineAttempt, Inlines};

pub(crate) struct RefusedCall<'a> {
    pub call: &'a DirectCall,
    pub reason: String,
}

pub(crate) fn reason_of(attempt: &InlineAttempt) -> String {
    format!("{}{}", attempt.reason, if attempt.guarded { " (behind a guard)" } else { "" })
}

/// `inlines` are those of a build that gives the counted binary.
pub(crate) fn refused_calls<'a>(counts: &'a Counts, inlines: &Inlines) -> Result<Vec<RefusedCall<'a>>> {
    let (trees, mut refused) = (inlines.trees()?, Vec::new());
    let trees: HashMap<_, _> = trees.iter().map(|tree| ((tree.method_hash, &*tree.method), tree)).collect();
    let calls = counts.direct.iter().flat_map(|direct| &direct.calls);
    for (method, calls) in &calls.chunk_by(|call| &call.method) {
        let tree = trees.get(&(method_hash(method), xml_name(method).as_str())).copied();
        let attempts = tree.map(|tree| tree.attempts()).transpose()?.unwrap_or_default();
        for call in calls {
            let is_its_own = |it: &&InlineAttempt| {
                (&it.inline_path, it.il_offset) == (&call.inline_path, call.il_offset)
                    && it.callee_hash == method_hash(&call.callee)
                    && !it.inlined
            };
            // A call that was refused as indirect, and then became direct, has two attempts.
            let reason = attempts.iter().rfind(is_its_own).map_or("not recorded".into(), reason_of);
            refused.push(RefusedCall { call, reason });
        }
    }
    Ok(refused)
}
