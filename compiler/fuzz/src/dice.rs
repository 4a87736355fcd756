//! Seeded choices. The same seed gives the same choices on every machine.

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;

use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

/// A weight, and a way to make something that may not apply.
pub(crate) type Way<'a, T> = (u32, &'a dyn Fn() -> Option<T>);

/// Shared by reference, so that nested choices can borrow it together.
pub(crate) struct Dice {
    rng: RefCell<ChaCha8Rng>,
    names: Cell<u32>,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: ChaCha8Rng::seed_from_u64(seed).into(), names: 0.into() }
    }

    pub fn bits(&self) -> u64 {
        self.rng.borrow_mut().random()
    }

    pub fn percent(&self, chance: u32) -> bool {
        self.rng.borrow_mut().random_ratio(chance.min(100), 100)
    }

    pub fn range(&self, range: RangeInclusive<usize>) -> usize {
        self.rng.borrow_mut().random_range(range)
    }

    /// Makes a number of things that is in `count`.
    pub fn several<T>(&self, count: RangeInclusive<usize>, make: impl FnMut() -> T) -> Vec<T> {
        std::iter::repeat_with(make).take(self.range(count)).collect()
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items.choose(&mut self.rng.borrow_mut()).expect("there is something to pick").clone()
    }

    pub fn among<T>(&self, items: impl IntoIterator<Item = T>) -> Option<T> {
        let mut items: Vec<_> = items.into_iter().collect();
        let last = items.len().checked_sub(1)?;
        Some(items.swap_remove(self.range(0..=last)))
    }

    /// Tries ways, drawn by weight, until one applies.
    pub fn attempt<T>(&self, ways: &[Way<'_, T>]) -> Option<T> {
        let mut left: Vec<_> = (0..ways.len()).collect();
        loop {
            let chosen = *left.choose_weighted(&mut self.rng.borrow_mut(), |&index| ways[index].0).ok()?;
            if let Some(made) = ways[chosen].1() {
                return Some(made);
            }
            left.retain(|&index| index != chosen);
        }
    }

    /// A name that these dice have not given before.
    pub fn name(&self, letter: char) -> String {
        format!("{letter}{}", self.names.replace(self.names.get() + 1))
    }
}
