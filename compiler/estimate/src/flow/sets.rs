//! The sets of objects, and the queue of those that have grown.

use std::mem;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use pgoc_contract::Knobs;
use pgoc_types::Type;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Object, ObjectData};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Set(u32);
entity_impl!(Set);

/// Something that has happened to a set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Event {
    Added(Object),
    Saturated,
}

struct SetData<Use> {
    declared: Type,
    /// Nothing follows a saturation.
    events: SmallVec<[Event; 2]>,
    /// How many of the events its uses have been told of.
    told: usize,
    uses: Vec<Use>,
}

/// A `Use` says what to do about each event of a set.
pub struct Sets<Use> {
    pub objects: PrimaryMap<Object, ObjectData>,
    numbers: FxHashMap<ObjectData, Object>,
    /// The same object with any origin.
    kinds: SecondaryMap<Object, Option<Object>>,
    sets: PrimaryMap<Set, SetData<Use>>,
    casts: FxHashMap<(Type, Type), bool>,
    grown: Vec<Set>,
    max_kinds: usize,
    max_origins: usize,
}

impl<Use: Copy> Sets<Use> {
    pub fn new(knobs: &Knobs) -> Self {
        let (objects, numbers, kinds, sets, casts, grown) = Default::default();
        let (max_kinds, max_origins) = (knobs.flow_max_targets.get() as usize, knobs.flow_max_origins.get() as usize);
        Self { objects, numbers, kinds, sets, casts, grown, max_kinds, max_origins }
    }

    pub fn object(&mut self, data: ObjectData) -> Object {
        if let Some(&known) = self.numbers.get(&data) {
            return known;
        }
        let object = self.objects.push(data);
        self.numbers.insert(data, object);
        self.kinds[object] = Some(self.object(ObjectData { origin: None, ..data }));
        object
    }

    pub fn new_set(&mut self, declared: Type) -> Set {
        self.sets.push(SetData { declared, events: SmallVec::new(), told: 0, uses: Vec::new() })
    }

    pub fn declared(&self, set: Set) -> Type {
        self.sets[set].declared
    }

    pub fn is_empty(&self, set: Set) -> bool {
        self.sets[set].events.is_empty()
    }

    pub fn casts_to(&mut self, object: Object, ty: Type) -> bool {
        let class = self.objects[object].class;
        class == ty || *self.casts.entry((class, ty)).or_insert_with(|| class.casts_to(ty))
    }

    /// Adds an object if the set can hold it, or saturates the set.
    pub fn add(&mut self, set: Set, event: Event) {
        let events = &self.sets[set].events;
        if events.last() == Some(&Event::Saturated) || events.contains(&event) {
            return;
        }
        let Event::Added(object) = event else { return self.record(set, event) };
        if !self.casts_to(object, self.sets[set].declared) {
            return;
        }
        let events = &self.sets[set].events;
        let kinds = || events.iter().map(|&it| if let Event::Added(held) = it { self.kinds[held] } else { None });
        let kind = self.kinds[object].expect("every object has a kind");
        let alike = kinds().filter(|&it| it == Some(kind)).count();
        if object != kind && alike >= self.max_origins {
            self.add(set, Event::Added(kind));
        } else if alike == 0
            && events.len() >= self.max_kinds
            && itertools::Itertools::unique(kinds()).count() >= self.max_kinds
        {
            self.record(set, Event::Saturated);
        } else {
            self.record(set, event);
        }
    }

    fn record(&mut self, set: Set, event: Event) {
        let data = &mut self.sets[set];
        if data.told == data.events.len() {
            self.grown.push(set);
        }
        data.events.push(event);
    }

    /// Adds a use, and gives the events that it has missed.
    pub fn watch(&mut self, set: Set, new: Use) -> SmallVec<[Event; 4]> {
        let data = &mut self.sets[set];
        data.uses.push(new);
        latest(&data.events[..data.told])
    }

    /// The uses of some set, and the events that they have yet to be told of.
    pub fn next_news(&mut self) -> Option<(Vec<Use>, SmallVec<[Event; 4]>)> {
        let data = &mut self.sets[self.grown.pop()?];
        let first = mem::replace(&mut data.told, data.events.len());
        Some((data.uses.clone(), latest(&data.events[first..])))
    }
}

/// A saturation makes what came before it needless.
fn latest(events: &[Event]) -> SmallVec<[Event; 4]> {
    if let [.., Event::Saturated] = events { [Event::Saturated][..].into() } else { events.into() }
}
