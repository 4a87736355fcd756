//! The targets that the closed world allows at a site, with no regard to how values flow.

use itertools::Itertools;
use pgoc_contract::Matching;
use pgoc_ir::{Call, Callee};
use pgoc_types::{Method, Type};

use crate::matching::matches;
use crate::{BoundTarget, Reach, multicast_selector};

/// How an indirect call finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dispatch {
    /// Names the `Invoke` method.
    Delegate(Method),
    /// Names the slot, and a type that the receiver is known to have.
    Virtual(Method, Type),
}

impl Dispatch {
    /// `None` for a direct call, or one through a pointer.
    pub fn of(call: &Call) -> Option<Self> {
        match call.callee {
            Callee::Virtual(selector) => Some(Self::Virtual(selector, call.site.receiver.unwrap_or(selector.owner()))),
            Callee::Delegate(invoke) => Some(Self::Delegate(invoke)),
            _ => None,
        }
    }

    pub fn callee(self) -> Method {
        let (Self::Delegate(callee) | Self::Virtual(callee, _)) = self;
        callee
    }
}

/// What an indirect call can turn out to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The entry point, which takes the receiver or the delegate's target first.
    pub entry: Method,
    /// The receiver's class. `None` for a delegate, whose guard compares entry points.
    pub class: Option<Type>,
}

impl Reach {
    /// The entry points that a delegate made there can have.
    pub fn entries_of(&self, bound: BoundTarget) -> Vec<Method> {
        match bound {
            BoundTarget::Entry(entry) => vec![entry],
            BoundTarget::Selector(selector) => self.targets(selector).iter().map(|&(_, it)| it).unique().collect(),
            BoundTarget::Unknown => Vec::new(),
        }
    }

    /// Every class that the receiver can have, or every method that is seen in a delegate of a fitting type.
    pub fn possible_targets(&self, dispatch: Dispatch) -> Vec<Target> {
        self.matching_targets(dispatch, Matching::DelegateType)
    }

    /// Signatures say nothing more about classes, so the level matters only for delegates.
    pub fn matching_targets(&self, dispatch: Dispatch, level: Matching) -> Vec<Target> {
        match dispatch {
            Dispatch::Virtual(selector, bound) => {
                let narrower = if selector.owner().casts_to(bound) { selector.owner() } else { bound };
                let target = |class| self.target(class, selector).map(|entry| Target { entry, class: Some(class) });
                self.instances_of(narrower).into_iter().filter_map(target).collect()
            }
            Dispatch::Delegate(invoke) => {
                let bound = match level {
                    Matching::DelegateType => self.bound_to(invoke.owner()),
                    _ => self.bound_by_delegate.values().flatten().copied().collect(),
                };
                let entries = bound
                    .into_iter()
                    .flat_map(|target| self.entries_of(target))
                    .filter(|&entry| matches(level, invoke, entry));
                entries.unique().map(|entry| Target { entry, class: None }).collect()
            }
        }
    }

    /// What is bound to that delegate type, or to one that variance converts to it.
    fn bound_to(&self, delegate: Type) -> Vec<BoundTarget> {
        self.instances_of(delegate).iter().filter_map(|it| self.bound_by_delegate.get(it)).flatten().copied().collect()
    }

    /// The one entry point that every delegate which can reach the call has. Null is checked for as in any call.
    pub fn proved_entry(&self, invoke: Method) -> Option<Method> {
        // Any delegate could have been combined, if the program can combine delegates at all.
        if !self.targets(multicast_selector(invoke.universe()).ok()?).is_empty() {
            return None;
        }
        let bound = self.bound_to(invoke.owner());
        let only = bound.iter().flat_map(|&target| self.entries_of(target)).all_equal_value().ok()?;
        (!bound.contains(&BoundTarget::Unknown) && matches(Matching::Erased, invoke, only)).then_some(only)
    }
}
