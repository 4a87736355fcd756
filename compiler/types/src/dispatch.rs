//! Which method a virtual, interface or static abstract call reaches on an exact type.

use crate::{Core, Generics, Method, MethodDef, Type, TypeKind};

/// Each covariant return adds one link to a chain of explicit overrides.
const MAX_OVERRIDE_CHAIN: usize = 256;

impl Type {
    /// The implementation of `declaration` for objects of exactly this type, if it has a callable one. Where default
    /// interface methods give none or several, a stub that throws.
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

    pub(crate) fn class_target(self, declaration: Method) -> Option<Method> {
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
    pub(crate) fn explicit_overrides(self, name: &str) -> impl Iterator<Item = (Method, Method)> {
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
}

/// The virtual methods of `class` with the name and signature that `model` has under `generics`.
pub(crate) fn virtuals_like(model: MethodDef, generics: Generics, class: Type) -> impl Iterator<Item = MethodDef> {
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
