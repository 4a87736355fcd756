//! What a C library would otherwise supply. Compiled code calls `memmove` and `memset` too.

use core::arch::asm;
use core::arch::x86_64::__m128i;

use crate::system;

/// Below this size, `rep` takes longer to start than a loop takes to finish.
const REP_THRESHOLD: usize = 1024;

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

#[unsafe(no_mangle)]
unsafe extern "C" fn memmove(to: *mut u8, from: *const u8, size: usize) -> *mut u8 {
    let read = |offset| unsafe { from.add(offset).cast::<__m128i>().read_unaligned() };
    let write = |offset, chunk| unsafe { to.add(offset).cast::<__m128i>().write_unaligned(chunk) };
    match size {
        0 => {}
        1 => unsafe { *to = *from },
        2..4 => unsafe { copy_ends::<u16>(to, from, size) },
        4..8 => unsafe { copy_ends::<u32>(to, from, size) },
        8..16 => unsafe { copy_ends::<u64>(to, from, size) },
        16..=32 => unsafe { copy_ends::<__m128i>(to, from, size) },
        _ if size >= REP_THRESHOLD && (to as usize).abs_diff(from as usize) >= size => unsafe {
            asm!("rep movsb", inout("rdi") to => _, inout("rsi") from => _, inout("rcx") size => _, options(nostack));
        },
        _ if (to as usize) < from as usize => {
            let tail = read(size - 16);
            (0..(size - 1) / 16).for_each(|chunk| write(chunk * 16, read(chunk * 16)));
            write(size - 16, tail);
        }
        _ => {
            let head = read(0);
            (1..=(size - 1) / 16).for_each(|chunk| write(size - chunk * 16, read(size - chunk * 16)));
            write(0, head);
        }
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
        0..16 => (0..size).for_each(|offset| unsafe { *to.add(offset) = byte as u8 }),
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
