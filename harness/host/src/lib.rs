//! What pgolab needs of the machine: child processes under limits, cores, counters and the cache.
//!
//! This crate knows nothing of benchmarks.

mod cache;
mod command_line;
pub mod file_trace;
mod instructions;
mod machine;
mod mappings;
mod parallel;
pub mod process;
mod scheduler;
pub mod stack_sampler;
mod tracee;
mod watchdog;

pub use cache::{Cache, Key};
pub use command_line::{CommandLine, wrap};
pub use instructions::InstructionCounter;
pub use machine::{describe_machine, machine_name};
pub use mappings::{Mapping, Mappings};
pub use parallel::in_parallel;
pub use process::Limits;
pub use scheduler::{Pinned, SchedulerTimes};
