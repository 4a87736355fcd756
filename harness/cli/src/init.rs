//! `pgolab init`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use include_dir::{Dir, DirEntry, File, include_dir};
use pgolab_report::format::plural;

use crate::exit::Exit;
use crate::output;

static CORPORA: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../corpora");

const CORPORA_FOLDER: &str = "corpora";
const EXPERIMENT: &str = "experiment.toml";

/// What a first sweep needs, besides its programs.
const STARTER: [(&str, &str); 2] =
    [(EXPERIMENT, include_str!("../starter/experiment.toml")), ("README.md", include_str!("../starter/README.md"))];

/// What makes sense only in a checkout, or was left there by a build.
const LEFT_OUT: [&str; 5] = ["README.md", "conformance", "results", "bin", "obj"];

/// Write an experiment, a small corpus and a README for `pgolab sweep`. No file is overwritten
#[derive(clap::Args)]
pub struct Options {
    /// Where to write them [default: this folder]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,

    /// Also write the rest of the built-in corpus, and its experiments
    #[arg(long)]
    full: bool,
}

pub fn run(options: &Options) -> Result<Exit> {
    let folder = options.folder.clone().unwrap_or_default();
    let corpus = files(&CORPORA).into_iter().map(|file| (Path::new(CORPORA_FOLDER).join(file.path()), file.contents()));
    let is_in_experiment = |path: &Path| STARTER[0].1.contains(&format!("\"{}\"", path.display()));
    let corpus = corpus.filter(|(path, _)| options.full || is_in_experiment(path));

    let (mut written, mut lines) = (0, String::new());
    for (path, content) in corpus.chain(STARTER.map(|(name, text)| (name.into(), text.as_bytes()))) {
        let path = folder.join(path);
        if path.symlink_metadata().is_err() {
            write_new(&path, content).with_context(|| format!("cannot write {}", path.display()))?;
            written += 1;
        } else if !path.is_file() || !fs::read(&path).is_ok_and(|there| there == content) {
            lines += &format!("Kept {}, which is not the built-in one.\n", path.display());
        }
    }
    let place = options.folder.as_ref().map_or("here".into(), |folder| format!("in {}", folder.display()));
    output::print(format!("{lines}Wrote {}. `pgolab sweep` {place} runs {EXPERIMENT}.\n", plural(written, "file")))?;
    Ok(Exit::Pass)
}

fn files(folder: &'static Dir<'static>) -> Vec<&'static File<'static>> {
    let wanted = folder.entries().iter().filter(|entry| !LEFT_OUT.iter().any(|name| entry.path().ends_with(name)));
    let within = |entry: &'static DirEntry<'static>| match entry {
        DirEntry::Dir(folder) => files(folder),
        DirEntry::File(file) => vec![file],
    };
    wanted.flat_map(within).collect()
}

/// A file that a full disk cut short would be kept by the next `init`, so it appears whole or not at all.
fn write_new(path: &Path, content: &[u8]) -> io::Result<()> {
    let folder = Path::new(".").join(path.parent().expect("a file is in a folder"));
    fs::create_dir_all(&folder)?;
    let mut draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
    draft.write_all(content)?;
    Ok(draft.persist_noclobber(path).map(drop)?)
}
