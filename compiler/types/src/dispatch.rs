//! Which method a virtual, interface or static abstract call reaches on an exact type.

use crate::{Core, Generics, Method, MethodDef, Type, TypeKind};

/// Each covariant return adds one link to a chain of explicit overrides.
const MAX_OVERRIDE_CHAIN: usize = 256;

impl Type {
    /// The implementation of `declaration` for objects of exactly this type, if it has a callable one.
    pub fn dispatch(self, declaration: Method) -> Option<Method> {
        let found = match self.kind() {
            _ if !declaration.is_virtual() => return Some(declaration),
            TypeKind::Array(_) if declaration.owner().is_interface() && !declaration.owner().arguments().is_empty() => {
                let helper = self.universe().core(Core::ArrayInterfaces).method(declaration.name()).ok()?;
                return Some(helper.with_arguments(declaration.owner().arguments()));
            }
            _ if declaration.owner().is_interface() => self.interface_target(declaration)?,
            _ => self.class_target(declaration)?,
        };
        Some(found.with_arguments(declaration.arguments()))
            .filter(|_| !found.definition().is_some_and(MethodDef::is_abstract))
    }

    fn class_target(self, declaration: Method) -> Option<Method> {
        let mut slot = slot_of(declaration.definition()?);
        for _ in 0..MAX_OVERRIDE_CHAIN {
            let found = self.ancestors().find_map(|class| class.override_of(slot))?;
            // An explicit override can open a slot of its own, which later classes override in turn.
            let found_slot = slot_of(found.definition()?);
            if found_slot == slot {
                return Some(found);
            }
            slot = found_slot;
        }
        None
    }

    fn override_of(self, slot: MethodDef) -> Option<Method> {
        let in_slot = |method: Method| method.definition().is_some_and(|it| it.is_virtual() && slot_of(it) == slot);
        let explicit = self.explicit_overrides(slot.name()).find(|&(declared, _)| in_slot(declared));
        explicit.map(|(_, body)| body).or_else(|| self.methods_named(slot.name()).find(|&method| in_slot(method)))
    }

    /// The (declaration, body) pairs of its `.override` directives for methods of that name.
    fn explicit_overrides(self, name: &str) -> impl Iterator<Item = (Method, Method)> {
        let scope = self.scope();
        let resolve = move |token| {
            let method = scope.method(token).ok()?;
            // A token of the type's own method comes without its type arguments.
            let is_own = method.owner().is_open() && method.owner().definition() == self.definition();
            if is_own { Some(method.definition()?.on(self)) } else { Some(method) }
        };
        let tokens = self.definition().into_iter().flat_map(|definition| definition.override_tokens());
        let named = tokens.filter(move |&(declaration, _)| scope.assembly.method_name(declaration) == Some(name));
        named.filter_map(move |(declaration, body)| Some((resolve(declaration)?, resolve(body)?)))
    }

    fn explicit_implementation(self, interface: Type, wanted: MethodDef) -> Option<Method> {
        let mut overrides = self.explicit_overrides(wanted.name());
        let found =
            overrides.find(|(declared, _)| declared.owner() == interface && declared.definition() == Some(wanted));
        found.map(|(_, body)| body)
    }

    fn interface_target(self, declaration: Method) -> Option<Method> {
        let (interface, wanted) = (declaration.owner(), declaration.definition()?);
        let variants = self.interfaces().iter().copied().filter(|&it| it != interface && it.varies_to(interface));
        let choices: Vec<Type> = [interface].into_iter().chain(variants).collect();

        let in_class = |class: Type| {
            let found =
                |&it| class.explicit_implementation(it, wanted).or_else(|| class.implicit_implementation(it, wanted));
            choices.iter().find_map(found)
        };
        match self.ancestors().find_map(in_class) {
            Some(method) if method.is_virtual() && !method.is_static() && !self.is_interface() => {
                self.class_target(method)
            }
            Some(method) => Some(method),
            None => choices.iter().find_map(|&interface| self.default_implementation(interface, wanted)),
        }
    }

    /// Matches by name and signature, in terms of the class's own type parameters so that `M(T)` and `M(int)` differ.
    fn implicit_implementation(self, interface: Type, wanted: MethodDef) -> Option<Method> {
        if wanted.is_static() || self.is_interface() {
            return None;
        }
        let typical = self.definition()?.typical();
        let inherits_it = self.base().is_some_and(|base| base.interfaces().contains(&interface));
        let listed = typical.own_interfaces().into_iter().filter(|it| it.definition() == interface.definition());
        listed.filter(|open| open.substitute(self.arguments()) == interface).find_map(|open| {
            let mut classes = typical.ancestors().take(if inherits_it { 1 } else { usize::MAX });
            let found =
                classes.find_map(|class| virtuals_like(wanted, open.generics(), class).find(|it| it.is_public()))?;
            Some(found.on(self.ancestor(found.owner())?))
        })
    }

    /// The most specific body that its interfaces provide.
    fn default_implementation(self, interface: Type, wanted: MethodDef) -> Option<Method> {
        let provided = |&provider: &Type| match provider == interface {
            true => Some(wanted.on(interface)),
            false => provider.explicit_implementation(interface, wanted),
        };
        let bodies: Vec<Method> = [self].iter().chain(self.interfaces()).filter_map(provided).collect();
        let is_overridden =
            |body: &Method| bodies.iter().any(|other| other.owner().interfaces().contains(&body.owner()));
        bodies.iter().copied().find(|body| !is_overridden(body))
    }
}

/// The virtual methods of `class` with the name and signature that `model` has under `generics`.
fn virtuals_like(model: MethodDef, generics: Generics, class: Type) -> impl Iterator<Item = MethodDef> {
    let namesakes = class.definition().into_iter().flat_map(move |it| it.methods_named(model.name()));
    namesakes.filter(move |it| {
        it.is_virtual() && it.arity() == model.arity() && it.signature(class.generics()) == model.signature(generics)
    })
}

/// The declaration that opened the slot which `method` fills.
fn slot_of(method: MethodDef) -> MethodDef {
    let mut slot = method;
    for base in method.owner().typical().ancestors().skip(1) {
        if slot.is_new_slot() {
            break;
        }
        slot = virtuals_like(method, Generics::NONE, base).next().unwrap_or(slot);
    }
    slot
}

impl Method {
    /// The first declaration of a virtual method of a class, so that all calls of one slot name the same method.
    pub fn slot(self) -> Method {
        let Some(definition) = self.definition().filter(|it| it.is_virtual()) else { return self };
        let slot = slot_of(definition);
        self.owner().ancestor(slot.owner()).map_or(self, |owner| slot.instantiate(owner, self.arguments()))
    }
}
