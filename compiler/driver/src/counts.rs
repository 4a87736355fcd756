//! Runs an instrumented binary, and reads what it counted.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use anyhow::{Context, Result};
use itertools::Itertools;
use pgoc_contract::record::{DirectCall, DirectCounts, SiteCount};
use pgoc_opt::{Counter, Counters, Counts, SiteEvent};

use crate::{BaseDirectory, Build};

pub struct Instrumented {
    pub(crate) build: Build,
    pub(crate) counters: Arc<Counters>,
    pub(crate) base_directory: Option<Arc<BaseDirectory>>,
}

pub struct CountedRun {
    words: Vec<AtomicU64>,
    /// However the program ended, the counts up to then are good.
    pub status: ExitStatus,
}

/// An exit code from 128 up stands for a signal.
pub fn has_crashed(status: ExitStatus) -> bool {
    status.code().is_none_or(|code| code >= 128)
}

impl Instrumented {
    /// The program gets no input, and what it prints on stdout is dropped.
    pub fn run(&self, arguments: &[OsString]) -> Result<CountedRun> {
        self.run_each(&[arguments.into()])
    }

    /// Adds up the counts of one process for each list of arguments. It stops at a run that crashes.
    pub fn run_each(&self, runs: &[Vec<OsString>]) -> Result<CountedRun> {
        let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
        let (binary, counts) = (scratch.path().join("instrumented"), scratch.path().join("counts"));
        OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o700)
            .open(&binary)?
            .write_all(&self.build.executable.bytes)?;
        // An empty file cannot be mapped.
        File::create(&counts)?.set_len((size_of::<u64>() * self.counters.word_count().max(1)) as u64)?;
        let mut status = ExitStatus::default();
        for arguments in runs {
            let mut command = self.build.command(&binary);
            self.base_directory.iter().for_each(|it| it.set_up_counted_run(&mut command));
            command.args(arguments).env("PGOC_COUNTS", &counts).stdin(Stdio::null()).stdout(Stdio::null());
            status = command.status().context("cannot start the instrumented program")?;
            if has_crashed(status) {
                break;
            }
        }
        let words = fs::read(counts)?.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes).into()).collect();
        Ok(CountedRun { words, status })
    }

    pub(crate) fn counts<'a>(&'a self, run: &'a CountedRun) -> Counts<'a> {
        Counts {
            counters: &self.counters,
            words: &run.words,
            symbols: &self.build.executable.symbols,
            is_complete: true,
        }
    }

    /// The sites that ran.
    pub fn sites(&self, run: &CountedRun) -> Vec<SiteCount> {
        let counts = self.counts(run);
        let sites =
            self.build.program.methods.iter().flat_map(|method| method.sites.iter().map(move |site| (method, site)));
        let sites = sites.filter_map(|(optimized, site)| {
            let count = |event| counts.get(Counter::Site(optimized.method, site.key, event));
            let guards = (0..).zip(site.guesses()).filter(|(_, guess)| guess.is_applied());
            let guard_hits: Vec<_> = guards.map(|(position, _)| count(SiteEvent::Hit(position))).collect();
            let misses = count(SiteEvent::Miss);
            let executions = count(SiteEvent::Direct) + guard_hits.iter().sum::<u64>() + misses;
            (executions > 0).then(|| SiteCount {
                method: optimized.method.to_string(),
                inline_path: optimized.inline_path(site.key),
                il_offset: site.key.1,
                executions,
                misses,
                guard_hits,
            })
        });
        sites.collect()
    }

    pub fn direct_counts(&self, run: &CountedRun) -> DirectCounts {
        let (counts, mut direct) = (self.counts(run), DirectCounts::default());
        for optimized in &self.build.program.methods {
            let entries = counts.get(Counter::Entry(optimized.method));
            if entries == 0 {
                continue;
            }
            *direct.methods.entry(optimized.method.to_string()).or_default() += entries;
            let refused = optimized.log.attempts.iter().filter(|it| !it.judgement.is_accepted());
            for (key, callee) in refused.map(|it| ((it.parent.map(|it| it as u32), it.il_offset), it.callee)).unique() {
                let executions = counts.get(Counter::Site(optimized.method, key, SiteEvent::Call(callee.original())));
                direct.calls.extend((executions > 0).then(|| DirectCall {
                    method: optimized.method.to_string(),
                    inline_path: optimized.inline_path(key),
                    source_method: optimized.source_method(key).to_string(),
                    il_offset: key.1,
                    file: optimized.source_line(key).map(|it| it.file.into()),
                    line: optimized.source_line(key).map(|it| it.line),
                    callee: callee.to_string(),
                    executions,
                }));
            }
        }
        direct
    }
}
