//! Draws a program's types, and the signatures of its methods.

use itertools::Itertools;
use strum::VariantArray;

use super::scope::TOP_LEVEL;
use super::world::{Callable, Composite, Delegate, Field, Holder, Owner, Signature, Target, World};
use crate::ast::{Generic, Number, Passing, Role, Type, Wrapper};
use crate::dice::Dice;

struct Outline<'a> {
    world: World,
    dice: &'a Dice,
}

pub(super) fn outline(dice: &Dice) -> World {
    let world = World {
        numbers: [vec![Number::Int], dice.several(3..=4, || dice.pick(Number::VARIANTS))].concat(),
        interface_count: dice.pick(&[0, 1, 1, 2]),
        delegates: dice.several(1..=2, Delegate::default),
        risk: dice.pick(&[0, 1, 2, 4]),
        ..World::default()
    };
    let mut outline = Outline { world, dice };
    outline.types();
    outline.methods();
    for index in 0..outline.world.delegates.len() {
        outline.delegate(index);
    }
    outline.world
}

impl Outline<'_> {
    fn types(&mut self) {
        let dice = self.dice;
        for _ in 0..dice.range(0..=2) {
            self.add_struct();
        }
        let root = self.world.composites.len();
        let class_count = dice.pick(&[1, 2, 2, 3, 3, 4, 5, 6]);
        for index in root..root + class_count {
            let parent = (index > root).then(|| dice.range(root..=index - 1));
            let is_abstract = index == root && class_count > 1 && dice.percent(30);
            let fields = self.fields(if index == root { dice.range(1..=3) } else { dice.range(0..=1) });
            let class = Composite { ty: Type::Class(index), parent, interfaces: Vec::new(), is_abstract, fields };
            self.world.composites.push(class);
        }
        if root == 0 || dice.percent(30) {
            self.add_struct();
        }

        for interface in (0..self.world.interface_count).map(Type::Interface) {
            // One class at most, so that none hides a method that it inherits.
            let class = if dice.percent(70) { root } else { dice.range(root..=root + class_count - 1) };
            for (index, composite) in self.world.composites.iter_mut().enumerate() {
                if index == class || (!composite.ty.is_reference() && dice.percent(50)) {
                    composite.interfaces.push(interface.clone());
                }
            }
        }

        let number = || Field { name: dice.name('f'), ty: self.world.number(dice) };
        let fields = dice.several(1..=3, number);
        self.world.holders.push(Holder { name: dice.name('G'), has_constructor: false, fields });
        for _ in 0..dice.pick(&[0, 1, 1, 2]) {
            let fields = self.fields(dice.range(1..=3));
            self.world.holders.push(Holder { name: dice.name('G'), has_constructor: true, fields });
        }
    }

    fn add_struct(&mut self) {
        let ty = Type::Struct(self.world.composites.len());
        let fields = self.fields(self.dice.pick(&[1, 1, 2, 2, 3, 4, 8]));
        self.world.composites.push(Composite { ty, parent: None, interfaces: Vec::new(), is_abstract: false, fields });
    }

    fn fields(&self, count: usize) -> Vec<Field> {
        let Self { world, dice } = self;
        let ty = || if dice.percent(35) { world.number(dice) } else { world.any_type(dice) };
        (0..count).map(|_| Field { name: dice.name('f'), ty: ty() }).collect()
    }

    fn methods(&mut self) {
        let dice = self.dice;
        for interface in (0..self.world.interface_count).map(Type::Interface) {
            let has_default = dice.percent(20);
            let role = if has_default { Role::Virtual } else { Role::Abstract };
            let declared = self.add_method(Owner::Type(interface.clone()), role, self.signature());
            let implementers = self.world.composites.iter().filter(|it| it.interfaces.contains(&interface));
            for ty in implementers.map(|it| it.ty.clone()).collect_vec() {
                if !has_default || dice.percent(60) {
                    let role = Role::Implementation { is_virtual: ty.is_reference() };
                    self.redeclare(declared, ty, role);
                }
            }
        }
        for index in 0..self.world.composites.len() {
            let Composite { ty, parent, .. } = &self.world.composites[index];
            let (ty, is_root) = (ty.clone(), parent.is_none());
            let inherited = self.world.lineage(index).skip(1).map(|it| Owner::Type(it.ty.clone())).collect_vec();
            let slots =
                self.world.callables.iter().positions(|it| {
                    inherited.contains(&it.owner) && !matches!(it.role, Role::Instance | Role::Override)
                });
            for slot in slots.filter(|_| dice.percent(60)).collect_vec() {
                self.redeclare(slot, ty.clone(), Role::Override);
            }
            if is_root && ty.is_reference() {
                self.add_method(Owner::Type(ty.clone()), Role::Virtual, self.signature());
            }
            if dice.percent(if ty.is_reference() { 15 } else { 70 }) {
                self.add_method(Owner::Type(ty), Role::Instance, self.signature());
            }
        }
        for _ in 0..dice.range(2..=3) {
            self.add_static(self.signature());
        }
    }

    /// A delegate type takes its signature from some method, and may be bound to any that fits.
    fn delegate(&mut self, index: usize) {
        let dice = self.dice;
        let is_bindable = |it: &Callable| !matches!(it.owner, Owner::Type(Type::Delegate(_)));
        let model = dice.among(self.world.callables.iter().filter(|it| is_bindable(it))).expect("methods come first");
        let type_argument = model.signature.generic.as_ref().map(|generic| self.world.type_argument(generic, dice));
        let (model, signature) = (model.signature.clone(), model.signature.instantiate(type_argument.as_ref()));

        let fitting = self.world.callables.iter().positions(|it| is_bindable(it) && it.signature == model);
        let mut fitting = fitting.collect_vec();
        let mut targets = Vec::new();
        for _ in 0..dice.pick(&[1, 1, 2, 2, 3, 3, 6]) {
            targets.push(if !fitting.is_empty() && dice.percent(60) {
                let callable = fitting.swap_remove(dice.range(0..=fitting.len() - 1));
                Target::Method { callable, type_argument: type_argument.clone() }
            } else if dice.percent(55) {
                Target::Factory(dice.name('M'))
            } else if dice.percent(50) {
                Target::Method { callable: self.add_static(signature.clone()), type_argument: None }
            } else {
                let owner = Owner::Type(dice.pick(&self.world.concrete_subtypes(&Type::Object, usize::MAX)));
                let callable = self.add_method(owner, Role::Instance, signature.clone());
                Target::Method { callable, type_argument: None }
            });
        }
        let invoke = self.add_method(Owner::Type(Type::Delegate(index)), Role::Abstract, signature);
        self.world.callables[invoke].name = "Invoke".into();
        self.world.delegates[index] = Delegate { invoke, targets, is_open: dice.percent(25) };
    }

    fn add_static(&mut self, signature: Signature) -> usize {
        self.add_method(Owner::Holder(self.dice.range(0..=self.world.holders.len() - 1)), Role::Static, signature)
    }

    fn add_method(&mut self, owner: Owner, role: Role, signature: Signature) -> usize {
        let name = self.dice.name('M');
        self.world.callables.push(Callable { owner, name, role, signature, is_called: false.into() });
        self.world.callables.len() - 1
    }

    fn redeclare(&mut self, original: usize, owner: Type, role: Role) {
        let original = self.world.callables[original].clone();
        self.world.callables.push(Callable { owner: Owner::Type(owner), role, ..original });
    }

    fn signature(&self) -> Signature {
        let Self { world, dice } = self;
        let generic = dice.percent(15).then(|| {
            let interface = dice.among((0..world.interface_count).map(Type::Interface));
            interface.filter(|_| dice.percent(60)).map_or(Generic::Free, Generic::Constrained)
        });
        let mut parameters = dice.several(0..=3, || {
            if dice.percent(5) {
                return (Passing::Value, world.plain_type(dice).wrapped(Wrapper::Span));
            }
            let by_reference = dice.pick(&[Passing::Ref, Passing::Ref, Passing::In, Passing::Out]);
            (if dice.percent(25) { by_reference } else { Passing::Value }, world.any_type(dice))
        });
        if dice.percent(4) {
            // More than there are registers for.
            parameters.extend(dice.several(6..=9, || (Passing::Value, world.number(dice))));
        }
        let mut result = if dice.percent(12) { Type::Void } else { world.any_type(dice) };
        if generic.is_some() {
            // A body has no other way to get a value of its type parameter.
            parameters.insert(0, (Passing::Value, Type::Parameter));
            result = dice.pick(&[result.clone(), result, Type::Parameter, Type::Parameter.wrapped(Wrapper::Pair)]);
        }
        Signature { level: dice.range(0..=TOP_LEVEL).saturating_sub(1), generic, parameters, result }
    }
}
