//! Takes out what a method does not need of the frame that Cranelift always makes.
//!
//! A leaf that keeps nothing on the stack has no frame at all. It throws by jumping, as if its caller had thrown.

use pgoc_abi::{FIELDS_OFFSET, FRAMELESS, PRESERVED_COUNT};
use pgoc_ir::{Body, Callee, Position, Symbol};
use pgoc_types::{Method, MethodKind};

use super::Compiled;
use crate::atom::{Atom, Fixup, Form, Stub, Target};

/// `push rbp; mov rbp, rsp`
const PROLOG: [u8; 4] = [0x55, 0x48, 0x89, 0xe5];
/// `mov rsp, rbp; pop rbp; ret`, by when the first changes nothing.
const EPILOG: [u8; 5] = [0x48, 0x89, 0xec, 0x5d, 0xc3];
const NOP: [u8; 4] = [0x0f, 0x1f, 0x40, 0x00];
const UD2: [u8; 2] = [0x0f, 0x0b];
const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;
const INT3: u8 = 0xcc;

/// What the bytes alone do not tell.
pub(super) struct Shape {
    /// Where each return ends.
    pub returns: Vec<usize>,
    /// It has an indirect call, a tail call or an argument on the stack, or it reaches into its caller's frame.
    pub needs_frame: bool,
    /// Its constants must stay aligned.
    pub has_vectors: bool,
}

pub(super) fn trim(compiled: &mut Compiled, shape: &Shape) {
    let Atom { bytes, fixups, .. } = &mut compiled.code;
    let calls = || fixups.iter().filter(|it| it.form == Form::Call && it.target != Target::Stub(Stub::Refill));
    let is_leaf = !shape.needs_frame
        && compiled.frame_size == 0
        && compiled.protected_calls.is_empty()
        && bytes.starts_with(&PROLOG)
        && shape.returns.iter().all(|&end| bytes[..end].ends_with(&EPILOG))
        && calls().all(|call| is_throw(bytes, call));

    let kept = if is_leaf { 1 } else { 2 };
    for &end in &shape.returns {
        if bytes[..end].ends_with(&EPILOG) {
            let start = end - EPILOG.len();
            bytes.copy_within(end - kept..end, start);
            bytes[start + kept..end].fill(INT3);
            if end == bytes.len() {
                bytes.truncate(start + kept);
            }
        }
    }
    if is_leaf {
        calls().for_each(|call| bytes[call.offset as usize - 1] = JUMP);
        if shape.has_vectors {
            bytes[..NOP.len()].copy_from_slice(&NOP);
        } else {
            bytes.drain(..PROLOG.len());
            fixups.iter_mut().for_each(|fixup| fixup.offset -= PROLOG.len() as u32);
            compiled.positions.iter_mut().for_each(|(offset, _)| *offset = offset.saturating_sub(PROLOG.len() as u32));
        }
        compiled.frame_size = FRAMELESS;
    }
}

/// A call of the program's own that never returns may be a recursion, which has to use up the stack.
fn is_throw(bytes: &[u8], call: &Fixup) -> bool {
    let is_own = matches!(call.target, Target::Symbol(Symbol::Code(callee)) if callee.assembly().is_application());
    !is_own && bytes[call.offset as usize - 1] == CALL && bytes[call.offset as usize + 4..].starts_with(&UD2)
}

/// An unboxing stub that only adjusts `this` and jumps.
pub(super) fn bare_unboxing_stub(method: Method, body: &Body) -> Option<Compiled> {
    const ADD_TO_RDI_AND_JUMP: [u8; 5] = [0x48, 0x83, 0xc7, FIELDS_OFFSET as u8, JUMP];
    let MethodKind::Stub(pgoc_types::Stub::Unboxing(target)) = method.kind() else { return None };
    let call = body.tail_call(Body::ENTRY).filter(|call| call.callee == Callee::Direct(target))?;
    let effects = body.operations(&[Body::ENTRY]).filter(|(_, op)| op.has_effect()).count();
    (effects == 1 && call.arguments[1..] == body.parameters()[1..]).then(|| {
        let offset = ADD_TO_RDI_AND_JUMP.len() as u32;
        let fixups = vec![Fixup { offset, target: Symbol::Code(target).into(), addend: -4, form: Form::Call }];
        let code = Atom { bytes: [&ADD_TO_RDI_AND_JUMP[..], &[0; 4]].concat(), fixups, ..Atom::default() };
        Compiled {
            method,
            code,
            frame_size: FRAMELESS,
            saved: [0; PRESERVED_COUNT],
            protected_calls: Vec::new(),
            positions: vec![(0, Some(Position::default()))],
        }
    })
}
