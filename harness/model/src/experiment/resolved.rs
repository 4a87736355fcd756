//! An experiment with its patterns matched, its grid expanded and its defaults filled in.

use std::path::{Component, Path, PathBuf};
use std::{env, iter};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::{Backend, KNOBS, Knob};
use serde::{Deserialize, Serialize};
use toml::Value;

use super::cell::{Cell, PROFILE, TOOLCHAIN};
use super::corpus::{self, CorpusFile};
use super::file::{ExperimentFile, Source, one_or_many};
use super::grid;
use super::groups::Groups;
use super::measurement::Measurement;
use super::scope::{Scope, named_toolchains};
use super::toolchain::{self, Toolchain};
use super::tuning::Tuning;
use crate::filter::NamePattern;
use crate::gate::GateSettings;

const DEFAULT: &str = include_str!("../../../../corpora/default.toml");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    /// That of its file, or of its first program if it has none.
    #[serde(default)]
    pub name: String,
    /// Its folder as seen from the working folder, if it lies within that.
    #[serde(default)]
    pub home: PathBuf,
    /// The toolchain of a cell that names none.
    #[serde(rename = "backend")]
    pub default_toolchain: String,
    /// Every toolchain that a cell may name.
    #[serde(default)]
    pub toolchains: IndexMap<String, Toolchain>,
    pub corpus: Vec<CorpusFile>,
    #[serde(default)]
    pub groups: Groups,
    /// The baseline comes first.
    pub cells: Vec<Cell>,
    pub measurement: Measurement,
    /// If there are any, only the benchmarks that match one take part.
    pub filter: Vec<NamePattern>,
    /// That of its file, or the working folder if it has none.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    pub gate: GateSettings,
    #[serde(skip)]
    pub tuning: Tuning,
}

impl Experiment {
    /// Reads an experiment file. `backend` takes the place of the file's own.
    pub fn load(path: &Path, backend: Option<&str>) -> Result<Self> {
        let backend = backend.map(toolchain::parse_backend).transpose()?;
        let (text, absolute) = (crate::read_text(path)?, std::path::absolute(path)?);
        let (source, folder) = (Source(&text), absolute.parent().unwrap_or(&absolute));
        let parse = || {
            let file: ExperimentFile = toml::from_str(&text)?;
            let experiment = Self::without_corpus(source, &file, folder, backend)?;
            let corpus = source.at(&file.corpus, |patterns| corpus::resolve(folder, one_or_many(patterns)))?;
            let home = folder.strip_prefix(env::current_dir()?).unwrap_or(Path::new("")).into();
            anyhow::Ok(Self {
                name: name_of(path),
                home,
                corpus,
                groups: Groups::read(source, &file.groups)?,
                ..experiment
            })
        };
        parse().with_context(|| path.display().to_string())
    }

    /// The default grid, over programs that are named on a command line.
    pub fn of_programs(paths: &[PathBuf], backend: Option<&str>) -> Result<Self> {
        let (backend, folder) = (backend.map(toolchain::parse_backend).transpose()?, env::current_dir()?);
        let pattern =
            |path: &PathBuf| path.to_str().map(Value::from).with_context(|| format!("{} is not UTF-8", path.display()));
        let corpus = corpus::resolve(&folder, &paths.iter().map(pattern).collect::<Result<Vec<_>>>()?)?;
        let experiment = Self::without_corpus(Source(DEFAULT), &toml::from_str(DEFAULT)?, &folder, backend)?;
        let tuning = Tuning::built_in(experiment.scope(Source(""), &folder))?;
        Ok(Self { name: name_of(&paths[0]), corpus, tuning, ..experiment })
    }

    fn without_corpus(
        source: Source<'_>,
        file: &ExperimentFile,
        folder: &Path,
        backend: Option<Backend>,
    ) -> Result<Self> {
        file.measurement.validate()?;
        let toolchains = toolchain::read_all(source, file, folder)?;
        let written = source.at_any(&file.backend, |name| toolchain::parse_backend(name))?;
        let mut candidates = Vec::from_iter(backend.or(written).map(|backend| backend.to_string()));
        for table in file.baseline.iter().chain([&file.grid]) {
            candidates.extend(named_toolchains(source, table, &toolchains)?);
        }
        let mut experiment = Self {
            default_toolchain: candidates.into_iter().next().unwrap_or(Backend::default().to_string()),
            toolchains,
            measurement: file.measurement.clone(),
            folder: folder.into(),
            gate: file.gate.clone(),
            ..Self::default()
        };
        let scope = experiment.scope(source, folder);
        (experiment.cells, experiment.tuning) = (grid::cells(scope, file)?, Tuning::read(scope, file)?);

        let used =
            experiment.cells.iter().map(|cell| &cell.toolchain).unique().map(|name| &experiment.toolchains[name]);
        let has_own_pgoc = used.clone().any(Toolchain::has_own_pgoc);
        if used.filter(|toolchain| toolchain.backend.is_runtime()).count() > 1 {
            experiment.default_to_no_profile();
        }
        // Where compilers differ, so may their defaults, and a change to one of those is a change to be measured.
        if !has_own_pgoc {
            experiment.cells.iter_mut().for_each(|cell| cell.settings.fill_in_defaults());
        }
        Ok(experiment)
    }

