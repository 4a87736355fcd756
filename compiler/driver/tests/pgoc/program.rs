//! A program to test with, and what pgoc makes of it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::{BuildRecord, SiteRecord};
use pgoc_sdk::{Compilation, Sdk, Target};
use tempfile::TempDir;

pub static SDK: LazyLock<Sdk> = LazyLock::new(|| Sdk::find().unwrap());

pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn test_program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs").join(name)
}

/// Its name has a space, as users' folders do.
pub fn scratch() -> TempDir {
    TempDir::with_prefix("pgoc test ").unwrap()
}

pub fn pgoc(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pgoc"));
    command.args(arguments);
    command
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// What a command prints, when it must succeed.
#[track_caller]
pub fn stdout(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{command:?}: {status}\n{}{}", text(&stdout), text(&stderr));
    text(&stdout)
}

pub struct Program {
    pub assembly: PathBuf,
    _folder: TempDir,
}

impl Program {
    pub fn compile(source: &Path) -> Self {
        Self::with_references(&[source.into()], &[])
    }

    pub fn named(name: &str) -> Self {
        Self::compile(&test_program(name))
    }

    pub fn from_text(source: &str) -> Self {
        let folder = scratch();
        let path = folder.path().join("Test.cs");
        fs::write(&path, source).unwrap();
        Self::compile(&path)
    }

    /// The referenced assemblies are copied beside it.
    pub fn with_references(sources: &[PathBuf], references: &[PathBuf]) -> Self {
        let folder = scratch();
        let assembly = folder.path().join(sources[0].file_name().unwrap()).with_extension("dll");
        let target = Target::Program { main_class: None };
        SDK.compile(Compilation { sources, references, target, output: &assembly }).unwrap();
        for reference in references {
            fs::copy(reference, folder.path().join(reference.file_name().unwrap())).unwrap();
        }
        Self { assembly, _folder: folder }
    }

    pub fn on_coreclr(&self) -> Command {
        SDK.coreclr(&self.assembly)
    }

    /// `pgoc run`, with the verifier on.
    pub fn interpreted(&self, settings: &str) -> Command {
        let mut command = pgoc(["run", "--verify"]);
        command.arg(&self.assembly).args(settings.split_whitespace().flat_map(|setting| ["--set", setting]));
        command
    }

    /// `settings` are `KNOB=VALUE` words.
    pub fn build(&self, settings: &str) -> Binary {
        Binary::build(&self.assembly, settings)
    }
}

pub struct Binary {
    folder: TempDir,
}

impl Binary {
    /// Always with the verifier on.
    pub fn build(input: &Path, settings: &str) -> Self {
        let binary = Self { folder: scratch() };
        let mut command = pgoc(["build", "--verify"]);
        command.arg(input).arg("-o").arg(binary.path());
        command.arg("--record").arg(binary.file("record.json")).arg("--inline-xml").arg(binary.file("inlines.xml"));
        stdout(command.args(settings.split_whitespace().flat_map(|setting| ["--set", setting])));
        binary
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn path(&self) -> PathBuf {
        self.file("program")
    }

    /// A copy with its methods in another order.
    pub fn relinked(&self, layout: u64) -> Self {
        let copy = Self { folder: scratch() };
        stdout(pgoc(["relink", "--layout", &layout.to_string(), "-o"]).arg(copy.path()).arg(self.path()));
        copy
    }

    pub fn command(&self) -> Command {
        Command::new(self.path())
    }

    #[track_caller]
    pub fn output(&self) -> String {
        stdout(&mut self.command())
    }

    pub fn bytes(&self) -> Vec<u8> {
        fs::read(self.path()).unwrap()
    }

    pub fn record(&self) -> BuildRecord {
        serde_json::from_slice(&fs::read(self.file("record.json")).unwrap()).unwrap()
    }

    /// The indirect calls that are written in the methods whose names contain `method`.
    pub fn sites_in(&self, method: &str) -> Vec<SiteRecord> {
        self.record().sites.into_iter().filter(|site| site.source_method.contains(method)).collect()
    }

    #[track_caller]
    pub fn only_site(&self, method: &str) -> SiteRecord {
        self.sites_in(method).into_iter().exactly_one().unwrap()
    }

    pub fn inline_xml(&self) -> String {
        fs::read_to_string(self.file("inlines.xml")).unwrap()
    }

    pub fn listing(&self, method: &str) -> String {
        stdout(pgoc(["disasm", "--method", method]).arg(self.path()))
    }
}
