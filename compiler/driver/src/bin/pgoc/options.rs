//! The options of every command that compiles.

use std::ffi::OsString;
use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pgoc::{Compiler, Input, Training};
use pgoc_contract::outputs::{self, Recognizer};
use pgoc_contract::{Knobs, settings};
use pgoc_sdk::Sdk;

/// Types nest, and so does the work of laying them out. Untouched stack costs nothing.
const STACK_SIZE: usize = 256 << 20;

#[derive(clap::Args)]
pub struct CompileOptions {
    /// A .cs file, a project (.csproj, .fsproj, .vbproj), or a .dll with its dependencies beside it; any may have
    /// [Benchmark] classes in place of a Main
    pub input: PathBuf,
    /// Set a knob; `pgoc knobs` lists them
    #[arg(long = "set", value_name = "KNOB=VALUE")]
    settings: Vec<String>,
    /// Set knobs from a file such as `pgolab tune` writes, before any --set
    #[arg(long = "settings", value_name = "FILE")]
    settings_file: Option<PathBuf>,
    /// An argument for the run that `profile=measured` counts; give it once for each
    #[arg(long = "train", value_name = "ARG", allow_hyphen_values = true)]
    training_arguments: Vec<OsString>,
    /// Train on several runs, and fail if one crashes: FILE is a JSON list of lists of arguments
    #[arg(long, value_name = "FILE", conflicts_with = "training_arguments")]
    train_runs: Option<PathBuf>,
    /// Threads to compile with [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Check the compiler's IR after every pass
    #[arg(long)]
    pub verify: bool,
}

/// Another runtime, for whose sake a program is analysed.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Target {
    Coreclr,
    Nativeaot,
}

impl CompileOptions {
    pub fn knobs(&self) -> Result<Knobs> {
        Ok(Knobs::from_assignments(self.assignments()?)?)
    }

    /// Each `KNOB=VALUE`, in the order in which they take effect.
    pub fn assignments(&self) -> Result<Vec<String>> {
        let Some(path) = &self.settings_file else { return Ok(self.settings.clone()) };
        let stored = settings::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Knobs::from_assignments(&stored).with_context(|| path.display().to_string())?;
        Ok([stored, self.settings.clone()].concat())
    }

    /// Refuses outputs that would destroy an input, these or `others`, or anything but an earlier output of their kind.
    pub fn ensure_safe<'a>(
        &self,
        outputs: impl IntoIterator<Item = (&'a Path, Recognizer)>,
        others: &[&Path],
    ) -> Result<()> {
        let knobs = self.knobs()?;
        let optional = self.settings_file.iter().chain(&self.train_runs);
        let own = [&self.input].into_iter().chain(optional).map(PathBuf::as_path).chain(knobs.files());
        Ok(outputs::ensure_safe(outputs, &own.chain(others.iter().copied()).collect::<Vec<_>>())?)
    }

    /// Does the work on threads that have room for it.
    pub fn with_input<T: Send>(&self, work: impl FnOnce(&Sdk, &Input, &Knobs) -> Result<T> + Send) -> Result<T> {
        let knobs = self.knobs()?;
        let sdk = Sdk::find()?;
        let input = Input::prepare(&sdk, &self.input)?;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, NonZeroUsize::get));
        threads.stack_size(STACK_SIZE).build()?.install(|| work(&sdk, &input, &knobs))
    }

    /// Without `--train` or `--train-runs`, benchmarks are trained as in a sweep, and a plain program on its own
    /// arguments.
    pub fn training(&self, input: &Input, program_arguments: &[OsString]) -> Result<Training> {
        Ok(match (&self.train_runs, &input.benchmark_runs) {
            (Some(file), _) => Training::Each(read_runs(file)?),
            _ if !self.training_arguments.is_empty() => Training::Once(self.training_arguments.clone()),
            (None, Some(runs)) => Training::Each(runs.clone()),
            (None, None) => Training::Once(program_arguments.into()),
        })
    }

    pub fn compile<T: Send>(
        &self,
        program_arguments: &[OsString],
        how: impl FnOnce(&Compiler, &Knobs) -> Result<T> + Send,
    ) -> Result<T> {
        self.with_input(|sdk, input, knobs| {
            let training = self.training(input, program_arguments)?;
            let compiler = Compiler::new(sdk, input, knobs, self.verify)?.trained_with(training);
            // Freeing it piece by piece takes longer than exiting.
            how(&std::mem::ManuallyDrop::new(compiler), knobs)
        })
    }
}

/// Reads a JSON list of lists of arguments.
pub fn read_runs(path: &Path) -> Result<Vec<Vec<OsString>>> {
    let read = || anyhow::Ok(serde_json::from_str(fs::read_to_string(path)?.trim_start_matches('\u{feff}'))?);
    let runs: Vec<Vec<String>> = read().with_context(|| format!("cannot read {}", path.display()))?;
    Ok(runs.into_iter().map(|run| run.into_iter().map(OsString::from).collect()).collect())
}
