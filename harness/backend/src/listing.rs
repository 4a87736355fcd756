//! The machine code of a stored build's methods, as text.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use pgoc_sdk::Sdk;
use pgolab_host::{Limits, process};
use pgolab_model::{BuildRow, BuildStore, Listings, NamePattern};

use crate::pgoc::Pgoc;

/// The listings of at least the methods that match, or nothing if the build has kept no code. A JIT's and ilc's are
/// stored, and pgoc's binary is disassembled by the chosen pgoc or the installed one.
pub fn listings(
    store: &BuildStore,
    build: &BuildRow,
    methods: &NamePattern,
    pgoc: Option<&Path>,
) -> Result<Option<Listings>> {
    let (binary, mut listings) = (store.binary(&build.binary), Listings::new());
    let stored = store.read_listings(build)?;
    if stored.is_some() || !binary.is_file() {
        return Ok(stored);
    }
    if store.read_record(&build.build)?.methods.iter().any(|it| methods.matches(&it.method)) {
        let mut command = Command::new(Pgoc::find(pgoc, &Sdk::find()?)?.path);
        command.arg("disasm").arg(binary).arg(format!("--method={methods}"));
        let finished = process::run(&mut command, Limits::seconds(120)).and_then(|it| Ok(it.successful()?));
        let text = String::from_utf8(finished.context("`pgoc disasm` failed")?.stdout)?;
        for (name, body) in text.split("\n\n").filter_map(|listing| listing.strip_prefix("; ")?.split_once('\n')) {
            listings.entry(name.into()).or_default().extend([body, "\n"]);
        }
    }
    Ok(Some(listings))
}
