//! Runs programs on CoreCLR and as pgoc builds them, and says how they differ.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use pgoc_sdk::Sdk;

use crate::assembly::Assembly;
use crate::ast::Program;
use crate::process::{self, Ending, Failure};
use crate::settings::Settings;

/// A program runs for milliseconds, and a batch builds in seconds. The rest is for a busy machine.
const RUN_TIMEOUT: Duration = Duration::from_secs(20);
const BUILD_TIMEOUT: Duration = Duration::from_secs(180);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display)]
pub enum Kind {
    #[strum(to_string = "wrong output")]
    WrongOutput,
    #[strum(to_string = "crash")]
    Crash,
    #[strum(to_string = "hang")]
    Hang,
    #[strum(to_string = "failed build")]
    FailedBuild,
    /// Roslyn rejects it, or it fails on CoreCLR: the generator's fault, and not pgoc's.
    #[strum(to_string = "invalid program")]
    InvalidProgram,
}

#[derive(Clone, Debug)]
pub struct Symptom {
    pub kind: Kind,
    pub detail: String,
}

impl Symptom {
    fn of(failure: Failure, when_failed: Kind, when_timed_out: Kind) -> Self {
        match failure {
            Failure::Failed(detail) => Self { kind: when_failed, detail },
            Failure::TimedOut => Self { kind: when_timed_out, detail: "timed out".into() },
        }
    }

    /// Equal for symptoms that seem to have one cause. It leaves out words that name a part of the program.
    pub(crate) fn signature(&self) -> (Kind, String) {
        let lines = self.detail.lines().take(if self.kind == Kind::WrongOutput { 0 } else { 3 });
        let is_general = |word: &&str| word.contains(".rs:") || word.chars().all(|it| it.is_alphabetic() || it == ':');
        (self.kind, lines.flat_map(str::split_whitespace).filter(is_general).take(12).join(" "))
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.detail)
    }
}

pub struct Tools {
    pub sdk: Sdk,
    pub pgoc: PathBuf,
}

#[derive(Clone, Copy)]
enum Jit {
    MinOpts,
    Optimizing,
}

impl Tools {
    fn coreclr(&self, program: &Path, jit: Jit) -> Command {
        let mut command = self.sdk.coreclr(program);
        let min_opts = match jit {
            Jit::MinOpts => "1",
            Jit::Optimizing => "0",
        };
        command.env("DOTNET_TieredCompilation", "0").env("DOTNET_JITMinOpts", min_opts);
        command
    }
}

/// Compiled programs, and what they should print.
pub struct Batch<'a> {
    tools: &'a Tools,
    assembly: Assembly,
    names: Vec<String>,
    /// For each of the assembly's programs.
    expected: Vec<Result<String, Symptom>>,
}

impl<'a> Batch<'a> {
    pub fn new(tools: &'a Tools, programs: &[Program]) -> Result<Self> {
        let assembly = Assembly::compile(&tools.sdk, programs)?;
        // An optimizing JIT has miscompiles of its own, and is slower on code that runs once.
        let on_coreclr =
            |name: Option<&String>| process::run(tools.coreclr(&assembly.path(), Jit::MinOpts).args(name), RUN_TIMEOUT);
        let together = on_coreclr(None)?;
        let expected = assembly.names.iter().map(|name| {
            let ending = match &together {
                Ok(output) => Ok(printed_by(name, output)),
                Err(_) => on_coreclr(Some(name))?,
            };
            Ok(ending.map_err(|failure| Symptom::of(failure, Kind::InvalidProgram, Kind::InvalidProgram)))
        });
        let expected = expected.collect::<Result<_>>()?;
        Ok(Self { tools, assembly, names: programs.iter().map(|it| it.name.clone()).collect(), expected })
    }

    /// What a program prints on CoreCLR.
    pub fn expected(&self, name: &str) -> Result<&str, Symptom> {
        if let Some((_, complaint)) = self.assembly.rejected.iter().find(|(rejected, _)| rejected == name) {
            return Err(Symptom { kind: Kind::InvalidProgram, detail: complaint.clone() });
        }
        self.expected[self.position(name)].as_deref().map_err(Symptom::clone)
    }

    /// Gives each program's symptom, if it has one.
    pub fn compare(&self, settings: &Settings) -> Result<Vec<Option<Symptom>>> {
        if settings.rewrite {
            return self.compare_rewritten(&self.assembly.path(), &self.names, settings);
        }
        if !settings.make_binary() {
            return self.compare_together(|| self.interpreting(&self.assembly.path(), settings), &self.names, settings);
        }
        let binary = self.assembly.file("together");
        let Err(failure) = self.build(&self.assembly.path(), &binary, settings)? else {
            return self.names.iter().map(|name| self.run(Command::new(&binary), name, settings)).collect();
        };
        let mut symptoms: Vec<_> = self.names.iter().map(|name| self.compare_alone(name, settings)).try_collect()?;
        if !symptoms.iter().flatten().any(|symptom| symptom.kind == Kind::FailedBuild) {
            // No program is to blame alone, so the first stands for the batch.
            let first = symptoms.iter_mut().find(|symptom| symptom.is_none());
            first.map(|symptom| symptom.insert(Symptom::of(failure, Kind::FailedBuild, Kind::FailedBuild)));
        }
        Ok(symptoms)
    }

