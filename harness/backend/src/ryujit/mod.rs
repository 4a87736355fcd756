//! The `ryujit` back end: the real JIT, fed a synthesized profile as text.
//!
//! Its *binary* is a profile, the runtime's settings and any assemblies with guards in their IL. Its build is a traced
//! run of each benchmark, which shows what the JIT made of them.

mod disassembly;
mod installation;
mod jit;
mod nettrace;
mod record;
mod runtime;
mod setting_names;
mod trace;

pub(crate) use installation::Installation;
pub(crate) use jit::RyuJit;
pub(crate) use runtime::Runtime;
