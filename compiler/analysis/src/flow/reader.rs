//! Reads a method's IL once, from top to bottom, and adds its edges to the graph.

use pgoc_types::il::{ClauseKind, Element, MethodIl, Op};
use pgoc_types::{Core, Method, Repr, Scope, Stub, Token, Type};
use rustc_hash::FxHashMap;

use super::calls::IndirectCall;
use super::graph::{Graph, Node, Role, Shared};
use super::{Arguments, Object, RecordedCall};
use crate::{BoundTarget, CallPoint, Called, Summary};

/// An entry of the evaluation stack.
#[derive(Clone, Copy)]
enum Entry {
    /// Null, or anything that holds no object.
    Other,
    Value(Node),
    Address(Node),
    Function(BoundTarget),
}

struct Reader<'a, 'g> {
    graph: &'a mut Graph<'g>,
    method: Method,
    summary: &'a Summary,
    scope: Scope,
    arguments: Vec<Entry>,
    locals: Vec<Entry>,
    stack: Vec<Entry>,
    /// What the branches so far have left on the stack for each later offset.
    incoming: FxHashMap<u32, Vec<Entry>>,
    constraint: Option<Type>,
}

pub fn read(graph: &mut Graph<'_>, method: Method, summary: &Summary) {
    let Ok(Some(il)) = method.il() else { return };
    let (arguments, locals, stack, incoming) = Default::default();
    let mut reader =
        Reader { graph, method, summary, scope: method.scope(), arguments, locals, stack, incoming, constraint: None };
    reader.declare(il);
    let mut falls_in = true;
    for (instruction, &is_reached) in il.instructions.iter().zip(summary.is_reached.iter()) {
        if is_reached {
            reader.arrive(instruction.offset, falls_in);
        }
        // What cannot be resolved is a trap, and nothing follows it.
        falls_in =
            is_reached && reader.step(&instruction.op, instruction.offset).is_some() && instruction.op.falls_through();
    }
}

fn value(node: Option<Node>) -> Entry {
    node.map_or(Entry::Other, Entry::Value)
}

fn address(node: Option<Node>) -> Entry {
    node.map_or(Entry::Other, Entry::Address)
}

impl Entry {
    /// The node that it is, or points to.
    fn node(self) -> Option<Node> {
        if let Self::Value(node) | Self::Address(node) = self { Some(node) } else { None }
    }
}

impl Reader<'_, '_> {
    fn declare(&mut self, il: &MethodIl) {
        let parameters = self.graph.parameters(self.method, Role::Body);
        for (ty, parameter) in self.method.argument_types().zip(parameters) {
            let variable = self.variable(ty);
            self.graph.connect(parameter, variable.node());
            self.arguments.push(variable);
        }
        self.locals = il.locals.iter().map(|&ty| self.variable(ty)).collect();
        let exception = value(self.graph.anything(self.method.universe().core(Core::Exception)));
        for clause in &il.clauses {
            if let ClauseKind::Catch(_) | ClauseKind::Filter(_) = clause.kind {
                self.incoming.insert(clause.handler.start, vec![exception]);
            }
        }
    }

    fn variable(&mut self, ty: Type) -> Entry {
        self.graph.local(ty).map_or_else(|| self.pointee(ty), Entry::Value)
    }

    /// What a value of a reference or pointer type points to.
    fn pointee(&mut self, ty: Type) -> Entry {
        address(ty.element().filter(|_| !ty.is_array()).and_then(|element| self.memory(element)))
    }

    fn memory(&mut self, ty: Type) -> Option<Node> {
        self.graph.shared(Shared::Memory(ty), ty)
    }

    fn typed(&mut self, node: Option<Node>, ty: Type) -> Entry {
        node.map_or_else(|| self.pointee(ty), Entry::Value)
    }

