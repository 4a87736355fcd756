//! What a benchmark should give, and whether a binary gives that. CoreCLR is the judge, and also says whether a failure
//! is the benchmark's own.

use std::sync::OnceLock;

use anyhow::{Result, bail};
use pgolab_host::{CommandLine, Limits, process};
use pgolab_model::{Attempt, Failure, Status};

use crate::benchmark::{Benchmark, Form};
use crate::coreclr::{CoreClr, Environment, tiered_if};
use crate::driver::{Request, Server};
use crate::expected::{Expected, Observed};
use crate::program::Program;

const NEEDS_CULTURES: &str =
    "its result depends on the data for cultures, and this back end has only the invariant one";

/// Whatever says what a benchmark should give.
pub trait Judge: Send + Sync {
    fn reference(&self, program: &Program, benchmark: &Benchmark) -> Result<Reference>;
}

/// A benchmark, with the result that it should give.
pub struct Reference {
    pub benchmark: Benchmark,
    pub expected: Expected,
    /// Runs again whatever gave that result.
    repeat: Option<Box<dyn Fn() -> Result<Observed> + Send + Sync>>,
    /// How to run it on CoreCLR, if its assembly is at hand.
    coreclr: Option<(CommandLine, Limits)>,
    is_unsteady: OnceLock<bool>,
}

impl Judge for CoreClr {
    fn reference(&self, program: &Program, benchmark: &Benchmark) -> Result<Reference> {
        if let Some(refusal) = &benchmark.refusal {
            bail!(refusal.clone());
        }
        let (line, limits) = (self.judge(&program.assembly), self.limits);
        let expected = expected_result(benchmark, &line, self.judge_with_cultures(&program.assembly).as_ref(), limits)?;
        rehearse(benchmark, &tiered_if(line.clone(), self.conditions.awaits_tiers), limits)?;

        let (coreclr, own) = (Some((line.clone(), limits)), benchmark.clone());
        let reference = Reference { coreclr, ..Reference::new(benchmark.clone(), expected) };
        Ok(reference.repeated_by(move || own.observe(&mut line.command(), limits)))
    }
}

/// Runs it twice, since a result that varies by itself would be blamed on the compiler. The second run has cultures.
fn expected_result(
    benchmark: &Benchmark,
    line: &CommandLine,
    with_cultures: Option<&CommandLine>,
    limits: Limits,
) -> Result<Expected> {
    const ROUNDS: usize = 4;
    let lines = [line, with_cultures.unwrap_or(line)];
    let run = |which: usize| result_of(benchmark, lines[which], limits);
    match [run(0)?, run(1)?] {
        [Ok(first), Ok(second)] if first == second => Ok(first),
        [Err(_), Ok(_)] if with_cultures.is_some() && run(0)?.is_err() => bail!(Failure::unsupported(NEEDS_CULTURES)),
        [Err(failure), _] | [_, Err(failure)] => bail!(Failure::new(Status::ReferenceFailed, failure.detail)),
        [Ok(first), Ok(second)] => {
            // Cultures are the cause only if each way to run it keeps to its own result.
            for which in [0, 1].repeat(ROUNDS) {
                if with_cultures.is_none() || run(which)?.as_ref() != Ok([&first, &second][which]) {
                    return Ok(first.unchecked_between(&second));
                }
            }
            bail!(Failure::unsupported(NEEDS_CULTURES))
        }
    }
}

fn result_of(benchmark: &Benchmark, line: &CommandLine, limits: Limits) -> Result<Attempt<Expected>> {
    Failure::contain(benchmark.observe(&mut line.command(), limits).and_then(|Observed { finished, returned }| {
        let exit_code = finished.status.code().filter(|code| benchmark.form.exit_codes().contains(code));
        Ok(Expected::new(exit_code.ok_or_else(|| finished.crash())?, finished.stdout, returned))
    }))
}

