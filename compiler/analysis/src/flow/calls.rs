//! How calls connect arguments to parameters, and results to their uses.

use itertools::Itertools;
use pgoc_types::Method;

use super::graph::{Graph, Node, Role, Shared};
use super::{Arguments, Object};
use crate::{Dispatch, Reach, Target};

#[derive(Clone)]
pub struct IndirectCall {
    /// A slot, or an `Invoke`.
    pub callee: Method,
    /// Without the receiver.
    pub arguments: Arguments,
    pub result: Option<Node>,
}

impl Graph<'_> {
    pub fn parameters(&mut self, method: Method, role: Role) -> Arguments {
        let types = (0..).zip(method.argument_types());
        types.map(|(position, ty)| self.shared(Shared::Parameter(method, position, role), ty)).collect()
    }

    pub fn result(&mut self, method: Method, role: Role) -> Option<Node> {
        self.shared(Shared::Result(method, role), method.signature().result)
    }

    /// The arguments go to the last parameters, since a receiver or a bound argument may come before them.
    pub fn pass_arguments(&mut self, arguments: &[Option<Node>], callee: Method, role: Role) {
        for (&argument, parameter) in arguments.iter().rev().zip(self.parameters(callee, role).into_iter().rev()) {
            self.connect(argument, parameter);
        }
    }

    /// Gives a virtual method its `this`, or a delegate's method what the delegate was made with.
    pub fn pass_receiver(&mut self, receiver: Option<Node>, entry: Method) {
        if entry == entry.behind_stub() {
            let first = self.parameters(entry, Role::Body).first().copied().flatten();
            self.connect(receiver, first);
        }
    }

    fn link(&mut self, call: &IndirectCall, target: Target) {
        let receiver = target.class.map(|class| self.instance(class));
        self.pass_receiver(receiver, target.entry);
        self.pass_arguments(&call.arguments, target.entry.behind_stub(), Role::Body);
        let result = self.result(target.entry.behind_stub(), Role::Body);
        self.connect(result, call.result);
    }

    pub fn call_target_in(&mut self, call: usize, receiver: Object) {
        let call = self.indirect_calls[call].clone();
        if let Some(target) = receiver.target(call.callee, self.reach) {
            self.link(&call, target);
        }
    }

    /// All the saturated calls of one method go through one set of nodes, which keeps the edges few.
    pub fn call_any_target(&mut self, call: usize) {
        let IndirectCall { callee, arguments, result } = self.indirect_calls[call].clone();
        let any_result = self.result(callee, Role::AnyTarget);
        self.pass_arguments(&arguments, callee, Role::AnyTarget);
        self.connect(any_result, result);
        if self.opened.insert(callee) {
            let arguments = self.parameters(callee, Role::AnyTarget).into_iter().dropping(1).collect();
            let dispatch = if callee.is_delegate_invoke() {
                Dispatch::Delegate(callee)
            } else {
                Dispatch::Virtual(callee, callee.owner())
            };
            let call = IndirectCall { callee, arguments, result: any_result };
            self.reach.possible_targets(dispatch).into_iter().for_each(|target| self.link(&call, target));
        }
    }
}

impl Object {
    /// What a call of that slot or `Invoke` reaches.
    pub(super) fn target(self, callee: Method, reach: &Reach) -> Option<Target> {
        if callee.is_delegate_invoke() {
            return self
                .entry
                .filter(|_| self.class.casts_to(callee.owner()))
                .map(|entry| Target { entry, class: None });
        }
        reach.target(self.class, callee).map(|entry| Target { entry, class: Some(self.class) })
    }
}
