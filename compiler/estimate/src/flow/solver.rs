//! Runs the steps of each block that control can reach, and passes objects on until no set grows.

use std::collections::VecDeque;
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use pgoc_analysis::{BoundTarget, Dispatch};
use pgoc_contract::Knobs;
use pgoc_types::{CallPoint, CallString, Field, Method, Stub};
use rustc_hash::{FxHashMap, FxHashSet};

use super::carriers::Carriers;
use super::sets::{Event, Set, Sets};
use super::template::{Shared, Step, Template, Test, Variable};
use super::{Flow, Instance, InstanceData, ObjectData, reader};
use crate::FxIndexMap;
use crate::survey::{Called, Survey};

/// What is done with the objects of a set.
#[derive(Clone, Copy)]
pub enum Use {
    Copy(Set),
    Load(Field, Set),
    Store(Field, Set),
    /// They are the receivers of this call of an instance.
    Call(Instance, usize),
    /// This block of an instance makes a delegate with them, and puts it in the set.
    Bind(Instance, usize, BoundTarget, Set),
    /// This block of an instance ends in a test of them.
    Test(Instance, usize),
}

#[derive(Clone, Default)]
pub struct Progress {
    /// By variable.
    sets: Vec<Set>,
    /// By block.
    is_reached: Vec<bool>,
}

pub struct Solver<'a> {
    pub survey: &'a Survey,
    pub carriers: Carriers,
    pub sets: Sets<Use>,
    pub instances: PrimaryMap<Instance, InstanceData>,
    pub dispatchers: FxHashMap<Dispatch, Instance>,
    numbers: FxHashMap<(Method, Option<CallString>), Instance>,
    progress: SecondaryMap<Instance, Progress>,
    templates: FxHashMap<Method, Arc<Template>>,
    shared: FxHashMap<Shared, Set>,
    fields: FxHashMap<(Field, CallString), Set>,
    contexts_left: u32,
    blocks: VecDeque<(Instance, usize)>,
    /// The tests and direct calls that wait for an object. If none ever comes, they go on as they would with a null.
    pub waiting: Vec<(Set, Use)>,
}

pub fn solve(survey: &Survey, knobs: &Knobs) -> Flow {
    let (instances, dispatchers, numbers, progress, templates, shared, fields, blocks, waiting) = Default::default();
    let mut solver = Solver {
        survey,
        carriers: Carriers::new(knobs.flow_max_carrier_fields.get()),
        sets: Sets::new(knobs),
        instances,
        dispatchers,
        numbers,
        progress,
        templates,
        shared,
        fields,
        contexts_left: knobs.flow_max_contexts.get(),
        blocks,
        waiting,
    };
    let roots: Vec<_> = roots(survey).filter_map(|method| solver.instance(method, None)).collect();
    for &root in &roots {
        let parameters = solver.instances[root].template.parameters.clone();
        parameters.into_iter().flatten().for_each(|parameter| solver.give(root, parameter, Event::Saturated));
        solver.reach(root, 0);
    }
    solver.run();

    let mut by_method = FxIndexMap::<_, Vec<_>>::default();
    for (instance, data) in
        solver.instances.iter().filter(|&(it, data)| solver.progress[it].is_reached[0] && !data.is_dispatcher)
    {
        by_method.entry(data.method).or_default().push(instance);
    }
    Flow { objects: solver.sets.objects, instances: solver.instances, by_method, roots }
}

/// The methods that no code calls, and that the runtime or a check calls therefore. The entry point is the first.
fn roots(survey: &Survey) -> impl Iterator<Item = Method> {
    let calls = survey.methods.values().flat_map(|summary| &summary.calls);
    let direct = calls.filter_map(|call| if let Called::Direct(callee) = call.called { Some(callee) } else { None });
    let overrides = survey.reach.selectors().flat_map(|it| survey.reach.targets(it)).map(|&(_, entry)| entry);
    let called: FxHashSet<_> = direct.chain(overrides).chain(survey.reach.bound_entries()).collect();
    survey.methods.keys().copied().filter(move |method| !called.contains(method))
}

