//! Everything that Rust cannot check: raw memory, C symbols, and the calls between Rust and the program.
//!
//! **Why it is sound.** [`Memory`] maps a range that holds no Rust object, and checks that each write lies in it. Only the
//! program's thread writes, and only while the program is stopped in a hook. The counts are read as atomics. A hook never
//! runs the program's code, so at most one is active, and nothing else uses the `Hooks` once the program has started.

use std::ffi::{CString, OsString, c_void};
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::sync::atomic::AtomicU64;
use std::{env, io, mem, ptr, slice};

use pgoc_abi::COUNTS_ADDRESS;

const LOWEST_ADDRESS: usize = 1 << 20;
const COUNTS_SIZE: usize = 1 << 30;
/// Interpreted frames are several times the size of compiled ones, which get 8 MiB.
const STACK_SIZE: usize = 64 << 20;

/// The addresses of the image and of the counts.
pub struct Memory(());

/// Zeroed memory that costs nothing until it is touched. At `address`, unless that is 0.
fn map(address: usize, size: usize, protection: i32) -> io::Result<usize> {
    let place = if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | place;
    let mapped = unsafe { libc::mmap(address as *mut c_void, size, protection, flags, -1, 0) };
    if mapped == libc::MAP_FAILED { Err(io::Error::last_os_error()) } else { Ok(mapped as usize) }
}

impl Memory {
    pub const IMAGE: Range<u32> = LOWEST_ADDRESS as u32..COUNTS_ADDRESS as u32;

    /// Succeeds once in a process.
    pub fn map() -> io::Result<Self> {
        map(LOWEST_ADDRESS, Self::IMAGE.len(), libc::PROT_READ | libc::PROT_WRITE | libc::PROT_EXEC)?;
        map(COUNTS_ADDRESS, COUNTS_SIZE, libc::PROT_READ | libc::PROT_WRITE)?;
        Ok(Self(()))
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) {
        assert!(Self::IMAGE.contains(&address) && address as usize + bytes.len() <= COUNTS_ADDRESS);
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), address as usize as *mut u8, bytes.len()) };
    }

    pub fn write_words(&mut self, address: u32, words: &[u32]) {
        (address..).step_by(4).zip(words).for_each(|(address, word)| self.write(address, &word.to_le_bytes()));
    }

    pub fn counts(&self) -> &'static [AtomicU64] {
        unsafe { slice::from_raw_parts(COUNTS_ADDRESS as *const AtomicU64, COUNTS_SIZE / size_of::<u64>()) }
    }
}

pub fn math_function(name: &str) -> Option<u64> {
    let name = CString::new(name).ok()?;
    let library = ptr::NonNull::new(unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_NOW) })?;
    Some(unsafe { libc::dlsym(library.as_ptr(), name.as_ptr()) } as u64).filter(|&address| address != 0)
}

/// What the program calls back.
pub trait Hooks {
    /// A method's counter has run out on entry, or it has no code yet. Gives where to go on.
    fn entered(&mut self, method: u32) -> u32;
    /// A method's counter has run out in a loop. Gives the code that takes over the frame, or 0.
    fn looped(&mut self, header: u32) -> u32;
    fn exiting(&mut self);
}

/// C functions that take a number, and then what is in the word at `state`.
#[derive(Clone, Copy)]
pub struct HookAddresses {
    pub entered: u64,
    pub looped: u64,
    pub exiting: u64,
    pub state: u32,
}

impl HookAddresses {
    pub fn of<H: Hooks>(state: u32) -> Self {
        extern "C" fn entered<H: Hooks>(method: u32, hooks: &mut H) -> u64 {
            hooks.entered(method).into()
        }
        extern "C" fn looped<H: Hooks>(header: u32, hooks: &mut H) -> u64 {
            hooks.looped(header).into()
        }
        extern "C" fn exiting<H: Hooks>(_: u32, hooks: &mut H) {
            hooks.exiting();
        }
        let [entered, looped, exiting] =
            [entered::<H> as *const (), looped::<H> as *const (), exiting::<H> as *const ()].map(|it| it as u64);
        Self { entered, looped, exiting, state }
    }
}

/// Gives the program a stack such as the kernel would, and calls `start` with it. `addresses` must be of `H`.
pub fn start<H: Hooks>(
    hooks: &mut H,
    addresses: HookAddresses,
    start: u32,
    command_line: &[OsString],
    variables: &[(OsString, OsString)],
) -> io::Error {
    // The lower half is a guard that no frame can step over.
    let guard = match map(0, 2 * STACK_SIZE, libc::PROT_READ | libc::PROT_WRITE) {
        Ok(guard) => guard,
        Err(error) => return error,
    };
    let text = |text: OsString| CString::new(text.into_vec()).expect("it came from C").into_raw() as usize;
    let environment =
        env::vars_os().chain(variables.iter().cloned()).map(|(name, value)| text([name, value].join("=".as_ref())));
    let arguments = command_line.iter().cloned().map(text);
    let words: Vec<_> =
        [command_line.len()].into_iter().chain(arguments).chain([0]).chain(environment).chain([0; 3]).collect();
    let top = (guard + 2 * STACK_SIZE - size_of_val(&words[..])) & !15;
    unsafe {
        libc::mprotect(guard as *mut c_void, STACK_SIZE, libc::PROT_NONE);
        ptr::copy_nonoverlapping(words.as_ptr(), top as *mut usize, words.len());
        (addresses.state as usize as *mut *mut H).write(hooks);
        mem::transmute::<usize, extern "C" fn(usize) -> !>(start as usize)(top)
    }
}
