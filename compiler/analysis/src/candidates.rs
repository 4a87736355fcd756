//! The targets that the closed world allows at a site, with no regard to how values flow.

use itertools::Itertools;
use pgoc_contract::Matching;
use pgoc_types::{Method, Type};

use crate::matching::matches;
use crate::{BoundTarget, Dispatch, Reach, Target, multicast_selector};

impl Reach {
    /// The entry points that a delegate made there can have.
    pub(crate) fn entries_of(&self, bound: BoundTarget) -> Vec<Method> {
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
    pub(crate) fn matching_targets(&self, dispatch: Dispatch, level: Matching) -> Vec<Target> {
        match dispatch {
            Dispatch::Virtual(selector, bound) => {
                let fitting = self.targets(selector).iter().filter(|(class, _)| class.casts_to(bound));
                fitting.map(|&(class, entry)| Target { entry, class: Some(class) }).collect()
            }
            Dispatch::Delegate(invoke) => {
                let is_candidate =
                    |delegate: Type| level != Matching::DelegateType || delegate.casts_to(invoke.owner());
                let bound = self.bound_by_delegate.iter().filter(|&(&delegate, _)| is_candidate(delegate));
                let entries =
                    bound.flat_map(|(_, targets)| targets).flat_map(|&target| self.entries_of(target)).unique();
                entries
                    .filter(|&entry| matches(level, invoke, entry))
                    .map(|entry| Target { entry, class: None })
                    .collect()
            }
        }
    }

    /// The one entry point that every delegate which can reach the call has. Null is checked for as in any call.
    pub(crate) fn proved_entry(&self, invoke: Method) -> Option<Method> {
        // Any delegate could have been combined, if the program can combine delegates at all.
        if !self.targets(multicast_selector(invoke.universe()).ok()?).is_empty() {
            return None;
        }
        // Variance lets a delegate of another type reach the site.
        let fitting = self.bound_by_delegate.iter().filter(|(delegate, _)| delegate.casts_to(invoke.owner()));
        let bound = fitting.flat_map(|(_, targets)| targets).copied().collect_vec();
        let only = bound.iter().flat_map(|&target| self.entries_of(target)).all_equal_value().ok()?;
        (!bound.contains(&BoundTarget::Unknown) && matches(Matching::Erased, invoke, only)).then_some(only)
    }
}
