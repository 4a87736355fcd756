//! Where a benchmark's time goes, from samples of its stack: tables, and a flame graph.

mod cells;
mod flame_graph;
mod tables;

pub use cells::Hotspots;
