//! Turns the estimated runs of blocks into runs of edges.
//!
//! The JIT works most counts out from the others, so as much must leave each block as enters it. The estimates do not
//! promise that. So they only give each edge a probability, and the runs are then solved for.

use itertools::Itertools;

use super::graph::Graph;

/// The probability of an edge to a block that pgoc expects never to run. The JIT knows less about the program, and would
/// treat that block as it treats a throw.
const UNEXPECTED: f64 = 0.01;
/// The least probability of any other edge, so that every loop ends.
const LEAST: f64 = 0.001;
const FITTING_ROUNDS: usize = 50;

pub(super) struct Edge {
    pub from: usize,
    pub to: usize,
    pub weight: f64,
}

/// Each edge on a way to a return, weighted by its runs for one call of the method. `estimates` are by block.
/// `None` if a block that is expected to run cannot return, as in an endless loop. No counts can say that.
pub(super) fn runs(graph: &Graph, estimates: &[f64]) -> Option<Vec<Edge>> {
    let mut edges = returning_edges(graph);
    if estimates.iter().positions(|&runs| runs > 0.0).any(|block| edges.iter().all(|edge| edge.from != block)) {
        return None;
    }
    fit(&mut edges, estimates);
    scale_to(&mut edges, |edge| edge.from, |_| 1.0);
    for edge in &mut edges {
        edge.weight = edge.weight.max(if estimates[edge.to] > 0.0 { LEAST } else { UNEXPECTED });
    }
    scale_to(&mut edges, |edge| edge.from, |_| 1.0);
    let block_runs = solve(graph, &edges);
    edges.iter_mut().for_each(|edge| edge.weight *= block_runs[edge.from]);
    Some(edges)
}

/// An edge that leads only to a throw or to an endless loop is left out, and so has no runs.
fn returning_edges(graph: &Graph) -> Vec<Edge> {
    let mut can_return = graph.blocks.iter().map(|block| block.returns_to.is_some()).collect_vec();
    let mut has_changed = true;
    while has_changed {
        has_changed = false;
        for (position, block) in graph.blocks.iter().enumerate().rev() {
            if !can_return[position] && block.successors.iter().any(|&next| can_return[next]) {
                (can_return[position], has_changed) = (true, true);
            }
        }
    }
    let mut edges = Vec::new();
    for (from, block) in graph.blocks.iter().enumerate() {
        let targets = block.successors.iter().copied().filter(|&to| can_return[to]).chain(block.returns_to);
        edges.extend(targets.map(|to| Edge { from, to, weight: 1.0 }));
    }
    edges
}

/// Iterative proportional fitting: in turn, the edges out of each block and those into it are scaled to its estimate.
fn fit(edges: &mut [Edge], estimates: &[f64]) {
    for _ in 0..FITTING_ROUNDS {
        scale_to(edges, |edge| edge.from, |block| estimates[block]);
        scale_to(edges, |edge| edge.to, |block| estimates[block]);
    }
}

/// Makes the weights of the edges that have the same block at one end add up to that block's total.
fn scale_to(edges: &mut [Edge], end: fn(&Edge) -> usize, total: impl Fn(usize) -> f64) {
    let mut sums = vec![0.0; edges.iter().map(end).max().map_or(0, |last| last + 1)];
    edges.iter().for_each(|edge| sums[end(edge)] += edge.weight);
    for edge in edges.iter_mut().filter(|edge| edge.weight > 0.0) {
        edge.weight = edge.weight / sums[end(edge)] * total(end(edge));
    }
}

/// The runs of each block when each entry is entered once, from the probabilities of the edges. It is Gauss-Jordan
/// elimination, which needs no pivoting here, since every block with an edge can return.
fn solve(graph: &Graph, edges: &[Edge]) -> Vec<f64> {
    let size = graph.blocks.len();
    // A row says that a block's runs, less those that its edges bring, are the entries in the last column.
    let mut rows = vec![vec![0.0; size + 1]; size];
    rows.iter_mut().enumerate().for_each(|(block, row)| row[block] = 1.0);
    graph.entries.iter().for_each(|&entry| rows[entry][size] = 1.0);
    for edge in edges.iter().filter(|edge| graph.blocks[edge.from].returns_to.is_none()) {
        rows[edge.to][edge.from] -= edge.weight;
    }
    for block in 0..size {
        let pivot = rows[block].iter().map(|cell| cell / rows[block][block]).collect_vec();
        for row in rows.iter_mut().filter(|row| row[block] != 0.0) {
            let factor = row[block];
            row.iter_mut().zip(&pivot).for_each(|(cell, subtracted)| *cell -= factor * subtracted);
        }
        rows[block] = pivot;
    }
    rows.iter().map(|row| row[size]).collect()
}
