//! Runs a sweep's shards as a Slurm job array, and merges them. Slurm decides where and when each runs, and all else
//! passes through the results folder, which every node must see.

mod array;
mod queue;

pub use array::{Slurm, run_task};
