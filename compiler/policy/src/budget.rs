//! What a root has spent on inlining so far, by RyuJIT's linear models of compile time and code size.

use pgoc_types::Method;

use crate::{CallSite, Judgement};

#[derive(Clone, Debug)]
pub struct Budget {
    time: i64,
    time_limit: i64,
    /// In tenths of a byte.
    size: i64,
    locals: u32,
}

fn time_to_inline(il_bytes: u32) -> i64 {
    2 * i64::from(il_bytes) - 14
}

fn declared_locals(method: Method) -> usize {
    method.il().ok().flatten().map_or(0, |il| il.locals.len())
}

impl Budget {
    pub(crate) fn new(root: Method, growth_limit: u32) -> Self {
        let il_bytes = i64::from(root.il_size());
        let time = 60 + 3 * il_bytes;
        Self {
            time,
            time_limit: time.saturating_mul(growth_limit.into()),
            size: (1312 + 228 * il_bytes) / 10,
            locals: (root.argument_types().count() + declared_locals(root)) as u32,
        }
    }

    /// Accounts for an inline that succeeded.
    pub fn charge(&mut self, site: &CallSite, judgement: &Judgement, all_ancestors_forced: bool) {
        let seen = &judgement.observations;
        let time = time_to_inline(seen.imported_size.unwrap_or(seen.code_size));
        self.time += time;
        // What the programmer demanded must not crowd out what the policy would have chosen.
        if judgement.is_forced() && all_ancestors_forced {
            self.time_limit = self.time_limit.saturating_add(time.max(0));
        }

        // Both sizes are 0 unless the candidate was weighed.
        let size = self.size + i64::from(seen.callee_size - seen.call_size);
        if size > 0 {
            self.size = size;
        }

        let temporaries = site.arguments.iter().filter(|argument| !argument.is_invariant()).count();
        self.locals += (temporaries + declared_locals(site.callee)) as u32;
    }

    pub(crate) fn can_afford(&self, il_bytes: u32) -> bool {
        self.time + time_to_inline(il_bytes) <= self.time_limit
    }

    /// Stands for the length of RyuJIT's local table.
    pub(crate) fn locals(&self) -> u32 {
        self.locals
    }

    pub(crate) fn time_estimate(&self) -> i64 {
        self.time
    }

    /// In bytes.
    pub(crate) fn size_estimate(&self) -> i64 {
        self.size / 10
    }
}
