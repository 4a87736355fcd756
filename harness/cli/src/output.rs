//! Where a command's result goes.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// A reader that has seen enough, such as `head`, is no error.
pub fn print(result: impl AsRef<[u8]>) -> Result<()> {
    match io::stdout().write_all(result.as_ref()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn ensure_is_not_input(path: &Path, input: &Path) -> Result<()> {
    let is_input = path.canonicalize().is_ok_and(|path| input.canonicalize().is_ok_and(|input| input == path));
    ensure!(!is_input, "{} is the input", path.display());
    Ok(())
}

pub fn save(path: &Path, result: &[u8]) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, result)).with_context(|| format!("cannot write {}", path.display()))
}
