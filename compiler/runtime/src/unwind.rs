//! Table-driven exceptions, in two passes.
//!
//! The first pass only looks: it walks the frames, running filters, until some clause accepts the exception. The second
//! enters the nearest frame that has a handler of any kind. Compiled code there runs `finally` blocks and either
//! catches the exception or resumes, so the unwinder keeps no state between frames.

use core::mem::transmute;

use pgoc_abi::{Catcher, ProtectedCall, Registers};

use crate::{program, system};

/// Among the preserved registers.
const BYTECODE_POSITION: usize = 0;

/// What the tables know a stopped frame by. It lies just past the start of the instruction that was running.
fn return_address(registers: &Registers) -> usize {
    if program::is_in_interpreter(registers.rip) { registers.preserved[BYTECODE_POSITION] + 1 } else { registers.rip }
}

/// The frames that are stopped at a call inside a `try`, innermost first.
fn protected_frames(mut registers: Registers) -> impl Iterator<Item = (Registers, &'static ProtectedCall)> {
    let frames = core::iter::from_fn(move || {
        let frame = program::frame_at(return_address(&registers) - 1)?;
        registers.rsp = registers.rbp - frame.size as usize;
        let current = registers;
        let word = |address: usize| unsafe { *(address as *const usize) };
        for (register, below) in registers.preserved.iter_mut().zip(frame.saved).filter(|&(_, below)| below != 0) {
            *register = word(current.rbp - below as usize);
        }
        (registers.rbp, registers.rip) = (word(current.rbp), word(current.rbp + 8));
        Some(current)
    });
    frames.filter_map(|registers| Some((registers, program::protected_call(return_address(&registers))?)))
}

/// The first pass. Gives how many filters declined the exception before a clause accepted it. Filters and the program's
/// entry point catch everything, so it never leaves compiled code.
pub fn search(exception: usize, registers: Registers) -> usize {
    let mut declining_filters = 0;
    for (frame, call) in protected_frames(registers) {
        for catcher in unsafe { program::rows::<Catcher>(call.catchers) } {
            let is_filter = catcher.shared_locals != 0;
            let accepts = if is_filter {
                let filter: extern "C" fn(usize, usize) -> i32 = unsafe { transmute(catcher.test as usize) };
                filter(frame.rbp.wrapping_sub(catcher.shared_locals as usize), exception) != 0
            } else {
                program::casts_to(unsafe { program::descriptor_of(exception) }, catcher.test)
            };
            if accepts {
                return declining_filters;
            }
            declining_filters += usize::from(is_filter);
        }
    }
    unhandled()
}

/// One step of the second pass: the state in which to enter the nearest handler.
pub fn next_landing(registers: Registers) -> Registers {
    let (mut frame, call) = protected_frames(registers).next().unwrap_or_else(|| unhandled());
    if program::is_in_interpreter(frame.rip) {
        frame.preserved[BYTECODE_POSITION] = call.landing as usize;
        return Registers { rip: program::get().resume_interpreting as usize, ..frame };
    }
    Registers { rip: call.landing as usize, ..frame }
}

fn unhandled() -> ! {
    system::abort("Unhandled exception outside the program's entry point.\n")
}
