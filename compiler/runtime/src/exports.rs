//! The functions that compiled code, its stubs and the support library call. References travel as `usize`.
//!
//! They are not for Rust callers: each trusts the compiler to pass what its name and parameters say.

use core::ffi::{CStr, c_char};
use core::mem::transmute;

use pgoc_abi::{Descriptor, FIELDS_OFFSET, Histogram, LENGTH_OFFSET, Program, Registers, Unwinding, object_size};

use crate::handles::{Handle, Kind};
use crate::heap::Heap;
use crate::{counts, faults, program, system, unwind};

static mut HEAP: Option<Heap> = None;

fn heap() -> &'static mut Heap {
    let heap = &raw mut HEAP;
    unsafe { (*heap).as_mut().unwrap_unchecked() }
}

/// `stack` is the stack pointer that the process started with.
#[unsafe(no_mangle)]
extern "C" fn pgo_main(stack: *const usize, program: &'static Program) -> ! {
    program::register(program);
    if let Some(path) = system::variable(stack, b"PGOC_COUNTS=") {
        counts::map(path);
    }
    let limit = system::setting(stack, b"PGOC_HEAP_MB=").map_or_else(system::memory_limit, |it| it.min(1 << 24) << 20);
    let heap =
        faults::install().and_then(|()| Heap::new(limit, stack as usize, system::setting(stack, b"PGOC_GC_STRESS=")));
    if heap.is_none() {
        system::out_of_memory();
    }
    unsafe { HEAP = heap };

    for &initializer in unsafe { program::rows::<u32>(program.initializers) } {
        let initializer: extern "C" fn() = unsafe { transmute(initializer as usize) };
        initializer();
    }
    let main: extern "C" fn(*const usize) -> i32 = unsafe { transmute(program.main as usize) };
    pgo_exit(main(stack))
}

#[unsafe(no_mangle)]
extern "C" fn pgo_exit(code: i32) -> ! {
    let before_exit: Option<extern "C" fn()> = unsafe { transmute(program::get().before_exit as usize) };
    before_exit.inspect(|hook| hook());
    system::exit(code)
}

/// The slow path of inline allocation.
#[unsafe(no_mangle)]
extern "C" fn pgo_refill(size_class: usize) {
    heap().refill(size_class).unwrap_or_else(|| system::out_of_memory());
}

#[unsafe(no_mangle)]
extern "C" fn pgo_new_object(descriptor: &Descriptor) -> usize {
    let object =
        heap().allocate(object_size(descriptor.base_size.into()) as usize).unwrap_or_else(|| system::out_of_memory());
    unsafe { *(object as *mut &Descriptor) = descriptor };
    object
}

/// Makes an array or a string. Gives null if the length is negative or there is no room.
#[unsafe(no_mangle)]
extern "C" fn pgo_new_array(descriptor: &Descriptor, length: u64) -> usize {
    const MAX_LENGTH: u64 = 0x7fff_ffc7;
    if length > MAX_LENGTH {
        return 0;
    }
    let size = object_size(u64::from(descriptor.base_size) + length * u64::from(descriptor.element_size));
    let Some(array) = heap().allocate(size as usize) else { return 0 };
    unsafe {
        *(array as *mut &Descriptor) = descriptor;
        *((array + LENGTH_OFFSET as usize) as *mut u32) = length as u32;
    }
    array
}

/// Zeroed memory for a `stackalloc` of unknown size. It lies in the heap, at the head of a list that starts in the
/// caller's frame, so it lasts until the caller returns wherever the pointers to it are kept.
#[unsafe(no_mangle)]
extern "C" fn pgo_stack_allocate(bytes: u64, list: &mut usize) -> usize {
    const ALIGNMENT: usize = 16;
    const LARGEST: u64 = 8 << 20;
    if bytes > LARGEST {
        system::abort("Stack overflow.\n");
    }
    *list = internal_object(bytes + (size_of::<[usize; 2]>() + ALIGNMENT) as u64, *list);
    (*list + size_of::<[usize; 2]>()).next_multiple_of(ALIGNMENT)
}

