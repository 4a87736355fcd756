//! Runs a sweep's shards as a Slurm job array, and merges them. Slurm decides where and when each runs, and all else
//! passes through the results folder, which every node must see.

mod array;
mod queue;
mod task;

pub use array::Slurm;
pub use task::run_task;
