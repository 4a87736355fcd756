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
        let has_failed = report.failures().next().is_some() || report.failure_when_confirmed().is_some();
        if has_failed { Self::WrongOutputOrFailedBuild } else { Self::Pass }
    }
}
