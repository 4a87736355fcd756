//! Writes delegate guesses into a program's IL as guards, for compilers that take no such guess from a profile. It knows
//! nothing of how the guesses were made, and writes no file.
//!
//! `plan` chooses the guards. Each call that has any becomes a `call` to a `helper` in a new assembly. That takes the
//! same five bytes, so IL offsets stay valid, and `edit` only adds to the old assembly.

mod body;
mod counterparts;
mod delegates;
mod deps;
mod edit;
mod guards_assembly;
mod helper;
mod plan;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_contract::record::SiteRecord;
use pgoc_estimate::GuessedSite;
use pgoc_export::SharedMethod;
use pgoc_types::{Assembly, MethodDef};

use crate::counterparts::Counterparts;
use crate::delegates::DelegateLayout;
pub use crate::delegates::Runtime;
use crate::edit::Module;
use crate::helper::Helper;
use crate::plan::Planner;

/// The folder, within the program's, for the framework assemblies that change.
const FRAMEWORK_FOLDER: &str = "framework";

/// What the program will run on.
pub struct Target<'a> {
    pub runtime: Runtime,
    /// The folders of its class library. With none, that is the one that was analysed.
    pub class_library: &'a [PathBuf],
}

pub struct Rewritten {
    /// The files that are new or changed, by their paths from the program's folder.
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    /// The sites that have guesses. Each guess is `guarded` or `skipped`.
    pub sites: Vec<SiteRecord>,
    /// The calls that were replaced, by method and IL offset.
    pub calls: HashSet<(MethodDef, u32)>,
}

pub fn rewrite(program: Assembly, sites: &[GuessedSite], knobs: &Knobs, target: &Target<'_>) -> Result<Rewritten> {
    let guards_file = PathBuf::from(format!("{}.dll", guards_assembly::NAME));
    let folder = program.path().with_file_name("");
    ensure!(!folder.join(&guards_file).exists(), "{} has been rewritten already", program.path().display());
    let mut universe = program.universe();
    if !target.class_library.is_empty() {
        universe = universe.with_class_library(target.class_library)?;
        universe.load_program(program.path())?;
    }
    let layout = DelegateLayout::check(target.runtime, universe)?;

    let mut methods = pgoc_export::merge(sites, knobs);
    let plan = Planner { runtime: target.runtime, counterparts: Counterparts(universe), knobs }.plan(&mut methods);
    let calls = plan
        .calls
        .iter()
        .sorted_by_key(|(call, _)| (call.method.assembly().name(), call.method.token().0, call.il_offset));
    let helpers: Vec<_> =
        calls.enumerate().map(|(number, (&call, guards))| Helper::new(number, call, guards)).try_collect()?;

    let (mut files, mut framework) = (BTreeMap::new(), Vec::new());
    for (assembly, helpers) in &helpers.iter().chunk_by(|helper| helper.call.method.assembly()) {
        let bytes =
            call_helpers(assembly, helpers).with_context(|| format!("cannot rewrite {}", assembly.path().display()))?;
        let path = assembly.path_in_program().map(Path::to_owned).unwrap_or_else(|| {
            let path = Path::new(FRAMEWORK_FOLDER).join(format!("{assembly}.dll"));
            framework.push((assembly, path.clone()));
            path
        });
        files.insert(path, bytes);
    }
    if !helpers.is_empty() {
        files.insert(
            guards_file,
            guards_assembly::write(&helpers, &layout, universe).context("cannot write the guards")?,
        );
        if target.runtime == Runtime::CoreClr {
            let name = Path::new(program.path().file_name().unwrap_or_default()).with_extension("deps.json");
            files.insert(name, deps::with_guards(program.path(), &framework)?);
        }
    }
    let sites = methods.iter().flat_map(SharedMethod::records).collect();
    Ok(Rewritten { files, sites, calls: plan.analysed.into_iter().collect() })
}

/// The assembly's file, with a call to each of these helpers in place of its `Invoke`.
fn call_helpers<'a>(assembly: Assembly, helpers: impl Iterator<Item = &'a Helper<'a>>) -> Result<Vec<u8>> {
    let mut module = Module::of(assembly)?;
    let references = &mut module.references;
    let class = guards_assembly::refer_to_class(references);
    let mut calls: IndexMap<MethodDef, Vec<_>> = IndexMap::new();
    for helper in helpers {
        let signature = helper.signature(references)?;
        let generic = references.member(class, &helper.name, signature);
        let arguments = helper.parameters.iter().map(|parameter| parameter.in_caller).collect_vec();
        let callee = references.instantiate(generic, &arguments)?;
        calls.entry(helper.call.method).or_default().push((helper.call.il_offset, callee));
    }
    for (method, calls) in calls {
        module.replace_calls(method, &calls)?;
    }
    module.into_bytes()
}
