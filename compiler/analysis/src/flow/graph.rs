//! The sets, the edges between them, and the solver.

use std::mem;

use cranelift_entity::{PrimaryMap, entity_impl};
use pgoc_types::{Field, Method, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::calls::IndirectCall;
use super::{Flow, Object, RecordedCall};
use crate::{CallPoint, Reach};

/// A set with more objects than this saturates. No site with so many targets is worth a guard.
const MAX_OBJECTS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node(u32);
entity_impl!(Node);

/// The nodes that more than one method can name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shared {
    /// Also of a virtual slot or an `Invoke`, for the calls whose receiver has saturated.
    Parameter(Method, u32, Role),
    Result(Method, Role),
    Field(Field),
    /// Array elements, and whatever else is reached through a reference to this type.
    Memory(Type),
    Constant(Object),
    Anything(Type),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Body,
    AnyTarget,
}

pub struct NodeData {
    pub declared: Type,
    pub objects: SmallVec<[Object; 1]>,
    pub is_saturated: bool,
    pub origin: Origin,
    successors: Vec<Node>,
    /// The indirect calls that it is the receiver of.
    calls: Vec<usize>,
    /// How many of its objects have been passed on. `usize::MAX` once its saturation has.
    propagated: usize,
}

/// Where a node's objects come from, as far as calling context can tell.
pub enum Origin {
    Parameter(Method, u32),
    /// A local or temporary, which holds what these hold.
    Local(SmallVec<[Node; 2]>),
    Elsewhere,
}

pub struct Graph<'a> {
    pub reach: &'a Reach,
    nodes: PrimaryMap<Node, NodeData>,
    shared: FxHashMap<Shared, Node>,
    pub recorded_calls: FxHashMap<CallPoint, RecordedCall>,
    pub indirect_calls: Vec<IndirectCall>,
    /// The slots and `Invoke` methods whose `AnyTarget` nodes have been connected.
    pub opened: rustc_hash::FxHashSet<Method>,
    casts: FxHashMap<(Type, Type), bool>,
    pending: Vec<Node>,
}

impl<'a> Graph<'a> {
    pub fn new(reach: &'a Reach) -> Self {
        let (nodes, shared, recorded_calls, indirect_calls, opened, casts, pending) = Default::default();
        Self { reach, nodes, shared, recorded_calls, indirect_calls, opened, casts, pending }
    }

    fn add_node(&mut self, declared: Type, origin: Origin) -> Node {
        let (objects, successors, calls) = Default::default();
        self.nodes.push(NodeData { declared, objects, is_saturated: false, origin, successors, calls, propagated: 0 })
    }

    /// `None` if the type holds no objects. A type with no subtypes needs no set of its own.
    fn node_for(&mut self, declared: Type, make: impl FnOnce(&mut Self) -> Node) -> Option<Node> {
        let has_no_subtypes = || declared.is_array() || (declared.is_exact() && !declared.is_delegate());
        declared.is_reference().then(|| if has_no_subtypes() { self.instance(declared) } else { make(self) })
    }

    pub fn local(&mut self, declared: Type) -> Option<Node> {
        self.node_for(declared, |graph| graph.add_node(declared, Origin::Local(SmallVec::new())))
    }

    /// For what the targets of an indirect call return.
    pub fn call_result(&mut self, declared: Type) -> Option<Node> {
        self.node_for(declared, |graph| graph.add_node(declared, Origin::Elsewhere))
    }

    pub fn shared(&mut self, key: Shared, declared: Type) -> Option<Node> {
        self.node_for(declared, |graph| graph.shared_node(key, declared))
    }

    fn shared_node(&mut self, key: Shared, declared: Type) -> Node {
        if let Some(&node) = self.shared.get(&key) {
            return node;
        }
        let origin = if let Shared::Parameter(it, position, Role::Body) = key {
            Origin::Parameter(it, position)
        } else {
            Origin::Elsewhere
        };
        let node = self.add_node(declared, origin);
        self.shared.insert(key, node);
        match key {
            Shared::Constant(object) => self.add(node, object),
            Shared::Anything(_) => self.saturate(node),
            _ => {}
        }
        node
    }

    pub fn constant(&mut self, object: Object) -> Node {
        self.shared_node(Shared::Constant(object), object.class)
    }

    pub fn instance(&mut self, class: Type) -> Node {
        self.constant(Object { class, entry: None })
    }

    pub fn anything(&mut self, declared: Type) -> Option<Node> {
        self.shared(Shared::Anything(declared), declared)
    }

    pub fn declared(&self, node: Node) -> Type {
        self.nodes[node].declared
    }

    /// From now on, whatever `from` holds and `to` can hold, `to` holds.
    pub fn connect(&mut self, from: Option<Node>, to: Option<Node>) {
        let Some((from, to)) = from.zip(to).filter(|(from, to)| from != to) else { return };
        let declared = self.declared(to);
        if declared.is_array() || (declared.is_exact() && !declared.is_delegate()) {
            return;
        }
        if let Origin::Local(inputs) = &mut self.nodes[to].origin {
            inputs.push(from);
        }
        self.nodes[from].successors.push(to);
        self.pass(from, 0, to);
    }

    pub fn watch(&mut self, receiver: Node, call: IndirectCall) {
        let (index, node) = (self.indirect_calls.len(), &mut self.nodes[receiver]);
        self.indirect_calls.push(call);
        node.calls.push(index);
        debug_assert_eq!(node.propagated, 0, "every call is known before solving starts");
    }

    fn pass(&mut self, from: Node, first: usize, to: Node) {
        if self.nodes[from].is_saturated {
            return self.saturate(to);
        }
        for position in first..self.nodes[from].objects.len() {
            self.add(to, self.nodes[from].objects[position]);
        }
    }

    fn add(&mut self, node: Node, object: Object) {
        let data = &mut self.nodes[node];
        if data.is_saturated || data.objects.contains(&object) {
            return;
        }
        if !*self.casts.entry((object.class, data.declared)).or_insert_with(|| object.class.casts_to(data.declared)) {
            return;
        }
        if data.objects.len() == MAX_OBJECTS {
            return self.saturate(node);
        }
        data.objects.push(object);
        self.pending.push(node);
    }

    fn saturate(&mut self, node: Node) {
        if !mem::replace(&mut self.nodes[node].is_saturated, true) {
            self.pending.push(node);
        }
    }

    pub fn solve(mut self) -> Flow {
        while let Some(node) = self.pending.pop() {
            let data = &mut self.nodes[node];
            let (is_saturated, count) = (data.is_saturated, data.objects.len());
            let first = mem::replace(&mut data.propagated, if is_saturated { usize::MAX } else { count });
            if first == data.propagated {
                continue;
            }
            for position in 0..data.successors.len() {
                self.pass(node, first, self.nodes[node].successors[position]);
            }
            for call in self.nodes[node].calls.clone() {
                if is_saturated {
                    self.call_any_target(call);
                } else {
                    (first..count).for_each(|position| self.call_target_in(call, self.nodes[node].objects[position]));
                }
            }
        }
        let parameters = self.shared.into_iter().filter_map(|(key, node)| match key {
            Shared::Parameter(method, position, Role::Body) => Some(((method, position), node)),
            _ => None,
        });
        Flow { nodes: self.nodes, parameters: parameters.collect(), calls: self.recorded_calls }
    }
}
