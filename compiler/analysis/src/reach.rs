//! Rapid type analysis: which methods can run, and which classes can have instances.
//!
//! An override is reachable once its slot is called *and* its class is constructed. Every method remembers what first
//! needed it, so "why is this in my binary?" is a walk up a tree.

use std::sync::Arc;

use itertools::Itertools;
use pgoc_types::{Core, Method, Type, Universe};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::subtypes::Subtypes;
use crate::{FxIndexMap, FxIndexSet, virtual_target};

/// One thing that a method's code depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Need {
    Method(Method),
    /// A virtual or interface method, by its first declaration.
    Selector(Method),
    /// Instances of a class or array type, or boxes of a struct.
    Instance(Type),
    /// The `System.Type` object, from which the library can make enums and arrays of them.
    TypeObject(Type),
    TypeTest(Type),
    Binding(Binding),
    /// The code has a trap, for this reason.
    Unsupported(Arc<str>),
}

/// A place where a method's address is taken for a delegate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Binding {
    pub delegate: Type,
    pub target: BoundTarget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BoundTarget {
    /// The delegate's entry point: the method, or a stub for it.
    Entry(Method),
    Selector(Method),
    /// Computed at run time.
    Unknown,
}

/// Everything is listed in the order in which it was found, which is the same from run to run.
#[derive(Default)]
pub struct Reach {
    /// With the method that first needed each. Roots have none.
    methods: FxIndexMap<Method, Option<Method>>,
    pub instances: FxIndexSet<Type>,
    selectors: FxIndexMap<Method, Selector>,
    pub type_tests: FxIndexSet<Type>,
    pub(crate) bound_by_delegate: FxIndexMap<Type, FxIndexSet<BoundTarget>>,
    pub traps: Vec<(Method, Arc<str>)>,
    subtypes: Subtypes,
    selectors_by_owner: FxHashMap<Type, Vec<Method>>,
    /// By class and selector.
    resolved: FxHashMap<(Type, Method), Method>,
}

struct Selector {
    first_caller: Option<Method>,
    targets: Vec<(Type, Method)>,
}

impl Reach {
    /// Calls `scan` once for each reachable method, on all cores. `proceed` is asked after each wave of methods, and
    /// its error ends the search.
    pub fn compute<E>(
        universe: Universe,
        roots: impl IntoIterator<Item = Method>,
        scan: impl Fn(Method) -> Vec<Need> + Sync,
        proceed: impl Fn(&Self) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut reach = Self::default();
        // The image holds objects of these classes from the start.
        let frozen = [Core::String, Core::RuntimeType].map(|class| Need::Instance(universe.core(class)));
        roots.into_iter().map(Need::Method).chain(frozen).for_each(|need| reach.add(need, None));

        let mut scanned = 0;
        while scanned < reach.methods.len() {
            let wave = reach.methods().skip(scanned).collect_vec();
            scanned += wave.len();
            let needs: Vec<_> = wave.par_iter().map(|&method| scan(method)).collect();
            for (method, needs) in wave.into_iter().zip(needs) {
                needs.into_iter().for_each(|need| reach.add(need, Some(method)));
            }
            proceed(&reach)?;
        }
        Ok(reach)
    }

    pub fn methods(&self) -> impl ExactSizeIterator<Item = Method> {
        self.methods.keys().copied()
    }

    pub fn selectors(&self) -> impl Iterator<Item = Method> {
        self.selectors.keys().copied()
    }

    /// Each constructed class that a call of `selector` can meet, with the entry point that it reaches.
    pub fn targets(&self, selector: Method) -> &[(Type, Method)] {
        self.selectors.get(&selector).map_or(&[], |selector| &selector.targets)
    }

    /// The constructed classes whose objects are instances of `ty`.
    pub fn instances_of(&self, ty: Type) -> Vec<Type> {
        self.subtypes.classes_of(ty)
    }

    /// What a call of `selector` reaches on an object of that class.
    pub fn target(&self, class: Type, selector: Method) -> Option<Method> {
        self.resolved.get(&(class, selector)).copied().or_else(|| virtual_target(class, selector))
    }

    /// The entry points of all the delegates that are made.
    pub fn bound_entries(&self) -> impl Iterator<Item = Method> {
        self.bound_by_delegate.values().flatten().flat_map(|&bound| self.entries_of(bound))
    }

    /// The calls that lead to `method`, from a root down to itself.
    pub fn chain(&self, method: Method) -> Vec<Method> {
        let mut chain = std::iter::successors(Some(method), |callee| *self.methods.get(callee)?).collect_vec();
        chain.reverse();
        chain
    }

    fn add(&mut self, need: Need, by: Option<Method>) {
        match need {
            Need::Method(method) => _ = self.methods.entry(method).or_insert(by),
            Need::Selector(selector) => self.add_selector(selector, by),
            Need::Instance(class) => self.add_instance(class),
            Need::TypeObject(ty) if ty.is_enum() => self.add_instance(ty.array()),
            Need::TypeObject(_) => {}
            Need::TypeTest(ty) => _ = self.type_tests.insert(ty),
            Need::Binding(binding) => {
                self.bound_by_delegate.entry(binding.delegate).or_default().insert(binding.target);
            }
            Need::Unsupported(reason) => self.traps.extend(by.map(|method| (method, reason))),
        }
    }

    fn add_selector(&mut self, selector: Method, first_caller: Option<Method>) {
        if self.selectors.contains_key(&selector) {
            return;
        }
        self.selectors.insert(selector, Selector { first_caller, targets: Vec::new() });
        let siblings = self.selectors_by_owner.entry(selector.owner()).or_default();
        if siblings.is_empty() {
            self.subtypes.watch(selector.owner());
        }
        siblings.push(selector);
        for class in self.instances_of(selector.owner()) {
            self.connect(class, selector);
        }
    }

    fn add_instance(&mut self, class: Type) {
        if !self.instances.insert(class) {
            return;
        }
        for owner in self.subtypes.add_class(class) {
            for selector in self.selectors_by_owner[&owner].clone() {
                self.connect(class, selector);
            }
        }
        // `System.Array` boxes elements whose type it knows only by descriptor.
        if let Some(element) = class.element().filter(|element| element.is_value_type()) {
            self.add_instance(element.nullable_value().unwrap_or(element));
        }
    }

    fn connect(&mut self, class: Type, selector: Method) {
        if let Some(target) = virtual_target(class, selector) {
            self.resolved.insert((class, selector), target);
            let selector = &mut self.selectors[&selector];
            selector.targets.push((class, target));
            self.methods.entry(target).or_insert(selector.first_caller);
        }
    }
}
