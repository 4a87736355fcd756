//! The machine code of each kind of instruction.
//!
//! Inputs are loaded into `rax`, `rcx` and `rdx`, and results are left in `rax` and `rcx`.

mod arithmetic;
mod calls;

use iced_x86::code_asm::*;
use pgoc_ir::Access;
use smallvec::SmallVec;

use super::step::Action;
use crate::process::HookAddresses;
use crate::stubs::{Assembled, call_hook};

/// Where an input is, and what the instruction holds for it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// An offset from `rbp`.
    Cell,
    /// Likewise, but the address itself is the input.
    Address,
    Small,
    /// Two words.
    Large,
    /// In `rax`, with no word.
    Previous,
}

#[derive(PartialEq, Eq, Hash)]
pub struct Template {
    pub action: Action,
    pub literals: usize,
    pub inputs: SmallVec<[Form; 4]>,
    /// For each result, whether the instruction names a cell for it.
    pub stored: SmallVec<[bool; 2]>,
}

/// An input, with its offset in the instruction.
type Operand = (Form, i32);

/// Goes to the instruction at `rbx`.
pub fn dispatch(code: &mut CodeAssembler) -> Assembled {
    code.mov(edx, dword_ptr(rbx))?;
    code.jmp(rdx)
}

fn literal(position: i32) -> AsmMemoryOperand {
    dword_ptr(rbx + 4 + 4 * position)
}

/// Goes to the label in the first literal.
fn jump(code: &mut CodeAssembler) -> Assembled {
    code.mov(ebx, literal(0))?;
    dispatch(code)
}

/// Changes no other register.
fn load(code: &mut CodeAssembler, register: AsmRegister64, (form, offset): Operand) -> Assembled {
    match form {
        Form::Previous if register == rax => Ok(()),
        Form::Previous => code.mov(register, rax),
        Form::Large => code.mov(register, qword_ptr(rbx + offset)),
        Form::Small | Form::Address | Form::Cell => {
            code.movsxd(register, dword_ptr(rbx + offset))?;
            match form {
                Form::Address => code.add(register, rbp),
                Form::Cell => code.mov(register, qword_ptr(rbp + register)),
                _ => Ok(()),
            }
        }
    }
}

impl Template {
    pub fn assemble(&self, code: &mut CodeAssembler, hooks: HookAddresses) -> Assembled {
        let mut next = 4 + 4 * self.literals as i32;
        let mut take = |words: i32| {
            let offset = next;
            next += 4 * words;
            offset
        };
        let words = |form| match form {
            Form::Previous => 0,
            Form::Large => 2,
            Form::Cell | Form::Address | Form::Small => 1,
        };
        let operands: Vec<Operand> = self.inputs.iter().map(|&form| (form, take(words(form)))).collect();
        let outputs: Vec<_> = [rax, rcx]
            .into_iter()
            .zip(&self.stored)
            .filter(|&(_, &is_stored)| is_stored)
            .map(|(it, _)| (it, take(1)))
            .collect();
        let finish = |code: &mut CodeAssembler| {
            for &(register, offset) in &outputs {
                code.movsxd(rdx, dword_ptr(rbx + offset))?;
                code.mov(qword_ptr(rbp + rdx), register)?;
            }
            code.mov(edx, dword_ptr(rbx + next))?;
            code.add(rbx, next)?;
            code.jmp(rdx)
        };

        if !matches!(self.action, Action::Call { .. } | Action::Return(..)) {
            // `rax` goes last, since it may hold another input.
            [rax, rcx, rdx]
                .into_iter()
                .zip(&operands)
                .rev()
                .try_for_each(|(register, &operand)| load(code, register, operand))?;
        }
        match self.action {
            Action::Jump => jump(code),
            Action::JumpIf(comparison, kind) => {
                let mut taken = code.create_label();
                arithmetic::compare(code, comparison, kind)?.jump(code, taken)?;
                finish(code)?;
                code.set_label(&mut taken)?;
                jump(code)
            }
            Action::Switch => {
                code.mov(ecx, literal(0))?;
                code.cmp(eax, ecx)?;
                code.cmovb(ecx, eax)?;
                code.mov(ebx, dword_ptr(rbx + rcx * 4 + next))?;
                dispatch(code)
            }
            Action::Loop(popped) => count_and_jump(code, hooks, popped),
            Action::Return(ref floats, popped) => calls::leave_with(code, floats, &operands, popped),
            Action::Call { via, ref arguments, as_tail: Some(popped), .. } => {
                calls::tail_call(code, via, arguments, &operands, popped)
            }
            Action::Call { via, ref arguments, ref results, as_tail: None } => {
                calls::call(code, via, arguments, results, &operands).and_then(|()| finish(code))
            }
            Action::Unreachable => code.ud2(),
            _ => compute(code, &self.action).and_then(|()| finish(code)),
        }
    }
}

