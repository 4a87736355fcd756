//! `pgolab gate`.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgoc_contract::outputs::{Recognizer, contains};
use pgoc_contract::settings;
use pgolab_backend::Baseline;
use pgolab_engine::gate::Gate;
use pgolab_model::gate::{Metric, Outcome, Verdict};
use pgolab_model::{Cell, Experiment, Toolchain};
use pgolab_report::gate as forms;

use crate::destination::Destination;
use crate::exit::Exit;
use crate::output::STDOUT;
use crate::progress::StderrProgress;
use crate::selection::Selection;
use crate::{output, report};

/// Check that a change to the knobs, the compiler, the JIT or the C# makes no benchmark wrong, larger or slower
#[derive(clap::Args)]
#[command(after_help = "Exits with 0 for a pass, 1 for a regression, 2 for a mistake in usage or set-up, \
    3 if inconclusive, and 4 for a wrong result, a failed build or a benchmark that has gone.")]
pub struct Options {
    #[command(flatten)]
    selection: Selection,

    /// Set a knob or the toolchain for the base, which otherwise has its compiler's defaults
    #[arg(long, value_name = "KNOB=VALUE")]
    base_set: Vec<String>,

    /// Set a knob or the toolchain for the head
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

    /// A folder for the results that is new, empty or this same gate's [default: results/NAME-gate, or the next free
    /// number after it, for NAME.toml]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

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
    let experiment = options.selection.load()?;
    options.check_destinations(&experiment)?;
    let (out, progress) = (options.out.as_deref(), StderrProgress::new());
    let destination = Destination { out, experiment: &options.selection.experiment, suffix: "-gate", is_fresh: true };
    destination.ensure_plausible()?;

    let metrics = options.metrics.iter().copied().chain(options.instructions.then_some(Metric::Instructions)).collect();
    let (pgoc, save_to) = (options.selection.pgoc.as_deref(), options.save_baseline.as_deref());
    let gate = Gate::prepare(options.with_sides(experiment)?, pgoc, metrics, save_to, &progress)?;
    let (out, claim) = destination.claim(|folder| gate.plan.claim(folder))?;
    claim.folder.ensure_undamaged()?;
    if claim.is_resumed {
        progress.print(&format!("{} has measurements of this gate already, which count.", out.display()));
    }
    let outcome = gate.run(&claim.folder, &progress)?;
    options.write(&outcome)?;
    report::leave(&claim.folder, &out, &progress)?;
    Ok(match outcome.verdict() {
        Verdict::Pass | Verdict::Waived => Exit::Pass,
        Verdict::Regressed => Exit::Regression,
        Verdict::Inconclusive => Exit::Inconclusive,
        Verdict::Failed => Exit::WrongOutputOrFailedBuild,
    })
}

/// A side, from the assignments of a settings file and then those of the command line.
fn side(experiment: &Experiment, name: &str, file: Option<&Path>, given: &[String]) -> Result<Cell> {
    let Some(path) = file else { return experiment.parse_cell(name, given) };
    let stored = settings::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    experiment.parse_cell(name, given)?;
    experiment.parse_cell(name, &[&stored, given].concat()).with_context(|| path.display().to_string())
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

    /// Puts the base and the head in place of the experiment's cells.
    fn with_sides(&self, mut experiment: Experiment) -> Result<Experiment> {
        let head = side(&experiment, "head", self.head_settings.as_deref(), &self.head_set)?;
        let mut base = side(&experiment, "base", self.base_settings.as_deref(), &self.base_set)?;
        let usual = experiment.toolchains[&base.toolchain].clone();
        let own_toolchain = match (&self.baseline, &self.base_rev) {
            (Some(root), _) => Some(Toolchain {
                backend: Baseline::open(root)?.backend,
                baseline: Some(root.clone()),
                ..Toolchain::default()
            }),
            (None, Some(path)) if Path::new(path).is_file() => {
                Some(Toolchain { pgoc: Some(path::absolute(path)?), revision: None, ..usual })
            }
            (None, Some(revision)) => {
                Some(Toolchain { revision: Some((revision.clone(), path::absolute(&self.repo)?)), ..usual })
            }
            (None, None) => None,
        };
        if let Some(toolchain) = own_toolchain {
            // No toolchain of a file has such a name.
            base.toolchain = format!("({})", if self.baseline.is_some() { "stored" } else { "base" });
            experiment.toolchains.insert(base.toolchain.clone(), toolchain);
        } else if self.save_baseline.is_some() && self.base_set.is_empty() && self.base_settings.is_none() {
            base = Cell { name: base.name, ..head.clone() };
        }
        Ok(experiment.with_sides([base, head]))
    }

    /// The table comes first, so that a file that cannot be written does not hide the verdict.
    fn write(&self, outcome: &Outcome) -> Result<()> {
        let stdout = Path::new(STDOUT);
        if !self.destinations().contains(&Some(stdout)) {
            output::print(forms::text(outcome, self.all))?;
        }
        let texts = [forms::markdown(outcome), forms::json(outcome), forms::junit(outcome)?];
        let mut wanted = self.destinations().into_iter().zip(texts).filter_map(|(path, text)| Some((path?, text)));
        wanted.try_for_each(|(path, text)| output::print_or_save(path, &text))
    }
}
