//! Finds the classes that can be cast to a type, and the reverse, without comparing every pair.
//!
//! A class and a type that it casts to always share a *key*: a definition, and a coarse view of its first type
//! argument. So only those that share one are compared.

use itertools::Itertools;
use pgoc_types::{Core, Repr, Scalar, Type, TypeDef, Variance};
use rustc_hash::FxHashMap;

/// An array type has no definition, and its element for an argument.
type Key = (Option<TypeDef>, Option<TypeDef>);

/// Classes, and the types that they are asked about. Answers come in a fixed order.
#[derive(Default)]
pub(crate) struct Subtypes {
    classes: FxHashMap<Key, Vec<Type>>,
    watched: FxHashMap<Key, Vec<Type>>,
}

impl Subtypes {
    /// Gives the watched types that it casts to.
    pub fn add_class(&mut self, class: Type) -> Vec<Type> {
        let views =
            class.ancestors().chain(class.interfaces().iter().copied()).chain([class.universe().core(Core::Object)]);
        let keys = views
            .flat_map(|view| keys(view, class.is_array() || first_variance(view) == Variance::Covariant))
            .unique()
            .collect_vec();
        keys.iter().for_each(|&key| self.classes.entry(key).or_default().push(class));
        let related = keys.iter().filter_map(|key| self.watched.get(key)).flatten().copied();
        related.filter(|&ty| class.casts_to(ty)).unique().collect()
    }

    pub fn watch(&mut self, ty: Type) {
        target_keys(ty).into_iter().for_each(|key| self.watched.entry(key).or_default().push(ty));
    }

    pub fn classes_of(&self, ty: Type) -> Vec<Type> {
        let related = target_keys(ty).into_iter().filter_map(|key| self.classes.get(&key)).flatten().copied();
        related.filter(|class| class.casts_to(ty)).unique().collect()
    }
}

fn first_variance(ty: Type) -> Variance {
    ty.definition().and_then(|it| it.variances().next()).unwrap_or(Variance::Invariant)
}

fn target_keys(ty: Type) -> Vec<Key> {
    keys(ty, first_variance(ty) == Variance::Contravariant)
}

/// `widens` says that the other side's argument may be a supertype of this one's.
fn keys(ty: Type, widens: bool) -> Vec<Key> {
    let argument = if ty.is_array() { ty.element() } else { ty.arguments().first().copied() };
    // Arrays of integers and enums of one width can be cast to each other.
    let own = argument.filter(|it| !matches!(it.repr(), Repr::Scalar(Scalar::Primitive(_)))).and_then(Type::definition);
    let wider =
        argument.filter(|it| widens && it.is_reference()).into_iter().flat_map(Type::supertype_definitions).map(Some);
    [own].into_iter().chain(wider).unique().map(|argument| (ty.definition(), argument)).collect()
}
