//! The exit codes, which mean the same in every command.

use pgolab_report::Report;

#[derive(Clone, Copy)]
pub enum Exit {
    Pass = 0,
    Regression = 1,
    UsageOrSetUp = 2,
    Inconclusive = 3,
    WrongOutputOrFailedBuild = 4,
    Interrupted = 130,
}

impl Exit {
    pub fn of_report(report: &Report) -> Self {
        if report.failures().next().is_some() { Self::WrongOutputOrFailedBuild } else { Self::Pass }
    }
}
