//! Where compiled code has its arguments and results. This is Cranelift's `tail` convention: like C's, but the callee
//! pops what is on the stack.

use iced_x86::code_asm::*;

pub const INTEGER_ARGUMENTS: [AsmRegister64; 6] = [rdi, rsi, rdx, rcx, r8, r9];
pub const FLOAT_ARGUMENTS: [AsmRegisterXmm; 8] = [xmm0, xmm1, xmm2, xmm3, xmm4, xmm5, xmm6, xmm7];

#[derive(Clone, Copy)]
pub enum Place {
    Integer(AsmRegister64),
    Float(AsmRegisterXmm),
    /// Bytes above the return address.
    Stack(i32),
}

/// Takes whether each is a float.
pub fn arguments(floats: impl Iterator<Item = bool>) -> Vec<Place> {
    assign(floats, &INTEGER_ARGUMENTS)
}

pub fn results(floats: impl Iterator<Item = bool>) -> Vec<Place> {
    assign(floats, &[rax, rcx])
}

pub fn stack_bytes(places: &[Place]) -> u32 {
    (8 * places.iter().filter(|place| matches!(place, Place::Stack(_))).count() as u32).next_multiple_of(16)
}

fn assign(floats: impl Iterator<Item = bool>, integers: &[AsmRegister64]) -> Vec<Place> {
    let (mut integers, mut vectors) =
        (integers.iter().copied().map(Place::Integer), FLOAT_ARGUMENTS.into_iter().map(Place::Float));
    let mut stack = (0..).step_by(8).map(Place::Stack);
    floats
        .filter_map(|is_float| if is_float { vectors.next() } else { integers.next() }.or_else(|| stack.next()))
        .collect()
}
