//! Draws interfaces, and the classes and structs that implement them.
//!
//! Any type may declare any method in any way that C# allows. So this follows C#'s rules for what a type *must*
//! implement, but knows nothing of which method a call reaches.

use std::fmt;

use itertools::{Itertools, iproduct};

use super::parts::mark;
use crate::ast::{Declaration, Member, Type};
use crate::dice::Dice;

/// A type argument.
#[derive(Clone, Copy, PartialEq, Eq, Hash, strum::Display)]
pub(super) enum Argument {
    /// The type parameter of the type that is being declared.
    T,
    #[strum(to_string = "object")]
    Object,
    IComparable,
    #[strum(to_string = "string")]
    String,
    #[strum(to_string = "int")]
    Int,
}

impl Argument {
    pub const CLOSED: [Self; 4] = [Self::Object, Self::IComparable, Self::String, Self::Int];

    fn converts_to(self, other: Self) -> bool {
        self == other
            || matches!(
                (self, other),
                (Self::String, Self::IComparable) | (Self::String | Self::IComparable, Self::Object)
            )
    }
}

/// An interface, a class or a method, by its index, with the type argument of its type if that is generic.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Use {
    pub index: usize,
    pub argument: Option<Argument>,
}

impl Use {
    /// As it is seen through `outer`, in whose declaration it was written.
    fn within(self, outer: Self) -> Self {
        if self.argument == Some(Argument::T) { Self { argument: outer.argument, ..self } } else { self }
    }

    pub fn as_interface(self) -> Type {
        Type::named(format_args!("I{self}"))
    }

    pub fn as_class(self) -> Type {
        Type::named(format_args!("C{self}"))
    }
}

impl fmt::Display for Use {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.index)?;
        self.argument.map_or(Ok(()), |argument| write!(f, "<{argument}>"))
    }
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Variance {
    #[strum(to_string = "")]
    Invariant,
    #[strum(to_string = "in ")]
    In,
    #[strum(to_string = "out ")]
    Out,
}

struct Interface {
    /// `None` unless it is generic.
    variance: Option<Variance>,
    bases: Vec<Use>,
    /// The methods that it declares, overrides or makes abstract again, and whether it gives each a body.
    provides: Vec<(Use, bool)>,
}

/// A method that an interface introduces.
pub(super) struct Slot {
    interface: usize,
    pub name: String,
    pub is_static: bool,
    pub is_generic: bool,
    /// Whether it has a parameter, whose type is the interface's type parameter.
    pub takes_argument: bool,
}

#[derive(Clone, Copy, PartialEq, strum::Display)]
enum Kind {
    #[strum(to_string = "class")]
    Class,
    #[strum(to_string = "abstract class")]
    Abstract,
    #[strum(to_string = "sealed class")]
    Sealed,
    #[strum(to_string = "struct")]
    Struct,
}

#[derive(Clone, Copy, PartialEq)]
enum Overriding {
    Forbidden,
    Allowed,
    Required,
}

/// Each list includes what is inherited.
struct Class {
    kind: Kind,
    is_generic: bool,
    interfaces: Vec<Use>,
    explicit_methods: Vec<Use>,
    /// By [signature](Hierarchy::signature).
    public_methods: Vec<(Use, Overriding)>,
}

pub(super) struct Hierarchy<'a> {
    dice: &'a Dice,
    interfaces: Vec<Interface>,
    classes: Vec<Class>,
    pub slots: Vec<Slot>,
    pub declarations: Vec<Declaration>,
}

impl<'a> Hierarchy<'a> {
    pub fn draw(dice: &'a Dice) -> Self {
        let mut it = Self { dice, interfaces: vec![], classes: vec![], slots: vec![], declarations: vec![] };
        (0..dice.range(1..=5)).for_each(|_| it.add_interface());
        (0..dice.range(2..=6)).for_each(|_| {
            it.add_class(&[Kind::Class, Kind::Class, Kind::Abstract, Kind::Abstract, Kind::Sealed, Kind::Struct])
        });
        it.add_class(&[Kind::Class]);
        it
    }

