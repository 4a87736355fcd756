//! Reads a method's IL once, from top to bottom, into a template.

use pgoc_analysis::{BoundTarget, Dispatch, Reach};
use pgoc_types::il::{Element, Instruction, Op};
use pgoc_types::{Core, Field, Method, MethodKind, Repr, Scope, Stub, Token, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::carriers::Carriers;
use super::template::{Arguments, Builder, Shared, Step, Template, Test, Variable};
use crate::outline::Outline;
use crate::survey::{Called, Summary};

/// An entry of the evaluation stack.
#[derive(Clone, Copy)]
enum Entry {
    /// Null, or anything that holds no object.
    Other,
    Value(Variable),
    Address(Variable),
    Function(BoundTarget),
}

struct Reader<'a> {
    builder: Builder<'a>,
    reach: &'a Reach,
    method: Method,
    summary: &'a Summary,
    scope: Scope,
    arguments: Vec<Entry>,
    locals: Vec<Entry>,
    stack: Vec<Entry>,
    /// What the branches so far have left on the stack for each later offset.
    incoming: FxHashMap<u32, Vec<Entry>>,
    constraint: Option<Type>,
    /// The subject and type of the `isinst` whose result is on top of the stack.
    type_test: Option<(Variable, Type)>,
}

pub fn read(method: Method, summary: &Summary, reach: &Reach, carriers: &Carriers) -> Template {
    let outline = summary.outline();
    let mut builder = Builder::new(method, outline.blocks.len(), carriers);
    if let MethodKind::Stub(Stub::Multicast(invoke)) = method.kind() {
        return builder.forward(Called::Indirect(Dispatch::Delegate(invoke)));
    }
    if let Some(il) = summary.il {
        let (arguments, locals, stack, incoming, constraint, type_test) = Default::default();
        let scope = method.scope();
        let mut reader = Reader {
            builder,
            reach,
            method,
            summary,
            scope,
            arguments,
            locals,
            stack,
            incoming,
            constraint,
            type_test,
        };
        reader.declare(&il.locals);
        reader.read_blocks(outline, &il.instructions);
        builder = reader.builder;
    } else {
        let unknown = builder.anything(method.signature().result);
        builder.copy(unknown, builder.template.result);
    }
    let shown: FxHashSet<_> = builder.template.calls.iter().map(|call| (call.il_offset, call.called)).collect();
    for call in summary.calls.iter().filter(|call| !call.is_cold && !shown.contains(&(call.il_offset, call.called))) {
        builder.block = outline.block_at(call.il_offset);
        builder.hidden_call(call.il_offset, call.called);
    }
    builder.template
}

fn value(variable: Option<Variable>) -> Entry {
    variable.map_or(Entry::Other, Entry::Value)
}

fn address(variable: Option<Variable>) -> Entry {
    variable.map_or(Entry::Other, Entry::Address)
}

impl Entry {
    /// The variable that it is, or points to.
    fn variable(self) -> Option<Variable> {
        if let Self::Value(it) | Self::Address(it) = self { Some(it) } else { None }
    }

    fn held(self) -> Option<Variable> {
        if let Self::Value(it) = self { Some(it) } else { None }
    }
}

