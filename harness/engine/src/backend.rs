//! The compilers that a sweep can drive, behind one way to build.

use anyhow::Result;
use pgoc_contract::{Backend, Mode};

use crate::benchmark::Workload;
use crate::experiment::{Cell, Measurement};
use crate::journal::BuildRow;
use crate::launcher::Launcher;
use crate::program::{Program, Workshop};
use crate::ryujit::RyuJit;
use crate::{Compiler, ResultsFolder, Sweep, tiers};

pub(crate) enum Builder<'a> {
    Native(&'a Compiler, &'a Measurement),
    RyuJit(Box<RyuJit<'a>>),
}

pub(crate) struct Built {
    /// It lacks its program and cell.
    pub row: BuildRow,
    pub launcher: Launcher,
}

impl<'a> Builder<'a> {
    pub fn new(sweep: &Sweep<'a>, workshop: &Workshop<'_>) -> Result<Self> {
        let Sweep { experiment, sdk, compiler } = *sweep;
        Ok(if experiment.is_for(Backend::RyuJit) {
            Self::RyuJit(Box::new(RyuJit::new(experiment, sdk, compiler, workshop)?))
        } else {
            Self::Native(compiler, &experiment.measurement)
        })
    }

    /// Makes the builds of these cells quicker, if it can.
    pub fn build_ahead(&self, workload: &Workload<'_>, cells: &[&Cell]) -> Result<()> {
        if let Self::Native(compiler, limits) = self {
            compiler.build_ahead(workload, cells, limits.build_timeout())
        } else {
            Ok(())
        }
    }

    /// Stores what is new of the outcome.
    pub fn build(&self, workload: &Workload<'_>, cell: &Cell, folder: &ResultsFolder) -> Result<Built> {
        match self {
            Self::Native(compiler, limits) if cell.mode() != Mode::Aot => {
                tiers::build(compiler, workload, cell, limits, folder)
            }
            Self::Native(compiler, limits) => {
                let row = compiler.build(workload, cell, limits.build_timeout(), folder)?;
                Ok(Built {
                    launcher: Launcher::native(folder.binary(&row.binary)).based_beside(&workload.program.assembly),
                    row,
                })
            }
            Self::RyuJit(jit) => jit.build(workload, cell, folder),
        }
    }

    /// A build that an earlier run stored, if it can be used as it is.
    pub fn recall(&self, program: &Program, row: &BuildRow, folder: &ResultsFolder) -> Option<Built> {
        let binary = folder.binary(&row.binary);
        let is_usable = matches!(self, Self::Native(..)) && binary.is_file();
        is_usable
            .then(|| Built { row: row.clone(), launcher: Launcher::native(binary).based_beside(&program.assembly) })
    }

    pub fn jit_hash(&self) -> Option<String> {
        if let Self::RyuJit(jit) = self { Some(jit.runtime.jit_hash.clone()) } else { None }
    }
}
