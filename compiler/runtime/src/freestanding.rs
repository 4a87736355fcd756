//! What a C library would otherwise supply. Compiled code calls `memmove` and `memset` too.

use core::arch::asm;
use core::arch::x86_64::__m128i;

use crate::system;

/// Below this size, `rep` takes longer to start than a loop takes to finish.
const REP_THRESHOLD: usize = 1024;

#[derive(Clone, Copy)]
#[allow(dead_code, reason = "it is only ever copied")]
struct Piece(__m128i, __m128i);
const PIECE: usize = size_of::<Piece>();

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    system::abort("Fatal error in pgoc's runtime.\n")
}

/// Copies up to twice the size of `T`. Reading both ends first makes overlap harmless.
unsafe fn copy_ends<T>(to: *mut u8, from: *const u8, size: usize) {
    let last = size - size_of::<T>();
    unsafe {
        let (head, tail) = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
        to.cast::<T>().write_unaligned(head);
        to.add(last).cast::<T>().write_unaligned(tail);
    }
}

/// Copies the piece at `offset`, and others a `step` apart until the one at `last`. That is read first, as it may
/// overlap its neighbour.
#[inline(always)]
unsafe fn copy_pieces(to: *mut u8, from: *const u8, mut offset: usize, step: isize, last: usize) {
    unsafe {
        let end = from.add(last).cast::<Piece>().read_unaligned();
        for _ in 0..offset.abs_diff(last).div_ceil(PIECE) {
            to.add(offset).cast::<Piece>().write_unaligned(from.add(offset).cast::<Piece>().read_unaligned());
            offset = offset.wrapping_add_signed(step);
            // Otherwise the optimizer may see a `memmove` in this loop, and call it.
            asm!("", options(nostack, preserves_flags));
        }
        to.add(last).cast::<Piece>().write_unaligned(end);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memmove(to: *mut u8, from: *const u8, size: usize) -> *mut u8 {
    match size {
        0 => {}
        1 => unsafe { *to = *from },
        2..4 => unsafe { copy_ends::<u16>(to, from, size) },
        4..8 => unsafe { copy_ends::<u32>(to, from, size) },
        8..16 => unsafe { copy_ends::<u64>(to, from, size) },
        16..=32 => unsafe { copy_ends::<__m128i>(to, from, size) },
        33..=64 => unsafe { copy_ends::<Piece>(to, from, size) },
        _ if size >= REP_THRESHOLD && (to as usize).abs_diff(from as usize) >= size => unsafe {
            asm!("rep movsb", inout("rdi") to => _, inout("rsi") from => _, inout("rcx") size => _, options(nostack));
        },
        _ if (to as usize) < from as usize => unsafe { copy_pieces(to, from, 0, PIECE as isize, size - PIECE) },
        _ => unsafe { copy_pieces(to, from, size - PIECE, -(PIECE as isize), 0) },
    }
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcpy(to: *mut u8, from: *const u8, size: usize) -> *mut u8 {
    unsafe { memmove(to, from, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memset(to: *mut u8, byte: i32, size: usize) -> *mut u8 {
    let write = |offset| unsafe { to.add(offset).cast::<[u8; 16]>().write([byte as u8; 16]) };
    match size {
        0..8 => (0..size).for_each(|offset| unsafe { to.add(offset).write_volatile(byte as u8) }),
        8..16 => {
            [0, size - 8].into_iter().for_each(|at| unsafe { to.add(at).cast::<[u8; 8]>().write([byte as u8; 8]) })
        }
        16..REP_THRESHOLD => (0..size / 16).map(|chunk| chunk * 16).chain([size - 16]).for_each(write),
        _ => unsafe {
            asm!("rep stosb", inout("rdi") to => _, inout("rcx") size => _, in("al") byte as u8, options(nostack))
        },
    }
    to
}

#[unsafe(no_mangle)]
unsafe extern "C" fn memcmp(left: *const u8, right: *const u8, size: usize) -> i32 {
    let mut differences =
        (0..size).map(|offset| unsafe { i32::from(*left.add(offset)) - i32::from(*right.add(offset)) });
    differences.find(|&difference| difference != 0).unwrap_or(0)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn bcmp(left: *const u8, right: *const u8, size: usize) -> i32 {
    unsafe { memcmp(left, right, size) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn strlen(text: *const u8) -> usize {
    (0..).take_while(|&offset| unsafe { *text.add(offset) } != 0).count()
}

/// The precompiled `core` library names it, but nothing unwinds through Rust.
#[unsafe(no_mangle)]
extern "C" fn rust_eh_personality() {}
