//! Assigns virtual slots and cast bits, knowing every class that has instances.
//!
//! Class, interface and generic virtual methods are all dispatched alike, through one table after the descriptor. Two
//! selectors share a slot if no class answers both.

use std::cmp::Reverse;

use cranelift_entity::{EntitySet, entity_impl};
use itertools::Itertools;
use pgoc_abi::Descriptor;
use pgoc_analysis::Reach;
use pgoc_types::{Method, Type};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Slot(u32);
entity_impl!(Slot);

/// How to tell whether an object is an instance of some type.
#[derive(Clone, Copy, PartialEq)]
pub enum TypeTest {
    Never,
    Exactly(Type),
    Bit(u32),
}

#[derive(Default)]
pub struct ClassTables {
    /// By offset from the descriptor.
    pub slots: Vec<(u32, Method)>,
    pub cast_bits: Vec<u32>,
}

#[derive(Default)]
pub struct Dispatch {
    offsets: FxHashMap<Method, u32>,
    tests: FxHashMap<Type, TypeTest>,
    classes: FxHashMap<Type, ClassTables>,
    pub cast_bit_count: u32,
}

impl Dispatch {
    /// Slots and bits are placed by what the scan found, so that they do not move with the knobs. The tables hold only
    /// what is `kept` after optimization.
    pub fn new(scanned: &Reach, kept: &Reach) -> Self {
        let mut dispatch = Self::default();
        let mut taken = FxHashMap::<Type, EntitySet<Slot>>::default();
        // Selectors that many classes answer are the hardest to place.
        for selector in scanned.selectors().sorted_by_key(|&selector| Reverse(scanned.targets(selector).len())) {
            let classes = || scanned.targets(selector).iter().map(|&(class, _)| class);
            let is_free = |&slot: &Slot| classes().all(|class| taken.get(&class).is_none_or(|it| !it.contains(slot)));
            let slot = (0..).map(Slot).find(is_free).expect("slots do not run out");
            classes().for_each(|class| _ = taken.entry(class).or_default().insert(slot));
            let offset = size_of::<Descriptor>() as u32 + 8 * slot.0;
            dispatch.offsets.insert(selector, offset);
            for &(class, target) in kept.targets(selector) {
                dispatch.classes.entry(class).or_default().slots.push((offset, target));
            }
        }

        for &tested in &scanned.type_tests {
            let bit = dispatch.cast_bit_count;
            dispatch.cast_bit_count += u32::from(scanned.instances_of(tested).len() > 1);
            let classes =
                kept.instances_of(tested).into_iter().filter(|class| scanned.instances.contains(class)).collect_vec();
            let test = match classes[..] {
                [] => TypeTest::Never,
                [only] => TypeTest::Exactly(only),
                _ => {
                    classes.iter().for_each(|&class| dispatch.classes.entry(class).or_default().cast_bits.push(bit));
                    TypeTest::Bit(bit)
                }
            };
            dispatch.tests.insert(tested, test);
        }
        dispatch
    }

    /// From the descriptor. Here and in `test`, what the scan did not see is in code that cannot run.
    pub fn slot_offset(&self, selector: Method) -> u32 {
        self.offsets.get(&selector).copied().unwrap_or(0)
    }

    pub fn test(&self, ty: Type) -> TypeTest {
        self.tests.get(&ty).copied().unwrap_or(TypeTest::Never)
    }

    pub fn tables(&self, class: Type) -> Option<&ClassTables> {
        self.classes.get(&class)
    }
}

/// Where a cast bit lies: the byte's offset from the descriptor, and the mask within it.
pub fn cast_bit_position(bit: u32) -> (i32, u8) {
    (-1 - (bit / 8) as i32, 1 << (bit % 8))
}