    /// Pops an entry that goes somewhere else. What an escaping address points to is from then on just memory.
    fn pop(&mut self) -> Option<Option<Node>> {
        let entry = self.stack.pop()?;
        if let Entry::Address(node) = entry {
            let memory = self.memory(self.graph.declared(node));
            self.graph.connect(Some(node), memory);
            self.graph.connect(memory, Some(node));
        }
        Some(if let Entry::Value(node) = entry { Some(node) } else { None })
    }

    fn discard(&mut self, count: usize) -> Option<()> {
        self.stack.truncate(self.stack.len().checked_sub(count)?);
        Some(())
    }

    fn union(&mut self, a: Entry, b: Entry) -> Entry {
        let (Entry::Value(first), Entry::Value(second)) = (a, b) else { return if a.node().is_some() { a } else { b } };
        let [ty, other] = [first, second].map(|node| self.graph.declared(node));
        let both = self.graph.local(if ty == other { ty } else { ty.universe().core(Core::Object) });
        [first, second].into_iter().for_each(|node| self.graph.connect(Some(node), both));
        value(both)
    }

    fn merge_into(&mut self, offset: u32) {
        let merged = match self.incoming.remove(&offset) {
            Some(earlier) => earlier.into_iter().zip(self.stack.clone()).map(|(a, b)| self.union(a, b)).collect(),
            None => self.stack.clone(),
        };
        self.incoming.insert(offset, merged);
    }

    fn arrive(&mut self, offset: u32, falls_in: bool) {
        if falls_in && self.incoming.contains_key(&offset) {
            self.merge_into(offset);
        }
        if let Some(stack) = self.incoming.remove(&offset).or((!falls_in).then(Vec::new)) {
            self.stack = stack;
        }
    }

    fn store(&mut self, to: Option<Node>) -> Option<()> {
        let stored = self.pop()?;
        self.graph.connect(stored, to);
        Some(())
    }

    fn field(&mut self, token: Token) -> Option<(Option<Node>, Type)> {
        let field = self.scope.field(token).ok()?;
        Some((self.graph.shared(Shared::Field(field), field.ty()), field.ty()))
    }

    /// The elements of the array that lies `depth` entries below the top.
    fn elements(&mut self, element: Element, depth: usize) -> Option<Node> {
        let ty = match element {
            Element::Typed(token) => self.scope.ty(token).ok()?,
            _ => self.graph.declared(self.stack.iter().nth_back(depth)?.node()?).element()?,
        };
        self.memory(ty)
    }