    /// Each type that can be constructed.
    pub fn exact_types(&self) -> Vec<Use> {
        let concrete = self.classes.iter().enumerate().filter(|(_, class)| class.kind != Kind::Abstract);
        concrete.flat_map(|(index, class)| instantiations(index, class.is_generic)).collect()
    }

    /// Each method of each instantiation of each interface.
    pub fn methods(&self) -> Vec<Use> {
        let is_generic = |slot: &Slot| self.interfaces[slot.interface].variance.is_some();
        self.slots.iter().enumerate().flat_map(|(index, slot)| instantiations(index, is_generic(slot))).collect()
    }

    pub fn owner(&self, method: Use) -> Use {
        Use { index: self.slots[method.index].interface, ..method }
    }

    pub fn converts(&self, class: Use, interface: Use) -> bool {
        let own = self.classes[class.index].interfaces.iter().map(|it| it.within(class));
        own.filter(|it| it.index == interface.index).any(|it| {
            match (self.interfaces[it.index].variance, it.argument.zip(interface.argument)) {
                (Some(Variance::Out), Some((has, wanted))) => has.converts_to(wanted),
                (Some(Variance::In), Some((has, wanted))) => wanted.converts_to(has),
                _ => it == interface,
            }
        })
    }

    fn add_interface(&mut self) {
        let (dice, index) = (self.dice, self.interfaces.len());
        let variance = dice.percent(65).then(|| dice.pick(&[Variance::Invariant, Variance::In, Variance::Out]));
        let bases = self.draw_interfaces(dice.pick(&[0, 1, 1, 1, 2]), variance);
        let (mut provides, mut members) = (Vec::new(), Vec::new());
        for method in self.methods_of(&bases).into_iter().filter(|_| dice.percent(55)) {
            let has_body = dice.percent(75);
            provides.push((method, has_body));
            members.push(self.member(method, if has_body { "" } else { "abstract " }, true, variance.is_some()));
        }
        for _ in 0..if bases.is_empty() { dice.range(1..=3) } else { dice.pick(&[0, 0, 1]) } {
            let method = Use { index: self.slots.len(), argument: variance.map(|_| Argument::T) };
            self.slots.push(Slot {
                interface: index,
                name: dice.name('M'),
                is_static: dice.percent(30),
                is_generic: dice.percent(15),
                takes_argument: variance.is_some_and(|it| it != Variance::Out) && dice.percent(25),
            });
            let has_body = dice.percent(65);
            provides.push((method, has_body));
            let mut member =
                self.member(method, if has_body { "virtual " } else { "abstract " }, false, variance.is_some());
            if let Member::Verbatim { is_original, .. } = &mut member {
                *is_original = true;
            }
            members.push(member);
        }
        self.declarations.push(Declaration::Type {
            keywords: "interface".into(),
            name: variance.map_or(format!("I{index}"), |variance| format!("I{index}<{variance}T>")),
            bases: bases.iter().map(|it| it.as_interface()).collect(),
            members,
        });
        self.interfaces.push(Interface { variance, bases, provides });
    }

