//! Starts a history, or takes up an earlier one, on real toolchains.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_sdk::Sdk;
use pgolab_backend::Toolchains;
use pgolab_corpus::Loader;
use pgolab_model::history::{History, Point, State};
use pgolab_model::{Cell, Claim, Experiment, Manifest, Progress, ResultsFolder, Toolchain};

use super::run::{Run, Workshop, survive};
use crate::Plan;

pub struct Request<'a> {
    pub experiment: Experiment,
    /// The points to add, oldest first.
    pub points: Vec<Point>,
    /// How many of the new points to measure before any step is narrowed.
    pub first_points: usize,
    /// The `KNOB=VALUE`s of every point.
    pub assignments: &'a [String],
    pub repository: &'a Path,
    pub pgoc: Option<&'a Path>,
    /// Whether to try the points that were broken again.
    pub retries: bool,
}

struct RealWorkshop<'a> {
    request: &'a Request<'a>,
    sdk: Sdk,
    /// It is there once the corpus has been compiled.
    loader: Option<Loader>,
    progress: &'a dyn Progress,
}

impl Request<'_> {
    /// Adds to the history in a folder, which may be new. Gives the folder, which stays claimed.
    pub fn run(mut self, out: &Path, progress: &dyn Progress) -> Result<Claim> {
        let folder = ResultsFolder::at(out)?;
        let earlier = History::read(&folder)?;
        let stored = earlier.as_ref().map(|_| Manifest::read(&folder)).transpose()?;
        let mut history = self.add_points(earlier.unwrap_or_default())?;
        self.add_toolchains(&history, stored.as_ref())?;

        let mut workshop = RealWorkshop { request: &self, sdk: Sdk::find()?, loader: None, progress };
        let (anchor, toolchains) = match &stored {
            Some(manifest) => {
                let anchor = workshop.experiment_of(&[&manifest.experiment.baseline().name])?;
                let toolchains = workshop.open(&anchor).context("cannot open the anchor of this history")?;
                workshop.ensure_unchanged(manifest)?;
                (anchor, toolchains)
            }
            None => workshop.first_that_opens(&mut history)?,
        };
        let (plan, loader) = Plan::compile_with_loader(anchor, toolchains, &workshop.sdk, progress)?;
        workshop.loader = Some(loader);
        let plan = plan.for_history()?;
        let claim = plan.claim(out)?;
        let claim =
            claim.with_context(|| format!("cannot add to {}; choose another folder with --out", out.display()))?;
        claim.folder.ensure_undamaged()?;
        Run { anchor: &plan, workshop: &workshop, folder: &claim.folder, history, progress }.finish()?;
        Ok(claim)
    }

    fn add_points(&mut self, mut history: History) -> Result<History> {
        let kinds = history.points.iter().chain(&self.points).map(|point| point.commit.is_some());
        ensure!(
            kinds.dedup().count() == 1,
            "a history is of revisions or of toolchains; choose another folder with --out"
        );
        history.add(self.points.clone(), self.first_points);
        ensure!(history.points.len() > 1, "a history needs two points or more");
        for point in history.points.iter_mut().filter(|it| self.retries && matches!(it.state, State::Broken(_))) {
            point.state = State::Due;
        }
        Ok(history)
    }

    /// Gives each point a toolchain of its name. One that the experiment no longer has is as the history stored it.
    fn add_toolchains(&mut self, history: &History, stored: Option<&Manifest>) -> Result<()> {
        let stored = stored.map(|manifest| manifest.experiment.with_absolute_paths(&self.experiment.folder).toolchains);
        let usual = self.experiment.toolchains[&self.experiment.default_toolchain].clone();
        for Point { name, commit, .. } in &history.points {
            let revision = commit.as_ref().map(|commit| (commit.id.clone(), self.repository.into()));
            let own = match revision {
                Some(_) => Some(Toolchain { revision, pgoc: None, ..usual.clone() }),
                None => self.experiment.toolchains.get(name).or(stored.as_ref().and_then(|all| all.get(name))).cloned(),
            };
            self.experiment.toolchains.extend(own.map(|toolchain| (name.clone(), toolchain)));
        }
        let backends = history.points.iter().filter_map(|it| Some(self.experiment.toolchains.get(&it.name)?.backend));
        ensure!(backends.dedup().count() == 1, "the toolchains of a history must have one back end");
        Ok(())
    }
}

impl RealWorkshop<'_> {
    /// The anchor of a new history, with its toolchain.
    fn first_that_opens(&self, history: &mut History) -> Result<(Experiment, Toolchains)> {
        while let Some(place) = history.points.iter().position(|point| point.state == State::Due) {
            let name = history.points[place].name.clone();
            let experiment = self.experiment_of(&[&name])?;
            match survive(self.open(&experiment), &name, self.progress)? {
                Ok(toolchains) => return Ok((experiment, toolchains)),
                Err(reason) => history.give_up(place, reason),
            }
        }
        bail!("no point of the history can be built")
    }

    /// A toolchain's name stands for the files that were measured under it.
    fn ensure_unchanged(&self, stored: &Manifest) -> Result<()> {
        let named = self.request.points.iter().filter(|point| point.commit.is_none());
        for (name, before) in named.filter_map(|point| stored.toolchains.get_key_value(&point.name)) {
            let now = self.open(&self.experiment_of(&[name])?)?.provenance();
            ensure!(now[name].hash == before.hash, "`{name}` has changed since it was measured; give it a new name");
        }
        Ok(())
    }

    fn cell(&self, name: &str) -> Result<Cell> {
        let Request { experiment, assignments, .. } = self.request;
        experiment.parse_cell(name, &[assignments, &[format!("toolchain={name}")][..]].concat())
    }
}

impl Workshop for RealWorkshop<'_> {
    fn experiment_of(&self, points: &[&str]) -> Result<Experiment> {
        Ok(self
            .request
            .experiment
            .clone()
            .with_sides(points.iter().map(|name| self.cell(name)).collect::<Result<Vec<_>>>()?))
    }

    fn open(&self, experiment: &Experiment) -> Result<Toolchains> {
        let mut toolchains = Toolchains::open(experiment, &self.sdk, self.request.pgoc, self.progress)?;
        self.loader.as_ref().map(|loader| toolchains.prepare(loader)).transpose()?;
        Ok(toolchains)
    }
}
