//! Linux system calls, and ways to end the process.

use core::arch::asm;
use core::ffi::CStr;
use core::ops::Range;

const READ: usize = 0;
const WRITE: usize = 1;
const OPEN: usize = 2;
const CLOSE: usize = 3;
const LSEEK: usize = 8;
const MMAP: usize = 9;
const MADVISE: usize = 28;
const GETPID: usize = 39;
const KILL: usize = 62;
const SYSINFO: usize = 99;
const EXIT_GROUP: usize = 231;

const READ_WRITE: usize = 0x3;

/// Gives a negated `errno` on failure.
///
/// # Safety
/// The arguments must be what the kernel expects for that call.
pub unsafe fn call(number: usize, [a, b, c, d, e, f]: [usize; 6]) -> isize {
    let result;
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// Zeroed address space, which takes memory only where it is touched.
pub fn reserve(bytes: usize) -> Option<usize> {
    const PRIVATE_ANONYMOUS_NORESERVE: usize = 0x4022;
    usize::try_from(unsafe { call(MMAP, [0, bytes, READ_WRITE, PRIVATE_ANONYMOUS_NORESERVE, usize::MAX, 0]) }).ok()
}

/// They take far fewer faults. The kernel is free to refuse.
pub fn prefer_huge_pages(addresses: Range<usize>) {
    const HUGEPAGE: usize = 14;
    unsafe { call(MADVISE, [addresses.start, addresses.len(), HUGEPAGE, 0, 0, 0]) };
}

/// Maps a whole file at an address where nothing is mapped yet, so that writes go to the file.
pub fn share_file(path: &CStr, address: usize) -> Option<()> {
    const FOR_UPDATE: usize = 2;
    const FROM_END: usize = 2;
    const SHARED_FIXED_NOREPLACE: usize = 0x10_0001;
    let file = usize::try_from(unsafe { call(OPEN, [path.as_ptr() as usize, FOR_UPDATE, 0, 0, 0, 0]) }).ok()?;
    let size = unsafe { call(LSEEK, [file, 0, FROM_END, 0, 0, 0]) } as usize;
    let mapped = unsafe { call(MMAP, [address, size, READ_WRITE, SHARED_FIXED_NOREPLACE, file, 0]) };
    unsafe { call(CLOSE, [file, 0, 0, 0, 0, 0]) };
    (mapped as usize == address).then_some(())
}

/// Three quarters of what the machine or container has, so that the program runs out before the kernel kills it.
pub fn memory_limit() -> usize {
    let files = [c"/sys/fs/cgroup/memory.max", c"/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    files.into_iter().filter_map(number_in_file).fold(physical_memory(), usize::min) / 4 * 3
}

fn number_in_file(path: &CStr) -> Option<usize> {
    let mut text = [0u8; 24];
    let file = usize::try_from(unsafe { call(OPEN, [path.as_ptr() as usize, 0, 0, 0, 0, 0]) }).ok()?;
    let length = unsafe { call(READ, [file, text.as_mut_ptr() as usize, text.len(), 0, 0, 0]) };
    unsafe { call(CLOSE, [file, 0, 0, 0, 0, 0]) };
    number(text.get(..length as usize)?)
}

fn number(digits: &[u8]) -> Option<usize> {
    str::from_utf8(digits.trim_ascii()).ok()?.parse().ok()
}

fn physical_memory() -> usize {
    const TOTAL_RAM: usize = 4;
    let mut information = [0usize; 16];
    unsafe { call(SYSINFO, [information.as_mut_ptr() as usize, 0, 0, 0, 0, 0]) };
    information[TOTAL_RAM]
}

/// The value of an environment variable. `stack` is the stack pointer that the process started with.
pub fn variable(stack: *const usize, name_and_equals: &[u8]) -> Option<&'static CStr> {
    let environment = unsafe { stack.add(*stack + 2) };
    let entries = (0..).map(|index| unsafe { *environment.add(index) }).take_while(|&entry| entry != 0);
    let mut texts = entries.map(|entry| unsafe { CStr::from_ptr(entry as *const _) }.to_bytes_with_nul());
    CStr::from_bytes_with_nul(texts.find_map(|text| text.strip_prefix(name_and_equals))?).ok()
}

/// The number in an environment variable.
pub fn setting(stack: *const usize, name_and_equals: &[u8]) -> Option<usize> {
    number(variable(stack, name_and_equals)?.to_bytes())
}

pub fn print_error(text: &[u8]) {
    unsafe { call(WRITE, [2, text.as_ptr() as usize, text.len(), 0, 0, 0]) };
}

pub fn exit(code: i32) -> ! {
    loop {
        unsafe { call(EXIT_GROUP, [code as usize, 0, 0, 0, 0, 0]) };
    }
}

/// Ends the process as CoreCLR does after a fatal error.
pub fn abort(message: &str) -> ! {
    const SIGABRT: usize = 6;
    print_error(message.as_bytes());
    unsafe { call(KILL, [call(GETPID, [0; 6]) as usize, SIGABRT, 0, 0, 0, 0]) };
    exit(128 + SIGABRT as i32)
}

pub fn out_of_memory() -> ! {
    abort("Out of memory.\n")
}