    fn add_class(&mut self, kinds: &[Kind]) {
        let dice = self.dice;
        let (kind, is_generic) = (dice.pick(kinds), dice.percent(40));
        let open = self.classes.iter().positions(|it| matches!(it.kind, Kind::Class | Kind::Abstract));
        let base = dice.among(open.rev().take(2)).filter(|_| kind != Kind::Struct && dice.percent(85));
        let base = base
            .map(|index| Use { index, argument: self.classes[index].is_generic.then(|| self.argument(is_generic)) });
        let count = dice.pick(if base.is_some() { &[0, 1, 1, 2] } else { &[1, 1, 2, 3] });
        let listed = self.draw_interfaces(count, is_generic.then_some(Variance::Invariant));

        let mut class = Class {
            kind,
            is_generic,
            interfaces: self.closure(&listed),
            explicit_methods: vec![],
            public_methods: vec![],
        };
        if let Some(base) = base {
            let Class { interfaces, explicit_methods, public_methods, .. } = &self.classes[base.index];
            class.interfaces.extend(interfaces.iter().map(|it| it.within(base)));
            class.explicit_methods.extend(explicit_methods.iter().map(|it| it.within(base)));
            class.public_methods.extend(public_methods.iter().map(|&(it, overriding)| (it.within(base), overriding)));
        }
        let members = self.implement(&mut class, &self.methods_of(&listed));
        self.declarations.push(Declaration::Type {
            keywords: kind.to_string(),
            name: Use { index: self.classes.len(), argument: is_generic.then_some(Argument::T) }.as_class().to_string(),
            bases: base.map(Use::as_class).into_iter().chain(listed.into_iter().map(Use::as_interface)).collect(),
            members,
        });
        self.classes.push(class);
    }

    /// Declares what `class` must, and some more. `listed` are the methods of the interfaces that it names.
    fn implement(&self, class: &mut Class, listed: &[Use]) -> Vec<Member> {
        let (dice, mut members) = (self.dice, Vec::new());
        for &method in listed.iter().filter(|_| dice.percent(15)) {
            class.explicit_methods.push(method);
            members.push(self.member(method, "", true, class.is_generic));
        }
        let unmet = listed
            .iter()
            .filter(|it| !class.explicit_methods.contains(it) && !self.has_default(**it, &class.interfaces));
        let unmet = unmet.map(|&method| self.signature(method)).collect_vec();

        // A method of an interface that it does not implement may yet serve a subclass that does.
        let related = self.methods_of(&class.interfaces).into_iter().chain(dice.among(self.methods()));
        let inherited = class.public_methods.iter().map(|&(signature, _)| signature);
        for signature in related.map(|method| self.signature(method)).chain(inherited).unique().collect_vec() {
            let hidden = class.public_methods.iter().filter(|it| it.0 == signature).map(|it| it.1).collect_vec();
            let is_needed = match hidden[..] {
                [] => unmet.contains(&signature),
                [overriding] => overriding == Overriding::Required && class.kind != Kind::Abstract,
                _ => false,
            };
            if is_needed || dice.percent(25) {
                let (modifiers, overriding) = self.modifiers(class.kind, &self.slots[signature.index], &hidden);
                class.public_methods.retain(|it| it.0 != signature);
                class.public_methods.push((signature, overriding));
                members.push(self.member(signature, &format!("public {modifiers}"), false, class.is_generic));
            }
        }
        members
    }

    /// For a public method, where `hidden` are the inherited ones with its signature.
    fn modifiers(&self, kind: Kind, slot: &Slot, hidden: &[Overriding]) -> (&'static str, Overriding) {
        let can_override = matches!(hidden, [Overriding::Allowed | Overriding::Required]);
        let can_hide = hidden != [Overriding::Required];
        let can_introduce = can_hide && !slot.is_static && matches!(kind, Kind::Class | Kind::Abstract);
        // A subclass in which `M(T)` and `M(int)` come to the same could override neither.
        let can_be_abstract = kind == Kind::Abstract && !slot.takes_argument;
        let chosen = self.dice.attempt(&[
            (2, &|| can_hide.then_some(("", Overriding::Forbidden))),
            (4, &|| can_introduce.then_some(("virtual ", Overriding::Allowed))),
            (3, &|| (can_introduce && can_be_abstract).then_some(("abstract ", Overriding::Required))),
            (6, &|| can_override.then_some(("override ", Overriding::Allowed))),
            (1, &|| can_override.then_some(("sealed override ", Overriding::Forbidden))),
            (2, &|| (can_override && can_be_abstract).then_some(("abstract override ", Overriding::Required))),
        ]);
        chosen.expect("a method can be overridden or hidden")
    }

