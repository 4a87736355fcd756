//! `ilc` as a [`Backend`].

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_contract::record::{BuildRecord, SiteKind, TableCheck};
use pgoc_contract::{Profile, Switch};
use pgoc_sdk::Sdk;
use pgolab_corpus::{Conditions, Loader, Program, Workload};
use pgolab_host::process::{self, Finished};
use pgolab_host::{Cache, Key, Limits};
use pgolab_model::{
    Attempt, BuildRow, BuildStore, Failure, Inlines, Measurement, Progress, Provenance, Settings, Status, files,
    short_hash,
};
use tempfile::TempDir;

use super::home::Homes;
use super::methods;
use super::recipe::Recipe;
use super::response_file::{LISTING, MAP, OBJECT, ResponseFile};
use crate::backend::{Backend, Capabilities};
use crate::build_cache;
use crate::executable::Executable;
use crate::pgoc::{Guesses, Pgoc};

/// How `ilc` tells of a method that it could not compile. It exits with 0 all the same.
const ALWAYS_THROWS: &str = "will always throw";

const EXECUTABLE: &str = "App";

pub(crate) struct NativeAot {
    recipe: Recipe,
    /// A copy of an engineer's own build of `ilc`, so that the next can be made meanwhile.
    own_tools: Option<TempDir>,
    provenance: Provenance,
    pgoc: Pgoc,
    cache: Cache,
    limits: Limits,
    /// Present once it has been prepared.
    homes: Option<Homes>,
}

impl NativeAot {
    pub fn new(
        pgoc: Pgoc,
        sdk: &Sdk,
        ilc: Option<&Path>,
        measurement: &Measurement,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let (cache, own_tools) = (Cache::find()?, ilc.map(|_| files::scratch()).transpose()?);
        let recipe = Recipe::find(sdk, &cache, progress)?;
        if let Some((from, to)) = ilc.zip(own_tools.as_ref()) {
            files::copy_tree(from, to.path(), files::copy)?;
        }
        // The package's folder is PACKAGE/VERSION/tools.
        let package = recipe.tools.iter().rev().nth(1).unwrap_or_default().display();
        let version = format!("NativeAOT {package}{}", if ilc.is_some() { " with its own ilc" } else { "" });
        let hash = hash_of(own_tools.as_ref().map_or(&recipe.tools, TempDir::path), &recipe)?;
        let provenance = Provenance { version, commit: None, hash, profiler_hash: Some(pgoc.hash.clone()) };
        Ok(Self { recipe, own_tools, provenance, pgoc, cache, limits: Limits::of_build(measurement), homes: None })
    }

    /// `compiled` has the builds of this program so far, by the key of their input.
    fn build_one(
        &self,
        workload: &Workload<'_>,
        settings: &Settings,
        store: &BuildStore,
        compiled: &mut HashMap<String, Attempt<BuildRow>>,
    ) -> Result<BuildRow> {
        let scratch = files::scratch()?;
        let (input, guesses) = self.prepare_input(workload, settings, scratch.path())?;
        let key = input.add_to(Key::new("ilc 1").with(&self.provenance.hash))?;
        if let Entry::Vacant(new) = compiled.entry(key.hex()) {
            let cached = build_cache::take(&self.cache, &key, store)?;
            let outcome =
                Failure::contain(cached.map_or_else(|| self.compile(&input, &key, scratch.path(), store), Ok))?;
            new.insert(outcome.map_err(Failure::in_build));
        }
        let row = compiled[&key.hex()].clone()?;

        let at_delegates = guesses.sites.iter().filter(|site| site.kind == SiteKind::Delegate);
        let guards = at_delegates.flat_map(|site| &site.guesses).filter(|guess| guess.guarded).count() as u64;
        let record = BuildRecord { guards, sites: guesses.sites, ..store.read_record(&row.build)? };
        Ok(BuildRow {
            compile_ms: row.compile_ms + guesses.compile_ms,
            ..store.add_build(&row.binary, &record, &Inlines::NONE)?
        })
    }

    /// Makes a cell's profile and its rewritten program, in a folder.
    fn prepare_input(
        &self,
        workload: &Workload<'_>,
        settings: &Settings,
        folder: &Path,
    ) -> Result<(ResponseFile, Guesses)> {
        let (program, knobs) = (workload.program, settings.knobs());
        let profile = (![Profile::None, Profile::Measured].contains(&knobs.profile)).then(|| folder.join("App.mibc"));
        let export = |path: &PathBuf| self.pgoc.profile(program, settings, "mibc", path, self.limits);
        let mut guesses = profile.as_ref().map(export).transpose()?.unwrap_or_default();
        // ilc ignores a profile's guesses at delegate calls.
        guesses.mark_delegates_as_not_applied();
        if knobs.profile == Profile::None || knobs.guards_in_il == Switch::False {
            return Ok((ResponseFile::new(&program.assembly, profile, knobs)?, guesses));
        }

        let (rewritten, mut options) =
            (folder.join("rewritten"), vec![OsStr::new("--target"), OsStr::new("nativeaot")]);
        for library in self.recipe.references().filter_map(Path::parent).unique() {
            options.extend([OsStr::new("--framework"), library.as_os_str()]);
        }
        let written = self.pgoc.rewrite(workload, settings, &options, &rewritten, self.limits)?;
        let main = rewritten.join(program.assembly.file_name().expect("an assembly has a name"));
        let mut input = ResponseFile::new(&main, profile, knobs)?;
        input.replace_framework(&rewritten.join("framework"));
        Ok((input, guesses.with_guards(written)))
    }

