//! The options of every command that compiles.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use pgoc::{Build, Compiler, Input};
use pgoc_contract::Knobs;
use pgoc_sdk::Sdk;

/// Types nest, and so does the work of laying them out. Untouched stack costs nothing.
const STACK_SIZE: usize = 256 << 20;

#[derive(clap::Args)]
pub struct CompileOptions {
    /// A .cs file, a project (.csproj, .fsproj, .vbproj), or a .dll with its dependencies beside it
    pub input: PathBuf,
    /// Set a knob; `pgoc knobs` lists them
    #[arg(long = "set", value_name = "KNOB=VALUE")]
    settings: Vec<String>,
    /// Threads to compile with [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Check the compiler's IR after every pass
    #[arg(long)]
    verify: bool,
}

impl CompileOptions {
    pub fn compile(&self) -> Result<Build> {
        let knobs = Knobs::from_assignments(&self.settings)?;
        let sdk = Sdk::find()?;
        let input = Input::prepare(&sdk, &self.input)?;
        let threads = rayon::ThreadPoolBuilder::new().num_threads(self.jobs.map_or(0, NonZeroUsize::get));
        threads.stack_size(STACK_SIZE).build()?.install(|| Compiler::new(&sdk, &input, self.verify)?.build(&knobs))
    }
}