    fn scope<'a>(&'a self, source: Source<'a>, folder: &'a Path) -> Scope<'a> {
        Scope { source, folder, toolchains: &self.toolchains, default_toolchain: &self.default_toolchain }
    }

    /// Reads a cell from the `AXIS=VALUE`s of a command line, under the rules of its file.
    pub fn parse_cell(&self, name: &str, texts: &[String]) -> Result<Cell> {
        self.scope(Source(""), &env::current_dir()?).parse_cell(name, texts)
    }

    /// Puts a gate's base and head, or a history's points, in place of its cells. Any may be stored and meet another JIT later, so it is
    /// enough that the file has two.
    pub fn with_sides(mut self, sides: impl Into<Vec<Cell>>) -> Self {
        self.cells = sides.into();
        let jits = self.toolchains.values().filter(|it| it.backend.is_runtime() && it.baseline.is_none());
        if jits.map(|toolchain| &toolchain.runtime).unique().count() > 1 {
            self.default_to_no_profile();
        }
        self
    }

    /// JITs are compared as they ship, unless a cell asks for a profile or sets a knob that shapes one.
    fn default_to_no_profile(&mut self) {
        let is_jit = |cell: &&mut Cell| self.toolchains[&cell.toolchain].backend.is_runtime();
        let cells = self.cells.iter_mut().filter(is_jit).collect_vec();
        let shapes_profile = |name: &String| name != PROFILE && Knob::find(name).is_ok();
        if !cells.iter().any(|cell| cell.settings.given().keys().any(shapes_profile)) {
            for cell in cells.into_iter().filter(|cell| cell.value(PROFILE).is_empty()) {
                cell.settings.set(PROFILE, "none");
            }
        }
    }

    pub fn wants(&self, benchmark: &str) -> bool {
        self.filter.is_empty() || self.filter.iter().any(|pattern| pattern.matches(benchmark))
    }

    pub fn baseline(&self) -> &Cell {
        &self.cells[0]
    }

    pub fn is_on_baseline_backend(&self, cell: &Cell) -> bool {
        let backend = |cell: &Cell| self.toolchains.get(&cell.toolchain).map(|toolchain| toolchain.backend);
        backend(cell) == backend(self.baseline())
    }

    /// The axes on which its cells differ: the toolchain, then knobs in the order of their table, then settings.
    pub fn varying_axes(&self) -> Vec<&str> {
        let given = self.cells.iter().flat_map(|cell| cell.settings.given().keys()).map(String::as_str).unique();
        let position = |axis: &&str| KNOBS.iter().position(|knob| knob.name == *axis).unwrap_or(KNOBS.len());
        let varies = |axis: &&str| !self.cells.iter().map(|cell| cell.value(axis)).all_equal();
        iter::once(TOOLCHAIN).chain(given.sorted_by_key(position)).filter(varies).collect()
    }

    /// A cell with each setting on which the cells differ at its default. It is one of the experiment's own, if that has
    /// such a cell. There is none if the settings that remain need one that is gone.
    pub fn defaults_beside(&self, cell: &Cell) -> Option<Cell> {
        let (varying, mut given) = (self.varying_axes(), cell.settings.given().clone());
        given.retain(|axis, _| !varying.contains(&axis.as_str()));
        // No cell of a file has such a name.
        let wanted = Cell { name: "(defaults)".into(), toolchain: cell.toolchain.clone(), settings: given.into() };
        let is_alike = |own: &&Cell| {
            own.toolchain == wanted.toolchain
                && own.settings.knobs() == wanted.settings.knobs()
                && own.settings.for_runtime().eq(wanted.settings.for_runtime())
        };
        let own = [cell].into_iter().chain(&self.cells).find(is_alike).cloned();
        own.or(wanted.ensure_one_source().is_ok().then_some(wanted))
    }

    /// The experiment as it is stored, with paths that start from its folder.
    pub(crate) fn with_relative_paths(&self) -> Self {
        self.with_paths(|path| relative(path, &self.folder))
    }

    /// A stored experiment as it runs, if its folder is `folder`.
    pub fn with_absolute_paths(&self, folder: &Path) -> Self {
        Self { folder: folder.into(), ..self.with_paths(|path| folder.join(path)) }
    }

    fn with_paths(&self, change: impl Fn(&Path) -> PathBuf) -> Self {
        let mut changed = self.clone();
        let of_toolchains = changed.toolchains.values_mut().flat_map(Toolchain::paths_mut);
        for path in changed.corpus.iter_mut().map(|file| &mut file.path).chain(of_toolchains) {
            *path = change(path);
        }
        changed.cells.iter_mut().for_each(|cell| cell.settings.change_paths(&change));
        changed
    }
}

fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into()
}

fn relative(path: &Path, folder: &Path) -> PathBuf {
    if let Ok(inside) = path.strip_prefix(folder) {
        return inside.into();
    }
    // `..` leads out of the real folder, and not out of a link to it.
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let shared = iter::zip(path.components(), folder.components()).take_while(|(one, other)| one == other).count();
    let ups = folder.components().skip(shared).map(|_| Component::ParentDir);
    ups.chain(path.components().skip(shared)).collect()
}
