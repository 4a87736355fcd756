//! `pgolab gate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgoc_contract::outputs::{Recognizer, contains};
use pgoc_contract::settings;
use pgoc_sdk::Sdk;
use pgolab_engine::experiment::Experiment;
use pgolab_engine::gate::{Base, Baseline, Gate, Metric, Outcome, Recipe, Verdict, revision};
use pgolab_engine::{Cache, Compiler, Progress};
use pgolab_report::gate as forms;

use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{Exit, output};

/// Stands for stdout, in place of a file.
const STDOUT: &str = "-";

/// Check that a change to the knobs, the compiler or the C# makes no benchmark wrong, larger or slower
#[derive(clap::Args)]
#[command(after_help = "Exits with 0 for a pass, 1 for a regression, 2 for a mistake in usage or set-up, \
    3 if inconclusive, and 4 for a wrong result, a failed build or a benchmark that has gone.")]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// Set a knob for the base, which otherwise has its compiler's defaults
    #[arg(long, value_name = "KNOB=VALUE")]
    base_set: Vec<String>,

    /// Set a knob for the head
    #[arg(long, value_name = "KNOB=VALUE")]
    head_set: Vec<String>,

    /// Set knobs for the base from a file such as `pgolab tune` writes, before any --base-set
    #[arg(long, value_name = "FILE")]
    base_settings: Option<PathBuf>,

    /// Set knobs for the head from such a file
    #[arg(long, value_name = "FILE", visible_alias = "settings")]
    head_settings: Option<PathBuf>,

    /// Build the base with pgoc as it was at this git revision, or with the pgoc at this path
    #[arg(long, value_name = "REV", visible_alias = "base-pgoc")]
    base_rev: Option<String>,

    /// The compiler's git repository, for --base-rev
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,

    /// Take the base from this stored baseline
    #[arg(long, value_name = "DIR", conflicts_with_all = ["base_set", "base_settings", "base_rev"])]
    baseline: Option<PathBuf>,

    /// Store the head as a baseline, if it passes. With no base given, it is only checked against CoreCLR
    #[arg(long, value_name = "DIR")]
    save_baseline: Option<PathBuf>,

    /// What to compare, of result, code-size, allocation, instructions and time
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_value = "result,code-size,allocation,time")]
    metrics: Vec<Metric>,

    /// Compare counted instructions too
    #[arg(long)]
    instructions: bool,

    /// List the checks that passed too
    #[arg(long)]
    all: bool,

    /// Write Markdown for a pull request. Here and below, `-` is stdout, in place of the table
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,

    /// Write JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,

    /// Write JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

pub fn run(options: &Options) -> Result<Exit> {
    let experiment = &options.selection.load()?;
    options.check_destinations(experiment)?;
    // Building another revision takes minutes, so a mistyped knob is refused first.
    let base_set = &assignments(experiment, options.base_settings.as_deref(), &options.base_set)?;
    let head_set = &assignments(experiment, options.head_settings.as_deref(), &options.head_set)?;
    let (sdk, progress) = (&Sdk::find()?, StderrProgress::new());
    let compiler = Compiler::find(options.selection.pgoc.as_deref(), sdk)?;
    let head = &Recipe::new(experiment, compiler.clone(), None, head_set)?;

    let (stored, built);
    let base = if let Some(path) = &options.baseline {
        stored = Baseline::open(path)?;
        Base::Stored(&stored)
    } else if options.save_baseline.is_some() && options.base_rev.is_none() && base_set.is_empty() {
        Base::Built(head)
    } else {
        let (compiler, origin) = options.base_compiler(sdk, &progress)?.unwrap_or((compiler, None));
        built = Recipe::new(experiment, compiler, origin.as_deref(), base_set)?;
        Base::Built(&built)
    };

    let metrics = options.metrics.iter().copied().chain(options.instructions.then_some(Metric::Instructions));
    let gate = Gate { experiment, sdk, head, metrics: &metrics.collect_vec() };
    let outcome = gate.run(base, options.save_baseline.as_deref(), &progress)?;
    drop(progress);
    crate::cache::keep_within_limit();

    options.write(&outcome)?;
    Ok(match outcome.verdict() {
        Verdict::Pass | Verdict::Waived => Exit::Pass,
        Verdict::Regressed => Exit::Regression,
        Verdict::Inconclusive => Exit::Inconclusive,
        Verdict::Failed => Exit::WrongOutputOrFailedBuild,
    })
}

/// Those of a settings file, and then those of the command line, all checked.
fn assignments(experiment: &Experiment, file: Option<&Path>, given: &[String]) -> Result<Vec<String>> {
    experiment.assignments(given)?;
    let Some(path) = file else { return Ok(given.into()) };
    let stored = settings::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    experiment.assignments(&stored).with_context(|| path.display().to_string())?;
    Ok([&stored, given].concat())
}

impl Options {
    fn destinations(&self) -> [Option<&Path>; 3] {
        [&self.markdown, &self.json, &self.junit].map(Option::as_deref)
    }

    fn check_destinations(&self, experiment: &Experiment) -> Result<()> {
        let is_distinct = self.destinations().into_iter().flatten().all_unique();
        ensure!(is_distinct, "each of --markdown, --json and --junit needs a place of its own");
        let recognizers: [Recognizer; 3] = [
            |markdown| markdown.starts_with(b"### pgolab gate: "),
            |json| output::is_json_with(json, &["format_version", "verdict", "checks"]),
            |junit| contains(junit, r#"<testsuites name="pgolab gate""#),
        ];
        let outputs = self.destinations().into_iter().zip(recognizers);
        let files = outputs.filter_map(|(path, recognizer)| Some((path.filter(|&it| it != STDOUT)?, recognizer)));

        // A baseline that is still to be saved has no content by which to know it.
        let baselines = self.baseline.iter().chain(&self.save_baseline);
        let baselines = baselines.flat_map(|root| [root.clone(), root.join("baseline.json")]).collect_vec();
        let given = [&self.selection.experiment].into_iter().chain(&self.base_settings).chain(&self.head_settings);
        output::ensure_safe(files, experiment, &given.chain(&baselines).map(PathBuf::as_path).collect_vec())
    }

    /// With where it came from, if that is not plain.
    fn base_compiler(&self, sdk: &Sdk, progress: &dyn Progress) -> Result<Option<(Compiler, Option<String>)>> {
        let Some(wanted) = &self.base_rev else { return Ok(None) };
        let (path, origin) = if Path::new(wanted).is_file() {
            (wanted.into(), wanted.clone())
        } else {
            let (path, commit) = revision::build(&self.repo, wanted, &Cache::find()?, progress)?;
            (path, format!("commit {commit:.12}"))
        };
        Ok(Some((Compiler::find(Some(&path), sdk)?, Some(origin))))
    }

    /// The table comes first, so that a file that cannot be written does not hide the verdict.
    fn write(&self, outcome: &Outcome) -> Result<()> {
        let stdout = Path::new(STDOUT);
        if !self.destinations().contains(&Some(stdout)) {
            output::print(forms::text(outcome, self.all))?;
        }
        let texts = [forms::markdown(outcome), forms::json(outcome), forms::junit(outcome)?];
        self.destinations().into_iter().zip(texts).try_for_each(|(path, text)| match path {
            Some(path) if path == stdout => output::print(text),
            Some(path) => output::save(path, text.as_bytes()),
            None => Ok(()),
        })
    }
}