fn count_and_jump(code: &mut CodeAssembler, hooks: HookAddresses, popped: u32) -> Assembled {
    let [mut again, mut hot] = [(); 2].map(|()| code.create_label());
    code.mov(eax, literal(1))?;
    code.sub(dword_ptr(rax), 1)?;
    code.js(hot)?;
    code.set_label(&mut again)?;
    jump(code)?;

    code.set_label(&mut hot)?;
    code.mov(edi, literal(2))?;
    call_hook(code, hooks, hooks.looped)?;
    code.test(rax, rax)?;
    code.jz(again)?;
    // The compiled loop finishes the method, and leaves its results where they belong.
    code.call(rax)?;
    calls::leave(code, popped)
}

/// The actions that go straight on.
fn compute(code: &mut CodeAssembler, action: &Action) -> Assembled {
    match *action {
        Action::Move | Action::Catch => Ok(()),
        Action::Extend(Access::I8) => code.movsx(rax, al),
        Action::Extend(Access::U8) => code.movzx(eax, al),
        Action::Extend(Access::I16) => code.movsx(rax, ax),
        Action::Extend(Access::U16) => code.movzx(eax, ax),
        Action::Extend(_) => code.movsxd(rax, eax),
        Action::ZeroExtend => code.mov(eax, eax),
        Action::Binary(op, kind) => arithmetic::binary(code, op, kind),
        Action::Compare(comparison, kind) => arithmetic::compare(code, comparison, kind)?.set_result(code),
        Action::Fits { op, unsigned, kind } => arithmetic::fits(code, op, unsigned, kind),
        Action::Select => {
            code.test(eax, eax)?;
            code.mov(rax, rdx)?;
            code.cmovne(rax, rcx)
        }
        Action::Load(access) => code.movsxd(rdx, literal(0)).and_then(|()| read(code, access, rax + rdx)),
        Action::Store(access) => code.movsxd(rdx, literal(0)).and_then(|()| write(code, access.size(), rax + rdx)),
        Action::Copy(size) => {
            code.mov(rdx, rax)?;
            code.mov(rsi, rcx)?;
            pieces(size).try_for_each(|(access, offset)| {
                read(code, access, rsi + offset)?;
                code.mov(rcx, rax)?;
                write(code, access.size(), rdx + offset)
            })
        }
        Action::Zero(size) => {
            code.xor(ecx, ecx)?;
            pieces(size).try_for_each(|(access, offset)| write(code, access.size(), rax + offset))
        }
        Action::IsExactly { null_passes } => test_type(code, null_passes, |code| {
            code.cmp(eax, literal(0))?;
            code.sete(al)
        }),
        Action::HasCastBit { null_passes } => test_type(code, null_passes, |code| {
            code.movsxd(rdx, literal(0))?;
            code.mov(ecx, literal(1))?;
            code.test(byte_ptr(rax + rdx), cl)?;
            code.setne(al)
        }),
        Action::Count => code.mov(eax, literal(0)).and_then(|()| code.add(qword_ptr(rax), 1)),
        _ => unreachable!("it transfers control"),
    }
}

/// Into `rax`. An I32 is zero-extended, so that it can also be an address in the image.
fn read(code: &mut CodeAssembler, access: Access, from: AsmMemoryOperand) -> Assembled {
    match access {
        Access::I8 => code.movsx(eax, byte_ptr(from)),
        Access::U8 => code.movzx(eax, byte_ptr(from)),
        Access::I16 => code.movsx(eax, word_ptr(from)),
        Access::U16 => code.movzx(eax, word_ptr(from)),
        Access::I32 | Access::F32 => code.mov(eax, dword_ptr(from)),
        Access::I64 | Access::F64 => code.mov(rax, qword_ptr(from)),
    }
}

/// From `rcx`.
fn write(code: &mut CodeAssembler, size: u32, to: AsmMemoryOperand) -> Assembled {
    match size {
        1 => code.mov(byte_ptr(to), cl),
        2 => code.mov(word_ptr(to), cx),
        4 => code.mov(dword_ptr(to), ecx),
        _ => code.mov(qword_ptr(to), rcx),
    }
}

/// Covers `size` bytes with pieces of one width, the last of which may overlap the one before.
fn pieces(size: u32) -> impl Iterator<Item = (Access, i32)> {
    let access = [Access::I64, Access::I32, Access::U16].into_iter().find(|it| it.size() <= size).unwrap_or(Access::U8);
    (0..size.div_ceil(access.size()))
        .map(move |index| (access, (index * access.size()).min(size - access.size()) as i32))
}

/// `test` takes the object's descriptor in `rax`, and sets `al`.
fn test_type(
    code: &mut CodeAssembler,
    null_passes: bool,
    test: impl FnOnce(&mut CodeAssembler) -> Assembled,
) -> Assembled {
    let mut done = code.create_label();
    code.mov(rcx, rax)?;
    code.mov(eax, u32::from(null_passes))?;
    code.test(rcx, rcx)?;
    code.jz(done)?;
    code.mov(rax, qword_ptr(rcx))?;
    test(code)?;
    code.set_label(&mut done)?;
    code.movzx(eax, al)
}
