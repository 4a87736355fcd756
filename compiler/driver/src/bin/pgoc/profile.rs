//! `pgoc profile`

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pgoc::Analysis;
use pgoc_contract::record::SiteRecord;
use pgoc_contract::terminal::printable;
use pgoc_contract::{Knobs, Profile};

use crate::options::CompileOptions;
use crate::output::{Output, PROFILE, RECORD, TEXT};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    options: CompileOptions,
    #[arg(long, ignore_case = true)]
    format: Format,
    /// The profile to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Write the sites that have guesses, and which of those the profile holds, as JSON
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For the JIT, which reads it from DOTNET_PGODataPath
    Text,
    /// For NativeAOT's `ilc --mibc`
    Mibc,
}

pub fn execute(Arguments { options, format, output, record }: &Arguments) -> Result<()> {
    options
        .ensure_safe([(output.as_path(), PROFILE)].into_iter().chain(record.as_deref().map(|it| (it, RECORD))), &[])?;
    let exported = options.with_input(|sdk, input, knobs| {
        ensure!(knobs.profile != Profile::Measured, "`pgoc profile` never runs the program, so it cannot measure it");
        // Freeing it piece by piece takes longer than exiting.
        let analysis = std::mem::ManuallyDrop::new(Analysis::new(sdk, input, knobs, matches!(format, Format::Mibc))?);
        let (sites, warm) = (analysis.sites(knobs)?, analysis.warm_methods(knobs));
        Ok(match format {
            Format::Text => pgoc_export::text(&sites, &warm, knobs, &HashSet::new()),
            Format::Mibc => {
                let unguided = analysis.sites(&Knobs { profile: Profile::None, ..Knobs::default() })?;
                let sites = pgoc_export::without_exact_expansions(sites, &unguided, knobs);
                pgoc_export::mibc(&sites, &warm, knobs, &output.file_stem().unwrap_or_default().to_string_lossy())?
            }
        })
    })?;

    let mut profile = Output::create(output, TEXT)?;
    profile.write(|out| out.write_all(&exported.bytes))?;
    if let Some(path) = record {
        let mut sites = Output::create(path, TEXT)?;
        sites.write(|out| Ok(serde_json::to_writer(out, &exported.sites)?))?;
        sites.commit()?;
    }
    profile.commit()?;
    eprintln!("{}", printable(&describe(&exported.sites, *format, output)));
    Ok(())
}

/// What was written, and how to use it.
fn describe(sites: &[SiteRecord], format: Format, output: &Path) -> String {
    let guesses = sites.iter().map(|site| site.guesses.iter().filter(|guess| guess.guarded).count());
    let (calls, guesses) = (guesses.clone().filter(|&count| count > 0).count(), guesses.sum::<usize>());
    let path = std::path::absolute(output).unwrap_or(output.into()).to_string_lossy().into_owned();
    let path = shlex::try_quote(&path).unwrap_or_default();
    let advice = match format {
        Format::Text => format!(
            "To have .NET 10's JIT read it, run the program with:\n  \
             DOTNET_ReadPGOData=1 DOTNET_TieredCompilation=0 DOTNET_ReadyToRun=0 DOTNET_PGODataPath={path}\n\
             This is a research aid. With these settings an application runs slower than on stock .NET."
        ),
        Format::Mibc => format!("To have NativeAOT read it, give ilc the argument:\n  --mibc:{path}"),
    };
    format!("Wrote {}. Guessed targets: {guesses}. Indirect calls with a guess: {calls}.\n{advice}", output.display())
}
