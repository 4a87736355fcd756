//! Whether an address-taken method counts as a candidate for a delegate's call sites.

use itertools::Itertools;
use pgoc_contract::Matching;
use pgoc_types::{Method, Type, TypeKind};

/// `entry` is what a delegate calls, with the delegate's target as first argument.
pub fn matches(level: Matching, invoke: Method, entry: Method) -> bool {
    let site = invoke.signature();
    let all = |fits: fn(Type, Type) -> bool| {
        let mut parameters = site.parameters.iter().zip_longest(entry.argument_types().skip(1));
        parameters.all(|pair| pair.both().is_some_and(|(&passed, taken)| fits(passed, taken)))
            && fits(entry.signature().result, site.result)
    };
    match level {
        // The two finest levels choose by where an entry is bound, and ask only that it can be called.
        Matching::Erased | Matching::DelegateType | Matching::Flow => all(has_same_shape),
        Matching::Assignable => all(Type::is_assignable_to),
        Matching::Exact => all(|from, to| from == to),
    }
}

fn has_same_shape(a: Type, b: Type) -> bool {
    match (a.kind(), b.kind()) {
        (TypeKind::ByRef(a), TypeKind::ByRef(b)) => has_same_shape(a, b),
        _ => a == b || (a.is_reference() && b.is_reference()),
    }
}
