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
#[derive(Clone, Copy)]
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
    pub fn new(reach: &Reach) -> Self {
        let mut dispatch = Self::default();
        let mut taken = FxHashMap::<Type, EntitySet<Slot>>::default();
        // Selectors that many classes answer are the hardest to place.
        for selector in reach.selectors().sorted_by_key(|&selector| Reverse(reach.targets(selector).len())) {
            let targets = reach.targets(selector);
            let is_free =
                |&slot: &Slot| targets.iter().all(|(class, _)| taken.get(class).is_none_or(|it| !it.contains(slot)));
            let slot = (0..).map(Slot).find(is_free).expect("slots do not run out");
            let offset = size_of::<Descriptor>() as u32 + 8 * slot.0;
            dispatch.offsets.insert(selector, offset);
            for &(class, target) in targets {
                taken.entry(class).or_default().insert(slot);
                dispatch.classes.entry(class).or_default().slots.push((offset, target));
            }
        }

        for &tested in &reach.type_tests {
            let test = match reach.instances_of(tested)[..] {
                [] => TypeTest::Never,
                [only] => TypeTest::Exactly(only),
                ref classes => {
                    let bit = dispatch.cast_bit_count;
                    dispatch.cast_bit_count += 1;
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
