//! How a call chooses its callee's instance, and connects arguments to parameters and the result to its use.

use std::sync::Arc;

use pgoc_analysis::{BoundTarget, Dispatch, Target, matches};
use pgoc_contract::Matching;
use pgoc_types::{CallPoint, CallString, Method, Stub};

use super::carriers::takes_delegate;
use super::sets::{Event, Set};
use super::solver::{Solver, Use};
use super::template::Builder;
use super::{Instance, Link, Object, ObjectData};
use crate::site::is_multicast;
use crate::survey::Called;

impl Solver<'_> {
    pub fn start_call(&mut self, caller: Instance, position: usize) {
        let template = self.instances[caller].template.clone();
        let call = &template.calls[position];
        let receiver = call.arguments.first().copied().flatten().map(|it| self.set(caller, it));
        match (call.called, receiver) {
            (Called::Indirect(_), Some(receiver)) => self.watch(receiver, Use::Call(caller, position)),
            (Called::Indirect(_), None) => self.call_on(caller, position, Event::Saturated),
            (Called::Direct(callee), Some(receiver))
                if !callee.is_static() && self.carriers.is_followed(self.sets.declared(receiver)) =>
            {
                self.watch(receiver, Use::Call(caller, position));
                self.waiting.push((receiver, Use::Call(caller, position)));
            }
            (Called::Direct(callee), _) => {
                let context = self.context_for(caller, position, callee, None);
                let Some(callee) = self.instance(callee, context) else { return };
                self.link(caller, position, Link { callee, receiver: None, target: None }, 0);
            }
        }
    }

    /// Makes a call with one more receiver.
    pub fn call_on(&mut self, caller: Instance, position: usize, receiver: Event) {
        match (self.instances[caller].template.calls[position].called, receiver) {
            (Called::Direct(callee), _) => self.call_method(caller, position, callee, receiver, None),
            (Called::Indirect(dispatch), Event::Added(object)) => {
                if let Some(target) = self.target(object, dispatch) {
                    self.call_method(caller, position, target.entry, receiver, Some(target));
                }
            }
            (Called::Indirect(dispatch), Event::Saturated) => {
                let callee = self.dispatcher(dispatch);
                self.instances[caller].links[position].clear();
                self.link(caller, position, Link { callee, receiver: None, target: None }, 1);
            }
        }
    }

    fn target(&mut self, object: Object, dispatch: Dispatch) -> Option<Target> {
        let ObjectData { class, entry, .. } = self.sets.objects[object];
        match dispatch {
            Dispatch::Delegate(invoke) => {
                let fits = |&entry: &Method| {
                    self.sets.casts_to(object, invoke.owner()) && matches(Matching::Flow, invoke, entry)
                };
                entry.filter(fits).map(|entry| Target { entry, class: None })
            }
            Dispatch::Virtual(selector, bound) if self.sets.casts_to(object, bound) => {
                self.survey.reach.target(class, selector).map(|entry| Target { entry, class: Some(class) })
            }
            Dispatch::Virtual(..) => None,
        }
    }

    fn call_method(
        &mut self,
        caller: Instance,
        position: usize,
        entry: Method,
        receiver: Event,
        target: Option<Target>,
    ) {
        let is_invoke = target.is_some_and(|it| it.class.is_none());
        // A multicast delegate's members are never multicast themselves.
        if is_multicast(entry) && is_multicast(self.instances[caller].method) {
            return;
        }
        let context = self.context_for(caller, position, entry, self.origin(receiver));
        let Some(callee) = self.instance(entry.behind_stub(), context) else { return };
        let object = if let Event::Added(object) = receiver { target.map(|_| object) } else { None };
        let link = Link { callee, receiver: object, target };
        if is_multicast(entry) && is_invoke {
            return self.link(caller, position, link, 0);
        }
        self.link(caller, position, link, 1);
        if !is_invoke {
            self.give_receiver(callee, receiver);
        } else if self.instances[callee].context != self.origin(receiver) {
            // What the delegate was made with has gone to the instance for its origin.
            let made = self.instance(entry.behind_stub(), self.origin(receiver));
            let this =
                |instance: Instance| self.open_set(instance, (*self.instances[instance].template.parameters.first()?)?);
            if let Some((from, to)) = made.and_then(this).zip(this(callee)).filter(|_| entry == entry.behind_stub()) {
                self.watch(from, Use::Copy(to));
            }
        }
    }

    fn give_receiver(&mut self, callee: Instance, receiver: Event) {
        if let Some(&Some(this)) = self.instances[callee].template.parameters.first() {
            self.give(callee, this, receiver);
        }
    }

    /// A call that passes what is worth following has a context of its own. Any other takes its receiver's origin.
    fn context_for(
        &self,
        caller: Instance,
        position: usize,
        callee: Method,
        origin: Option<CallString>,
    ) -> Option<CallString> {
        let (data, call) = (&self.instances[caller], &self.instances[caller].template.calls[position]);
        let passes_callback = takes_delegate(callee) || is_multicast(callee);
        let is_application = data.method.assembly().is_application();
        // Among virtual methods that pass each other nodes or visitors, contexts would multiply and gain nothing.
        let passes_followed = matches!(call.called, Called::Direct(_)) && self.carriers.takes_followed(callee);
        let point = CallPoint { method: data.method, il_offset: call.il_offset };
        match data.context {
            _ if callee.name() == ".ctor" && origin.is_some() => origin,
            _ if !(passes_callback || passes_followed) || data.is_dispatcher => origin,
            Some(outer) if is_application && callee != data.method => Some(CallString { last: point, ..outer }),
            Some(outer) => Some(outer),
            None if is_application || passes_callback => Some(CallString { first: point, last: point }),
            None => origin,
        }
    }

    /// The first `skipped` arguments are not passed. The others go to the last parameters, since a receiver or a bound
    /// argument may come before them.
    fn link(&mut self, caller: Instance, position: usize, link: Link, skipped: usize) {
        let links = &mut self.instances[caller].links[position];
        let is_connected = links.iter().any(|it| it.callee == link.callee);
        if !is_connected || link.target.is_some() {
            links.push(link);
        }
        if is_connected {
            return;
        }
        let [outer, inner] = [caller, link.callee].map(|it| self.instances[it].template.clone());
        let call = &outer.calls[position];
        for (&argument, &parameter) in call.arguments.iter().skip(skipped).rev().zip(inner.parameters.iter().rev()) {
            if let Some((from, to)) = argument.zip(parameter.and_then(|it| self.open_set(link.callee, it))) {
                self.watch(self.set(caller, from), Use::Copy(to));
            }
        }
        if let Some((from, to)) = inner.result.zip(call.result.and_then(|it| self.open_set(caller, it))) {
            self.watch(self.set(link.callee, from), Use::Copy(to));
        }
        self.reach(link.callee, 0);
    }

    /// All the saturated calls of one method go through one instance, which keeps the edges few.
    fn dispatcher(&mut self, dispatch: Dispatch) -> Instance {
        if let Some(&known) = self.dispatchers.get(&dispatch) {
            return known;
        }
        let mut template = Builder::new(dispatch.callee(), 1, &self.carriers).forward(Called::Indirect(dispatch));
        template.blocks[0].steps.clear();
        let dispatcher = self.add_instance(dispatch.callee(), None, Arc::new(template));
        self.instances[dispatcher].is_dispatcher = true;
        self.dispatchers.insert(dispatch, dispatcher);
        for target in self.survey.reach.possible_targets(dispatch) {
            let (class, entry) = (target.class.unwrap_or(dispatch.callee().owner()), Some(target.entry));
            let object =
                self.sets.object(ObjectData { class, entry: entry.filter(|_| target.class.is_none()), origin: None });
            self.call_method(dispatcher, 0, target.entry, Event::Added(object), Some(target));
        }
        dispatcher
    }

    /// Makes a delegate, and gives its method what it is made with.
    pub fn bind(&mut self, instance: Instance, block: usize, function: BoundTarget, receiver: Option<Event>, to: Set) {
        let (class, reach) = (self.sets.declared(to), &self.survey.reach);
        let methods = match (function, receiver) {
            (BoundTarget::Selector(selector), Some(Event::Added(object))) => {
                Vec::from_iter(reach.target(self.sets.objects[object].class, selector))
            }
            _ => reach.entries_of(function),
        };
        let parameter_count = class.method("Invoke").map_or(0, |invoke| invoke.signature().parameters.len());
        let origin = receiver.and_then(|it| self.origin(it));
        for method in methods {
            let is_open = method.argument_types().count() == parameter_count;
            let entry = if is_open { Method::stub(Stub::OpenStatic(method)) } else { method.object_entry() };
            let object = self.sets.object(ObjectData { class, entry: Some(entry), origin });
            self.sets.add(to, Event::Added(object));
            if !self.instances[instance].allocations.contains(&(block, object)) {
                self.instances[instance].allocations.push((block, object));
            }
            // A delegate whose origin has been forgotten calls the instance that has no context.
            for context in [origin, None].into_iter().filter(|_| entry == entry.behind_stub()) {
                if let Some((receiver, callee)) = receiver.zip(self.instance(entry, context)) {
                    self.give_receiver(callee, receiver);
                }
            }
        }
    }
}
