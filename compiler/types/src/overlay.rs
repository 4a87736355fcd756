//! Overlays: how the support assembly replaces parts of the class library.
//!
//! A type marked `[Overlay("Ns.Real")]` stands for that real type wherever the support assembly mentions it, which
//! gives plain C# access to the library's internals. Its members are matched by name and signature, so that any patch
//! of the framework works:
//!
//! | Member of the overlay        | Meaning                               |
//! |------------------------------|---------------------------------------|
//! | field, or `extern` method    | the real member                       |
//! | public method, static ctor   | replaces the real method's body       |
//! | any other method             | a helper, added to the real type      |

use rustc_hash::FxHashMap;

use crate::{Assembly, Generics, MethodDef, Origin, Result, TypeDef};

pub(crate) struct Overlays {
    pub assembly: Assembly,
    /// The assembly and full name of the real type.
    targets: FxHashMap<TypeDef, (&'static str, &'static str)>,
    /// Keyed by the real type's own name, which is quick to get.
    by_name: FxHashMap<&'static str, Vec<TypeDef>>,
}

impl Overlays {
    pub fn read(assembly: Assembly) -> Self {
        let mut overlays = Self { assembly, targets: FxHashMap::default(), by_name: FxHashMap::default() };
        for row in 1..=assembly.image().tables.type_def.len() as u32 {
            let overlay = TypeDef { assembly, row };
            let Some(mut arguments) = overlay.attribute("OverlayAttribute") else { continue };
            let (Some(full_name), Some(home)) = (arguments.text(), arguments.text()) else { continue };
            overlays.targets.insert(overlay, (home, full_name));
            overlays.by_name.entry(full_name.rsplit(['.', '+']).next().unwrap_or(full_name)).or_default().push(overlay);
        }
        overlays
    }
}

impl TypeDef {
    /// The type that this one stands for: itself, unless it is an overlay.
    pub(crate) fn real(self) -> Result<TypeDef> {
        let universe = self.assembly.universe();
        match (self.assembly.origin() == Origin::Support).then(|| universe.overlays().targets.get(&self)).flatten() {
            Some(&(home, full_name)) => universe.assembly(home)?.find_type(full_name),
            None => Ok(self),
        }
    }

    pub(crate) fn overlays(self) -> impl Iterator<Item = TypeDef> {
        let all = self.assembly.universe().overlays();
        let namesakes = all.by_name.get(self.name()).into_iter().flatten().copied();
        namesakes.filter(move |overlay| all.targets[overlay].0 == self.assembly.name() && overlay.real() == Ok(self))
    }
}

impl MethodDef {
    fn namesake_in(self, other: TypeDef) -> Option<MethodDef> {
        other.methods_named(self.name()).next()?;
        other.find_method(self.name(), &self.signature(Generics::NONE).ok()?, self.arity())
    }

    fn is_replacement(self) -> bool {
        self.has_il() && (self.is_public() || self.name() == ".cctor")
    }

    fn is_reference(self) -> bool {
        !self.has_il() && self.import().is_none()
    }

    /// The method that this one stands for: itself, unless it is an overlay's reference or replacement.
    pub(crate) fn real(self) -> Result<MethodDef> {
        let owner = self.owner();
        if owner.assembly == self.assembly || !(self.is_replacement() || self.is_reference()) {
            return Ok(self);
        }
        self.namesake_in(owner).ok_or_else(|| owner.assembly.missing(format!("method {owner}:{}", self.name())))
    }

    /// What an overlay has to say about this method, if anything: a new body, or an `extern` mention.
    pub fn overlay(self) -> Option<MethodDef> {
        let namesakes = || self.owner().overlays().filter_map(|overlay| self.namesake_in(overlay));
        namesakes().find(|method| method.is_replacement()).or_else(|| namesakes().find(|method| method.is_reference()))
    }
}

impl crate::Universe {
    /// Overlay members that match nothing in this framework, and so have no effect.
    pub fn unmatched_overlays(self) -> Vec<String> {
        let check = |overlay: TypeDef| -> Vec<Result<()>> {
            let real = match overlay.real() {
                Ok(real) => real.typical(),
                Err(error) => return vec![Err(error)],
            };
            let fields =
                overlay.fields().filter(|field| !field.is_literal()).map(|field| real.field(field.name()).map(drop));
            overlay.methods().map(|method| method.real().map(drop)).chain(fields).collect()
        };
        let errors = self.overlays().targets.keys().copied().flat_map(check).filter_map(Result::err);
        let mut messages: Vec<_> = errors.map(|error| error.to_string()).collect();
        messages.sort();
        messages
    }
}
