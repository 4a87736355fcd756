//! The machine code of a stored build's methods, as text.

use std::collections::HashMap;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::filter::NamePattern;
use crate::journal::BuildRow;
use crate::{Compiler, ResultsFolder, process};

const TIMEOUT: Duration = Duration::from_secs(120);

/// By the method's name.
#[derive(Default)]
pub struct Listings(HashMap<String, String>);

impl Listings {
    /// A JIT's code is gone when its process ends.
    pub fn exist_for(folder: &ResultsFolder, build: &BuildRow) -> bool {
        folder.binary(&build.binary).is_file()
    }

    /// Requires that some method of the build match.
    pub fn of(compiler: &Compiler, folder: &ResultsFolder, build: &BuildRow, methods: &NamePattern) -> Result<Self> {
        ensure!(
            !folder.binary(&build.binary).is_dir(),
            "the ryujit back end keeps no machine code; run the program with its profile and DOTNET_JitDisasm"
        );
        let mut command = Command::new(&compiler.path);
        command.arg("disasm").arg(folder.binary(&build.binary)).arg(format!("--method={methods}"));
        let finished = process::run(&mut command, TIMEOUT).and_then(|finished| Ok(finished.successful()?));
        let text = String::from_utf8(finished.context("`pgoc disasm` failed")?.stdout)?;
        let mut listings = Self::default();
        for (name, body) in text.split("\n\n").filter_map(|listing| listing.strip_prefix("; ")?.split_once('\n')) {
            listings.0.entry(name.into()).or_default().extend([body, "\n"]);
        }
        Ok(listings)
    }

    /// Empty if the method has no code.
    pub fn get(&self, method: &str) -> &str {
        self.0.get(method).map_or("", String::as_str)
    }
}
