//! The few routines that need registers where neither Cranelift nor Rust would put them.

use std::mem::offset_of;

use iced_x86::IcedError;
use iced_x86::code_asm::*;
use pgoc_abi::{Buffer, Descriptor, HEADER_SIZE, LENGTH_OFFSET, MAX_INLINE_SIZE, PRESERVED_COUNT, Registers};
use pgoc_ir::Symbol;

use crate::atom::{Atom, Fixup, Form, Stub, Target};

const PRESERVED: [AsmRegister64; PRESERVED_COUNT] = [rbx, r12, r13, r14, r15];
const VOLATILE: [AsmRegister64; 9] = [rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11];
const VECTORS: [AsmRegisterXmm; 16] =
    [xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7, xmm8, xmm9, xmm10, xmm11, xmm12, xmm13, xmm14, xmm15];

type Assembled = Result<(), IcedError>;

/// `no_room` is the helper that throws when an array cannot be made.
pub fn assemble(stub: Stub, address: u64, no_room: &Symbol, address_of: impl Fn(&Target) -> u64) -> Atom {
    let runtime = |name| address_of(&Target::Runtime(name));
    let assembled = CodeAssembler::new(64).and_then(|mut code| {
        match stub {
            Stub::Start => start(&mut code, runtime("pgo_main"), address_of(&Target::Program)),
            Stub::Refill => preserving_all(&mut code, runtime("pgo_refill")),
            Stub::AllocateArray => bump_array(&mut code, runtime("pgo_context"))
                .and_then(|()| allocate_array(&mut code, runtime("pgo_new_array"))),
            Stub::Throw => unwind(&mut code, runtime("pgo_throw")),
            Stub::Resume => unwind(&mut code, runtime("pgo_resume")),
            Stub::Math(name) => code.jmp(qword_ptr(address_of(&Target::Import(name)))),
        }?;
        code.assemble(address)
    });
    let bytes = assembled.unwrap_or_else(|error| panic!("{stub} does not assemble: {error}"));
    let offset = bytes.len() as u32 - 4;
    let last_jump = Fixup { offset, target: no_room.clone().into(), addend: -4, form: Form::Call };
    Atom { bytes, fixups: (stub == Stub::AllocateArray).then_some(last_jump).into_iter().collect(), ..Atom::default() }
}

fn start(code: &mut CodeAssembler, main: u64, program: u64) -> Assembled {
    // A zero frame pointer tells debuggers where the stack ends.
    code.xor(ebp, ebp)?;
    code.mov(rdi, rsp)?;
    code.mov(esi, program as u32)?;
    code.and(rsp, -16)?;
    code.call(main)
}

/// What it pushes, the collector sees as part of the stack.
fn preserving_all(code: &mut CodeAssembler, function: u64) -> Assembled {
    const VECTOR_AREA: i32 = 16 * VECTORS.len() as i32;
    code.push(rbp)?;
    code.mov(rbp, rsp)?;
    VOLATILE.into_iter().try_for_each(|register| code.push(register))?;
    code.sub(rsp, VECTOR_AREA)?;
    // A caller with no frame has not aligned the stack.
    code.and(rsp, -16)?;
    (0..).zip(VECTORS).try_for_each(|(index, register)| code.movaps(xmmword_ptr(rsp + 16 * index), register))?;
    code.call(function)?;
    (0..).zip(VECTORS).try_for_each(|(index, register)| code.movaps(register, xmmword_ptr(rsp + 16 * index)))?;
    code.lea(rsp, ptr(rbp - 8 * VOLATILE.len() as i32))?;
    VOLATILE.into_iter().rev().try_for_each(|register| code.pop(register))?;
    code.pop(rbp)?;
    code.ret()
}

/// Returns a small array if its buffer has room, and otherwise goes on. Even an empty string has an object's least size.
fn bump_array(code: &mut CodeAssembler, buffers: u64) -> Assembled {
    let mut slow = code.create_label();
    code.cmp(rsi, MAX_INLINE_SIZE as i32)?;
    code.ja(slow)?;
    code.mov(eax, dword_ptr(rdi + offset_of!(Descriptor, element_size) as i32))?;
    code.imul_2(rax, rsi)?;
    code.mov(ecx, dword_ptr(rdi + offset_of!(Descriptor, base_size) as i32))?;
    code.lea(rcx, ptr(rax + rcx + HEADER_SIZE as i32 + 7))?;
    code.and(rcx, -8)?;
    code.cmp(rcx, MAX_INLINE_SIZE as i32)?;
    code.ja(slow)?;
    code.lea(rdx, ptr(rcx * (size_of::<Buffer>() as u32 / 8) + buffers as i32))?;
    code.mov(rax, qword_ptr(rdx + offset_of!(Buffer, next) as i32))?;
    code.cmp(rax, qword_ptr(rdx + offset_of!(Buffer, end) as i32))?;
    code.jae(slow)?;
    code.add(rcx, rax)?;
    code.mov(qword_ptr(rdx + offset_of!(Buffer, next) as i32), rcx)?;
    code.mov(qword_ptr(rax), rdi)?;
    code.mov(dword_ptr(rax + LENGTH_OFFSET as i32), esi)?;
    code.ret()?;
    code.set_label(&mut slow)
}

/// Nothing can unwind through the runtime, so on failure the helper is entered as if the caller had called it.
fn allocate_array(code: &mut CodeAssembler, allocate: u64) -> Assembled {
    const UNLINKED_JUMP: &[u8] = &[0xe9, 0, 0, 0, 0];
    let mut no_room = code.create_label();
    code.push(rsi)?;
    code.call(allocate)?;
    code.pop(rdi)?;
    code.test(rax, rax)?;
    code.jz(no_room)?;
    code.ret()?;
    code.set_label(&mut no_room)?;
    code.db(UNLINKED_JUMP)
}

/// Hands the caller's registers to the runtime, and continues with those that it leaves, its result in `rax`.
fn unwind(code: &mut CodeAssembler, function: u64) -> Assembled {
    // The extra word aligns the stack.
    const FRAME: usize = size_of::<Registers>() + 8;
    let at = |offset: usize| qword_ptr(rsp + offset as i32);
    let saved = || {
        (0..)
            .map(|index| offset_of!(Registers, preserved) + 8 * index)
            .zip(PRESERVED)
            .chain([(offset_of!(Registers, rbp), rbp)])
    };

    code.sub(rsp, FRAME as i32)?;
    saved().try_for_each(|(offset, register)| code.mov(at(offset), register))?;
    code.mov(rax, at(FRAME))?;
    code.mov(at(offset_of!(Registers, rip)), rax)?;
    code.mov(rsi, rsp)?;
    code.call(function)?;

    saved().try_for_each(|(offset, register)| code.mov(register, at(offset)))?;
    code.mov(rcx, at(offset_of!(Registers, rip)))?;
    code.mov(rsp, at(offset_of!(Registers, rsp)))?;
    code.jmp(rcx)
}
