//! Reuses a method's machine code in later builds of one program.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use dashmap::DashMap;
use pgoc_ir::{Body, Op};
use pgoc_types::Method;
use rustc_hash::FxBuildHasher;

use crate::Error;
use crate::dispatch::{Dispatch, TypeTest};
use crate::lower::Compiled;

#[derive(Default)]
pub struct EarlierMachineCode {
    /// `None` if there will be no later build.
    versions: Option<DashMap<Method, Vec<Version>, FxBuildHasher>>,
    saved: Mutex<Duration>,
}

/// Code is a function of the body, and of how its type tests are made.
struct Version {
    body: Body,
    tests: Vec<TypeTest>,
    compiled: Compiled,
    elapsed: Duration,
}

impl EarlierMachineCode {
    pub fn keeping() -> Self {
        Self { versions: Some(DashMap::default()), ..Self::default() }
    }

    pub(crate) fn get_or_compile(
        &self,
        method: Method,
        body: &Body,
        dispatch: &Dispatch,
        compile: impl FnOnce() -> Result<Compiled, Error>,
    ) -> Result<Compiled, Error> {
        let Some(versions) = &self.versions else { return compile() };
        let test = |&value| {
            if let Op::IsInstance(_, ty) | Op::CastCheck(_, ty) = *body.op(value) {
                Some(dispatch.test(ty))
            } else {
                None
            }
        };
        let tests: Vec<_> = body.blocks.values().flat_map(|block| &block.operations).filter_map(test).collect();
        if let Some(known) = versions.get(&method)
            && let Some(same) = known.iter().rfind(|it| it.tests == tests && it.body == *body)
        {
            *self.saved.lock().expect("nothing panics while it is held") += same.elapsed;
            return Ok(same.compiled.clone());
        }
        let (start, compiled) = (Instant::now(), compile()?);
        versions.entry(method).or_default().push(Version {
            body: body.clone(),
            tests,
            compiled: compiled.clone(),
            elapsed: start.elapsed(),
        });
        Ok(compiled)
    }

    /// The time that reuse has saved since this was last asked.
    pub fn take_saved_time(&self) -> Duration {
        std::mem::take(&mut self.saved.lock().expect("nothing panics while it is held"))
    }
}