impl Solver<'_> {
    fn run(&mut self) {
        loop {
            if let Some((uses, events)) = self.sets.next_news() {
                uses.into_iter().for_each(|it| events.iter().for_each(|&event| self.tell(it, event)));
            } else if let Some((instance, block)) = self.blocks.pop_front() {
                self.run_block(instance, block);
            } else if self.waiting.is_empty() {
                break;
            } else {
                self.stop_waiting();
            }
        }
    }

    fn stop_waiting(&mut self) {
        for (set, waiting) in std::mem::take(&mut self.waiting) {
            match waiting {
                _ if !self.sets.is_empty(set) => {}
                Use::Test(instance, block) => self.take_arm(instance, block, false),
                _ => self.tell(waiting, Event::Saturated),
            }
        }
    }

    /// `None` if the method is not in the program. Once contexts have run out, it is the instance that has none.
    pub fn instance(&mut self, method: Method, context: Option<CallString>) -> Option<Instance> {
        if let Some(&known) = self.numbers.get(&(method, context)) {
            return Some(known);
        }
        if context.is_some() && self.contexts_left == 0 {
            return self.instance(method, None);
        }
        let summary = self.survey.methods.get(&method)?;
        let read = || Arc::new(reader::read(method, summary, &self.survey.reach, &self.carriers));
        let template = self.templates.entry(method).or_insert_with(read).clone();
        self.contexts_left -= u32::from(context.is_some());
        let instance = self.add_instance(method, context, template);
        self.numbers.insert((method, context), instance);
        Some(instance)
    }

    pub fn add_instance(&mut self, method: Method, context: Option<CallString>, template: Arc<Template>) -> Instance {
        let sets = template.variables.values().map(|&(declared, shared)| match shared {
            Some(shared) => self.shared(shared),
            None => self.sets.new_set(declared),
        });
        let progress = Progress { sets: sets.collect(), is_reached: vec![false; template.blocks.len()] };
        let instance = self.instances.push(InstanceData {
            method,
            context,
            is_dispatcher: false,
            closed_arms: template.blocks.iter().map(|block| if block.test.is_some() { 0b11 } else { 0 }).collect(),
            links: vec![Default::default(); template.calls.len()],
            allocations: Vec::new(),
            template,
        });
        self.progress[instance] = progress;
        instance
    }

    fn shared(&mut self, shared: Shared) -> Set {
        if let Some(&known) = self.shared.get(&shared) {
            return known;
        }
        let (declared, first) = match shared {
            Shared::Field(field) => (field.ty(), None),
            Shared::Memory(ty) => (ty, None),
            Shared::Exactly(class) => {
                (class, Some(Event::Added(self.sets.object(ObjectData { class, entry: None, origin: None }))))
            }
            Shared::Anything(ty) => (ty, Some(Event::Saturated)),
        };
        let set = self.sets.new_set(declared);
        first.into_iter().for_each(|event| self.sets.add(set, event));
        self.shared.insert(shared, set);
        set
    }

    /// The field of an object. Where its origin is not known, that is the field of them all.
    fn field(&mut self, field: Field, base: Event) -> Set {
        let everywhere = self.shared(Shared::Field(field));
        let Some(origin) = self.origin(base) else { return everywhere };
        if let Some(&known) = self.fields.get(&(field, origin)) {
            return known;
        }
        let set = self.sets.new_set(field.ty());
        self.fields.insert((field, origin), set);
        self.watch(set, Use::Copy(everywhere));
        set
    }

    pub fn origin(&self, event: Event) -> Option<CallString> {
        if let Event::Added(object) = event { self.sets.objects[object].origin } else { None }
    }

    pub fn set(&self, instance: Instance, variable: Variable) -> Set {
        self.progress[instance].sets[variable.as_u32() as usize]
    }

    /// `None` if the variable's contents are fixed.
    pub fn open_set(&self, instance: Instance, variable: Variable) -> Option<Set> {
        self.instances[instance].template.variables[variable].1.is_none().then(|| self.set(instance, variable))
    }

    pub fn give(&mut self, instance: Instance, variable: Variable, event: Event) {
        self.open_set(instance, variable).into_iter().for_each(|set| self.sets.add(set, event));
    }

    pub fn watch(&mut self, set: Set, new: Use) {
        self.sets.watch(set, new).into_iter().for_each(|event| self.tell(new, event));
    }

    fn tell(&mut self, what: Use, event: Event) {
        match what {
            Use::Copy(to) => self.sets.add(to, event),
            Use::Load(field, to) => {
                let from = self.field(field, event);
                self.watch(from, Use::Copy(to));
            }
            Use::Store(field, from) => {
                let to = self.field(field, event);
                self.watch(from, Use::Copy(to));
            }
            Use::Call(instance, call) => self.call_on(instance, call, event),
            Use::Bind(instance, block, function, to) => self.bind(instance, block, function, Some(event), to),
            Use::Test(instance, block) => match (event, self.test(instance, block).ty) {
                (Event::Added(object), Some(ty)) => {
                    let passes = self.sets.casts_to(object, ty);
                    self.take_arm(instance, block, passes);
                }
                _ => [true, false].into_iter().for_each(|passes| self.take_arm(instance, block, passes)),
            },
        }
    }

    pub fn reach(&mut self, instance: Instance, block: usize) {
        if !std::mem::replace(&mut self.progress[instance].is_reached[block], true) {
            self.blocks.push_back((instance, block));
        }
    }

    fn test(&self, instance: Instance, block: usize) -> Test {
        self.instances[instance].template.blocks[block].test.expect("the block ends in a test")
    }

    fn take_arm(&mut self, instance: Instance, block: usize, passes: bool) {
        let arm = self.test(instance, block).passing_arm ^ usize::from(!passes);
        self.instances[instance].closed_arms[block] &= !(1 << arm);
        let outline = self.survey.methods[&self.instances[instance].method].outline();
        self.reach(instance, outline.blocks[block].successors[arm]);
    }

    fn run_block(&mut self, instance: Instance, block: usize) {
        let template = self.instances[instance].template.clone();
        template.blocks[block].steps.iter().for_each(|&step| self.run_step(instance, block, step));
        if let Some(test) = template.blocks[block].test {
            let subject = self.set(instance, test.subject);
            self.watch(subject, Use::Test(instance, block));
            match test.ty {
                Some(_) => self.waiting.push((subject, Use::Test(instance, block))),
                None => self.take_arm(instance, block, false),
            }
        }
        if template.blocks.len() > 1 {
            let outline = self.survey.methods[&self.instances[instance].method].outline();
            let successors = outline.blocks[block].successors.iter().filter(|_| template.blocks[block].test.is_none());
            for &next in
                successors.chain(&outline.blocks[block].handlers).filter(|&&it| outline.blocks[it].rank.is_some())
            {
                self.reach(instance, next);
            }
        }
    }

    fn run_step(&mut self, instance: Instance, block: usize, step: Step) {
        let set = |variable| self.set(instance, variable);
        match step {
            Step::Copy { from, to } => self.watch(set(from), Use::Copy(set(to))),
            Step::Load { base, field, to } => self.watch(set(base), Use::Load(field, set(to))),
            Step::Store { base, field, from } => self.watch(set(base), Use::Store(field, set(from))),
            Step::New { class, il_offset, to } => {
                let InstanceData { method, context, .. } = self.instances[instance];
                let point = CallPoint { method, il_offset };
                let here = method.assembly().is_application().then_some(CallString { first: point, last: point });
                let object = self.sets.object(ObjectData { class, entry: None, origin: to.and(context.or(here)) });
                self.instances[instance].allocations.push((block, object));
                to.into_iter().for_each(|to| self.give(instance, to, Event::Added(object)));
            }
            Step::Bind { function, receiver: Some(receiver), to } => {
                self.watch(set(receiver), Use::Bind(instance, block, function, set(to)))
            }
            Step::Bind { function, receiver: None, to } => self.bind(instance, block, function, None, set(to)),
            Step::Combine { invoke, to } => {
                let entry = Some(Method::stub(Stub::Multicast(invoke)));
                let object = self.sets.object(ObjectData { class: invoke.owner(), entry, origin: None });
                self.give(instance, to, Event::Added(object));
            }
            Step::Call(call) => self.start_call(instance, call),
        }
    }
}
