//! Which method a call of an interface's method reaches, in CoreCLR's order:
//!
//! 1. Each class, from the object's own to its last base: its method for the interface, or else for a variant of it.
//! 2. The most specific default method for the interface. Two that are equally specific make the call throw.
//! 3. The first of the most specific default methods for its variants.

use itertools::Itertools;

use crate::dispatch::virtuals_like;
use crate::{Method, MethodDef, Stub, Type, Unresolved};

impl Type {
    pub(crate) fn interface_target(self, declaration: Method) -> Option<Method> {
        let (interface, wanted) = (declaration.owner(), declaration.definition()?);
        if let Some(method) = self.ancestors().find_map(|class| class.own_implementation(interface, wanted)) {
            let can_be_overridden = method.is_virtual() && !method.is_static() && !self.is_interface();
            return if can_be_overridden { self.class_target(method) } else { Some(method) };
        }
        let throwing = |cause| Some(Method::stub(Stub::Unresolved(declaration, self, cause)));
        let found = match self.default_methods(interface, wanted, false)[..] {
            [] => *self.default_methods(interface, wanted, true).first()?,
            [only] => only,
            _ => return throwing(Unresolved::Ambiguous),
        };
        if found.definition()?.is_abstract() { throwing(Unresolved::Abstract) } else { Some(found) }
    }

    /// What this class itself, and not its base, gives for the interface or a variant of it.
    fn own_implementation(self, interface: Type, wanted: MethodDef) -> Option<Method> {
        // In terms of the class's own type parameters, so that `M(T)` and `M(int)` differ.
        let typical = self.definition()?.typical();
        let namesakes = typical.interfaces().iter().copied().filter(|it| it.definition() == interface.definition());
        let (exact, others): (Vec<_>, Vec<_>) = namesakes.partition(|it| it.substitute(self.arguments()) == interface);
        let variants = others.into_iter().filter(|it| it.substitute(self.arguments()).varies_to(interface));
        let found = exact.into_iter().chain(variants).find_map(|open| typical.mapping(open, wanted))?;
        Some(found.on(self.ancestor(found.owner())?))
    }

    /// The method that this class ties to one of exactly that interface: by `.override`, or by name and signature.
    fn mapping(self, interface: Type, wanted: MethodDef) -> Option<MethodDef> {
        if let Some(explicit) = self.explicit_implementation(wanted, |declared| declared == interface) {
            return explicit.definition();
        }
        if wanted.is_static() || self.is_interface() {
            return None;
        }
        let matches_in = |class| virtuals_like(wanted, interface.generics(), class).filter(|it| it.is_public());
        let Some(base) = self.base().filter(|base| base.interfaces().contains(&interface)) else {
            let inherited = || self.ancestors().skip(1).find_map(|class| matches_in(class).last());
            return matches_in(self).next().or_else(inherited);
        };
        // An interface that is only inherited is matched again for the methods that an abstract base left open.
        let own = matches_in(self).next()?;
        let is_left_open = || {
            base.definition().is_some_and(|it| it.is_abstract())
                && !base.ancestors().any(|class| class.maps_exactly(interface, wanted))
        };
        (self.listed_interfaces().contains(&interface) || is_left_open()).then_some(own)
    }

    fn maps_exactly(self, interface: Type, wanted: MethodDef) -> bool {
        let Some(typical) = self.definition().map(|it| it.typical()) else { return false };
        let is_same =
            |open: Type| open.definition() == interface.definition() && open.substitute(self.arguments()) == interface;
        typical.interfaces().iter().any(|&open| is_same(open) && typical.mapping(open, wanted).is_some())
    }

    fn explicit_implementation(self, wanted: MethodDef, is_interface: impl Fn(Type) -> bool) -> Option<Method> {
        let mut overrides = self.explicit_overrides(wanted.name());
        let found =
            overrides.find(|(declared, _)| declared.definition() == Some(wanted) && is_interface(declared.owner()));
        found.map(|(_, body)| body)
    }

    /// The interfaces that its base lacks, judged before its type parameters are filled in. So `C<T>` adds `I<T>` even
    /// where `T` is `string` and the base has `I<string>`.
    fn added_interfaces(self) -> impl Iterator<Item = Type> {
        let typical = self.definition().map_or(self, |it| it.typical());
        let inherited = typical.base().map_or(0, |base| base.interfaces().len());
        typical.interfaces().iter().skip(inherited).map(move |open| open.substitute(self.arguments()))
    }

    /// The bodies that its interfaces provide, less those that a more specific interface replaces.
    fn default_methods(self, interface: Type, wanted: MethodDef, allows_variance: bool) -> Vec<Method> {
        let is_wanted = |it: Type| it == interface || (allows_variance && it.varies_to(interface));
        let body_in = |provider: Type| match provider.definition() == interface.definition() {
            true => (is_wanted(provider) && !wanted.is_abstract()).then(|| wanted.on(provider)),
            false => provider.explicit_implementation(wanted, is_wanted),
        };
        let providers = Some(self)
            .filter(|it| it.is_interface())
            .into_iter()
            .chain(self.ancestors().flat_map(Type::added_interfaces));

        let replaces = |a: Method, b: Method| {
            let is_tie = allows_variance && a.owner().definition() == b.owner().definition();
            !is_tie && a.owner().casts_to(b.owner())
        };
        let mut best: Vec<Method> = Vec::new();
        for body in providers.filter_map(body_in) {
            if best.iter().any(|&known| replaces(body, known)) {
                best =
                    best.into_iter().map(|known| if replaces(body, known) { body } else { known }).unique().collect();
            } else if !best.iter().any(|&known| replaces(known, body)) {
                best.push(body);
            }
        }
        best
    }
}
