//! Calls and returns, in the convention of compiled code.

use iced_x86::IcedError;
use iced_x86::code_asm::*;

use super::{Operand, literal, load};
use crate::interpreter::cells::SAVED_RBX;
use crate::interpreter::convention::{self, Place};
use crate::interpreter::step::Via;
use crate::stubs::Assembled;

/// Fills the places, last first, which is the order of the stack. `rax` waits until the end, since it may hold an input.
fn pass(code: &mut CodeAssembler, places: &[Place], operands: &[Operand]) -> Assembled {
    let pushed = places.iter().filter(|place| matches!(place, Place::Stack(_))).count();
    if pushed % 2 == 1 {
        code.push(0)?;
    }
    let (last, first): (Vec<_>, Vec<_>) =
        places.iter().zip(operands).rev().partition(|(place, _)| matches!(place, Place::Integer(it) if *it == rax));
    first.into_iter().chain(last).try_for_each(|(&place, &operand)| match place {
        Place::Integer(register) => load(code, register, operand),
        Place::Float(register) => load(code, r10, operand).and_then(|()| code.movq(register, r10)),
        Place::Stack(_) => load(code, r10, operand).and_then(|()| code.push(r10)),
    })
}

/// Passes the arguments, and puts the callee's address in `r11`. Gives the bytes pushed.
fn prepare(code: &mut CodeAssembler, via: Via, floats: &[bool], operands: &[Operand]) -> Result<i32, IcedError> {
    let places = convention::arguments(floats.iter().copied());
    pass(code, &places, operands)?;
    match via {
        Via::Address => code.mov(r11d, literal(0)),
        Via::Slot => {
            code.mov(r10d, literal(0))?;
            code.mov(r11, qword_ptr(rdi))?;
            code.mov(r11, qword_ptr(r11 + r10))
        }
        Via::Delegate([target, entry]) => {
            code.mov(r11, qword_ptr(rdi + entry))?;
            code.mov(rdi, qword_ptr(rdi + target))
        }
        Via::Pointer => load(code, r11, operands[floats.len()]),
    }?;
    Ok(convention::stack_bytes(&places) as i32)
}

pub fn call(
    code: &mut CodeAssembler,
    via: Via,
    arguments: &[bool],
    results: &[bool],
    operands: &[Operand],
) -> Assembled {
    prepare(code, via, arguments, operands)?;
    code.call(r11)?;
    // The second result moves first, since it may be in `rax`.
    [rax, rcx].into_iter().zip(convention::results(results.iter().copied())).rev().try_for_each(|(register, place)| {
        match place {
            Place::Integer(from) if from != register => code.mov(register, from),
            Place::Float(from) => code.movq(register, from),
            _ => Ok(()),
        }
    })
}

/// Builds the callee's arguments, the return address and the saved `rbp` below the frame, and slides them up over it.
pub fn tail_call(
    code: &mut CodeAssembler,
    via: Via,
    arguments: &[bool],
    operands: &[Operand],
    popped: u32,
) -> Assembled {
    let size = prepare(code, via, arguments, operands)? + 16;
    code.push(qword_ptr(rbp + 8))?;
    code.push(qword_ptr(rbp))?;
    code.mov(rbx, qword_ptr(rbp - SAVED_RBX as i32))?;
    code.lea(rax, ptr(rbp + (16 + popped as i32 - size)))?;
    for offset in (0..size).step_by(8).rev() {
        code.mov(r10, qword_ptr(rsp + offset))?;
        code.mov(qword_ptr(rax + offset), r10)?;
    }
    code.mov(rsp, rax)?;
    code.pop(rbp)?;
    code.jmp(r11)
}

pub fn leave_with(code: &mut CodeAssembler, floats: &[bool], operands: &[Operand], popped: u32) -> Assembled {
    pass(code, &convention::results(floats.iter().copied()), operands)?;
    leave(code, popped)
}

pub fn leave(code: &mut CodeAssembler, popped: u32) -> Assembled {
    code.mov(rbx, qword_ptr(rbp - SAVED_RBX as i32))?;
    code.leave()?;
    if popped == 0 { code.ret() } else { code.ret_1(popped) }
}
