//! The table of pgoc's inline decisions beside RyuJIT's.

use std::io::Write;

use anyhow::Result;
use pgolab_engine::agreement::Decision;
use polars::prelude::DataFrame;

use crate::table::{append_csv, columns};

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
