//! What is known about a whole program before any knob is read, and what is worked out from it for several builds.

use std::sync::{Arc, Mutex, OnceLock};

use itertools::Itertools;
use pgoc_analysis::{Dispatch, Reach};
use pgoc_contract::{Knobs, Stage};
use pgoc_ir::{Body, Callee, Cfg, Imported};
use pgoc_types::il::MethodIl;
use pgoc_types::{CallPoint, Method};

use crate::FxIndexMap;
use crate::outline::Outline;

pub struct Survey {
    pub reach: Reach,
    /// In the order of `reach`.
    pub(crate) methods: FxIndexMap<Method, Summary>,
}

/// The live code of one method.
pub struct Summary {
    pub(crate) imported: Arc<Imported>,
    /// `None` if its code does not come from IL.
    pub(crate) il: Option<&'static MethodIl>,
    /// In order of IL offset.
    pub(crate) calls: Vec<CallSummary>,
    outline: OnceLock<Outline>,
}

#[derive(Clone, Copy)]
pub(crate) struct CallSummary {
    pub il_offset: u32,
    pub called: Called,
    pub is_cold: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Called {
    Direct(Method),
    Indirect(Dispatch),
}

impl Called {
    pub fn callee(self) -> Method {
        match self {
            Self::Direct(callee) => callee,
            Self::Indirect(dispatch) => dispatch.callee(),
        }
    }
}

impl Survey {
    /// Takes a summary for each reachable method, in order.
    pub fn new(reach: Reach, summaries: Vec<Summary>) -> Self {
        let methods = reach.methods().zip(summaries).collect();
        Self { reach, methods }
    }

    /// With whether each is cold.
    pub(crate) fn indirect_calls(&self) -> impl Iterator<Item = (CallPoint, Dispatch, bool)> {
        let calls = self.methods.iter().flat_map(|(&method, summary)| summary.calls.iter().map(move |it| (method, it)));
        calls.filter_map(|(method, &CallSummary { il_offset, called, is_cold })| match called {
            Called::Indirect(dispatch) => Some((CallPoint { method, il_offset }, dispatch, is_cold)),
            Called::Direct(_) => None,
        })
    }
}

impl Summary {
    pub fn new(method: Method, imported: Arc<Imported>) -> Self {
        let (body, cfg) = (&imported.body, Cfg::new(&imported.body));
        // In a method that always throws, nothing is colder than anything else.
        let cold = Some(cfg.cold_blocks(body)).filter(|cold| !cold.contains(Body::ENTRY)).unwrap_or_default();
        let mut calls = Vec::new();
        for &block in &cfg.order {
            for call in body.operations(&[block]).filter_map(|(_, op)| op.as_call()) {
                let called = match call.callee {
                    Callee::Direct(callee) => Some(Called::Direct(callee)),
                    _ => Dispatch::of(call).map(Called::Indirect),
                };
                let (il_offset, is_cold) = (call.site.il_offset, cold.contains(block));
                calls.extend(called.map(|called| CallSummary { il_offset, called, is_cold }));
            }
        }
        // A `finally` has a copy for each way out, and only some of those are cold.
        calls.sort_by_key(|call| (call.il_offset, call.is_cold));
        let calls = calls.into_iter().unique_by(|call| (call.il_offset, call.called)).collect();
        let il = method.il().ok().flatten().filter(|_| !imported.is_reached.is_empty());
        Self { imported, il, calls, outline: OnceLock::new() }
    }

    pub(crate) fn calls_at(&self, il_offset: u32) -> impl Iterator<Item = &CallSummary> {
        let first = self.calls.partition_point(|call| call.il_offset < il_offset);
        self.calls[first..].iter().take_while(move |call| call.il_offset == il_offset)
    }

    pub(crate) fn outline(&self) -> &Outline {
        let leads_to_throw = |offset| self.calls_at(offset).next().is_some_and(|first| first.is_cold);
        let read = |il| Outline::new(il, &self.imported.is_reached, leads_to_throw);
        self.outline.get_or_init(|| self.il.map_or_else(Outline::straight, read))
    }
}

/// The latest result of one stage, which serves as long as the knobs that led to it stay the same.
pub(crate) struct Latest<T>(Mutex<Option<(Vec<String>, Arc<T>)>>);

impl<T> Default for Latest<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Latest<T> {
    pub fn get(&self, knobs: &Knobs, stage: Stage, compute: impl FnOnce() -> T) -> Arc<T> {
        let (key, mut latest) = (knobs.through(stage), self.0.lock().expect("a panic ends the compiler"));
        latest.take_if(|(known, _)| *known != key);
        latest.get_or_insert_with(|| (key, Arc::new(compute()))).1.clone()
    }
}
