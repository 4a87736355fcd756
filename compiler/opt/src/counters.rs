//! Instrumentation: where counters go, and what their counts then say.

use std::sync::Mutex;

use indexmap::IndexSet;
use pgoc_analysis::{CallPoint, Dispatch, Measurements};
use pgoc_ir::{Block, Body, Cfg, Kind, Op, Value, Weight};
use pgoc_types::Method;

use crate::summary::dispatch;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Instrumentation {
    /// Each method's blocks and call targets, wherever it is inlined, as a JIT's instrumented tier has them.
    Profile,
    /// What happens at each indirect call of the finished code.
    Sites,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Counter {
    /// By its number in the prepared body.
    Block(Method, u32),
    /// Counts descriptors or, for a delegate, entry points.
    Targets(CallPoint, Dispatch),
    /// In a compiled method.
    Site(Method, SiteKey, SiteEvent),
}

/// The inline that brought a call, and its IL offset there.
pub type SiteKey = (Option<u32>, u32);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum SiteEvent {
    /// The call became direct with no guard.
    Direct,
    /// By the guess's position.
    Hit(u32),
    Miss,
}

pub struct Counters {
    pub instrumentation: Instrumentation,
    numbered: Mutex<IndexSet<Counter>>,
}

impl Counters {
    pub fn new(instrumentation: Instrumentation) -> Self {
        Self { instrumentation, numbered: Mutex::default() }
    }

    pub fn number(&self, counter: Counter) -> u32 {
        self.numbered.lock().expect("numbering does not panic").insert_full(counter).0 as u32
    }

    pub fn into_list(self) -> Vec<Counter> {
        self.numbered.into_inner().expect("numbering does not panic").into_iter().collect()
    }

    /// Adds the counters of [`Instrumentation::Profile`] to a prepared body.
    pub fn instrument(&self, body: &mut Body, method: Method) {
        let cfg = Cfg::new(body);
        for &block in &cfg.order {
            let home = unprotected(body, &cfg, block);
            if home == block {
                let count = body.create(Op::Count(self.number(Counter::Block(method, block.as_u32()))), None);
                body.blocks[block].operations.insert(0, count);
            }
            for value in body.blocks[block].operations.clone() {
                let Some((call, dispatch)) = body.op(value).as_call().and_then(|call| Some((call, dispatch(call)?)))
                else {
                    continue;
                };
                let counter =
                    self.number(Counter::Targets(CallPoint { method, il_offset: call.site.il_offset }, dispatch));
                let subject = body.create(subject(dispatch, call.arguments[0]), Some(Kind::I64));
                let count = body.create(Op::CountAddress(counter, subject), None);
                insert_before(body, (block, value), home, &[subject, count]);
            }
        }
    }
}

/// What tells apart the targets of a call with that receiver.
pub fn subject(dispatch: Dispatch, receiver: Value) -> Op {
    match dispatch {
        Dispatch::Delegate(_) => Op::DelegateCode(receiver),
        Dispatch::Virtual(..) => Op::DescriptorOf(receiver),
    }
}

/// A protected block has room for one effect, so its counters go into the block before it.
pub fn unprotected(body: &Body, cfg: &Cfg, block: Block) -> Block {
    if cfg.handler(body, block).is_some() { cfg.predecessors[block][0] } else { block }
}

/// Has `inserted` run just before a call. `home` is what [`unprotected`] gives for the call's block.
pub fn insert_before(body: &mut Body, (block, call): (Block, Value), home: Block, inserted: &[Value]) {
    let operations = &mut body.blocks[block].operations;
    let position = operations.iter().position(|&value| value == call).expect("the call is in that block");
    let before: Vec<_> = operations.drain(..position).chain(inserted.iter().copied()).collect();
    let operations = &mut body.blocks[home].operations;
    let position = if home == block { 0 } else { operations.len() };
    operations.splice(position..position, before);
}

/// Gives the calls of a prepared body their measured weights, and makes cold what never ran.
pub fn apply_block_counts(body: &mut Body, method: Method, measurements: &Measurements) {
    let entries = measurements.block_runs(method, Body::ENTRY.as_u32());
    if entries == 0 {
        return;
    }
    let cfg = Cfg::new(body);
    for &block in &cfg.order {
        let runs = measurements.block_runs(method, unprotected(body, &cfg, block).as_u32());
        body.blocks[block].is_cold |= runs == 0;
        for value in body.blocks[block].operations.clone() {
            if let Op::Call(call) = body.op_mut(value) {
                call.site.weight = Some(Weight::new(runs as f64 / entries as f64));
            }
        }
    }
}
