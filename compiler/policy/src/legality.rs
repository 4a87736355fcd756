//! The calls that no policy may inline.

use pgoc_types::il::{ClauseKind, MethodIl, Op};

use crate::{CallSite, Reason};

pub(crate) struct Inlinable {
    pub il: &'static MethodIl,
    pub is_forced: bool,
}

/// The checks that need only the callee's attributes and header.
pub(crate) fn screen(site: &CallSite) -> Result<Inlinable, Reason> {
    let definition = site.callee.implementation().ok_or(Reason::HasNoBody)?;
    let is_forced = definition.is_aggressive_inlining();
    if site.is_in_catch && !is_forced {
        return Err(Reason::WithinCatch);
    }
    if site.is_in_filter && !is_forced {
        return Err(Reason::WithinFilter);
    }
    if definition.is_no_inlining() {
        return Err(Reason::MarkedNoInlining);
    }
    if definition.is_synchronized() {
        return Err(Reason::Synchronized);
    }

    let il = site.callee.il().map_err(|_| Reason::CompilationError)?.ok_or(Reason::HasNoBody)?;
    if il.clauses.iter().any(|clause| matches!(clause.kind, ClauseKind::Catch(_) | ClauseKind::Filter(_))) {
        return Err(Reason::HasExceptionHandling);
    }
    // A filter cannot hold a protected region.
    if site.is_in_filter && !il.clauses.is_empty() {
        return Err(Reason::WithinFilter);
    }
    Ok(Inlinable { il, is_forced })
}

/// Refuses the instructions that need a frame of their own.
pub(crate) fn check_instructions(il: &MethodIl) -> Result<(), Reason> {
    il.instructions.iter().try_for_each(|instruction| match instruction.op {
        Op::StackAllocate => Err(Reason::HasLocalloc),
        Op::Tail => Err(Reason::HasTailCall),
        Op::Jump(_) | Op::ArgumentList => Err(Reason::UnsupportedOpcode),
        _ => Ok(()),
    })
}
