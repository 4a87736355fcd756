//! Cells with `mode=interp` or `mode=tiered`, which run inside `pgoc run`.
//!
//! Such a cell's *binary* is just its settings. Its build is a run of each benchmark, in which the program waits for
//! each compilation, so that what is compiled is the same each time.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_contract::Mode;
use pgoc_contract::record::{BuildRecord, MethodRecord, TieringRecord};

use crate::backend::Built;
use crate::benchmark::Workload;
use crate::experiment::{Cell, Measurement};
use crate::journal::BuildRow;
use crate::launcher::{Kind, Launcher};
use crate::{Compiler, Failure, ResultsFolder, Status, process, short_hash};

const SETTINGS: &str = "settings.txt";
const NO_INLINE_TREES: &str = "<InlineForest><Methods></Methods></InlineForest>\n";

pub(crate) fn build(
    compiler: &Compiler,
    workload: &Workload<'_>,
    cell: &Cell,
    limits: &Measurement,
    folder: &ResultsFolder,
) -> Result<Built> {
    let settings = cell.effective_knobs().iter().map(|(knob, value)| format!("{knob}={value}")).collect_vec();
    let mut launcher = Launcher::of_pgoc_code(compiler.path.clone(), Kind::Tiers);
    launcher.set("DOTNET_ROOT", &compiler.sdk_root);
    launcher.arguments = vec!["run".into(), workload.program.assembly.clone().into()];
    launcher.arguments.extend(settings.iter().flat_map(|setting| ["--set".into(), OsString::from(setting)]));

    let timeout = limits.build_timeout() + limits.run_timeout() * workload.runs.len() as u32;
    let stage = |was| if was == Status::Timeout { Status::BuildTimeout } else { Status::BuildFailed };
    let run = |arguments| {
        run_in_step(launcher.clone(), arguments, workload, timeout).map_err(|it| Failure::restate(it, stage))
    };
    let (runs, compile_times): (Vec<_>, Vec<_>) =
        workload.runs.iter().map(|arguments| run(arguments)).process_results(|all| all.unzip())?;
    let compile_time = compile_times.into_iter().max().unwrap_or_default();
    let record = describe(runs);
    let json = serde_json::to_vec(&record)?;

    let binary = short_hash([&workload.program.inputs, &compiler.hash, &cell.hash()?]);
    let build = short_hash([binary.as_bytes(), &json]);
    folder.store_binary_files(&binary, &[(SETTINGS, (settings.join("\n") + "\n").as_bytes())])?;
    folder.store_build(&build, &json, NO_INLINE_TREES)?;
    let launcher = launcher.tiered_if(cell.mode() == Mode::Tiered);
    let row = BuildRow { compile_ms: compile_time.as_millis() as u64, ..BuildRow::new(build, binary, &record) };
    Ok(Built { row, launcher })
}

/// Also gives how long pgoc took to start and to compile.
fn run_in_step(
    mut launcher: Launcher,
    arguments: &[String],
    workload: &Workload<'_>,
    timeout: Duration,
) -> Result<(TieringRecord, Duration)> {
    launcher.arguments.extend(["--set", "tier_sync=true", "--jobs", "1"].map(OsString::from));
    let mut launch = launcher.launch(None)?;
    launch.command.args(arguments).current_dir(&workload.program.folder);
    let finished = process::run_without_stdout(&mut launch.command, timeout)?;
    // A refusal has a program's exit code, but no record.
    let tiering = launch.tiering().ok().flatten().ok_or_else(|| finished.crash())?;
    ensure!(finished.status.code().is_some_and(|code| workload.exit_codes.contains(&code)), finished.crash());
    let own_time = Duration::from_micros(tiering.run_us.saturating_sub(tiering.compile_us));
    Ok((tiering, finished.elapsed.saturating_sub(own_time)))
}

/// A method counts as in the run that compiled most of it. The interpreter stands as one more method, since it is code
/// that runs them.
fn describe(runs: Vec<TieringRecord>) -> BuildRecord {
    let interpreter = MethodRecord {
        method: "(interpreter)".into(),
        assembly: "(interpreter)".into(),
        il_bytes: 0,
        code_bytes: runs.iter().map(|run| run.interpreter_bytes as u32).max().unwrap_or(0),
        guards: 0,
        inlines: 0,
    };
    let by_name = runs.into_iter().flat_map(methods_of).into_grouping_map_by(|it| it.method.clone());
    let largest = by_name.max_by_key(|_, method| method.code_bytes).into_values();
    let methods = largest.sorted_by(|a, b| a.method.cmp(&b.method)).chain([interpreter]).collect_vec();
    let total = |count: fn(&MethodRecord) -> u32| methods.iter().map(|method| u64::from(count(method))).sum();
    let (code_bytes, guards, inlines) = (total(|it| it.code_bytes), total(|it| it.guards), total(|it| it.inlines));
    BuildRecord { code_bytes, guards, inlines, methods, ..BuildRecord::default() }
}

/// A method's versions are added up.
fn methods_of(run: TieringRecord) -> impl Iterator<Item = MethodRecord> {
    let merge = |first: MethodRecord, second: MethodRecord| MethodRecord {
        code_bytes: first.code_bytes + second.code_bytes,
        guards: first.guards + second.guards,
        inlines: first.inlines + second.inlines,
        ..first
    };
    run.versions
        .into_iter()
        .into_grouping_map_by(|it| it.method.clone())
        .reduce(move |a, _, b| merge(a, b))
        .into_values()
}
