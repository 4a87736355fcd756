//! Cells with `mode=interp` or `mode=tiered`, which run inside `pgoc run`.
//!
//! Such a cell's *binary* is just its settings. Its build is a run of each benchmark, in which the program waits for
//! each compilation, so that what is compiled is the same each time.

use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use pgoc_contract::Mode;
use pgoc_contract::record::{BuildRecord, MethodRecord, TieringRecord};
use pgolab_corpus::{Program, Workload, tiered_if};
use pgolab_host::{CommandLine, Limits, process};
use pgolab_model::{BuildRow, BuildStore, Inlines, Settings, short_hash};

use crate::executable::Placement;
use crate::launcher::{Kind, Launcher};
use crate::pgoc::{Pgoc, set_options, with_refusal};

pub(crate) fn launcher(pgoc: &Pgoc, program: &Program, settings: &Settings, limits: Limits) -> Launcher {
    let is_tiered = settings.knobs().mode == Mode::Tiered;
    let line = CommandLine::new(&pgoc.path).with_variable("DOTNET_ROOT", &pgoc.sdk_root);
    let line =
        line.with_arguments(["run".as_ref(), program.assembly.as_os_str()]).with_arguments(set_options(settings));
    let mut launcher = Launcher::of_pgoc_code(tiered_if(line, is_tiered), Kind::Tiers, limits);
    (launcher.traits.compiles_as_it_runs, launcher.traits.environment.is_tiered) = (true, is_tiered);
    launcher
}

pub(crate) fn build(
    pgoc: &Pgoc,
    workload: &Workload<'_>,
    settings: &Settings,
    limits: Limits,
    store: &BuildStore,
) -> Result<BuildRow> {
    let mut in_step = launcher(pgoc, workload.program, settings, limits);
    in_step.line = tiered_if(in_step.line, false).with_arguments(["--set", "tier_sync=true", "--jobs", "1"]);
    let (runs, compile_times): (Vec<_>, Vec<_>) =
        workload.runs.iter().map(|arguments| run(&in_step, arguments, workload)).process_results(|all| all.unzip())?;

    let binary = short_hash([&workload.program.inputs, &pgoc.hash, &settings.hash()?]);
    store.add_binary_files(&binary, &[("settings.txt", (settings.for_pgoc().join("\n") + "\n").as_bytes())])?;
    let compile_ms = compile_times.into_iter().max().unwrap_or_default().as_millis() as u64;
    Ok(BuildRow { compile_ms, ..store.add_build(&binary, &describe(runs), &Inlines::NONE)? })
}

/// Gives what the tiers did, and how long pgoc took to start and to compile.
fn run(launcher: &Launcher, arguments: &[String], workload: &Workload<'_>) -> Result<(TieringRecord, Duration)> {
    let mut launch = launcher.launch(&workload.program.folder, Placement::default())?;
    with_refusal(launch.command.args(arguments), |command| {
        let finished = process::run_without_stdout(command, launcher.limits)?;
        // A refusal has a program's exit code, but no record.
        let tiering = launch.tiering.read().ok().flatten().ok_or_else(|| finished.crash())?;
        ensure!(finished.status.code().is_some_and(|code| workload.exit_codes.contains(&code)), finished.crash());
        let own_time = Duration::from_micros(tiering.run_us.saturating_sub(tiering.compile_us));
        Ok((tiering, finished.elapsed.saturating_sub(own_time)))
    })
}

/// The record of some runs. A method counts as in the run that compiled most of it. The interpreter stands as one more method, since it is code
/// that runs them.
fn describe(runs: Vec<TieringRecord>) -> BuildRecord {
    let interpreter = MethodRecord {
        method: "(interpreter)".into(),
        assembly: "(interpreter)".into(),
        il_bytes: 0,
        code_bytes: runs.iter().map(|run| run.interpreter_bytes as u32).max().unwrap_or(0),
        guards: 0,
        inlines: 0,
        is_recompiled: false,
    };
    let by_name = runs.into_iter().flat_map(methods_of).into_grouping_map_by(|it| it.method.clone());
    let largest = by_name.max_by_key(|_, method| method.code_bytes).into_values();
    let methods = largest.sorted_by(|a, b| a.method.cmp(&b.method)).chain([interpreter]).collect_vec();
    let total = |count: fn(&MethodRecord) -> u32| methods.iter().map(|method| u64::from(count(method))).sum();
    let (code_bytes, guards, inlines) = (total(|it| it.code_bytes), total(|it| it.guards), total(|it| it.inlines));
    BuildRecord { code_bytes, guards, inlines, methods, ..BuildRecord::default() }
}

/// The methods of a run, each with its versions added up.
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
