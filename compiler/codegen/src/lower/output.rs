//! Takes from Cranelift's output what the image needs: code, references, and what the unwinder must know.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::ir::{ExternalName, StackSlot};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{Context, FinalizedMachExceptionHandler, FinalizedMachReloc, FinalizedRelocTarget};
use cranelift_entity::SecondaryMap;
use indexmap::IndexSet;
use pgoc_abi::PRESERVED_COUNT;
use pgoc_ir::{Body, Catcher, Handler, Position, Slot, Symbol};
use pgoc_types::Method;
use rustc_hash::FxBuildHasher;

use super::positions::Positions;
use crate::atom::{Atom, Fixup, Form, Target};

/// The encodings of `rbx` and `r12` to `r15`.
const PRESERVED: [u8; PRESERVED_COUNT] = [3, 12, 13, 14, 15];

/// Opcodes. A relocation's own kind does not tell these from `lea`.
const CALL_AND_JUMP: [u8; 2] = [0xe8, 0xe9];

/// The fields about its frame are those of `pgoc_abi::Frame`.
#[derive(Clone)]
pub struct Compiled {
    pub method: Method,
    pub code: Atom,
    pub frame_size: u32,
    pub saved: [u32; PRESERVED_COUNT],
    pub protected_calls: Vec<CompiledCall>,
    /// As in [`crate::dwarf::CodeMap`].
    pub positions: Vec<(u32, Option<Position>)>,
}

/// Offsets are from the start of the method.
#[derive(Clone)]
pub struct CompiledCall {
    pub return_offset: u32,
    pub landing: u32,
    pub catchers: Vec<CompiledCatcher>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CompiledCatcher {
    pub test: Symbol,
    pub shared_locals: i32,
}

pub(super) fn collect(
    context: &Context,
    method: Method,
    body: &Body,
    targets: &IndexSet<Target, FxBuildHasher>,
    handlers: &[&Handler],
    slots: &SecondaryMap<Slot, Option<StackSlot>>,
    positions: &Positions,
) -> Compiled {
    let buffer = &context.compiled_code().expect("it has been compiled").buffer;
    let frame = buffer.frame_layout().expect("a compiled function has a frame");

    let fixup = |reloc: &FinalizedMachReloc| match (reloc.kind, &reloc.target) {
        (Reloc::X86PCRel4 | Reloc::X86CallPCRel4, FinalizedRelocTarget::ExternalName(ExternalName::User(name))) => {
            let target = targets[context.func.params.user_named_funcs()[*name].index as usize].clone();
            Fixup {
                offset: reloc.offset,
                target,
                addend: reloc.addend,
                form: if CALL_AND_JUMP.contains(&buffer.data()[reloc.offset as usize - 1]) {
                    Form::Call
                } else {
                    Form::Relative
                },
            }
        }
        other => unreachable!("{method} needs the relocation {other:?}"),
    };
    let code =
        Atom { bytes: buffer.data().to_vec(), fixups: buffer.relocs().iter().map(fixup).collect(), ..Atom::default() };

    let (mut saved, mut save_area) = ([0; PRESERVED_COUNT], 0);
    for (_, step) in &buffer.unwind_info {
        match *step {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => save_area = offset_downward_to_clobbers,
            UnwindInst::SaveReg { clobber_offset, reg } => {
                let position = PRESERVED.iter().position(|&it| it == reg.hw_enc()).expect("only these are preserved");
                saved[position] = save_area - clobber_offset;
            }
            _ => {}
        }
    }

    let catcher = |&catcher| match catcher {
        Catcher::Type(ty) => CompiledCatcher { test: Symbol::Descriptor(ty), shared_locals: 0 },
        Catcher::Filter(code, shared) => {
            let own = || {
                (frame.frame_to_fp_offset - frame.stackslots[slots[shared].expect("lowering keeps it")].offset) as i32
            };
            let shared_locals = body.slots[shared].in_caller.map_or_else(own, |above| -(above as i32));
            CompiledCatcher { test: Symbol::Code(code), shared_locals }
        }
    };
    let protected_calls = buffer.call_sites().filter_map(|site| {
        let &FinalizedMachExceptionHandler::Tag(tag, landing) = site.exception_handlers.first()? else { return None };
        let catchers = handlers[tag.as_u32() as usize].catchers.iter().map(catcher).collect();
        Some(CompiledCall { return_offset: site.ret_addr, landing, catchers })
    });
    Compiled {
        method,
        code,
        frame_size: frame.frame_to_fp_offset,
        saved,
        protected_calls: protected_calls.collect(),
        positions: positions.by_offset(buffer.get_srclocs_sorted()),
    }
}
