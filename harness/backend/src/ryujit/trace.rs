//! What the JIT compiled and inlined during a workload, from the runtime's own events and listings.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use pgolab_corpus::Workload;
use pgolab_host::process;
use pgolab_model::{EventName, Failure, Status, files};

use super::disassembly;
use super::nettrace::{self, Event, Reader};
use crate::launcher::Launcher;

const PROVIDER: &str = "Microsoft-Windows-DotNETRuntime";
/// Loader, JIT and JIT tracing events, at the verbose level.
const KEYWORDS_AND_LEVEL: &str = "0x1018:5";

const METHOD_LOADED: u32 = 143;
const COMPILATION_STARTED: u32 = 145;
const MODULE_LOADED: u32 = 152;
const INLINED: u32 = 185;
const NOT_INLINED: u32 = 192;

pub(super) struct Trace {
    /// The last compilation of each method.
    pub methods: Vec<Compilation>,
}

#[derive(Default)]
pub(super) struct Compilation {
    pub method: EventName,
    pub assembly: String,
    pub il_bytes: u32,
    pub code_bytes: u32,
    /// It was first needed by the runtime and not by the program: before `Main`, on the finalizer's thread, or by
    /// managed code that the JIT itself called, as it does to resolve a profile's names.
    pub is_for_runtime: bool,
    /// An earlier tier had compiled it already.
    pub is_recompiled: bool,
    /// In the order reported, at all depths. An event gives no IL offset, nor the inline that holds the call.
    pub decisions: Vec<Decision>,
    pub listing: Option<String>,
}

pub(super) struct Decision {
    pub callee: EventName,
    /// The JIT's reason, unless it inlined the call.
    pub refusal: Option<String>,
}

impl Trace {
    pub fn record(launcher: &Launcher, workload: &Workload<'_>) -> Result<Self> {
        let runs = workload.runs.iter().map(|arguments| Self::of_run(launcher, arguments, workload));
        Ok(Self::union(runs.try_collect()?))
    }