    /// Builds one program with no other in reach, which changes what whole-program analysis sees.
    pub fn compare_alone(&self, name: &str, settings: &Settings) -> Result<Option<Symptom>> {
        if let Err(symptom) = self.expected(name) {
            return Ok(Some(symptom));
        }
        let (input, binary) = (self.assembly.only(self.position(name))?, self.assembly.file("alone"));
        if settings.rewrite {
            return Ok(self.compare_rewritten(&input, &[name.into()], settings)?.remove(0));
        }
        if !settings.make_binary() {
            return self.run(self.interpreting(&input, settings), name, settings);
        }
        match self.build(&input, &binary, settings)? {
            Ok(_) => self.run(Command::new(&binary), name, settings),
            Err(failure) => Ok(Some(Symptom::of(failure, Kind::FailedBuild, Kind::FailedBuild))),
        }
    }

    /// Without optimization the JIT compiles every guard as it stands. With it, the JIT folds and inlines them.
    fn compare_rewritten(&self, input: &Path, names: &[String], settings: &Settings) -> Result<Vec<Option<Symptom>>> {
        let folder = self.assembly.file("rewritten");
        let mut command = Command::new(&self.tools.pgoc);
        command.arg("rewrite").arg(input).args(["--target", "coreclr", "--jobs", "1", "-o"]).arg(&folder);
        if let Err(failure) = process::run(command.args(settings.build_arguments()), BUILD_TIMEOUT)? {
            return Ok(vec![Some(Symptom::of(failure, Kind::FailedBuild, Kind::FailedBuild)); names.len()]);
        }
        let rewritten = folder.join(input.file_name().unwrap_or_default());
        let under = |jit| self.compare_together(|| self.tools.coreclr(&rewritten, jit), names, settings);
        let mut symptoms = under(Jit::MinOpts)?;
        for ((name, symptom), optimized) in names.iter().zip(&mut symptoms).zip(under(Jit::Optimizing)?) {
            // The rewrite is not to blame if the optimizer gets the original wrong too.
            let original = || self.run(self.tools.coreclr(input, Jit::Optimizing), name, settings);
            if symptom.is_none() && optimized.is_some() && original()?.is_none() {
                *symptom = optimized;
            }
        }
        Ok(symptoms)
    }

    /// For a command that is slow to start. The programs run together, and one by one only if that shows a fault.
    fn compare_together(
        &self,
        command: impl Fn() -> Command,
        names: &[String],
        settings: &Settings,
    ) -> Result<Vec<Option<Symptom>>> {
        let together = process::run(stressed(&mut command(), settings), BUILD_TIMEOUT)?;
        let symptom = |name: &String| match (&together, self.expected(name)) {
            (Ok(output), Ok(expected)) if printed_by(name, output) == expected => Ok(None),
            (Ok(output), Ok(expected)) => Ok(Some(Symptom {
                kind: Kind::WrongOutput,
                detail: first_difference(expected, &printed_by(name, output)),
            })),
            _ => self.run(command(), name, settings),
        };
        let mut symptoms: Vec<_> = names.iter().map(symptom).collect::<Result<_>>()?;
        if let (Err(failure), true) = (together, symptoms.iter().all(Option::is_none)) {
            // No program is to blame alone, so the first stands for the batch.
            symptoms[0] = Some(Symptom::of(failure, Kind::Crash, Kind::Hang));
        }
        Ok(symptoms)
    }

    fn interpreting(&self, input: &Path, settings: &Settings) -> Command {
        let mut command = Command::new(&self.tools.pgoc);
        command.arg("run").arg(input).args(["--jobs", "1"]).args(settings.build_arguments()).arg("--");
        command
    }

    fn position(&self, name: &str) -> usize {
        self.assembly.names.iter().position(|it| it == name).expect("the program is in the batch")
    }

    fn build(&self, input: &Path, binary: &Path, settings: &Settings) -> Result<Ending> {
        let mut command = Command::new(&self.tools.pgoc);
        command.arg("build").arg(input).arg("-o").arg(binary).args(["--jobs", "1"]).args(settings.build_arguments());
        process::run(&mut command, BUILD_TIMEOUT)
    }

    fn run(&self, mut command: Command, name: &str, settings: &Settings) -> Result<Option<Symptom>> {
        let expected = match self.expected(name) {
            Ok(expected) => expected,
            Err(symptom) => return Ok(Some(symptom)),
        };
        Ok(match process::run(stressed(command.arg(name), settings), RUN_TIMEOUT)? {
            Ok(output) if output == expected => None,
            Ok(output) => Some(Symptom { kind: Kind::WrongOutput, detail: first_difference(expected, &output) }),
            Err(failure) => Some(Symptom::of(failure, Kind::Crash, Kind::Hang)),
        })
    }
}

fn stressed<'c>(command: &'c mut Command, settings: &Settings) -> &'c mut Command {
    command.env_remove("PGOC_GC_STRESS").envs(settings.gc_stress.map(|period| ("PGOC_GC_STRESS", period.to_string())))
}

/// A program starts each line with its name.
fn printed_by(name: &str, output: &str) -> String {
    output.split_inclusive('\n').filter(|line| line.split(' ').next() == Some(name)).collect()
}

fn first_difference(expected: &str, actual: &str) -> String {
    let same = expected.lines().zip(actual.lines()).take_while(|(expected, actual)| expected == actual).count();
    let [expected, actual] = [expected, actual].map(|output| output.lines().nth(same).unwrap_or("nothing"));
    format!("checkpoint {} is `{actual}`, but CoreCLR prints `{expected}`", same + 1)
}
