//! The `pgoc-fuzz` executable. It exits 0 if nothing differs, 1 on findings, and 2 if it cannot run.

use std::env;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use itertools::Itertools;
use pgoc_contract::{Knob, Knobs};
use pgoc_fuzz::{Hunt, Tools, Topic, generate, source};
use pgoc_sdk::Sdk;

/// Hunts miscompiles, by comparing generated C# programs with CoreCLR under random knob values.
#[derive(Parser)]
#[command(version)]
struct Arguments {
    /// The seed of the first program. Each further program takes the next.
    #[arg(long, default_value_t = 0)]
    seed: u64,

    /// How many programs to try.
    #[arg(long, default_value_t = 200)]
    count: u32,

    /// Skip the seeds of other topics.
    #[arg(long)]
    topic: Option<Topic>,

    /// How many programs share an assembly and its knob values.
    #[arg(long, default_value = "50")]
    batch: NonZeroUsize,

    /// How many batches to work on at once.
    #[arg(long, default_value = "1")]
    jobs: NonZeroUsize,

    /// Keep a knob at this value, instead of drawing one.
    #[arg(long = "set", value_name = "KNOB=VALUE", value_parser = parse_setting)]
    fixed_knobs: Vec<(&'static str, String)>,

    /// Test `pgoc rewrite`: run each program on CoreCLR, with its guards in IL.
    #[arg(long)]
    rewrite: bool,

    /// How many findings to shrink.
    #[arg(long, default_value_t = 5)]
    shrink: usize,

    /// The folder for findings.
    #[arg(long, default_value = "results/fuzz")]
    out: PathBuf,

    /// The compiler to test, instead of the one beside this executable.
    #[arg(long)]
    pgoc: Option<PathBuf>,

    /// Print the programs as one C# file, and run nothing.
    #[arg(long)]
    print: bool,
}

fn parse_setting(text: &str) -> Result<(&'static str, String)> {
    Knobs::from_assignments([text])?;
    let (name, value) = text.split_once('=').context("it has no `=`")?;
    Ok((Knob::find(name)?.name, value.into()))
}

fn main() -> ExitCode {
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("pgoc-fuzz: {error:#}");
        ExitCode::from(2)
    })
}

fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { seed, count, topic, batch, jobs, fixed_knobs, rewrite, shrink, out, pgoc, print } = arguments;
    let (count, is_wanted) = (count as usize, |&seed: &u64| topic.is_none_or(|topic| topic == Topic::of(seed)));
    let seeds = (seed..=u64::MAX).filter(is_wanted).take(count).collect_vec();
    ensure!(seeds.len() == count, "the last seed does not fit in 64 bits");
    if print {
        print!("{}", source(&seeds.into_iter().map(generate).collect_vec()));
        return Ok(ExitCode::SUCCESS);
    }

    let pgoc = std::path::absolute(pgoc.unwrap_or(env::current_exe()?.with_file_name("pgoc")))?;
    ensure!(pgoc.is_file(), "there is no {}; run `make build`, or give --pgoc", pgoc.display());
    rayon::ThreadPoolBuilder::new().num_threads(jobs.get()).build_global()?;
    let tools = Tools { sdk: Sdk::find()?, pgoc };

    let start = Instant::now();
    let findings =
        Hunt { tools, seeds, batch_size: batch.get(), fixed_knobs, rewrite, shrink_limit: shrink, folder: out }
            .run()?;
    let (agreeing, seconds) = (count - findings.len(), start.elapsed().as_secs());
    println!("{agreeing} of {count} programs agree with CoreCLR ({seconds} s)");
    let groups = findings.iter().map(|finding| (finding.symptom.kind, Topic::of(finding.seed)));
    for (count, (kind, topic)) in groups.sorted().dedup_with_count() {
        println!("{kind}: {count} ({topic})");
    }
    Ok(ExitCode::from(u8::from(!findings.is_empty())))
}
