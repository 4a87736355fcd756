//! Where a process has code, and from which files.

use std::fs;
use std::ops::Range;
use std::path::PathBuf;

use itertools::Itertools;

#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub addresses: Range<u64>,
    /// Empty for memory that is no file's.
    pub path: PathBuf,
    /// The place in the file that its first address holds.
    pub offset: u64,
}

/// The executable memory of a process.
#[derive(Default)]
pub struct Mappings(Vec<Mapping>);

impl Mappings {
    /// Adds what the process has mapped by now.
    pub(crate) fn update(&mut self, process: u32) {
        let listing = fs::read(format!("/proc/{process}/maps")).unwrap_or_default();
        for mapping in String::from_utf8_lossy(&listing).lines().filter_map(parse) {
            if !self.0.contains(&mapping) {
                self.0.push(mapping);
            }
        }
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|mapping| &mapping.path).unique()
    }

    pub fn find(&self, address: u64) -> Option<&Mapping> {
        self.0.iter().rfind(|mapping| mapping.addresses.contains(&address))
    }
}

/// Reads a line of `/proc/PID/maps`, if it is about code.
fn parse(line: &str) -> Option<Mapping> {
    let (addresses, access, offset, _device, _inode, path) = line.splitn(6, ' ').collect_tuple()?;
    let (hex, (start, end)) = (|text| u64::from_str_radix(text, 16).ok(), addresses.split_once('-')?);
    let mapping = Mapping { addresses: hex(start)?..hex(end)?, path: path.trim_start().into(), offset: hex(offset)? };
    access.contains('x').then_some(mapping)
}
