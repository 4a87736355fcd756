//! Cells with `mode=interp` or `mode=tiered`, which run inside `pgoc run`.
//!
//! Such a cell's *binary* is just its settings. Its build is one run of every benchmark, in which the program waits for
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
    let mut launcher = Launcher {
        executable: compiler.path.clone(),
        arguments: ["run".into(), workload.program.assembly.clone().into()].into(),
        environment: vec![("DOTNET_ROOT".into(), Some(compiler.sdk_root.clone().into()))],
        kind: Kind::Tiers,
    };
    launcher.arguments.extend(settings.iter().flat_map(|setting| ["--set".into(), OsString::from(setting)]));

    let timeout = limits.build_timeout() + limits.run_timeout() * workload.program.benchmarks.len() as u32;
    let (tiering, elapsed) = run_in_step(launcher.clone(), workload, timeout).map_err(|error| {
        Failure::restate(error, |was| if was == Status::Timeout { Status::BuildTimeout } else { Status::BuildFailed })
    })?;
    let compile_time = elapsed.saturating_sub(Duration::from_micros(tiering.run_us.saturating_sub(tiering.compile_us)));
    let record = describe(tiering);
    let json = serde_json::to_vec(&record)?;

    let binary = short_hash([&workload.program.inputs, &compiler.hash, &cell.hash()?]);
    let build = short_hash([binary.as_bytes(), &json]);
    folder.store_binary_files(&binary, &[(SETTINGS, (settings.join("\n") + "\n").as_bytes())])?;
    folder.store_build(&build, &json, NO_INLINE_TREES)?;
    let launcher = launcher.tiered_if(cell.mode() == Mode::Tiered);
    let row = BuildRow { compile_ms: compile_time.as_millis() as u64, ..BuildRow::new(build, binary, &record) };
    Ok(Built { row, launcher })
}

fn run_in_step(
    mut launcher: Launcher,
    workload: &Workload<'_>,
    timeout: Duration,
) -> Result<(TieringRecord, Duration)> {
    launcher.arguments.extend(["--set", "tier_sync=true", "--jobs", "1"].map(OsString::from));
    let mut launch = launcher.launch(None)?;
    let finished =
        process::run(launch.command.args(&workload.arguments).current_dir(&workload.program.folder), timeout)?;
    // A refusal has a program's exit code, but no record.
    let tiering = launch.tiering().ok().flatten().ok_or_else(|| finished.crash())?;
    ensure!(finished.status.code().is_some_and(|code| workload.exit_codes.contains(&code)), finished.crash());
    Ok((tiering, finished.elapsed))
}

/// A method's versions are added up. The interpreter stands as one more method, since it is code that runs them.
fn describe(
    TieringRecord { versions, interpreter_bytes, bytes_compiled, guards, inlines, .. }: TieringRecord,
) -> BuildRecord {
    let interpreter = MethodRecord {
        method: "(interpreter)".into(),
        assembly: "(interpreter)".into(),
        il_bytes: 0,
        code_bytes: interpreter_bytes as u32,
        guards: 0,
        inlines: 0,
    };
    let merge = |first: MethodRecord, second: MethodRecord| MethodRecord {
        code_bytes: first.code_bytes + second.code_bytes,
        guards: first.guards + second.guards,
        inlines: first.inlines + second.inlines,
        ..first
    };
    let by_name = versions.into_iter().into_grouping_map_by(|it| it.method.clone()).reduce(|a, _, b| merge(a, b));
    let methods = by_name.into_values().sorted_by(|a, b| a.method.cmp(&b.method)).chain([interpreter]);
    let code_bytes = bytes_compiled + interpreter_bytes;
    BuildRecord { code_bytes, guards, inlines, methods: methods.collect(), ..BuildRecord::default() }
}
