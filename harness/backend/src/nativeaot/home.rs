//! Runs NativeAOT binaries. One looks for its files beside itself, so it runs among a copy of its program's.

use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use pgolab_corpus::{CoreClr, Environment, Loader, Program, VECTOR_WIDTH, folders};
use pgolab_host::CommandLine;
use pgolab_model::{files, short_hash};
use tempfile::TempDir;

use crate::executable::Traits;
use crate::launcher::{Kind, Launcher};

pub(crate) struct Homes {
    /// Holds a folder for each program.
    scratch: Mutex<TempDir>,
    coreclr: CoreClr,
}

impl Homes {
    pub fn new(loader: &Loader) -> Result<Self> {
        Ok(Self { scratch: Mutex::new(files::scratch()?), coreclr: loader.coreclr().clone() })
    }

    pub fn launcher(&self, binary: &Path, program: &Program) -> Result<Launcher> {
        let scratch = self.scratch.lock().expect("copying does not panic");
        let (home, original) = (scratch.path().join(short_hash([&program.name])), program.assembly.with_file_name(""));
        let executable = home.join(binary.file_name().expect("a binary has a name"));
        if !executable.exists() {
            files::create_folder(&home)?;
            folders::fill(&home, &original, &original)?;
            files::copy_tree(binary, &executable, files::copy)?;
        }
        // With `--instruction-set`, its vectors may be as wide as the processor's.
        let visible_settings = vec![(VECTOR_WIDTH.into(), "0".into())];
        let traits = Traits { environment: Environment { visible_settings, is_tiered: false }, ..Traits::default() };
        // It reads some of CoreCLR's variables, so it gets the same ones.
        let line = CommandLine { executable, arguments: Vec::new(), ..self.coreclr.exec(&[]) };
        Ok(Launcher { line, kind: Kind::Plain, traits, limits: self.coreclr.limits })
    }
}