impl Reader<'_> {
    fn declare(&mut self, locals: &[Type]) {
        let parameters = self.method.argument_types().zip(self.builder.template.parameters.clone());
        self.arguments = parameters.map(|(ty, parameter)| self.typed(parameter, ty)).collect();
        for &ty in locals {
            let local = self.builder.local(ty);
            let entry = self.typed(local, ty);
            self.locals.push(entry);
        }
    }

    fn read_blocks(&mut self, outline: &Outline, instructions: &[Instruction]) {
        for (position, block) in outline.blocks.iter().enumerate().filter(|(_, block)| block.rank.is_some()) {
            (self.builder.block, self.type_test) = (position, None);
            self.stack = self.incoming.remove(&block.offset).unwrap_or_default();
            let instructions = &instructions[block.instructions.clone()];
            let can_go_both_ways =
                block.successors.iter().filter(|&&next| outline.blocks[next].rank.is_some()).count() == 2;
            let read = instructions.iter().enumerate().try_for_each(|(position, instruction)| {
                if let (true, &Op::BranchIf(wanted, target)) = (can_go_both_ways, &instruction.op) {
                    let jumping_arm = usize::from(target > block.branch);
                    self.note_test(&instructions[..position], if wanted { jumping_arm } else { 1 - jumping_arm });
                }
                self.step(&instruction.op, instruction.offset)
            });
            // What cannot be resolved is a trap, and nothing follows it.
            for &next in block.successors.iter().filter(|&&next| read.is_some() && next > position) {
                self.merge_into(outline.blocks[next].offset);
            }
        }
    }

    /// Only the library's tests are relied on. An application often tests for a type in order to test for null.
    fn note_test(&mut self, before: &[Instruction], passing_arm: usize) {
        let mut ops = before.iter().rev().map(|it| &it.op);
        let is_type_test = match (ops.next(), ops.next(), ops.next()) {
            (Some(Op::IsInstance(_)), ..) | (Some(Op::Duplicate), Some(Op::IsInstance(_)), _) => true,
            (Some(Op::LoadLocal(loaded)), Some(Op::StoreLocal(stored)), Some(Op::IsInstance(_))) => loaded == stored,
            _ => false,
        };
        let tested = if is_type_test {
            self.type_test.map(|(subject, ty)| (subject, Some(ty)))
        } else {
            let is_followed = |&it: &Variable| self.builder.carriers.is_followed(self.builder.declared(it));
            self.stack.last().and_then(|it| it.held()).filter(is_followed).map(|subject| (subject, None))
        };
        let test = tested.map(|(subject, ty)| Test { subject, ty, passing_arm });
        self.builder.template.blocks[self.builder.block].test =
            test.filter(|_| !self.method.assembly().is_application());
    }

    /// What a value of a reference or pointer type points to.
    fn pointee(&mut self, ty: Type) -> Entry {
        address(ty.element().filter(|_| !ty.is_array()).and_then(|element| self.memory(element)))
    }

    fn memory(&mut self, ty: Type) -> Option<Variable> {
        self.builder.shared(Shared::Memory(ty), ty)
    }

    fn typed(&mut self, variable: Option<Variable>, ty: Type) -> Entry {
        variable.map_or_else(|| self.pointee(ty), Entry::Value)
    }

    /// Pops an entry that goes somewhere else. What an escaping address points to is from then on just memory.
    fn pop(&mut self) -> Option<Option<Variable>> {
        let entry = self.stack.pop()?;
        if let Entry::Address(variable) = entry {
            let memory = self.memory(self.builder.declared(variable));
            self.builder.copy(Some(variable), memory);
            self.builder.copy(memory, Some(variable));
        }
        Some(entry.held())
    }

    fn discard(&mut self, count: usize) -> Option<()> {
        self.stack.truncate(self.stack.len().checked_sub(count)?);
        Some(())
    }

    /// Each way into a join fills the join's own variables, so that a way that is never taken adds nothing.
    fn merge_into(&mut self, offset: u32) {
        let mut joined = self.incoming.remove(&offset).unwrap_or_default();
        joined.resize(self.stack.len(), Entry::Other);
        for (joined, entry) in joined.iter_mut().zip(self.stack.clone()) {
            let Entry::Value(from) = entry else {
                *joined = if let Entry::Other = joined { entry } else { *joined };
                continue;
            };
            let ty = self.builder.declared(from);
            let object = ty.universe().core(Core::Object);
            match joined.held() {
                Some(to)
                    if ty.is_assignable_to(self.builder.declared(to)) && (to == from || self.builder.is_open(to)) => {}
                None if ty.is_value_type() => *joined = value(self.builder.local(object)),
                None => *joined = value(self.builder.local(ty)),
                Some(narrower) => {
                    *joined = value(self.builder.local(object));
                    self.builder.copy_always(narrower, joined.held());
                }
            }
            self.builder.copy(Some(from), joined.held());
        }
        self.incoming.insert(offset, joined);
    }

    fn store(&mut self, to: Option<Variable>) -> Option<()> {
        let stored = self.pop()?;
        self.builder.copy(stored, to);
        Some(())
    }

    /// The field of all objects at once.
    fn field(&mut self, field: Field) -> Option<Variable> {
        self.builder.shared(Shared::Field(field), field.ty())
    }

    /// The object that lies `depth` entries below the top, if it may have a field of its own that is worth following.
    fn base_of(&self, field: Field, depth: usize) -> Option<Variable> {
        let carriers = self.builder.carriers;
        let base = self.stack.iter().nth_back(depth)?.held()?;
        (carriers.is_followed(field.ty()) && carriers.is_followed(field.owner())).then_some(base)
    }

    fn load_field(&mut self, field: Field) -> Entry {
        let Some((base, to)) = self.base_of(field, 0).and_then(|base| Some((base, self.builder.local(field.ty())?)))
        else {
            let everywhere = self.field(field);
            return self.typed(everywhere, field.ty());
        };
        self.builder.add(Step::Load { base, field, to });
        Entry::Value(to)
    }

    fn store_field(&mut self, field: Field) -> Option<()> {
        match (self.base_of(field, 1), self.pop()?) {
            (Some(base), Some(from)) => self.builder.add(Step::Store { base, field, from }),
            (_, from) => {
                let everywhere = self.field(field);
                self.builder.copy(from, everywhere);
            }
        }
        self.discard(1)
    }

    /// What is stored through the address, as `Interlocked.CompareExchange` does for an event, goes to the field.
    fn field_address(&mut self, field: Field) -> Entry {
        let Some(base) = self.base_of(field, 0) else { return address(self.field(field)) };
        let place = self.load_field(field).held();
        place.into_iter().for_each(|from| self.builder.add(Step::Store { base, field, from }));
        address(place)
    }

    /// The elements of the array that lies `depth` entries below the top.
    fn elements(&mut self, element: Element, depth: usize) -> Option<Variable> {
        let ty = match element {
            Element::Typed(token) => self.scope.ty(token).ok()?,
            _ => self.builder.declared(self.stack.iter().nth_back(depth)?.variable()?).element()?,
        };
        self.memory(ty)
    }

    fn allocate(&mut self, class: Type, il_offset: u32) -> Variable {
        let to = self.builder.carriers.is_carrier(class).then(|| self.builder.local(class)).flatten();
        self.builder.add(Step::New { class, il_offset, to });
        to.unwrap_or_else(|| self.builder.exactly(class))
    }

    fn step(&mut self, op: &Op, offset: u32) -> Option<()> {
        let variable = |variables: &[Entry], index: u16| variables.get(usize::from(index)).copied();
        let field = |token| self.scope.field(token).ok();
        let (popped, pushed) = match *op {
            Op::Constrained(token) => return self.scope.ty(token).ok().map(|ty| self.constraint = Some(ty)),
            Op::LoadArgument(index) => (0, variable(&self.arguments, index)?),
            Op::LoadLocal(index) => (0, variable(&self.locals, index)?),
            Op::ArgumentAddress(index) => (0, address(variable(&self.arguments, index)?.held())),
            Op::LocalAddress(index) => (0, address(variable(&self.locals, index)?.held())),
            Op::StoreArgument(index) => return self.store(variable(&self.arguments, index)?.held()),
            Op::StoreLocal(index) => return self.store(variable(&self.locals, index)?.held()),
            Op::Duplicate => (0, *self.stack.last()?),
            Op::String(_) => (0, Entry::Value(self.builder.exactly(self.method.universe().core(Core::String)))),

            Op::LoadField(token) => (1, self.load_field(field(token)?)),
            Op::FieldAddress(token) => (1, self.field_address(field(token)?)),
            Op::StoreField(token) => return self.store_field(field(token)?),
            Op::LoadStatic(token) => {
                let field = field(token)?;
                let variable = self.field(field);
                (0, self.typed(variable, field.ty()))
            }
            Op::StaticAddress(token) => (0, address(self.field(field(token)?))),
            Op::StoreStatic(token) => {
                let variable = self.field(field(token)?);
                return self.store(variable);
            }
            Op::LoadIndirect(_) => {
                (1, if let Entry::Address(it) = *self.stack.last()? { Entry::Value(it) } else { Entry::Other })
            }
            Op::StoreIndirect(_) => return self.store(self.stack.iter().nth_back(1)?.variable()).and(self.discard(1)),
            Op::NewArray(token) => (1, Entry::Value(self.allocate(self.scope.ty(token).ok()?.array(), offset))),
            Op::LoadElement(element) => (2, value(self.elements(element, 1))),
            Op::ElementAddress(token) => (2, address(self.elements(Element::Typed(token), 1))),
            Op::StoreElement(element) => {
                let elements = self.elements(element, 2);
                return self.store(elements).and(self.discard(2));
            }

            Op::Box(token) => match self.scope.ty(token).ok()? {
                ty if ty.is_value_type() => (1, Entry::Value(self.allocate(ty.nullable_value().unwrap_or(ty), offset))),
                _ => return Some(()),
            },
            Op::Cast(token) | Op::IsInstance(token) | Op::UnboxAny(token) => {
                let ty = self.scope.ty(token).ok()?;
                self.type_test = self.stack.last()?.held().map(|subject| (subject, ty.nullable_value().unwrap_or(ty)));
                let narrowed = self.builder.local(ty);
                self.store(narrowed)?;
                (0, value(narrowed))
            }

            Op::LoadFunction(token) => (0, Entry::Function(BoundTarget::Entry(self.callee(token)?))),
            Op::LoadVirtualFunction(token) => match self.scope.method(token).ok()? {
                method if self.reach.targets(method.slot()).is_empty() => {
                    (1, Entry::Function(BoundTarget::Entry(method)))
                }
                method => (1, Entry::Function(BoundTarget::Selector(method.slot()))),
            },
            Op::NewObject(token) => (0, self.construct(self.scope.method(token).ok()?, offset)?),
            Op::Call(token) | Op::CallVirtual(token) => return self.call(token, offset),
            Op::CallIndirect(token) => {
                let signature = self.scope.call_signature(token).ok()?;
                self.discard(1 + usize::from(signature.has_this) + signature.parameters.len())?;
                let result = self.builder.anything(signature.result);
                return self.push_result(result, signature.result);
            }
            Op::Return if self.stack.is_empty() => return Some(()),
            Op::Return => return self.store(self.builder.template.result),
            Op::Leave(_) => return self.discard(self.stack.len()),
            _ => {
                let (popped, pushed) = op.plain_stack_effect();
                self.discard(popped)?;
                self.stack.extend(pushed.then_some(Entry::Other));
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

    fn push_result(&mut self, variable: Option<Variable>, ty: Type) -> Option<()> {
        let entry = self.typed(variable, ty);
        self.stack.extend((ty.repr() != Repr::Void).then_some(entry));
        Some(())
    }

    fn construct(&mut self, constructor: Method, offset: u32) -> Option<Entry> {
        let class = constructor.owner();
        if class.is_delegate() {
            let (function, receiver) = (self.stack.pop()?, self.pop()?);
            let Entry::Function(function) = function else { return Some(value(self.builder.anything(class))) };
            let to = self.builder.local(class)?;
            self.builder.add(Step::Bind { function, receiver, to });
            return Some(Entry::Value(to));
        }
        let this = class.is_reference().then(|| self.allocate(class, offset));
        let mut arguments = self.pop_arguments(constructor.signature().parameters.len())?;
        arguments.insert(0, this);
        if self.summary.calls_at(offset).any(|call| call.called == Called::Direct(constructor)) {
            self.builder.call(offset, Called::Direct(constructor), arguments, None);
        }
        Some(value(this))
    }

    fn call(&mut self, token: Token, offset: u32) -> Option<()> {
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
            return self.push_result(result, result_type);
        }

        let arguments = self.pop_arguments(count)?;
        // The optimizer may have found the target already, or have put something else in the call's place.
        let stands_for_it = |called: &Called| match *called {
            Called::Direct(other) => {
                other == callee || (callee.is_virtual() && other.signature().parameters.len() + 1 == count)
            }
            Called::Indirect(dispatch) => dispatch.callee().name() == callee.name(),
        };
        let called = self.summary.calls_at(offset).map(|call| call.called).find(stands_for_it);
        let called = called
            .map(|it| if callee.is_delegate_invoke() { Called::Indirect(Dispatch::Delegate(callee)) } else { it });
        let result =
            if called.is_some() { self.builder.local(result_type) } else { self.builder.anything(result_type) };
        called.into_iter().for_each(|called| self.builder.call(offset, called, arguments.clone(), result));
        self.push_result(result, result_type)
    }

    /// The library methods that only hand objects on. Following their bodies would mix every caller's together.
    fn shortcut(&mut self, callee: Method, first: usize) -> Option<Option<Variable>> {
        let owner = callee.owner().definition().filter(|it| it.assembly() == callee.universe().core_library())?;
        Some(match (owner.name(), callee.name(), &self.stack[first..]) {
            ("Delegate", "Combine", &[a, b]) => {
                let ty = self.builder.declared(b.held()?);
                let (invoke, to) = (ty.method("Invoke").ok()?, self.builder.local(ty)?);
                [a, b].into_iter().for_each(|part| self.builder.copy(part.held(), Some(to)));
                self.builder.add(Step::Combine { invoke, to });
                Some(to)
            }
            ("Delegate", "Remove", &[source, _]) | ("Volatile", "Read", &[source]) => source.variable(),
            ("Unsafe", "As", &[Entry::Value(source)]) => {
                let narrowed = self.builder.local(callee.signature().result);
                self.builder.copy(Some(source), narrowed);
                narrowed
            }
            ("Interlocked", "Exchange" | "CompareExchange", &[place, stored, ..])
            | ("Volatile", "Write", &[place, stored]) => {
                self.builder.copy(stored.variable(), place.variable());
                place.variable()
            }
            _ => return None,
        })
    }
}
