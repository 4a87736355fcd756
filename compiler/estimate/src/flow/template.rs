//! What a method's code does with objects, in a form that is read once and serves every instance of the method.

use cranelift_entity::{PrimaryMap, entity_impl};
use pgoc_analysis::BoundTarget;
use pgoc_types::{Field, Method, Type};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::carriers::Carriers;
use crate::survey::Called;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Variable(u32);
entity_impl!(Variable);

/// The sets that all methods share.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Shared {
    Field(Field),
    /// Array elements, and whatever else is reached through a reference to this type.
    Memory(Type),
    /// Holds the objects of exactly this class, and takes no others.
    Exactly(Type),
    /// It has saturated.
    Anything(Type),
}

/// What a call passes, `this` first. An argument that cannot hold an object has no variable.
pub type Arguments = SmallVec<[Option<Variable>; 4]>;

#[derive(Clone, Copy)]
pub enum Step {
    Copy {
        from: Variable,
        to: Variable,
    },
    Load {
        base: Variable,
        field: Field,
        to: Variable,
    },
    Store {
        base: Variable,
        field: Field,
        from: Variable,
    },
    /// Makes an object. Only a carrier needs a variable of its own.
    New {
        class: Type,
        il_offset: u32,
        to: Option<Variable>,
    },
    /// Makes a delegate of the type of `to`.
    Bind {
        function: BoundTarget,
        receiver: Option<Variable>,
        to: Variable,
    },
    /// Notes that the delegates in the variable may have been combined.
    Combine {
        invoke: Method,
        to: Variable,
    },
    /// By its position among the calls.
    Call(usize),
}

pub struct CallStep {
    pub il_offset: u32,
    pub block: usize,
    pub called: Called,
    pub arguments: Arguments,
    pub result: Option<Variable>,
}

/// A branch on whether a variable holds an object, or one of some type.
#[derive(Clone, Copy)]
pub struct Test {
    pub subject: Variable,
    /// `None` in a test for null.
    pub ty: Option<Type>,
    /// The position among the block's two successors of the one that follows if it does.
    pub passing_arm: usize,
}

#[derive(Clone, Default)]
pub struct BlockSteps {
    pub steps: Vec<Step>,
    pub test: Option<Test>,
}

#[derive(Default)]
pub struct Template {
    /// With its declared type, and the set that it names unless each instance has its own.
    pub variables: PrimaryMap<Variable, (Type, Option<Shared>)>,
    pub parameters: Arguments,
    pub result: Option<Variable>,
    /// By the blocks of the method's outline.
    pub blocks: Vec<BlockSteps>,
    pub calls: Vec<CallStep>,
    /// The positions of the calls at each IL offset.
    pub calls_by_offset: FxHashMap<u32, SmallVec<[usize; 2]>>,
}

pub struct Builder<'a> {
    pub template: Template,
    pub carriers: &'a Carriers,
    /// Where steps are being added.
    pub block: usize,
    shared: FxHashMap<Shared, Variable>,
}

impl<'a> Builder<'a> {
    pub fn new(method: Method, block_count: usize, carriers: &'a Carriers) -> Self {
        let template = Template { blocks: vec![BlockSteps::default(); block_count], ..Template::default() };
        let mut builder = Self { template, carriers, block: 0, shared: FxHashMap::default() };
        builder.template.parameters = method.argument_types().map(|ty| builder.local(ty)).collect();
        builder.template.result = builder.local(method.signature().result);
        builder
    }

    /// `None` if the type holds no objects.
    pub fn local(&mut self, declared: Type) -> Option<Variable> {
        self.variable(declared, None)
    }

    pub fn shared(&mut self, set: Shared, declared: Type) -> Option<Variable> {
        self.variable(declared, Some(set))
    }

    pub fn anything(&mut self, declared: Type) -> Option<Variable> {
        self.shared(Shared::Anything(declared), declared)
    }

    pub fn exactly(&mut self, class: Type) -> Variable {
        self.named(Shared::Exactly(class), class)
    }

    fn variable(&mut self, declared: Type, set: Option<Shared>) -> Option<Variable> {
        let has_one_kind = || declared.is_array() || (declared.is_exact() && !self.carriers.is_followed(declared));
        declared.is_reference().then(|| match set {
            _ if has_one_kind() => self.exactly(declared),
            Some(set) => self.named(set, declared),
            None => self.template.variables.push((declared, None)),
        })
    }

    fn named(&mut self, set: Shared, declared: Type) -> Variable {
        *self.shared.entry(set).or_insert_with(|| self.template.variables.push((declared, Some(set))))
    }

    pub fn declared(&self, variable: Variable) -> Type {
        self.template.variables[variable].0
    }

    /// Whether it has a set that objects can be added to.
    pub fn is_open(&self, variable: Variable) -> bool {
        !matches!(self.template.variables[variable].1, Some(Shared::Exactly(_) | Shared::Anything(_)))
    }

    pub fn add(&mut self, step: Step) {
        self.template.blocks[self.block].steps.push(step);
    }

    pub fn copy(&mut self, from: Option<Variable>, to: Option<Variable>) {
        if let Some((from, to)) = from.zip(to).filter(|&(from, to)| from != to && self.is_open(to)) {
            self.add(Step::Copy { from, to });
        }
    }

    /// Copies whichever blocks run.
    pub fn copy_always(&mut self, from: Variable, to: Option<Variable>) {
        let block = std::mem::take(&mut self.block);
        self.copy(Some(from), to);
        self.block = block;
    }

    pub fn call(&mut self, il_offset: u32, called: Called, arguments: Arguments, result: Option<Variable>) {
        let position = self.template.calls.len();
        self.add(Step::Call(position));
        self.template.calls_by_offset.entry(il_offset).or_default().push(position);
        self.template.calls.push(CallStep { il_offset, block: self.block, called, arguments, result });
    }

    /// A call that the IL does not show, so that nothing is known about its arguments.
    pub fn hidden_call(&mut self, il_offset: u32, called: Called) {
        let arguments = called.callee().argument_types().map(|ty| self.anything(ty)).collect();
        self.call(il_offset, called, arguments, None);
    }

    /// The body of a method that only hands its arguments to a call, and returns what that does.
    pub fn forward(mut self, called: Called) -> Template {
        self.call(0, called, self.template.parameters.clone(), self.template.result);
        self.template
    }
}