    fn step(&mut self, op: &Op, offset: u32) -> Option<()> {
        let variable = |variables: &[Entry], index: u16| variables.get(usize::from(index)).copied();
        let assigned = |entry: Entry| if let Entry::Value(node) = entry { Some(node) } else { None };
        let (popped, pushed) = match *op {
            Op::Constrained(token) => return self.scope.ty(token).ok().map(|ty| self.constraint = Some(ty)),
            Op::LoadArgument(index) => (0, variable(&self.arguments, index)?),
            Op::LoadLocal(index) => (0, variable(&self.locals, index)?),
            Op::ArgumentAddress(index) => (0, address(assigned(variable(&self.arguments, index)?))),
            Op::LocalAddress(index) => (0, address(assigned(variable(&self.locals, index)?))),
            Op::StoreArgument(index) => return self.store(assigned(variable(&self.arguments, index)?)),
            Op::StoreLocal(index) => return self.store(assigned(variable(&self.locals, index)?)),
            Op::Duplicate => (0, *self.stack.last()?),
            Op::String(_) => (0, Entry::Value(self.graph.instance(self.method.universe().core(Core::String)))),

            Op::LoadField(token) | Op::LoadStatic(token) => {
                let (node, ty) = self.field(token)?;
                (matches!(op, Op::LoadField(_)).into(), self.typed(node, ty))
            }
            Op::FieldAddress(token) => (1, address(self.field(token)?.0)),
            Op::StaticAddress(token) => (0, address(self.field(token)?.0)),
            Op::StoreField(token) | Op::StoreStatic(token) => {
                let (node, _) = self.field(token)?;
                return self.store(node).and(self.discard(matches!(op, Op::StoreField(_)).into()));
            }
            Op::LoadIndirect(_) => {
                (1, if let Entry::Address(node) = *self.stack.last()? { Entry::Value(node) } else { Entry::Other })
            }
            Op::StoreIndirect(_) => return self.store(self.stack.iter().nth_back(1)?.node()).and(self.discard(1)),
            Op::NewArray(token) => (1, Entry::Value(self.graph.instance(self.scope.ty(token).ok()?.array()))),
            Op::LoadElement(element) => (2, value(self.elements(element, 1))),
            Op::ElementAddress(token) => (2, address(self.elements(Element::Typed(token), 1))),
            Op::StoreElement(element) => {
                let elements = self.elements(element, 2);
                return self.store(elements).and(self.discard(2));
            }

            Op::Box(token) => match self.scope.ty(token).ok()? {
                ty if ty.is_value_type() => (1, Entry::Value(self.graph.instance(ty.nullable_value().unwrap_or(ty)))),
                _ => return Some(()),
            },
            Op::Cast(token) | Op::IsInstance(token) | Op::UnboxAny(token) => {
                let narrowed = self.graph.local(self.scope.ty(token).ok()?);
                self.store(narrowed)?;
                (0, value(narrowed))
            }

            Op::LoadFunction(token) => (0, Entry::Function(BoundTarget::Entry(self.callee(token)?))),
            Op::LoadVirtualFunction(token) => match self.scope.method(token).ok()? {
                method if self.graph.reach.targets(method.slot()).is_empty() => {
                    (1, Entry::Function(BoundTarget::Entry(method)))
                }
                method => (1, Entry::Function(BoundTarget::Selector(method.slot()))),
            },
            Op::NewObject(token) => (0, self.construct(self.scope.method(token).ok()?, offset)?),
            Op::Call(token) | Op::CallVirtual(token) => {
                return self.call(token, matches!(op, Op::CallVirtual(_)), offset);
            }
            Op::CallIndirect(token) => {
                let signature = self.scope.call_signature(token).ok()?;
                self.discard(1 + usize::from(signature.has_this) + signature.parameters.len())?;
                let result = self.graph.anything(signature.result);
                return self.push_result(result, signature.result);
            }
            Op::Return if self.stack.is_empty() => return Some(()),
            Op::Return => {
                let result = self.graph.result(self.method, Role::Body);
                return self.store(result);
            }
            _ => {
                let (popped, pushed) = op.plain_stack_effect();
                self.discard(popped)?;
                self.stack.extend(pushed.then_some(Entry::Other));
                if let Op::Leave(_) = op {
                    self.stack.clear();
                }
                op.targets().iter().filter(|&&target| target > offset).for_each(|&target| self.merge_into(target));
                return Some(());
            }
        };
        self.discard(popped)?;
        self.stack.push(pushed);
        Some(())
    }

    /// The method that a token names, or that its `constrained.` prefix settles on.
    fn callee(&mut self, token: Token) -> Option<Method> {
        let named = self.scope.method(token).ok()?;
        let is_settled = |ty: &Type| named.is_static() || ty.is_value_type();
        Some(self.constraint.take().filter(is_settled).and_then(|ty| ty.dispatch(named)).unwrap_or(named))
    }

    fn pop_arguments(&mut self, count: usize) -> Option<Arguments> {
        let mut arguments = (0..count).map(|_| self.pop()).collect::<Option<Arguments>>()?;
        arguments.reverse();
        Some(arguments)
    }

    fn push_result(&mut self, node: Option<Node>, ty: Type) -> Option<()> {
        let entry = self.typed(node, ty);
        self.stack.extend((ty.repr() != Repr::Void).then_some(entry));
        Some(())
    }

    fn record(&mut self, il_offset: u32, arguments: Arguments, is_invoke: bool) {
        if arguments.iter().any(Option::is_some) {
            self.graph
                .recorded_calls
                .insert(CallPoint { method: self.method, il_offset }, RecordedCall { arguments, is_invoke });
        }
    }

