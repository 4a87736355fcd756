//! Runs an instrumented binary, and reads what it counted.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::mem::offset_of;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{Command, ExitStatus, Stdio};

use anyhow::{Context, Result};
use pgoc_abi::{AddressCount, PLAIN_COUNTS_OFFSET};
use pgoc_analysis::{Dispatch, Measurements, Target, virtual_target};
use pgoc_contract::record::SiteCount;
use pgoc_ir::Symbol;
use pgoc_opt::{Counter, SiteEvent};
use rustc_hash::FxHashMap;

use crate::Build;

pub struct Counts<'a> {
    build: &'a Build,
    /// As `pgoc_abi` lays them out.
    bytes: Vec<u8>,
    /// However the program ended, the counts up to then are good.
    pub status: ExitStatus,
}

impl<'a> Counts<'a> {
    /// The program gets no input, and what it prints on stdout is dropped.
    pub fn of_run(build: &'a Build, arguments: &[OsString]) -> Result<Self> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let (binary, counts) = (scratch.path().join("instrumented"), scratch.path().join("counts"));
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o700)
            .open(&binary)?
            .write_all(&build.executable.bytes)?;
        File::create(&counts)?
            .set_len((PLAIN_COUNTS_OFFSET + size_of::<u64>() * build.program.counters.len()) as u64)?;
        let mut command = Command::new(&binary);
        command.args(arguments).env("PGOC_COUNTS", &counts).stdin(Stdio::null()).stdout(Stdio::null());
        let status = command.status().context("cannot start the instrumented program")?;
        Ok(Self { build, bytes: fs::read(counts)?, status })
    }

    fn plain(&self) -> impl Iterator<Item = (Counter, u64)> {
        let counts = self.bytes[PLAIN_COUNTS_OFFSET..].as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        self.build.program.counters.iter().copied().zip(counts).filter(|&(_, count)| count > 0)
    }

    fn by_address(&self) -> impl Iterator<Item = AddressCount> {
        fn field<const SIZE: usize>(entry: &[u8], offset: usize) -> [u8; SIZE] {
            *entry[offset..].first_chunk().expect("a field lies within its entry")
        }
        let entries = self.bytes[..PLAIN_COUNTS_OFFSET].chunks(size_of::<AddressCount>()).map(|entry| AddressCount {
            counter: u32::from_le_bytes(field(entry, offset_of!(AddressCount, counter))),
            address: u32::from_le_bytes(field(entry, offset_of!(AddressCount, address))),
            count: u64::from_le_bytes(field(entry, offset_of!(AddressCount, count))),
        });
        entries.filter(|entry| entry.count > 0)
    }

    pub(crate) fn measurements(&self) -> Measurements {
        let mut measurements = Measurements::default();
        for (counter, count) in self.plain() {
            if let Counter::Block(method, block) = counter {
                measurements.add_block_runs(method, block, count);
            }
        }
        let is_counted = |symbol: &Symbol| matches!(symbol, Symbol::Code(_) | Symbol::Descriptor(_));
        let symbols = self.build.executable.symbols.iter().filter(|(symbol, _)| is_counted(symbol));
        let symbols: FxHashMap<_, _> = symbols.map(|(symbol, address)| (*address, symbol)).collect();
        for AddressCount { counter, address, count } in self.by_address() {
            let Some(&Counter::Targets(point, dispatch)) = self.build.program.counters.get(counter as usize) else {
                continue;
            };
            let target = match (dispatch, symbols.get(&address.into())) {
                (Dispatch::Delegate(_), Some(&&Symbol::Code(entry))) => Some(Target { entry, class: None }),
                (Dispatch::Virtual(selector, _), Some(&&Symbol::Descriptor(class))) => {
                    virtual_target(class, selector).map(|entry| Target { entry, class: Some(class) })
                }
                _ => None,
            };
            target.into_iter().for_each(|target| measurements.add_calls(point, target, count));
        }
        measurements
    }

    /// The sites that ran.
    pub fn sites(&self) -> Vec<SiteCount> {
        let counts: FxHashMap<_, _> = self.plain().collect();
        let sites =
            self.build.program.methods.iter().flat_map(|method| method.sites.iter().map(move |site| (method, site)));
        let sites = sites.filter_map(|(optimized, site)| {
            let count = |event| counts.get(&Counter::Site(optimized.method, site.key, event)).copied().unwrap_or(0);
            let guards = (0..).zip(site.guesses()).filter(|(_, guess)| guess.is_applied());
            let guard_hits: Vec<_> = guards.map(|(position, _)| count(SiteEvent::Hit(position))).collect();
            let misses = count(SiteEvent::Miss);
            let executions = count(SiteEvent::Direct) + guard_hits.iter().sum::<u64>() + misses;
            (executions > 0).then(|| SiteCount {
                method: optimized.method.to_string(),
                inline_path: optimized.inline_path(site),
                il_offset: site.key.1,
                executions,
                misses,
                guard_hits,
            })
        });
        sites.collect()
    }
}
