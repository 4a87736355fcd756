//! The pipeline, and what it reports.

use std::io;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgoc_codegen::Executable;
use pgoc_contract::Knobs;
use pgoc_contract::record::{BuildRecord, MethodRecord, TrapRecord};
use pgoc_opt::{Optimized, Program, Scan, Verify};
use pgoc_policy::{CompiledRoot, write_inline_xml};
use pgoc_sdk::Sdk;

use crate::{Input, load_framework};

const FRAMEWORK_VERSION: u16 = 10;

/// A program that has been loaded and scanned. It can be built under any number of settings.
pub struct Compiler {
    scan: Scan,
    verify: bool,
}

pub struct Build {
    pub program: Program,
    pub executable: Executable,
}

impl Compiler {
    /// `verify` checks the IR after every pass.
    pub fn new(sdk: &Sdk, input: &Input, verify: bool) -> Result<Self> {
        let name = input.given.display();
        let assembly = load_framework(sdk)?.load_program(&input.assembly)?;
        let main = assembly.entry_point()?.with_context(|| format!("{name} is a library: it has no entry point"))?;
        match assembly.framework_version() {
            Some(FRAMEWORK_VERSION) => {}
            Some(other) => bail!("{name} targets version {other} of the framework; build it for net10.0"),
            None => bail!("{name} does not target .NET {FRAMEWORK_VERSION}; build it for net10.0"),
        }
        let scan = Scan::new(main, Verify(verify)).with_context(|| format!("cannot compile {name}"))?;
        Ok(Self { scan, verify })
    }

    pub fn build(&self, knobs: &Knobs) -> Result<Build> {
        let program = self.scan.optimize(knobs);
        let input = pgoc_codegen::Input {
            entry: program.entry,
            throw_null_reference: program.throw_null_reference,
            initializers: &program.initializers,
            reach: &program.reach,
            methods: program.methods.iter().map(|optimized| (optimized.method, &optimized.body)).collect(),
        };
        let executable = pgoc_codegen::generate(&input, self.verify)?;
        Ok(Build { program, executable })
    }
}

impl Build {
    /// Each compiled method, with the size of its code.
    fn methods(&self) -> impl Iterator<Item = (&Optimized, u32)> {
        self.program.methods.iter().zip(self.executable.code_sizes.iter().copied())
    }

    pub fn record(&self) -> BuildRecord {
        let describe = |(optimized, code_bytes): (&Optimized, u32)| MethodRecord {
            method: optimized.method.to_string(),
            assembly: optimized.method.assembly().to_string(),
            il_bytes: optimized.method.il_size(),
            code_bytes,
            guards: optimized.guards,
            inlines: optimized.log.inline_count() as u32,
        };
        let methods = self.methods().map(describe).collect_vec();
        let total = |count: fn(&MethodRecord) -> u32| methods.iter().map(|method| u64::from(count(method))).sum();
        let traps = self.program.reach.traps.iter().map(|(method, reason)| (method.to_string(), reason.to_string()));
        BuildRecord {
            code_bytes: total(|method| method.code_bytes),
            guards: total(|method| method.guards),
            inlines: total(|method| method.inlines),
            sites: self.methods().flat_map(|(optimized, _)| optimized.sites.iter().cloned()).collect(),
            traps: traps.sorted().map(|(method, reason)| TrapRecord { method, reason }).collect(),
            methods,
        }
    }

    pub fn write_inline_xml(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let roots = self.methods().map(|(optimized, hot_size)| CompiledRoot {
            log: &optimized.log,
            hot_size,
            cold_size: 0,
            microseconds: optimized.elapsed.as_micros() as u64,
        });
        write_inline_xml(out, &self.program.policy, roots)
    }
}
