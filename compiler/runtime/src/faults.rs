//! Turns memory faults into `NullReferenceException`, or into a last message.
//!
//! Outside a `try`, compiled code checks for null by touching the object. Inside one it compares, because a fault
//! cannot enter a handler in its own frame.

use core::arch::naked_asm;

use pgoc_abi::{FRAMELESS, NULL_PAGE_SIZE};

use crate::{program, system};

const SIGNAL_STACK_SIZE: usize = 256 * 1024;
/// A fault this close to the stack pointer has hit the end of the stack.
const STACK_REACH: usize = 64 * 1024;

// Word positions in the kernel's `siginfo_t` and `ucontext_t`.
const FAULT_ADDRESS: usize = 2;
const RSP: usize = 20;
const RIP: usize = 21;

pub fn install() -> Option<()> {
    const RT_SIGACTION: usize = 13;
    const SIGALTSTACK: usize = 131;
    const SIGSEGV: usize = 11;
    const SIGPIPE: usize = 13;
    const IGNORE: usize = 1;
    const SIGINFO_ONSTACK_RESTORER: usize = 0x0c00_0004;

    let stack = [system::reserve(SIGNAL_STACK_SIZE)?, 0, SIGNAL_STACK_SIZE];
    unsafe { system::call(SIGALTSTACK, [stack.as_ptr() as usize, 0, 0, 0, 0, 0]) };
    // As on CoreCLR, a closed pipe is an error from `write`.
    for (signal, handler) in [(SIGSEGV, on_fault as *const () as usize), (SIGPIPE, IGNORE)] {
        let action = [handler, SIGINFO_ONSTACK_RESTORER, return_from_signal as *const () as usize, 0];
        unsafe { system::call(RT_SIGACTION, [signal, action.as_ptr() as usize, 0, 8, 0, 0]) };
    }
    Some(())
}

#[unsafe(naked)]
extern "C" fn return_from_signal() {
    naked_asm!("mov eax, 15", "syscall")
}

extern "C" fn on_fault(_signal: i32, information: &[usize; FAULT_ADDRESS + 1], context: &mut [usize; RIP + 1]) {
    let address = information[FAULT_ADDRESS];
    if address.abs_diff(context[RSP]) < STACK_REACH {
        system::abort("Stack overflow.\n");
    }
    let frame = program::frame_at(context[RIP]);
    if address >= NULL_PAGE_SIZE as usize || !(program::is_in_interpreter(context[RIP]) || frame.is_some()) {
        system::abort("Fatal error. Attempted to read or write protected memory.\n");
    }
    // Make it look as if the faulting instruction had called the method that throws. With no frame, its caller has.
    if frame.is_none_or(|frame| frame.size != FRAMELESS) {
        context[RSP] -= 8;
        unsafe { *(context[RSP] as *mut usize) = context[RIP] + 1 };
    }
    context[RIP] = program::get().throw_null_reference as usize;
}