    fn construct(&mut self, constructor: Method, offset: u32) -> Option<Entry> {
        let class = constructor.owner();
        if class.is_delegate() {
            return self.bind(class);
        }
        let this = class.is_reference().then(|| self.graph.instance(class));
        let mut arguments = self.pop_arguments(constructor.signature().parameters.len())?;
        arguments.insert(0, this);
        self.graph.pass_arguments(&arguments, constructor, Role::Body);
        self.record(offset, arguments, false);
        Some(value(this))
    }

    fn bind(&mut self, class: Type) -> Option<Entry> {
        let (function, target) = (self.stack.pop()?, self.pop()?);
        let Entry::Function(bound) = function else { return Some(value(self.graph.anything(class))) };
        let parameter_count = class.method("Invoke").ok()?.signature().parameters.len();
        let delegate = self.graph.local(class);
        for method in self.graph.reach.entries_of(bound) {
            let is_open = method.argument_types().count() == parameter_count;
            let entry = if is_open { Method::stub(Stub::OpenStatic(method)) } else { method.object_entry() };
            self.graph.pass_receiver(target, entry);
            let made = self.graph.constant(Object { class, entry: Some(entry) });
            self.graph.connect(Some(made), delegate);
        }
        Some(value(delegate))
    }

    fn call(&mut self, token: Token, is_virtual: bool, offset: u32) -> Option<()> {
        let is_through_address = self.constraint.is_some_and(Type::is_reference);
        let callee = self.callee(token)?;
        let (count, result_type) = (callee.argument_types().count(), callee.signature().result);
        let first = self.stack.len().checked_sub(count)?;
        if let (true, Some(&Entry::Address(receiver))) =
            (is_through_address && !callee.is_static(), self.stack.get(first))
        {
            self.stack[first] = Entry::Value(receiver);
        }
        if let Some(result) = self.shortcut(callee, first) {
            self.stack.truncate(first);
            return self.push_result(result.node(), result_type);
        }

        let arguments = self.pop_arguments(count)?;
        let is_invoke = callee.is_delegate_invoke();
        let result = if is_invoke || (is_virtual && callee.is_virtual() && !callee.owner().is_value_type()) {
            let result = self.graph.call_result(result_type);
            let call = IndirectCall {
                callee: if is_invoke { callee } else { callee.slot() },
                arguments: arguments[1..].into(),
                result,
            };
            arguments[0].into_iter().for_each(|receiver| self.graph.watch(receiver, call.clone()));
            result
        } else if self.summary.calls_at(offset).any(|call| call.called == Called::Direct(callee)) {
            self.graph.pass_arguments(&arguments, callee, Role::Body);
            self.graph.result(callee, Role::Body)
        } else {
            // The compiler has put something else in the call's place.
            self.graph.anything(result_type)
        };
        self.record(offset, arguments, is_invoke);
        self.push_result(result, result_type)
    }

    /// The library methods that only hand objects on. Following their bodies would mix every caller's together.
    fn shortcut(&mut self, callee: Method, first: usize) -> Option<Entry> {
        let owner = callee.owner().definition().filter(|it| it.assembly() == callee.universe().core_library())?;
        let arguments = &self.stack[first..];
        Some(match (owner.name(), callee.name(), arguments) {
            ("Delegate", "Combine", &[a, b]) => self.union(a, b),
            ("Delegate", "Remove", &[source, _]) | ("Volatile", "Read", &[source]) => value(source.node()),
            ("Unsafe", "As", &[Entry::Value(source)]) => {
                let narrowed = self.graph.local(callee.signature().result);
                self.graph.connect(Some(source), narrowed);
                value(narrowed)
            }
            ("Interlocked", "Exchange" | "CompareExchange", &[place, stored, ..])
            | ("Volatile", "Write", &[place, stored]) => {
                self.graph.connect(stored.node(), place.node());
                value(place.node())
            }
            _ => return None,
        })
    }
}
