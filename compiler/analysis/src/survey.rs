//! What is known about a whole program before any knob is read. The dearer parts are worked out when first asked for.

use std::sync::{Arc, OnceLock};

use pgoc_types::{Method, Type};

use crate::flow::Flow;
use crate::frequency::Frequencies;
use crate::{Dispatch, FxIndexMap, Reach};

/// The live code of one method. A *weight* is how often something is estimated to run for each entry to the method.
pub struct Summary {
    /// In order of IL offset.
    pub calls: Vec<CallSummary>,
    /// The classes, boxes and arrays that it makes, with their weights.
    pub allocations: Vec<(Type, f64)>,
    /// For each IL instruction, whether it can run.
    pub is_reached: Arc<[bool]>,
}

#[derive(Clone, Copy)]
pub struct CallSummary {
    pub il_offset: u32,
    pub called: Called,
    pub weight: f64,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Called {
    Direct(Method),
    Indirect(Dispatch),
}

impl Summary {
    pub(crate) fn calls_at(&self, il_offset: u32) -> impl Iterator<Item = &CallSummary> {
        let first = self.calls.partition_point(|call| call.il_offset < il_offset);
        self.calls[first..].iter().take_while(move |call| call.il_offset == il_offset)
    }
}

pub struct Survey {
    pub reach: Reach,
    /// In the order of `reach`.
    pub summaries: FxIndexMap<Method, Summary>,
    flow: OnceLock<Flow>,
    frequencies: OnceLock<Frequencies>,
}

impl Survey {
    /// Takes a summary for each reachable method, in order.
    pub fn new(reach: Reach, summaries: Vec<Summary>) -> Self {
        let summaries = reach.methods().zip(summaries).collect();
        Self { reach, summaries, flow: OnceLock::new(), frequencies: OnceLock::new() }
    }

    pub(crate) fn flow(&self) -> &Flow {
        self.flow.get_or_init(|| Flow::solve(self))
    }

    pub(crate) fn frequencies(&self) -> &Frequencies {
        self.frequencies.get_or_init(|| Frequencies::estimate(self))
    }

    /// How often a method is estimated to be called in one run of the program.
    pub fn frequency(&self, method: Method) -> f64 {
        self.frequencies().of_method(method)
    }
}
