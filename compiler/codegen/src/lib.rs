//! From IR to a Linux x64 executable, and from an executable to a listing. It knows nothing of heuristics.
//!
//! Each method is lowered through Cranelift on its own, to an `Atom` that refers to others by `Target`. The image is
//! whatever those references reach. The same input always gives the same bytes.

mod atom;
mod dispatch;
pub mod dwarf;
mod image;
pub mod listing;
mod lower;
mod reuse;
mod source_lines;

/// The parts, for a program that is linked piece by piece as it runs in this process.
pub mod resident {
    pub use crate::atom::{Fixup, Form, Stub, Target};
    pub use crate::dispatch::{Dispatch, TypeTest, cast_bit_position};
    pub use crate::image::{Layout, lay_out_resident, symbols_by_address};
    pub use crate::lower::{Compiled, CompiledCall, CompiledCatcher, Workspace, compile, delegate_offsets, isa};
}

use pgoc_analysis::Reach;
use pgoc_ir::{Body, Symbol};
use pgoc_types::Method;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::dispatch::Dispatch;
pub use crate::reuse::EarlierMachineCode;

pub struct Input<'a> {
    /// What the runtime calls to run the program.
    pub entry: Method,
    pub throw_null_reference: Method,
    /// What the runtime calls before `entry`.
    pub initializers: &'a [Method],
    /// What the program can reach before it is optimized, and after.
    pub scanned: &'a Reach,
    pub reach: &'a Reach,
    /// Every reachable method, in the order in which they are laid out.
    pub methods: Vec<(Method, &'a Body)>,
}

pub struct Executable {
    pub bytes: Vec<u8>,
    /// For each of the input's methods.
    pub code_sizes: Vec<u32>,
    /// Likewise. [`dwarf::add_to`] makes debug sections of them.
    pub code_maps: Vec<dwarf::CodeMap>,
    /// The methods and descriptors, by address.
    pub symbols: FxHashMap<u64, Symbol>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Load(#[from] pgoc_types::Error),
    #[error("cannot generate code for {method}: {cause}")]
    Lowering { method: Method, cause: String },
    #[error("the program's code and static data come to more than 2 GB")]
    TooLarge,
}

/// `verify` turns on Cranelift's own verifier.
pub fn generate(input: &Input<'_>, earlier: &EarlierMachineCode, verify: bool) -> Result<Executable, Error> {
    let dispatch = Dispatch::new(input.scanned, input.reach);
    let isa = lower::isa(verify);
    let compile = |workspace: &mut _, &(method, body): &(Method, &Body)| {
        earlier.get_or_compile(method, body, &dispatch, || lower::compile(&*isa, workspace, &dispatch, method, body))
    };
    let compiled = input.methods.par_iter().map_init(lower::Workspace::default, compile).collect::<Vec<_>>();
    let compiled = compiled.into_iter().collect::<Result<Vec<_>, _>>()?;
    image::link(input, &dispatch, compiled)
}
