//! How often each block of a method runs for one entry to it.
//!
//! Each branch gets its probabilities from the prior, or else by rule: a loop runs a fixed number of times, other branches
//! go each way equally often, and nothing leads to a throw. The weights follow as in Wu and Larus's method.

use pgoc_contract::Knobs;
use pgoc_types::{Method, Origin, Repr, Scalar, Type};
use smallvec::SmallVec;

use crate::outline::Outline;
use crate::prior::Prior;

/// By the blocks of an [`Outline`].
pub(crate) struct Weights {
    pub blocks: Vec<f64>,
    /// One for each successor.
    pub probabilities: Vec<SmallVec<[f64; 2]>>,
}

impl Weights {
    /// `can_take` says whether an edge can be taken, given its block and its position among the successors.
    pub fn estimate(
        method: Method,
        outline: &Outline,
        knobs: &Knobs,
        application_trips: f64,
        can_take: impl Fn(usize, usize) -> bool,
    ) -> Self {
        let prior = Prior::of(method).filter(|_| knobs.library_prior);
        let trips = usual_trips(method, knobs, application_trips);
        let probabilities = outline.blocks.iter().enumerate().map(|(from, block)| {
            let trips = block
                .bound
                .filter(|&it| it > 1)
                .map_or(trips, |it| f64::from(it) + 1.0)
                .min(knobs.max_loop_trips.get());
            let odds = |(arm, &to): (usize, &usize)| match prior
                .and_then(|it| it.probability(block.branch, outline.blocks[to].offset))
            {
                _ if outline.blocks[to].rank.is_none() || !can_take(from, arm) => 0.0,
                Some(trained) => trained,
                None if outline.leaves_loop(from, to) => 1.0 / trips,
                None => 1.0 - 1.0 / trips.max(1.0 + f64::EPSILON),
            };
            normalized(block.successors.iter().enumerate().map(odds).collect())
        });
        let mut weights = Self { blocks: vec![0.0; outline.blocks.len()], probabilities: probabilities.collect() };
        weights.solve(outline, trips, knobs.max_loop_trips.get());
        weights
    }

    /// An endless loop runs `usual_trips` times.
    fn solve(&mut self, outline: &Outline, usual_trips: f64, max_trips: f64) {
        let mut trips = vec![1.0; outline.blocks.len()];
        for found in outline.loops.iter().rev() {
            let leaving = 1.0 - self.spread(outline, &found.blocks, &trips);
            trips[found.blocks[0]] = if leaving < 1e-9 { usual_trips } else { max_trips.min(1.0 / leaving) };
        }
        self.blocks.fill(0.0);
        self.spread(outline, &outline.order, &trips);
    }

    /// Enters a region once, at its first block. Gives how often control comes back there.
    fn spread(&mut self, outline: &Outline, region: &[usize], trips: &[f64]) -> f64 {
        region.iter().for_each(|&block| self.blocks[block] = 0.0);
        self.blocks[region[0]] = 1.0;
        let mut returning = 0.0;
        for &from in region {
            // A nest of loops in contrived IL must not overflow.
            self.blocks[from] = f64::min(self.blocks[from] * trips[from], f32::MAX.into());
            let block = &outline.blocks[from];
            let branches = block.successors.iter().zip(self.probabilities[from].iter().copied());
            for (&to, probability) in branches.chain(block.handlers.iter().map(|handler| (handler, 1.0))) {
                let runs = self.blocks[from] * probability;
                if to == region[0] {
                    returning += runs;
                } else if !outline.is_back_edge(from, to) {
                    self.blocks[to] += runs;
                }
            }
        }
        returning
    }
}

fn normalized(mut odds: SmallVec<[f64; 2]>) -> SmallVec<[f64; 2]> {
    let total: f64 = odds.iter().sum();
    odds.iter_mut().filter(|_| total > 0.0).for_each(|it| *it /= total);
    odds
}

/// Its author has said that its speed does not matter. So it counts as called once, and its loops as running once.
pub(crate) fn is_unoptimized(method: Method) -> bool {
    method.definition().is_some_and(|it| it.is_no_optimization())
}

fn usual_trips(method: Method, knobs: &Knobs, application_trips: f64) -> f64 {
    let assembly = method.assembly();
    let is_core = assembly == method.universe().core_library() || assembly.origin() == Origin::Support;
    let is_primitive = |ty: &Type| matches!(ty.repr(), Repr::Scalar(Scalar::Primitive(_)));
    if is_unoptimized(method) {
        1.0
    } else if assembly.is_application() {
        application_trips
    } else if is_core && method.owner().arguments().iter().chain(method.arguments()).all(is_primitive) {
        knobs.core_loop_trips.get()
    } else {
        knobs.library_loop_trips.get()
    }
}
