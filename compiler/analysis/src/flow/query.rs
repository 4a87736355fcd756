//! Reads the solved sets. A value that comes from a parameter of an inlined method is followed into that one caller.

use itertools::Itertools;
use pgoc_contract::Matching;
use pgoc_types::{Method, MethodKind, Stub};

use super::graph::{Node, Origin};
use super::{Flow, Object};
use crate::matching::matches;
use crate::{CallPoint, Context, Dispatch, Reach, Target};

impl Flow {
    /// `None` if the receiver has saturated, or the call is not in any IL.
    pub fn targets(&self, reach: &Reach, dispatch: Dispatch, context: Context<'_>) -> Option<Vec<Target>> {
        let (point, callers) = context.path.split_first()?;
        let receiver = self.calls.get(point)?.arguments.first()?;
        let objects = receiver.map_or(Some(Vec::new()), |node| self.objects(node, callers, context.root))?;
        let fits = |target: &Target| match dispatch {
            Dispatch::Delegate(invoke) => matches(Matching::Flow, invoke, target.entry),
            Dispatch::Virtual(_, bound) => target.class.is_some_and(|class| class.casts_to(bound)),
        };
        Some(
            objects
                .into_iter()
                .filter_map(|object| object.target(dispatch.callee(), reach))
                .filter(fits)
                .unique()
                .collect(),
        )
    }

    /// The entry point of every delegate that a call passes in that position, if they all have the same.
    pub fn only_entry_passed(&self, callee: Method, position: u32, context: Context<'_>) -> Option<Method> {
        let (&point, callers) = context.path.split_first()?;
        let objects = self.objects(self.argument(point, callee, position)??, callers, context.root)?;
        objects.iter().map(|object| object.entry).all_equal_value().ok()?
    }

    pub fn has_several_entries(&self, method: Method, position: u32) -> bool {
        let node = self.parameters.get(&(method, position)).map(|&node| &self.nodes[node]);
        node.is_some_and(|node| node.is_saturated || !node.objects.iter().map(|object| object.entry).all_equal())
    }

    /// Which of the caller's own parameters a call passes in that position, if that is all it can be.
    pub fn parameter_passed(&self, point: CallPoint, callee: Method, position: u32) -> Option<u32> {
        match self.nodes[self.sources(self.argument(point, callee, position)??).into_iter().exactly_one().ok()?].origin
        {
            Origin::Parameter(_, own) => Some(own),
            _ => None,
        }
    }

    /// `None` if the call does not say. The inner option is `None` for a null.
    fn argument(&self, point: CallPoint, callee: Method, position: u32) -> Option<Option<Node>> {
        let call = self.calls.get(&point)?;
        let index = (position as usize + call.arguments.len()).checked_sub(callee.argument_types().count())?;
        let is_bound_argument = call.is_invoke && index == 0 && !callee.is_delegate_invoke();
        call.arguments.get(index).copied().filter(|_| !is_bound_argument)
    }

    /// The nodes from outside its method's locals that a node gets its objects from.
    fn sources(&self, node: Node) -> Vec<Node> {
        let (mut seen, mut next) = (vec![node], 0);
        while let Some(&node) = seen.get(next) {
            if let Origin::Local(inputs) = &self.nodes[node].origin {
                let new = inputs.iter().copied().unique().filter(|input| !seen.contains(input)).collect_vec();
                seen.extend(new);
            }
            next += 1;
        }
        seen.retain(|&node| !matches!(self.nodes[node].origin, Origin::Local(_)));
        seen
    }

    fn objects(&self, node: Node, callers: &[CallPoint], root: Method) -> Option<Vec<Object>> {
        let everywhere = |node: Node| (!self.nodes[node].is_saturated).then(|| self.nodes[node].objects.to_vec());
        let here = |source: Node| match (&self.nodes[source].origin, callers.split_first(), root.kind()) {
            (&Origin::Parameter(method, position), Some((&point, outer)), _) => {
                match self.argument(point, method, position) {
                    Some(Some(passed)) => self.objects(passed, outer, root).or_else(|| everywhere(source)),
                    Some(None) => Some(Vec::new()),
                    None => everywhere(source),
                }
            }
            (&Origin::Parameter(_, position), None, MethodKind::Stub(Stub::Clone(_, cloned, entry)))
                if position == cloned =>
            {
                Some(vec![Object { class: self.nodes[source].declared, entry: Some(entry) }])
            }
            _ => everywhere(source),
        };
        let objects = self.sources(node).into_iter().map(here).collect::<Option<Vec<_>>>()?.concat();
        // Casts on the way let fewer through, and the node's own set knows which.
        let data = &self.nodes[node];
        let passes = |object: &Object| match object.entry {
            None if !data.is_saturated => data.objects.contains(object),
            _ => object.class.casts_to(data.declared),
        };
        Some(objects.into_iter().filter(passes).unique().collect())
    }
}
