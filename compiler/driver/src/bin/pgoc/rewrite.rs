//! `pgoc rewrite`

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use pgoc::{Analysis, Compiler};
use pgoc_contract::Profile;
use pgoc_contract::record::{SiteKind, SiteRecord};
use pgoc_rewrite::Runtime;

use crate::folder::OutputFolder;
use crate::options::{CompileOptions, Target};
use crate::output::{PROFILE, RECORD, TEXT, write_whole};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    /// The runtime that the program will use
    #[arg(long, ignore_case = true)]
    target: Target,
    /// A folder of that runtime's class library; the first that has an assembly supplies it [default: the SDK's]
    #[arg(long = "framework", value_name = "FOLDER")]
    class_library: Vec<PathBuf>,
    /// The folder to fill with the program and its guards
    #[arg(short, long, value_name = "FOLDER")]
    output: PathBuf,
    /// Write the sites that have guesses, and what became of each guess, as JSON
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Write what `pgoc profile --format text` does, keyed by the rewritten IL
    #[arg(long, value_name = "FILE")]
    text_profile: Option<PathBuf>,
}

pub fn execute(Arguments { options, target, class_library, output, record, text_profile }: &Arguments) -> Result<()> {
    let files = [(record, RECORD), (text_profile, PROFILE)];
    let files = files.into_iter().filter_map(|(path, kind)| Some((path.as_deref()?, kind))).collect_vec();
    options.ensure_safe(files.iter().copied(), &[])?;
    let files = files.into_iter().map(|(path, _)| path).collect_vec();
    for folder in class_library {
        ensure!(folder.is_dir(), "--framework {} is not a folder", folder.display());
    }
    let inputs = class_library.iter().chain([&options.input]).map(PathBuf::as_path);
    let folder = OutputFolder::new(output, inputs.chain(files.iter().copied()))?;
    let runtime = match target {
        Target::Coreclr => Runtime::CoreClr,
        Target::Nativeaot => Runtime::NativeAot,
    };

    let sites = options.with_input(|sdk, input, knobs| {
        // Freeing a scan piece by piece takes longer than exiting.
        let (program, sites, warm) = if knobs.profile == Profile::Measured {
            let training = options.training(input, &[])?;
            let compiler = ManuallyDrop::new(Compiler::new(sdk, input, knobs, options.verify)?.trained_with(training));
            (compiler.program(), compiler.measured_sites(knobs)?, Vec::new())
        } else {
            let analysis = ManuallyDrop::new(Analysis::new(sdk, input, knobs, matches!(target, Target::Nativeaot))?);
            (analysis.program(), analysis.sites(knobs)?, analysis.warm_methods(knobs))
        };
        let rewritten =
            pgoc_rewrite::rewrite(program, &sites, knobs, &pgoc_rewrite::Target { runtime, class_library })?;

        let mut drafts = Vec::new();
        if let Some(path) = record {
            drafts.push((path, serde_json::to_vec(&rewritten.sites)?));
        }
        if let Some(path) = text_profile {
            drafts.push((path, pgoc_export::text(&sites, &warm, knobs, &rewritten.calls).bytes));
        }
        let source = std::path::absolute(&input.assembly)?.with_file_name("");
        folder
            .write(&source, &rewritten.files, &files)
            .with_context(|| format!("cannot write {}", output.display()))?;
        for (path, contents) in drafts {
            write_whole(path, TEXT, |out| out.write_all(&contents))?;
        }
        Ok(rewritten.sites)
    })?;
    Ok(print_tally(&sites)?)
}

fn print_tally(sites: &[SiteRecord]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    let guesses = || sites.iter().flat_map(|site| &site.guesses);
    let of_delegates: usize = sites.iter().filter(|it| it.kind == SiteKind::Delegate).map(|it| it.guesses.len()).sum();
    writeln!(out, "written: {} of {of_delegates} delegate guesses", guesses().filter(|guess| guess.guarded).count())?;
    for (count, reason) in guesses().filter_map(|guess| guess.skipped).sorted().dedup_with_count() {
        writeln!(out, "skipped, {reason}: {count}")?;
    }
    Ok(())
}