    /// Runs `ilc` and the linker in a folder, and keeps the build in the store and the cache.
    fn compile(&self, input: &ResponseFile, key: &Key, folder: &Path, store: &BuildStore) -> Result<BuildRow> {
        let (start, recipe) = (Instant::now(), &self.recipe);
        files::write_whole(&folder.join("App.ilc.rsp"), input.text(&recipe.ilc_arguments).as_bytes())?;
        let ilc = self.own_tools.as_ref().map_or(&*recipe.tools, TempDir::path).join("ilc");
        let printed =
            self.run(Command::new(ilc).arg("@App.ilc.rsp").env("DOTNET_ROOT", &self.pgoc.sdk_root), folder)?.stdout;
        let broken = String::from_utf8_lossy(&printed).lines().filter(|line| line.contains(ALWAYS_THROWS)).join("\n");
        ensure!(broken.is_empty(), Failure::new(Status::BuildFailed, broken));
        let mut link = Command::new(&recipe.linker);
        self.run(
            link.args([OBJECT, "-o", EXECUTABLE]).args(&recipe.linker_arguments).arg("-Wl,--gc-sections"),
            folder,
        )?;
        let compile_ms = start.elapsed().as_millis() as u64;

        let unusable = |cause: anyhow::Error| Failure::new(Status::BuildFailed, format!("{cause:#}"));
        let names = input
            .assemblies()
            .chain(recipe.references())
            .filter_map(Path::file_stem)
            .map(|it| it.display().to_string());
        let (map, listing) =
            (files::read_text(&folder.join(MAP)).map_err(unusable)?, files::read_text(&folder.join(LISTING)));
        let (methods, listings) =
            methods::read(&map, &listing.unwrap_or_default(), &names.collect_vec()).map_err(unusable)?;
        let code_bytes = methods.iter().map(|method| u64::from(method.code_bytes)).sum();

        let binary = short_hash([files::read(&folder.join(EXECUTABLE)).map_err(unusable)?]);
        store.add_binary(&binary, |draft| Ok(fs::copy(folder.join(EXECUTABLE), draft).map(drop)?))?;
        store.add_listings(&binary, &listings)?;
        let record = BuildRecord { code_bytes, methods, ..BuildRecord::default() };
        let row = BuildRow { compile_ms, ..store.add_build(&binary, &record, &Inlines::NONE)? };
        build_cache::put(&self.cache, key, &row, store).map(|()| row)
    }

    fn run(&self, command: &mut Command, folder: &Path) -> Result<Finished> {
        let tool = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        let finished = process::run(command.current_dir(folder), self.limits)?.successful();
        Ok(finished.map_err(|failure| Failure::new(failure.status, format!("{tool} {}", failure.detail)))?)
    }
}

impl Backend for NativeAot {
    fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    fn capabilities(&self, _: &Settings) -> Capabilities {
        let conditions = Conditions { is_invariant: true, ..Conditions::default() };
        Capabilities { conditions, is_reproducible: true, ..Capabilities::default() }
    }

    fn prepare(&mut self, loader: &Loader) -> Result<()> {
        self.homes = Some(Homes::new(loader)?);
        Ok(())
    }

    fn check_likelihoods(&self, program: &Program, settings: &Settings) -> Result<Option<TableCheck>> {
        self.pgoc.check_likelihoods(program, settings, &["--target", "nativeaot"], self.limits).map(Some)
    }

    fn build(
        &self,
        workload: &Workload<'_>,
        settings: &[&Settings],
        store: &BuildStore,
        _: &dyn Progress,
    ) -> Result<Vec<Attempt<BuildRow>>> {
        let mut compiled = HashMap::new();
        settings
            .iter()
            .map(|settings| Failure::contain(self.build_one(workload, settings, store, &mut compiled)))
            .collect()
    }

    fn load(
        &self,
        program: &Program,
        _: &Settings,
        build: &BuildRow,
        store: &BuildStore,
    ) -> Result<Option<Arc<dyn Executable>>> {
        let homes = self.homes.as_ref().expect("it is prepared before it builds");
        Ok(Some(Arc::new(homes.launcher(&store.binary(&build.binary), program)?)))
    }
}

/// A hash of the compiler, of the class library and of the recipe, but not of where their files are.
fn hash_of(tools: &Path, recipe: &Recipe) -> Result<String> {
    let archives = recipe.linker_arguments.iter().map(Path::new).filter(|path| path.is_absolute() && path.is_file());
    let own = files::entries(tools)?.into_iter().filter(|path| path.is_file()).sorted().collect_vec();
    let mut all = own.iter().map(PathBuf::as_path).chain(recipe.references()).chain(archives);
    let options = recipe.ilc_arguments.iter().chain(&recipe.linker_arguments).filter(|line| !line.contains('/'));
    let key = Key::new("nativeaot").with(&recipe.linker).with_all(options);
    Ok(short_hash([all.try_fold(key, |key, file| key.with_file(file))?.hex()]))
}
