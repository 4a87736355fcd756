//! Compiles many programs into one assembly, since Roslyn is slow to start.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;
use object::pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR;
use object::read::pe::PeFile32;
use pgoc_sdk::{Compilation, Sdk, SdkError, Target};
use tempfile::TempDir;

use crate::ast::Program;

const USINGS: &str = "global using System.Runtime.CompilerServices;\nglobal using System.Runtime.InteropServices;\n";
const SUPPORT: &str = include_str!("../csharp/Check.cs");

/// Where the CLI header keeps the entry point's token (ECMA-335, II.25.3.3).
const ENTRY_POINT_OFFSET: usize = 20;

/// A C# file that runs `programs`: all of them, or those that its arguments name.
pub fn source(programs: &[Program]) -> String {
    let names = programs.iter().map(|program| program.name.as_str()).collect_vec();
    format!("{USINGS}\n{}\n{}\n{SUPPORT}", programs.iter().join("\n"), entry_class(&names))
}

/// `Main` comes first, followed by an entry point for each program alone. [`Assembly::only`] counts on that order.
fn entry_class(names: &[&str]) -> String {
    if let [name] = names {
        return format!("static class Entry {{ static void Main() => {name}.Program.Run(); }}\n");
    }
    let chosen = names.iter().map(|name| format!("    if (Wants(args, \"{name}\")) {name}.Program.Run();\n")).join("");
    let alone = names.iter().map(|name| format!("  static void Only{name}() => {name}.Program.Run();\n")).join("");
    let wants = "static bool Wants(string[] args, string name) { \
                 foreach (var arg in args) if (arg == name) return true; return args.Length == 0; }";
    format!("static class Entry {{\n  static void Main(string[] args) {{\n{chosen}  }}\n{alone}  {wants}\n}}\n")
}

pub(crate) struct Assembly {
    folder: TempDir,
    /// The programs that compiled.
    pub names: Vec<String>,
    /// The others, with Roslyn's first complaint about each.
    pub rejected: Vec<(String, String)>,
}

impl Assembly {
    pub fn compile(sdk: &Sdk, programs: &[Program]) -> Result<Self> {
        let names = programs.iter().map(|program| program.name.clone()).collect();
        let mut assembly = Self { folder: TempDir::with_prefix("pgoc-fuzz-")?, names, rejected: Vec::new() };
        for program in programs {
            fs::write(assembly.file(&format!("{}.cs", program.name)), program.to_string())?;
        }
        while !assembly.names.is_empty() {
            let names = assembly.names.iter().map(String::as_str).collect_vec();
            fs::write(assembly.file("Entry.cs"), format!("{USINGS}{}{SUPPORT}", entry_class(&names)))?;
            let sources = names.iter().chain(&["Entry"]).map(|name| assembly.file(&format!("{name}.cs"))).collect_vec();
            let (target, output) = (Target::Program { main_class: None }, &assembly.path());
            match sdk.compile(Compilation { sources: &sources, references: &[], target, output }) {
                Ok(()) => break,
                Err(SdkError::Rejected(messages)) if assembly.reject_those_named_in(&messages) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(assembly)
    }

    /// Whether there were any.
    fn reject_those_named_in(&mut self, messages: &str) -> bool {
        let count = self.names.len();
        self.names.retain(|name| {
            let complaint = messages.lines().find_map(|line| line.split_once(&format!("{name}.cs(")));
            self.rejected.extend(complaint.map(|(_, rest)| (name.clone(), format!("({rest}"))));
            complaint.is_none()
        });
        self.names.len() < count
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn path(&self) -> PathBuf {
        self.file("Programs.dll")
    }

    /// A copy that starts at one program, so that pgoc reaches no other. Patching it saves a run of Roslyn.
    pub fn only(&self, index: usize) -> Result<PathBuf> {
        if self.names.len() == 1 {
            return Ok(self.path());
        }
        let mut image = fs::read(self.path())?;
        let file = PeFile32::parse(&*image)?;
        let header = file.data_directory(IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR).context("no CLI header")?;
        let offset = header.file_range(&file.section_table())?.0 as usize + ENTRY_POINT_OFFSET;
        let token: &mut [u8; 4] = image[offset..].first_chunk_mut().context("the CLI header is cut short")?;
        *token = (u32::from_le_bytes(*token) + 1 + index as u32).to_le_bytes();

        fs::create_dir_all(self.file("only"))?;
        let path = self.file("only/Programs.dll");
        fs::write(&path, image)?;
        fs::copy(self.file("Programs.runtimeconfig.json"), path.with_extension("runtimeconfig.json"))?;
        Ok(path)
    }
}
