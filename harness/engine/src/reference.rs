//! What a benchmark should give, and whether a binary gives that. CoreCLR is the judge, and also says whether a failure
//! is the benchmark's own.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Result, bail};

use crate::benchmark::{Benchmark, Form};
use crate::coreclr::CoreClr;
use crate::driver::{Request, Server};
use crate::expected::{Expected, Observed};
use crate::launcher::Launcher;
use crate::sample::Verified;
use crate::{Failure, Status, process};

const NEEDS_CULTURES: &str = "its result depends on the data for cultures, which pgoc does not support";

/// A benchmark, with what CoreCLR made of it.
pub(crate) struct Reference<'a> {
    pub benchmark: &'a Benchmark,
    pub expected: Expected,
    pub timeout: Duration,
    /// How to run it on CoreCLR.
    judge: Option<Launcher>,
    /// A binary that once gave the expected result, for want of a judge.
    witness: Option<&'a Launcher>,
    is_unsteady: OnceLock<bool>,
}

impl Benchmark {
    /// Runs it on CoreCLR, twice: a result that varies by itself would be blamed on the compiler.
    pub fn reference(&self, coreclr: CoreClr<'_>, assembly: &Path, timeout: Duration) -> Result<Reference<'_>> {
        if let Some(refusal) = &self.refusal {
            bail!(refusal.clone());
        }
        let judge = coreclr.launcher(assembly);
        let run = |launcher| Failure::contain(self.result_of(launcher, timeout));
        let with_cultures = coreclr.launcher_with_cultures(assembly);
        let second_judge = with_cultures.as_ref().unwrap_or(&judge);

        let expected = match (run(&judge)?, run(second_judge)?) {
            (Ok(first), Ok(second)) if first == second => first,
            (Err(_), Ok(_)) if with_cultures.is_some() && run(&judge)?.is_err() => {
                bail!(Failure::unsupported(NEEDS_CULTURES))
            }
            (Err(failure), _) | (_, Err(failure)) => bail!(Failure { status: Status::ReferenceFailed, ..failure }),
            (Ok(first), Ok(second)) => {
                if with_cultures.is_some() && self.always_differs([&judge, second_judge], [&first, &second], timeout)? {
                    bail!(Failure::unsupported(NEEDS_CULTURES));
                }
                first.unchecked_between(&second)
            }
        };
        self.rehearse(&judge.clone().tiered_if(coreclr.awaits_tiers), timeout)?;
        Ok(Reference::new(self, expected, Some(judge), timeout))
    }

    fn result_of(&self, launcher: &Launcher, timeout: Duration) -> Result<Expected> {
        let Observed { finished, returned } = self.observe(&mut launcher.command(), timeout)?;
        let exit_code = finished.status.code().filter(|code| self.form.exit_codes().contains(code));
        Ok(Expected::new(exit_code.ok_or_else(|| finished.crash())?, finished.stdout, returned))
    }

    /// Whether each of two ways to run it keeps to its own result, which tells them apart from a result that varies.
    fn always_differs(&self, launchers: [&Launcher; 2], results: [&Expected; 2], timeout: Duration) -> Result<bool> {
        const ROUNDS: usize = 4;
        for side in [0, 1].repeat(ROUNDS) {
            if Failure::contain(self.result_of(launchers[side], timeout))?.ok().as_ref() != Some(results[side]) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Makes the calls that a build may make, to train or to trace. If they fail, they would cost the whole program.
    fn rehearse(&self, launcher: &Launcher, timeout: Duration) -> Result<()> {
        if self.is_plain_program() {
            return Ok(());
        }
        let mut command = launcher.command();
        command.args(self.busy_arguments()).current_dir(&self.working_folder);
        let outcome =
            process::run_without_stdout(&mut command, timeout).and_then(|finished| Ok(finished.successful()?));
        match Failure::contain(outcome)? {
            // A benchmark may be too slow for so many calls, and still be timed.
            Err(failure) if failure.status != Status::Timeout => bail!(own_failure(&failure)),
            _ => Ok(()),
        }
    }
}

impl<'a> Reference<'a> {
    pub fn new(benchmark: &'a Benchmark, expected: Expected, judge: Option<Launcher>, timeout: Duration) -> Self {
        Self { benchmark, expected, timeout, judge, witness: None, is_unsteady: OnceLock::new() }
    }

    /// For a result that was stored with this binary. If the binary now gives another, the result varies by itself.
    pub fn recorded_from(self, binary: Option<&'a Launcher>) -> Self {
        Self { witness: binary, ..self }
    }

    pub fn has_proved_unsteady(&self) -> bool {
        self.is_unsteady.get() == Some(&true)
    }

    pub fn check(&'a self, binary: &'a str, launcher: &'a Launcher) -> Result<Verified<'a>> {
        let observed = self.benchmark.observe(&mut launcher.command(), self.timeout)?;
        self.compare(&observed, launcher)?;
        Ok(Verified::new(self, launcher, binary))
    }

    /// `launcher` is the one that gave this result.
    pub fn compare(&self, observed: &Observed, launcher: &Launcher) -> Result<()> {
        let Err(failure) = self.expected.compare(observed) else { return Ok(()) };
        if failure.status == Status::WrongOutput && (self.is_unsteady() || self.follows_settings(observed, launcher)?) {
            return Ok(());
        }
        Err(failure.into())
    }

    /// Two runs can agree by luck, or by falling in the same second. So the judge is asked again before a binary is blamed.
    pub fn is_unsteady(&self) -> bool {
        const RUNS: usize = 10;
        let varies = |judge: &Launcher| {
            let runs = (0..RUNS).map_while(|_| self.benchmark.observe(&mut judge.command(), self.timeout).ok());
            runs.filter_map(|observed| self.expected.compare(&observed).err())
                .any(|failure| failure.status == Status::WrongOutput)
        };
        self.expected.is_unchecked()
            || *self.is_unsteady.get_or_init(|| self.judge.as_ref().or(self.witness).is_some_and(varies))
    }

    /// Whether CoreCLR gives the same, once it has the cell's settings of such things as the width of a vector.
    fn follows_settings(&self, observed: &Observed, launcher: &Launcher) -> Result<bool> {
        let Some(judge) = self.judge_like(launcher).filter(|_| !launcher.visible_settings.is_empty()) else {
            return Ok(false);
        };
        let result = Failure::contain(self.benchmark.result_of(&judge, self.timeout))?;
        Ok(result.is_ok_and(|expected| expected.compare(observed).is_ok()))
    }

    fn judge_like(&self, launcher: &Launcher) -> Option<Launcher> {
        let mut judge = self.judge.clone()?.tiered_if(launcher.is_tiered());
        launcher.visible_settings.iter().for_each(|(name, value)| judge.set(name, value));
        Some(judge)
    }

    /// Takes the error of a binary's driver that was sent these requests. If CoreCLR fails under them too, then the
    /// failure is the benchmark's own.
    pub fn assign_blame(&self, error: anyhow::Error, requests: &[Request], launcher: &Launcher) -> anyhow::Error {
        let (Form::Case { index, .. }, Some(judge)) = (self.benchmark.form, self.judge_like(launcher)) else {
            return error;
        };
        if !error.is::<Failure>() {
            return error;
        }
        let replay = || {
            let mut command = judge.command();
            let mut server = Server::start(command.current_dir(&self.benchmark.working_folder), index, self.timeout)?;
            for &request in requests.iter().filter(|request| !matches!(request, Request::End)) {
                server.ask(&[request])?;
            }
            server.end()
        };
        match Failure::contain(replay()) {
            Ok(Ok(_)) => error,
            Ok(Err(failure)) => own_failure(&failure).into(),
            Err(fatal) => fatal,
        }
    }
}

fn own_failure(failure: &Failure) -> Failure {
    Failure::new(
        Status::ReferenceFailed,
        format!("it fails on CoreCLR when it is called many times: {}", failure.detail),
    )
}