    /// Its result tells which body ran, and with which type arguments.
    fn member(&self, method: Use, modifiers: &str, is_explicit: bool, is_in_generic: bool) -> Member {
        let Slot { name, is_static, is_generic, .. } = &self.slots[method.index];
        let text = |is_wanted: bool, text: &str| if is_wanted { text.to_owned() } else { String::new() };
        let owner = text(is_explicit, &format!("{}.", self.owner(method).as_interface()));
        let parameter = self.signature(method).argument.map(|ty| format!("{ty} item")).unwrap_or_default();
        let codes = text(is_in_generic, " + 1000 * Check.Code<T>()") + &text(*is_generic, " - Check.Code<U>()");
        let body = text(!modifiers.contains("abstract"), &format!(" => {}{codes}", mark(self.dice)));
        let (keyword, generic) = (text(*is_static, "static "), text(*is_generic, "<U>"));
        let text = format!("{modifiers}{keyword}int {owner}{name}{generic}({parameter}){body};");
        Member::Verbatim { name: name.clone(), is_original: false, text }
    }

    /// Equal for the methods that one public method implements together.
    pub fn signature(&self, method: Use) -> Use {
        Use { argument: method.argument.filter(|_| self.slots[method.index].takes_argument), ..method }
    }

    /// Whether one of `interfaces` is more specific than all the others that provide `method`, and gives it a body.
    fn has_default(&self, method: Use, interfaces: &[Use]) -> bool {
        let provided_by = |interface: Use| {
            let found = self.interfaces[interface.index].provides.iter().find(|it| it.0.within(interface) == method);
            found.map(|&(_, has_body)| (interface, has_body))
        };
        let providers = interfaces.iter().copied().filter_map(provided_by).collect_vec();
        providers.iter().any(|&(provider, has_body)| {
            has_body && providers.iter().all(|(other, _)| self.closure(&[provider]).contains(other))
        })
    }

    /// Up to `count` interfaces for a type to list, whose own type parameter has this variance.
    fn draw_interfaces(&self, count: usize, variance: Option<Variance>) -> Vec<Use> {
        let mut listed = Vec::new();
        for (index, interface) in (0..count).filter_map(|_| self.dice.among(self.interfaces.iter().enumerate())) {
            let may_pass_on = variance == Some(Variance::Invariant) || variance == interface.variance;
            listed.push(Use { index, argument: interface.variance.map(|_| self.argument(may_pass_on)) });
            // C# forbids two that could become the same.
            let all = self.closure(&listed);
            let may_unify =
                iproduct!(&all, &all).any(|(a, b)| a.index == b.index && a != b && a.argument == Some(Argument::T));
            if may_unify || !listed.iter().all_unique() {
                listed.pop();
            }
        }
        listed
    }

    fn argument(&self, may_be_parameter: bool) -> Argument {
        if may_be_parameter && self.dice.percent(70) { Argument::T } else { self.dice.pick(&Argument::CLOSED) }
    }

    /// These interfaces, and all that they extend.
    fn closure(&self, interfaces: &[Use]) -> Vec<Use> {
        let with_bases = |&interface: &Use| {
            let bases = self.closure(&self.interfaces[interface.index].bases);
            [interface].into_iter().chain(bases.into_iter().map(move |base| base.within(interface)))
        };
        interfaces.iter().flat_map(with_bases).unique().collect()
    }

    fn methods_of(&self, interfaces: &[Use]) -> Vec<Use> {
        let pairs = iproduct!(self.closure(interfaces), self.slots.iter().enumerate());
        let own = pairs.filter(|(interface, (_, slot))| slot.interface == interface.index);
        own.map(|(interface, (index, _))| Use { index, ..interface }).collect()
    }
}

fn instantiations(index: usize, is_generic: bool) -> Vec<Use> {
    let arguments = if is_generic { Argument::CLOSED.map(Some).to_vec() } else { vec![None] };
    arguments.into_iter().map(|argument| Use { index, argument }).collect()
}
