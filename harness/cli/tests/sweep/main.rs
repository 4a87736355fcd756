//! `pgolab sweep` from end to end, with the real SDK and the real `pgoc`, which must have been built beside it.

mod benchmarks;
mod channel;
mod controls;
mod counts;
mod damage;
mod failures;
mod gate;
mod inlines;
mod installed;
mod lab;
mod means;
mod overwriting;
mod own_benchmarks;
mod reports;
mod results;
mod resume;
mod ryujit;
mod scripted_slurm;
mod shards;
mod shown;
mod slurm;
mod tiers;
mod tune;
mod usage;
mod versus;
mod workflow;
