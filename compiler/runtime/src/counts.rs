//! The counts of an instrumented program.

use core::ffi::CStr;

use pgoc_abi::{COUNTS_ADDRESS, Histogram};

use crate::system;

pub fn map(path: &CStr) {
    if system::share_file(path, COUNTS_ADDRESS).is_none() {
        system::abort("Cannot map the file that PGOC_COUNTS names.\n");
    }
}

pub fn add(histogram: &mut Histogram, address: u64) {
    let first = (address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as usize;
    for position in first..first + histogram.len() {
        let entry = &mut histogram[position % histogram.len()];
        if entry[0] == address || entry[1] == 0 {
            *entry = [address, entry[1] + 1];
            return;
        }
    }
}
