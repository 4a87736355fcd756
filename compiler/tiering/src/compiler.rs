//! The thread that compiles hot methods, with the same optimizer as a build.

use std::io;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::thread::{Builder, Scope};
use std::time::{Duration, Instant};

use pgoc_codegen::resident::{Compiled, Workspace, compile, isa};
use pgoc_opt::{Inliner, LoopEntry, Variant};
use pgoc_types::Method;

use crate::Shared;
use crate::trace::{self, Tier};

/// As for a build. Untouched stack costs nothing.
const STACK_SIZE: usize = 256 << 20;

pub enum Version {
    /// It goes on counting, because the profile covers less than one whole call.
    Provisional,
    Final,
    /// By the engine's number for the loop.
    FromLoop(u32, Box<LoopEntry>),
}

pub struct Finished {
    pub version: Version,
    pub compiled: Compiled,
    pub guards: u32,
    pub inlines: usize,
    pub elapsed: Duration,
}

/// Jobs are done in the order in which they were queued.
pub struct Compiler {
    jobs: Sender<(Method, Version)>,
    results: Receiver<Finished>,
    /// The jobs that are queued and not yet collected, and since when there have been any.
    outstanding: usize,
    busy_since: Instant,
    earlier_busy_time: Duration,
}

impl Compiler {
    pub fn spawn<'s>(
        scope: &'s Scope<'s, '_>,
        shared: &'s Shared<'_>,
        inliner: &'s Inliner<'_>,
        verify: bool,
    ) -> io::Result<Self> {
        let ((jobs, queue), (done, results)) = (mpsc::channel::<(Method, Version)>(), mpsc::channel());
        Builder::new().name("tiered compiler".into()).stack_size(STACK_SIZE).spawn_scoped(scope, move || {
            let (isa, mut workspace) = (isa(verify), Workspace::default());
            for (method, version) in queue {
                let start = Instant::now();
                let counters = shared.counters.filter(|_| matches!(version, Version::Provisional));
                let loop_entry = if let Version::FromLoop(_, entry) = &version { Some(&**entry) } else { None };
                let mut optimized =
                    inliner.optimize(method, Variant { counters, loop_entry, kept_whole: Some(&shared.traced) });
                if shared.traced.contains(&method) {
                    trace::mark(
                        Arc::make_mut(&mut optimized.body),
                        method,
                        loop_entry.map_or(Tier::Compiled, |_| Tier::Replacing),
                    );
                }
                match compile(&*isa, &mut workspace, &shared.dispatch, method, &optimized.body) {
                    Ok(compiled) => {
                        let (guards, inlines) = (optimized.guards, optimized.log.inline_count());
                        _ = done.send(Finished { version, compiled, guards, inlines, elapsed: start.elapsed() });
                    }
                    Err(error) => crate::engine::fail(error),
                }
            }
        })?;
        Ok(Self { jobs, results, outstanding: 0, busy_since: Instant::now(), earlier_busy_time: Duration::ZERO })
    }

    pub fn queue(&mut self, method: Method, version: Version) {
        if self.outstanding == 0 {
            self.busy_since = Instant::now();
        }
        self.outstanding += 1;
        self.jobs.send((method, version)).expect("the compiler's thread is alive");
    }

    /// For how long there have been jobs outstanding, up to now.
    pub fn busy_time(&self) -> Duration {
        self.earlier_busy_time + if self.outstanding > 0 { self.busy_since.elapsed() } else { Duration::ZERO }
    }

    fn collect(&mut self, finished: Finished) -> Finished {
        if self.outstanding == 1 {
            self.earlier_busy_time = self.busy_time();
        }
        self.outstanding -= 1;
        finished
    }

    pub fn wait(&mut self) -> Finished {
        self.collect(self.results.recv().expect("the compiler's thread is alive"))
    }

    pub fn poll(&mut self) -> Option<Finished> {
        self.results
            .try_recv()
            .inspect_err(|&cause| assert_eq!(cause, TryRecvError::Empty, "the compiler's thread is alive"))
            .ok()
            .map(|finished| self.collect(finished))
    }
}
