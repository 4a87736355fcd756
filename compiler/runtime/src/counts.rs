//! The counts of an instrumented program.

use core::ffi::CStr;

use pgoc_abi::{ADDRESS_COUNT_CAPACITY, AddressCount, COUNTS_ADDRESS};

use crate::system;

pub fn map(path: &CStr) {
    if system::share_file(path, COUNTS_ADDRESS).is_none() {
        system::abort("Cannot map the file that PGOC_COUNTS names.\n");
    }
}

/// A count that finds no room near its place in the table is dropped.
pub fn add(counter: u32, address: u32) {
    const MAX_PROBES: usize = 64;
    let table = unsafe { &mut *(COUNTS_ADDRESS as *mut [AddressCount; ADDRESS_COUNT_CAPACITY]) };
    let hash = (u64::from(counter) << 32 | u64::from(address)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let first = (hash >> (u64::BITS - ADDRESS_COUNT_CAPACITY.ilog2())) as usize;
    for position in first..first + MAX_PROBES {
        let entry = &mut table[position % ADDRESS_COUNT_CAPACITY];
        if entry.count == 0 || (entry.counter, entry.address) == (counter, address) {
            *entry = AddressCount { counter, address, count: entry.count + 1 };
            return;
        }
    }
}
