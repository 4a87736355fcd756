//! Whole-program flow of classes and delegate targets, which also gives the call graph.
//!
//! Each parameter, local, result and field has a set of *objects*: classes, and delegates by their entry point. Array
//! elements and other memory behind a reference have one set for each type. A set that grows large *saturates*, and
//! then says no more than the declared type does.
//!
//! A *carrier* is a small object that holds a delegate or the like, as a closure or an iterator does. Carriers are told
//! apart by their *origin*, the calls that made them, and each origin has its own fields. A method is analysed once for
//! each *context*: the calls that pass it such values, or else its receiver's origin. One analysis is an *instance*.
//!
//! A block is read only once control can get there. In the library, that takes an object which passes the type test or
//! the null test before it, so a LINQ operator makes only the iterator that fits its source.
//!
//! The result only ever chooses guesses, which guards check. So it need not be sound, and ignores what array
//! covariance, `Unsafe` and exception handlers can do.

mod calls;
mod carriers;
mod reader;
mod sets;
mod solver;
mod template;

use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use pgoc_analysis::Target;
use pgoc_types::{CallString, Method, Type};
use smallvec::SmallVec;

pub(crate) use self::solver::solve;
use self::template::Template;
use crate::FxIndexMap;

/// What stands for all the objects of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectData {
    pub class: Type,
    /// For a delegate.
    pub entry: Option<Method>,
    /// Of a carrier, or of the carrier that a delegate was made with. `None` stands for any.
    pub origin: Option<CallString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Object(u32);
entity_impl!(Object);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Instance(u32);
entity_impl!(Instance);

pub(crate) struct InstanceData {
    pub method: Method,
    pub context: Option<CallString>,
    /// It has no code, and stands for the calls of a slot or an `Invoke` whose receivers have saturated.
    pub is_dispatcher: bool,
    template: Arc<Template>,
    /// For each block of the method's outline, a bit for each of its first two successors that control cannot go to.
    pub closed_arms: Vec<u8>,
    /// Where each of the template's calls goes.
    links: Vec<SmallVec<[Link; 1]>>,
    /// The objects that it makes, with the block that makes each.
    pub allocations: Vec<(usize, Object)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub callee: Instance,
    /// The receiver that leads there, if the call has a choice.
    pub receiver: Option<Object>,
    /// What a guard would test for. `None` in a direct call, and on the way to a dispatcher.
    pub target: Option<Target>,
}

/// One call of an instance.
pub(crate) struct Call<'a> {
    pub il_offset: u32,
    pub block: usize,
    pub links: &'a [Link],
}

pub(crate) struct Flow {
    pub objects: PrimaryMap<Object, ObjectData>,
    pub instances: PrimaryMap<Instance, InstanceData>,
    /// The instances that something calls.
    pub by_method: FxIndexMap<Method, Vec<Instance>>,
    /// What the runtime calls.
    pub roots: Vec<Instance>,
}

impl InstanceData {
    pub fn calls(&self) -> impl Iterator<Item = Call<'_>> {
        (0..self.links.len()).map(|position| self.call(position))
    }

    pub fn calls_at(&self, il_offset: u32) -> impl Iterator<Item = Call<'_>> {
        self.template.calls_by_offset.get(&il_offset).into_iter().flatten().map(|&position| self.call(position))
    }

    fn call(&self, position: usize) -> Call<'_> {
        let step = &self.template.calls[position];
        Call { il_offset: step.il_offset, block: step.block, links: &self.links[position] }
    }
}
