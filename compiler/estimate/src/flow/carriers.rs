//! Says which values are worth keeping apart by where they come from.

use dashmap::DashMap;
use pgoc_types::{Method, Type};
use rustc_hash::FxBuildHasher;

pub struct Carriers {
    max_fields: usize,
    known: DashMap<Type, bool, FxBuildHasher>,
}

impl Carriers {
    pub fn new(max_fields: u32) -> Self {
        Self { max_fields: max_fields as usize, known: DashMap::default() }
    }

    /// Whether it is an iterator or a small class, and holds something that calls are dispatched on.
    pub fn is_carrier(&self, class: Type) -> bool {
        if let Some(known) = self.known.get(&class) {
            return *known;
        }
        let fields = || class.ancestors().flat_map(Type::instance_fields).map(|field| field.ty());
        let is_iterator = || {
            class
                .interfaces()
                .iter()
                .filter_map(|it| it.definition())
                .any(|it| it.is_core("System.Collections", "IEnumerator"))
        };
        // A closure of an inner scope holds only the closure of the outer one.
        let holds_dispatched = |ty: Type| {
            is_dispatched_on(ty) || (is_closure(ty) && ty.instance_fields().any(|it| is_dispatched_on(it.ty())))
        };
        let is_carrier = class.is_reference()
            && !class.is_delegate()
            && fields().any(holds_dispatched)
            && (fields().count() <= self.max_fields || is_iterator());
        *self.known.entry(class).or_insert(is_carrier)
    }

    pub fn is_followed(&self, ty: Type) -> bool {
        is_dispatched_on(ty) || self.is_carrier(ty)
    }

    pub fn takes_followed(&self, method: Method) -> bool {
        method.signature().parameters.iter().any(|&ty| self.is_followed(ty))
    }
}

pub fn takes_delegate(method: Method) -> bool {
    method.signature().parameters.iter().any(|ty| ty.is_delegate())
}

/// The library's interfaces that are not generic are left out. They are mostly format providers, which go everywhere.
fn is_dispatched_on(ty: Type) -> bool {
    let is_abstract = || ty.is_reference() && ty.definition().is_some_and(|it| it.is_abstract());
    ty.is_delegate() || (is_abstract() && (!ty.arguments().is_empty() || ty.assembly().is_application()))
}

fn is_closure(ty: Type) -> bool {
    ty.is_reference() && ty.definition().is_some_and(|it| it.name().starts_with("<>c__DisplayClass"))
}
