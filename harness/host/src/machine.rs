//! The machine that is running, as results record it.

use std::sync::LazyLock;
use std::{env, fs, thread};

use pgolab_model::Host;

/// Its name. Within a Slurm job that is the node's, which is the one that Slurm's commands take.
pub fn machine_name() -> &'static str {
    static NAME: LazyLock<String> = LazyLock::new(|| {
        env::var("SLURMD_NODENAME").unwrap_or_else(|_| rustix::system::uname().nodename().to_string_lossy().into())
    });
    &NAME
}

pub fn describe_machine() -> Host {
    let cpus = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    Host {
        name: machine_name().into(),
        kernel: rustix::system::uname().release().to_string_lossy().into(),
        cpu: model.map(|(_, name)| name.trim().into()),
        cores: thread::available_parallelism().map_or(1, usize::from),
    }
}
