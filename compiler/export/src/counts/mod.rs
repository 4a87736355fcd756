//! The counts that tell RyuJIT how often each part of a method runs.
//!
//! Of a method's block counts the JIT keeps only the entry's, and takes the probabilities of its branches from edge
//! counts alone. So a method gets either edge counts or one entry count.

mod edges;
mod graph;

use graph::Graph;
use itertools::Itertools;
use pgoc_types::Method;
use pgoc_types::il::{MethodIl, Op};

/// Solving for the runs of a larger method would take too long.
const MAX_BLOCKS: usize = 1000;
const MAX_COUNT: f64 = i32::MAX as f64;

/// The blocks at both ends are known by their IL offsets.
pub(crate) struct EdgeCount {
    pub from: u32,
    pub to: u32,
    pub count: u32,
}

/// `block_runs` are a warm method's estimates by IL offset. `None` if the method is to have only an entry count.
pub(crate) fn edge_counts(method: Method, block_runs: &[(u32, f64)], entries: u32) -> Option<Vec<EdgeCount>> {
    let il = method.il().ok()??;
    let graph = Graph::new(il)?;
    let has_branch = graph.blocks.iter().any(|block| block.successors.len() > 1);
    if block_runs.is_empty() || !has_branch || graph.blocks.len() > MAX_BLOCKS || asks_about_hardware(method, il) {
        return None;
    }
    let estimate = |offset| block_runs[block_runs.partition_point(|&(start, _)| start <= offset) - 1].1;
    let runs = edges::runs(&graph, &graph.blocks.iter().map(|block| estimate(block.offset)).collect_vec())?;
    let hottest = runs.iter().map(|edge| edge.weight).fold(0.0, f64::max);
    let entries = f64::from(entries).min(MAX_COUNT / hottest);
    if entries < 1.0 {
        return None;
    }

    let counted = graph.counted_edges();
    // The JIT takes a missing count for 0, and a count of 0 for code that never runs.
    let runs = runs.iter().filter(|edge| edge.weight > 0.0 && counted.contains(&(edge.from, edge.to)));
    let counts = runs.map(|edge| EdgeCount {
        from: graph.blocks[edge.from].offset,
        to: graph.blocks[edge.to].offset,
        count: (edge.weight * entries).round().max(1.0) as u32,
    });
    Some(counts.collect())
}

/// pgoc has no vector instructions, so its estimates for such a method are of other code than the JIT runs.
fn asks_about_hardware(method: Method, il: &MethodIl) -> bool {
    il.instructions.iter().any(|instruction| {
        let Op::Call(token) = instruction.op else { return false };
        let callee = method.scope().method(token);
        callee.is_ok_and(|it| matches!(it.name(), "get_IsSupported" | "get_IsHardwareAccelerated"))
    })
}
