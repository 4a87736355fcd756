//! Reads the tables that the compiler wrote.

use pgoc_abi::{Descriptor, Frame, Program, ProtectedCall, Table};

static mut PROGRAM: *const Program = core::ptr::null();

pub fn register(program: &'static Program) {
    unsafe { PROGRAM = program };
}

pub fn get() -> &'static Program {
    unsafe { &*PROGRAM }
}

/// # Safety
/// The table must be one of `T`.
pub unsafe fn rows<T>(table: Table) -> &'static [T] {
    if table.count == 0 {
        &[]
    } else {
        unsafe { core::slice::from_raw_parts(table.start as usize as *const T, table.count as usize) }
    }
}

/// The compiled method that holds the byte at `address`.
pub fn frame_at(address: usize) -> Option<&'static Frame> {
    let frames = unsafe { rows::<Frame>(get().frames) };
    frames
        .get(frames.partition_point(|frame| frame.end as usize <= address))
        .filter(|frame| frame.start as usize <= address)
}

pub fn is_in_interpreter(address: usize) -> bool {
    let Table { start, count } = get().interpreter;
    address.wrapping_sub(start as usize) < count as usize
}

pub fn protected_call(return_address: usize) -> Option<&'static ProtectedCall> {
    let calls = unsafe { rows::<ProtectedCall>(get().protected_calls) };
    calls.get(calls.binary_search_by_key(&return_address, |call| call.return_address as usize).ok()?)
}

/// # Safety
/// `object` must be a live object.
pub unsafe fn descriptor_of(object: usize) -> &'static Descriptor {
    unsafe { *(object as *const &Descriptor) }
}

pub fn reference_offsets(descriptor: &Descriptor) -> &'static [u32] {
    unsafe { rows(Table { start: descriptor.references, count: descriptor.reference_count }) }
}

pub fn casts_to(descriptor: &Descriptor, target: u32) -> bool {
    let supertypes = descriptor.supertypes as usize as *const u32;
    (0..).map(|index| unsafe { *supertypes.add(index) }).take_while(|&it| it != 0).any(|it| it == target)
}