    /// A method that several runs compiled counts once, by its latest tier. The instantiations of a generic method have
    /// one name, so they are matched by their order.
    fn union(runs: Vec<Self>) -> Self {
        let mut all: IndexMap<(String, usize), Compilation> = IndexMap::new();
        for run in runs {
            let mut uses = HashMap::new();
            for compilation in run.methods {
                let name = compilation.method.to_string();
                let position = *uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0);
                let rank = |it: &Compilation| (!it.is_for_runtime, it.is_recompiled);
                let key = (name, position);
                if all.get(&key).is_none_or(|kept| rank(&compilation) > rank(kept)) {
                    all.insert(key, compilation);
                }
            }
        }
        Self { methods: all.into_values().collect() }
    }

    fn of_run(launcher: &Launcher, arguments: &[String], workload: &Workload<'_>) -> Result<Self> {
        let mut command = launcher.line.command();
        command.args(arguments).current_dir(&workload.program.folder);
        let scratch = files::scratch()?;
        let [path, listings] = ["events.nettrace", "listings.txt"].map(|name| scratch.path().join(name));
        // A cell's own settings could leave methods out of the listings, or put addresses in.
        for (name, _) in &launcher.line.environment {
            if name.to_string_lossy().starts_with("DOTNET_JitDisasm") {
                command.env_remove(name);
            }
        }
        command
            .env("DOTNET_JitDisasm", "*")
            .env("DOTNET_JitDisasmDiffable", "1")
            .env("DOTNET_JitStdOutFile", &listings);
        command.env("DOTNET_EnableEventPipe", "1").env("DOTNET_EventPipeOutputPath", &path);
        command.env("DOTNET_EventPipeConfig", format!("{PROVIDER}:{KEYWORDS_AND_LEVEL}"));
        command.env("DOTNET_EventPipeRundown", "0").env("DOTNET_EventPipeCircularMB", "0x400");
        let finished = process::run_without_stdout(&mut command, launcher.limits.times(workload.runs.len()))?;
        if !finished.status.code().is_some_and(|code| workload.exit_codes.contains(&code)) {
            return Err(finished.crash().into());
        }
        let entry_assembly = workload.program.assembly.file_stem().unwrap_or_default().to_string_lossy();
        let unusable = |cause| Failure::new(Status::Crashed, format!("the runtime left no usable trace: {cause:#}"));
        let listings = fs::read(listings).unwrap_or_default();
        let parse = |events: Vec<u8>| Self::parse(&events, &String::from_utf8_lossy(&listings), &entry_assembly);
        Ok(files::read(&path).and_then(parse).map_err(unusable)?)
    }

    fn parse(file: &[u8], listings: &str, entry_assembly: &str) -> Result<Self> {
        let mut modules = HashMap::new();
        let mut in_progress: HashMap<u64, Vec<(u64, Compilation)>> = HashMap::new();
        let (mut finished, mut finalizer_thread) = (Vec::new(), None);
        for Event { id, thread, mut payload } in nettrace::events(file, PROVIDER)? {
            let stack = in_progress.entry(thread).or_default();
            match id {
                MODULE_LOADED => {
                    let (module, _assembly_and_flags, path) = (payload.u64()?, payload.take(16)?, payload.text()?);
                    modules.insert(module, Path::new(&path).file_stem().unwrap_or_default().display().to_string());
                }
                COMPILATION_STARTED => {
                    let (handle, _module_and_token, il_bytes) = (payload.u64()?, payload.take(12)?, payload.u32()?);
                    let method = read_name(&mut payload)?;
                    if (&*method.owner, &*method.name) == ("System.GC", "RunFinalizers") {
                        finalizer_thread = Some(thread);
                    }
                    let is_for_runtime = !stack.is_empty() || finalizer_thread == Some(thread);
                    stack.push((handle, Compilation { method, il_bytes, is_for_runtime, ..Compilation::default() }));
                }
                INLINED | NOT_INLINED => {
                    let decision = read_decision(&mut payload, id == INLINED)?;
                    if let Some((_, compilation)) = stack.last_mut() {
                        compilation.decisions.push(decision);
                    }
                }
                METHOD_LOADED => {
                    let (handle, module, _address) = (payload.u64()?, payload.u64()?, payload.u64()?);
                    // A compilation that failed has no such event, and is dropped with the one around it.
                    let position = stack.iter().rposition(|&(started, _)| started == handle);
                    if let Some((_, compilation)) = position.and_then(|position| stack.drain(position..).next()) {
                        finished.push((handle, module, Compilation { code_bytes: payload.u32()?, ..compilation }));
                    }
                }
                _ => {}
            }
        }
        let compiled = finished.iter().map(|(_, _, it)| (it.method.to_string(), it.code_bytes)).collect_vec();
        let mut last = IndexMap::new();
        for ((handle, module, compilation), listing) in
            finished.into_iter().zip(disassembly::listings_of(&compiled, listings))
        {
            let (assembly, is_recompiled) =
                (modules.get(&module).cloned().unwrap_or_default(), last.contains_key(&handle));
            last.insert(handle, Compilation { assembly, is_recompiled, listing, ..compilation });
        }
        let mut methods = last.into_values().collect_vec();
        let main = methods.iter().position(|it| it.assembly == entry_assembly).unwrap_or(0);
        methods[..main].iter_mut().for_each(|it| it.is_for_runtime = true);
        Ok(Self { methods })
    }
}

fn read_name(payload: &mut Reader<'_>) -> Result<EventName> {
    Ok(EventName { owner: payload.text()?, name: payload.text()?, signature: without_addresses(&payload.text()?) })
}

/// The signature of a stub that the runtime made gives some types by their address, which differs from run to run.
fn without_addresses(signature: &str) -> String {
    let mut parts = signature.split("pMT: 0x");
    let first = parts.next().into_iter();
    first.chain(parts.map(|part| part.trim_start_matches(|it: char| it.is_ascii_hexdigit()))).join("?")
}

fn read_decision(payload: &mut Reader<'_>, is_inlined: bool) -> Result<Decision> {
    let (_root, _root_again, callee) = (read_name(payload)?, read_name(payload)?, read_name(payload)?);
    let refusal = if is_inlined { None } else { Some(payload.u32().and_then(|_is_permanent| payload.text())?) };
    Ok(Decision { callee, refusal })
}
