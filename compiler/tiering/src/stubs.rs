//! The machine code between the program and the engine's hooks.

use std::mem::offset_of;

use iced_x86::IcedError;
use iced_x86::code_asm::*;
use pgoc_abi::Program;
use pgoc_codegen::resident::{Stub, Target};

use crate::image::{Area, ENTRY_SIZE, Image};
use crate::interpreter::convention::{FLOAT_ARGUMENTS, INTEGER_ARGUMENTS};
use crate::process::HookAddresses;

pub type Assembled = Result<(), IcedError>;

/// Where an entry has the displacement of its first jump, which is what promotion changes.
pub const ENTRY_JUMP: u32 = 1;

#[derive(Clone, Copy)]
pub struct Stubs {
    pub hooks: HookAddresses,
    /// Takes a stack, and runs the program on it.
    pub start: u32,
    /// Takes a method's number in `r11`, and its arguments as usual. Goes on where the hook says.
    entered: u32,
}

impl Stubs {
    pub fn new(image: &mut Image, hooks: HookAddresses) -> Self {
        let runtime_start = image.address(Target::Stub(Stub::Start));
        let start = image.assemble(Area::Code, |code| {
            code.mov(rsp, rdi)?;
            code.jmp(u64::from(runtime_start))
        });
        let before_exit = image.assemble(Area::Code, |code| {
            code.push(rax)?;
            call_hook(code, hooks, hooks.exiting)?;
            code.pop(rax)?;
            code.ret()
        });
        image.describe(offset_of!(Program, before_exit), &[before_exit]);
        Self { hooks, start, entered: image.assemble(Area::Code, |code| entered(code, hooks)) }
    }

    /// A jump to the next instruction, which calls the hook. There are too many to assemble one by one.
    pub fn entry(&self, address: u32, method: u32) -> Vec<u8> {
        const JUMP: &[u8] = &[0xe9];
        const MOVE_TO_R11: &[u8] = &[0x41, 0xbb];
        let distance = self.entered.wrapping_sub(address + ENTRY_SIZE as u32);
        [JUMP, &[0; 4], MOVE_TO_R11, &method.to_le_bytes(), JUMP, &distance.to_le_bytes()].concat()
    }

    /// Code that counts down, and calls the hook instead of going on if that makes the counter negative.
    pub fn count_entry(&self, code: &mut CodeAssembler, counter: u32, method: u32) -> Assembled {
        code.mov(r11d, method)?;
        code.sub(dword_ptr(u64::from(counter)), 1)?;
        code.js(u64::from(self.entered))
    }
}

/// The hook's number is in `edi`, and the stack is aligned.
pub fn call_hook(code: &mut CodeAssembler, hooks: HookAddresses, hook: u64) -> Assembled {
    code.mov(rsi, qword_ptr(u64::from(hooks.state)))?;
    code.mov(rax, hook)?;
    code.call(rax)
}

fn entered(code: &mut CodeAssembler, hooks: HookAddresses) -> Assembled {
    // With the return address and the six pushes, this keeps the stack aligned.
    const FLOAT_AREA: i32 = 8 * FLOAT_ARGUMENTS.len() as i32 + 8;
    let floats = || (0..).step_by(8).map(|offset: i32| qword_ptr(rsp + offset)).zip(FLOAT_ARGUMENTS);
    INTEGER_ARGUMENTS.into_iter().try_for_each(|register| code.push(register))?;
    code.sub(rsp, FLOAT_AREA)?;
    floats().try_for_each(|(place, register)| code.movq(place, register))?;
    code.mov(edi, r11d)?;
    call_hook(code, hooks, hooks.entered)?;
    floats().try_for_each(|(place, register)| code.movq(register, place))?;
    code.add(rsp, FLOAT_AREA)?;
    INTEGER_ARGUMENTS.into_iter().rev().try_for_each(|register| code.pop(register))?;
    code.jmp(rax)
}