/// Makes the calls that a build may make, to train or to trace. If they fail, they would cost the whole program.
fn rehearse(benchmark: &Benchmark, line: &CommandLine, limits: Limits) -> Result<()> {
    if benchmark.is_plain_program() {
        return Ok(());
    }
    let mut command = line.command();
    command.args(benchmark.busy_arguments()).current_dir(&benchmark.working_folder);
    let outcome = process::run_without_stdout(&mut command, limits).and_then(|finished| Ok(finished.successful()?));
    match Failure::contain(outcome)? {
        // A benchmark may be too slow for so many calls, and still be timed.
        Err(failure) if failure.status != Status::Timeout => bail!(own_failure(&failure)),
        _ => Ok(()),
    }
}

impl Reference {
    pub fn new(benchmark: Benchmark, expected: Expected) -> Self {
        Self { benchmark, expected, repeat: None, coreclr: None, is_unsteady: OnceLock::new() }
    }

    /// Says what gave the expected result. If that now gives another, the result varies by itself.
    pub fn repeated_by(self, run: impl Fn() -> Result<Observed> + Send + Sync + 'static) -> Self {
        Self { repeat: Some(Box::new(run)), ..self }
    }

    /// Fails unless a binary that ran in this environment gave a right result.
    pub fn compare(&self, observed: &Observed, environment: &Environment) -> Result<()> {
        let Err(failure) = self.expected.compare(observed) else { return Ok(()) };
        let is_excused = failure.status == Status::WrongOutput
            && (self.is_unsteady() || self.follows_settings(observed, environment)?);
        if is_excused { Ok(()) } else { Err(failure.into()) }
    }

    /// Whether its result varies by itself. Two runs can agree by luck, or by falling in the same second, so it is run
    /// again before a binary is blamed.
    pub fn is_unsteady(&self) -> bool {
        const RUNS: usize = 10;
        let varies = || {
            let runs = (0..RUNS).map_while(|_| self.repeat.as_ref()?().ok());
            runs.filter_map(|run| self.expected.compare(&run).err())
                .any(|failure| failure.status == Status::WrongOutput)
        };
        self.expected.is_unchecked() || *self.is_unsteady.get_or_init(varies)
    }

    /// The expected result, which is unchecked if it has since proved to vary.
    pub fn settled(&self) -> Expected {
        let varies = self.is_unsteady.get() == Some(&true);
        if varies { self.expected.unchecked_between(&self.expected) } else { self.expected.clone() }
    }

    /// Whether CoreCLR gives the same, once it has the cell's settings of such things as the width of a vector.
    fn follows_settings(&self, observed: &Observed, environment: &Environment) -> Result<bool> {
        let Some((line, limits)) = self.coreclr_in(environment).filter(|_| !environment.visible_settings.is_empty())
        else {
            return Ok(false);
        };
        Ok(result_of(&self.benchmark, &line, limits)?.is_ok_and(|expected| expected.compare(observed).is_ok()))
    }

    fn coreclr_in(&self, environment: &Environment) -> Option<(CommandLine, Limits)> {
        let (line, limits) = self.coreclr.clone()?;
        Some((tiered_if(line, environment.is_tiered).with_variables(environment.visible_settings.clone()), limits))
    }

    /// Takes the error of a binary's driver that was sent these requests. If CoreCLR fails under them too, then the
    /// failure is the benchmark's own.
    pub fn assign_blame(&self, error: anyhow::Error, requests: &[Request], environment: &Environment) -> anyhow::Error {
        let coreclr = self.coreclr_in(environment).filter(|_| error.is::<Failure>());
        let (Form::Case { index, .. }, Some((line, limits))) = (self.benchmark.form, coreclr) else { return error };
        let replay = || {
            let mut server = Server::start(line.command().current_dir(&self.benchmark.working_folder), index, limits)?;
            requests.iter().try_for_each(|&request| server.ask(&[request]).map(drop))?;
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
    let detail = format!("it fails on CoreCLR when it is called many times: {}", failure.detail);
    Failure::new(Status::ReferenceFailed, detail)
}
