//! Runs a program in this process: interpreted, and with its hot methods compiled as it goes.
//!
//! The image is laid out as for a binary, with the same runtime, descriptors and statics, but with only an *entry* for
//! each method: a jump to its current code. Delegates and guards hold entries, so they outlast any promotion.
//!
//! Interpreted methods have machine frames on the one stack, and use the compiled calling convention. So a call between
//! the tiers is an ordinary call, and the collector and the unwinder walk mixed stacks as they do any other.
//!
//! The compiler's thread only produces bytes. The program's thread installs them and patches call sites, when one of its
//! counters runs out. No thread can therefore see half a patch.

mod compiler;
mod engine;
mod image;
mod interpreter;
#[allow(unsafe_code)]
mod process;
mod stubs;
mod trace;

use std::convert::Infallible;
use std::ffi::OsString;
use std::{io, thread};

use pgoc_codegen::resident::Dispatch;
use pgoc_contract::record::TieringRecord;
use pgoc_contract::{Knobs, Mode, Profile};
use pgoc_estimate::{Evidence, Likelihoods};
use pgoc_opt::{Counters, Counts, Instrumentation, Scan};
use pgoc_policy::Policy;
use pgoc_types::Method;
use rustc_hash::FxHashSet;

use crate::compiler::Compiler;
use crate::engine::Engine;
use crate::image::Image;

pub struct Options<'a> {
    /// The program's name, and then its arguments.
    pub command_line: &'a [OsString],
    /// Names and values, which the program gets besides this process's environment.
    pub variables: &'a [(OsString, OsString)],
    /// The methods whose entries and exits are printed. They are never inlined.
    pub is_traced: &'a dyn Fn(Method) -> bool,
    /// Whether to print what is queued, compiled and patched.
    pub log: bool,
    pub verify: bool,
    /// Called when the program exits.
    pub report: &'a dyn Fn(&TieringRecord),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Codegen(#[from] pgoc_codegen::Error),
    #[error(transparent)]
    Load(#[from] pgoc_types::Error),
    #[error("cannot set up the program's memory or its compiler thread: {0}")]
    System(#[from] io::Error),
    #[error("cannot find {0} in libm")]
    NoMathFunction(&'static str),
}

/// What both tiers share.
struct Shared<'a> {
    scan: &'a Scan,
    dispatch: Dispatch,
    traced: FxHashSet<Method>,
    /// If the interpreter takes a profile.
    counters: Option<&'a Counters>,
}

/// The process ends with the program, so this returns only if it cannot start.
pub fn run(
    scan: &Scan,
    knobs: &Knobs,
    policy: Policy,
    likelihoods: Likelihoods,
    options: Options<'_>,
) -> Result<Infallible, Error> {
    let is_counting = knobs.mode == Mode::Tiered
        && (knobs.profile == Profile::Measured || (knobs.profile == Profile::Synthesized && knobs.tier_pgo));
    let counters = Counters::new(Instrumentation::Profile);
    let traced = scan.reach().methods().filter(|&method| (options.is_traced)(method)).collect();
    let shared = Shared {
        scan,
        dispatch: Dispatch::new(scan.reach(), scan.reach()),
        traced,
        counters: is_counting.then_some(&counters),
    };
    let image = Image::load(scan, &shared.dispatch)?;

    let counts =
        Counts { counters: &counters, words: image.memory.counts(), symbols: &image.symbols(), is_complete: false };
    let knobs = &Knobs { profile: if is_counting { Profile::Measured } else { knobs.profile }, ..knobs.clone() };
    let evidence = Evidence { measurements: is_counting.then_some(&counts), likelihoods };
    let inliner = scan.inliner(knobs, policy, evidence);
    thread::scope(|scope| {
        let compiler = Compiler::spawn(scope, &shared, &inliner, options.verify)?;
        Engine::new(&shared, knobs, &counts, image, compiler, &options)?.start(options.command_line, options.variables)
    })
}