/// An object that the program does not see, nor count as allocated. Its first field keeps `reference` alive, and its
/// contents end `end` bytes after its descriptor.
#[inline(never)]
fn internal_object(end: u64, reference: usize) -> usize {
    static REFERENCE_OFFSET: u32 = FIELDS_OFFSET;
    static mut DESCRIPTOR: Descriptor = Descriptor { reference_count: 1, ..unsafe { core::mem::zeroed() } };
    let size = object_size(end) as usize;
    let object = heap().allocate(size).unwrap_or_else(|| system::out_of_memory());
    heap().discount(size);
    unsafe {
        DESCRIPTOR.references = &raw const REFERENCE_OFFSET as u32;
        *(object as *mut [usize; 2]) = [&raw const DESCRIPTOR as usize, reference];
    }
    object
}

#[unsafe(no_mangle)]
extern "C" fn pgo_collect() {
    heap().collect();
}

#[unsafe(no_mangle)]
extern "C" fn pgo_collections() -> usize {
    heap().collections
}

#[unsafe(no_mangle)]
extern "C" fn pgo_allocated_bytes() -> usize {
    heap().allocated_bytes()
}

#[unsafe(no_mangle)]
extern "C" fn pgo_heap_bytes() -> usize {
    heap().occupied_bytes()
}

#[unsafe(no_mangle)]
extern "C" fn pgo_new_handle(target: usize, dependent: usize, kind: Kind) -> *mut Handle {
    heap().handles.add(Handle { target, dependent, kind }).unwrap_or_else(|| system::out_of_memory())
}

#[unsafe(no_mangle)]
extern "C" fn pgo_free_handle(handle: *mut Handle) {
    heap().handles.remove(handle);
}

/// Gives null when no finalizer is due.
#[unsafe(no_mangle)]
extern "C" fn pgo_take_due_finalizer() -> *mut Handle {
    heap().handles.take_due().unwrap_or_default()
}

/// The program's string literals in turn, and then null.
#[unsafe(no_mangle)]
extern "C" fn pgo_literal(index: usize) -> usize {
    unsafe { program::rows::<u32>(program::get().literals) }.get(index).map_or(0, |&address| address as usize)
}

#[unsafe(no_mangle)]
extern "C" fn pgo_compiled_methods() -> u32 {
    program::get().compiled_methods
}

#[unsafe(no_mangle)]
extern "C" fn pgo_compiling_microseconds() -> u32 {
    program::get().compiling_microseconds
}

#[unsafe(no_mangle)]
extern "C" fn pgo_count_address(histogram: &mut Histogram, address: u64) {
    counts::add(histogram, address);
}

/// Takes the thrower's registers, and leaves those with which to enter the first handler.
#[unsafe(no_mangle)]
extern "C" fn pgo_throw(exception: usize, registers: &mut Registers) -> *mut Unwinding {
    let declining_filters = unwind::search(exception, *registers);
    let unwinding = internal_object(size_of::<Unwinding>() as u64, exception) as *mut Unwinding;
    unsafe { (*unwinding).declining_filters = declining_filters };
    pgo_resume(unwinding, registers)
}

#[unsafe(no_mangle)]
extern "C" fn pgo_resume(unwinding: *mut Unwinding, registers: &mut Registers) -> *mut Unwinding {
    *registers = unwind::next_landing(*registers);
    unwinding
}

#[unsafe(no_mangle)]
extern "C" fn pgo_trap(reason: *const c_char) -> ! {
    for text in [b"pgoc: the program reached unsupported code: ", unsafe { CStr::from_ptr(reason) }.to_bytes(), b"\n"] {
        system::print_error(text);
    }
    system::exit(2)
}

#[unsafe(no_mangle)]
extern "C" fn pgo_abort() -> ! {
    system::abort("")
}

#[unsafe(no_mangle)]
extern "C" fn pgo_system_call(number: usize, a: usize, b: usize, c: usize, d: usize, e: usize) -> isize {
    unsafe { system::call(number, [a, b, c, d, e, 0]) }
}
