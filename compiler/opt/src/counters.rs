//! Instrumentation: where counters go, and what their counts then say.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use dashmap::DashMap;
use itertools::Itertools;
use pgoc_abi::{COUNTS_ADDRESS, Histogram};
use pgoc_analysis::{Dispatch, Target, virtual_target};
use pgoc_estimate::Measurements;
use pgoc_ir::{Block, Body, Cfg, Kind, Op, Symbol, Value};
use pgoc_types::{CallPoint, Method};
use rustc_hash::{FxBuildHasher, FxHashMap};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Instrumentation {
    /// Each method's blocks and call targets, wherever it is inlined, as a JIT's instrumented tier has them.
    Profile,
    /// What happens at each call of the finished code.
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
    /// The entry of a compiled method.
    Entry(Method),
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
    /// A direct call of this method was made, since it was not inlined.
    Call(Method),
}

const HISTOGRAM_WORDS: usize = size_of::<Histogram>() / size_of::<u64>();

/// Gives each counter its words.
pub struct Counters {
    pub instrumentation: Instrumentation,
    first_words: DashMap<Counter, u32, FxBuildHasher>,
    word_count: AtomicU32,
}

/// The values of the counters. The program may still be running.
pub struct Counts<'a> {
    pub counters: &'a Counters,
    pub words: &'a [AtomicU64],
    /// The methods and descriptors, by address.
    pub symbols: &'a FxHashMap<u64, Symbol>,
    pub is_complete: bool,
}

impl Counts<'_> {
    fn words_from(&self, counter: Counter) -> impl Iterator<Item = u64> {
        let first = self.counters.first_words.get(&counter).map_or(self.words.len(), |first| *first as usize);
        self.words[first..].iter().map(|word| word.load(Ordering::Relaxed))
    }

    pub fn get(&self, counter: Counter) -> u64 {
        self.words_from(counter).next().unwrap_or(0)
    }

    /// The IL offset of each call in a prepared body, and how often its block ran. It requires
    /// [`Instrumentation::Profile`].
    pub fn calls_in(&self, method: Method, body: &Body) -> Vec<(u32, u64)> {
        let (cfg, mut calls) = (Cfg::new(body), Vec::new());
        for &block in &cfg.order {
            let runs = self.block_runs(method, unprotected(body, &cfg, block).as_u32());
            let in_block = body.blocks[block].operations.iter().filter_map(|&value| body.op(value).as_call());
            calls.extend(in_block.map(|call| (call.site.il_offset, runs)));
        }
        calls
    }
}

impl Measurements for Counts<'_> {
    fn block_runs(&self, method: Method, block: u32) -> u64 {
        self.get(Counter::Block(method, block))
    }

    fn histogram(&self, point: CallPoint, callee: Dispatch) -> Vec<(Target, u64)> {
        let target = |address| match (callee, self.symbols.get(&address)?) {
            (Dispatch::Delegate(_), &Symbol::Code(entry)) => Some(Target { entry, class: None }),
            (Dispatch::Virtual(selector, _), &Symbol::Descriptor(class)) => {
                Some(Target { entry: virtual_target(class, selector)?, class: Some(class) })
            }
            _ => None,
        };
        let entries = self.words_from(Counter::Targets(point, callee)).take(HISTOGRAM_WORDS).tuples();
        entries.filter(|&(_, count)| count > 0).filter_map(|(address, count)| Some((target(address)?, count))).collect()
    }

    fn is_complete(&self) -> bool {
        self.is_complete
    }
}

impl Counters {
    pub fn new(instrumentation: Instrumentation) -> Self {
        Self { instrumentation, first_words: DashMap::default(), word_count: AtomicU32::new(0) }
    }

    pub fn word_count(&self) -> usize {
        self.word_count.load(Ordering::Relaxed) as usize
    }

    pub(crate) fn address(&self, counter: Counter) -> u32 {
        let words = if let Counter::Targets(..) = counter { HISTOGRAM_WORDS as u32 } else { 1 };
        let first =
            *self.first_words.entry(counter).or_insert_with(|| self.word_count.fetch_add(words, Ordering::Relaxed));
        COUNTS_ADDRESS as u32 + first * size_of::<u64>() as u32
    }

    /// Adds the counters of [`Instrumentation::Profile`] to a prepared body.
    pub fn instrument(&self, body: &mut Body, method: Method) {
        let cfg = Cfg::new(body);
        for &block in &cfg.order {
            let home = unprotected(body, &cfg, block);
            if home == block {
                let count = body.create(Op::Count(self.address(Counter::Block(method, block.as_u32()))), None);
                body.blocks[block].operations.insert(0, count);
            }
            for value in body.blocks[block].operations.clone() {
                let Some((call, dispatch)) =
                    body.op(value).as_call().and_then(|call| Some((call, Dispatch::of(call)?)))
                else {
                    continue;
                };
                let counter =
                    self.address(Counter::Targets(CallPoint { method, il_offset: call.site.il_offset }, dispatch));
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
