//! Experiment files: which programs to build, in which cells, and how to time them.

mod axis;
mod corpus;
mod grid;
mod measurement;
mod paths;
mod range;
mod space;
#[cfg(test)]
mod tests;
mod tuning;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
pub use corpus::{CorpusFile, is_program};
pub use grid::Cell;
use indexmap::IndexMap;
pub use measurement::Measurement;
use pgoc_contract::{Backend, KnobError};
use serde::{Deserialize, Serialize};
pub use space::Values;
use strum::VariantNames;
use toml::{Spanned, Value};
pub use tuning::{Origin, Tuning, parse_budget, parse_sampler, parse_trials};

use self::axis::Axis;
use crate::filter::NamePattern;
use crate::gate;
use crate::ryujit::runtime::JIT;

const DEFAULT: &str = include_str!("../../../../corpora/default.toml");

/// An experiment with its patterns matched, its grid expanded and its defaults filled in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub backend: String,
    /// A folder whose files replace those of the SDK's runtime, wherever its JIT is studied.
    #[serde(default)]
    pub runtime: Option<PathBuf>,
    pub corpus: Vec<CorpusFile>,
    /// The baseline comes first.
    pub cells: Vec<Cell>,
    pub measurement: Measurement,
    /// If there are any, only the benchmarks that match one take part.
    #[serde(default)]
    pub filter: Vec<NamePattern>,
    /// That of its file, or the working folder if it has none.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub gate: gate::Settings,
    #[serde(skip)]
    pub tuning: Tuning,
}

/// An experiment as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExperimentFile {
    corpus: Spanned<Value>,
    backend: Option<Spanned<String>>,
    runtime: Option<Spanned<String>>,
    baseline: Option<KnobTable>,
    #[serde(default)]
    grid: KnobTable,
    #[serde(default)]
    cells: IndexMap<String, KnobTable>,
    #[serde(default)]
    measurement: Measurement,
    #[serde(default)]
    exclude: Vec<Spanned<KnobTable>>,
    #[serde(default)]
    gate: gate::Settings,
    #[serde(default)]
    tune: tuning::TuneTable,
}

type KnobTable = IndexMap<String, Spanned<Value>>;

impl Experiment {
    pub fn load(path: &Path) -> Result<Self> {
        Self::load_for(path, None)
    }

    /// `backend` takes the place of the file's own.
    pub fn load_for(path: &Path, backend: Option<&str>) -> Result<Self> {
        let backend = backend.map(parse_backend).transpose()?;
        let text = crate::read_text(path)?;
        let absolute = std::path::absolute(path)?;
        let folder = absolute.parent().unwrap_or(&absolute);
        Self::parse(Source(&text), folder, backend).with_context(|| path.display().to_string())
    }

    /// The default grid, over programs that are named on a command line.
    pub fn of_programs(paths: &[PathBuf], backend: Option<&str>) -> Result<Self> {
        let (backend, folder) = (backend.map(parse_backend).transpose()?.unwrap_or_default(), std::env::current_dir()?);
        let patterns = paths
            .iter()
            .map(|path| path.to_str().map(Value::from).with_context(|| format!("{} is not UTF-8", path.display())));
        Ok(Self {
            backend: backend.to_string(),
            corpus: corpus::resolve(&folder, &patterns.collect::<Result<Vec<_>>>()?)?,
            cells: grid::cells(Source(DEFAULT), &toml::from_str(DEFAULT)?, backend, &folder)?,
            tuning: Tuning::built_in(backend)?,
            folder,
            ..Self::default()
        })
    }

    fn parse(source: Source<'_>, folder: &Path, backend: Option<Backend>) -> Result<Self> {
        let file: ExperimentFile = toml::from_str(source.0)?;
        let written = source.at_any(&file.backend, |name| parse_backend(name))?;
        let backend = backend.or(written).unwrap_or_default();
        file.measurement.validate()?;
        Ok(Self {
            backend: backend.to_string(),
            runtime: source.at_any(&file.runtime, |path| find_runtime(folder, path))?,
            cells: grid::cells(source, &file, backend, folder)?,
            corpus: source.at(&file.corpus, |patterns| corpus::resolve(folder, one_or_many(patterns)))?,
            tuning: Tuning::read(source, &file, backend, folder)?,
            measurement: file.measurement,
            filter: Vec::new(),
            folder: folder.into(),
            gate: file.gate,
        })
    }

    pub fn is_for(&self, backend: Backend) -> bool {
        self.backend == backend.to_string()
    }

    pub(crate) fn wants(&self, benchmark: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|pattern| pattern.matches(benchmark))
    }

    /// Reads `KNOB=VALUE`s from a command line, under the rules of its file.
    pub fn assignments(&self, texts: &[String]) -> Result<IndexMap<String, String>> {
        let read = |text: &String| {
            let (name, value) = text.split_once('=').ok_or_else(|| KnobError::NotAnAssignment(text.clone()))?;
            let axis = Axis::find(name, parse_backend(&self.backend)?)?;
            let mut value = axis.canonical_of_text(value.trim())?;
            if axis.name() == grid::REPLAY_FILE {
                grid::find_replay_file(&mut value, &std::env::current_dir()?)?;
            }
            Ok((axis.name().into(), value))
        };
        texts.iter().map(read).collect()
    }

    pub fn baseline(&self) -> &Cell {
        &self.cells[0]
    }

    /// The knobs whose value is not the same in every cell.
    pub fn varying_knobs(&self) -> Vec<&str> {
        let baseline = self.baseline().knobs.iter();
        let varying = baseline.filter(|&(knob, value)| self.cells.iter().any(|cell| &cell.knobs[knob] != value));
        varying.map(|(knob, _)| knob.as_str()).collect()
    }
}

/// The text of an experiment file.
#[derive(Clone, Copy)]
struct Source<'a>(&'a str);

impl Source<'_> {
    /// Interprets a value, and gives any error the value's line.
    fn at<T, R>(self, value: &Spanned<T>, interpret: impl FnOnce(&T) -> Result<R>) -> Result<R> {
        let line = || self.0[..value.span().start].matches('\n').count() + 1;
        interpret(value.get_ref()).with_context(|| format!("line {}", line()))
    }

    /// Likewise, if there is a value.
    fn at_any<T, R>(self, value: &Option<Spanned<T>>, interpret: impl FnOnce(&T) -> Result<R>) -> Result<Option<R>> {
        value.as_ref().map(|value| self.at(value, interpret)).transpose()
    }
}

fn parse_backend(name: &str) -> Result<Backend> {
    let known = Backend::VARIANTS.join(", ");
    name.trim().parse().map_err(|_| anyhow!("there is no back end `{name}`; the back ends are: {known}"))
}

fn find_runtime(folder: &Path, path: &str) -> Result<PathBuf> {
    let path = folder.join(path.trim().replace('\\', "/"));
    ensure!(path.join(JIT).is_file(), "{} has no {JIT}, so it is no runtime's folder", path.display());
    Ok(path)
}

fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}
