//! Where a command's result goes.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::outputs::{self, Recognizer};
use pgoc_contract::terminal::printable;
use pgolab_model::Experiment;

/// Stands for stdout, in place of a file.
pub const STDOUT: &str = "-";

/// Prints text for people, in which control characters are spelled out.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    print_exactly(printable(text.as_ref()).as_bytes())
}

/// Prints each with an empty line before the next, and leaves out those that are empty.
pub fn print_paragraphs(paragraphs: impl IntoIterator<Item = String>) -> Result<()> {
    print(paragraphs.into_iter().filter(|it| !it.is_empty()).map(|it| format!("{}\n", it.trim_end())).join("\n"))
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn print_exactly(data: &[u8]) -> Result<()> {
    match io::stdout().write_all(data) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Refuses outputs that would destroy a file of the experiment, one of `other_inputs`, or anything else but an earlier
/// output of their kind.
pub fn ensure_safe<'a>(
    outputs: impl IntoIterator<Item = (&'a Path, Recognizer)>,
    experiment: &Experiment,
    other_inputs: &[&Path],
) -> Result<()> {
    let corpus = experiment.corpus.iter().map(|file| file.path.as_path());
    let inputs: Vec<_> = corpus.chain(other_inputs.iter().copied()).collect();
    Ok(outputs::ensure_safe(outputs, &inputs)?)
}

/// Whether it is a JSON object with all these keys.
pub fn is_json_with(content: &[u8], keys: &[&str]) -> bool {
    serde_json::from_slice::<serde_json::Value>(content)
        .is_ok_and(|json| keys.iter().all(|key| json.get(key).is_some()))
}

pub fn print_or_save(path: &Path, text: &str) -> Result<()> {
    if path == STDOUT { print(text) } else { save(path, text.as_bytes()) }
}

pub fn save(path: &Path, result: &[u8]) -> Result<()> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(path, result)).with_context(|| format!("cannot write {}", path.display()))
}
