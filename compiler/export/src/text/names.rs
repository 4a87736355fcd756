//! Names as reflection parses them.

use itertools::Itertools;
use pgoc_types::{Method, Type, TypeDef, TypeKind};

/// Such as ``Ns.Outer`1+Inner[[System.Int32, System.Private.CoreLib]], App``.
pub(super) fn of_type(ty: Type) -> String {
    format!("{}, {}", without_assembly(ty), escaped(ty.assembly().name(), "\\,=\"'"))
}

pub(super) fn of_method(method: Method) -> String {
    format!("{}|@|{}", method.name(), of_type(method.owner()))
}

fn without_assembly(ty: Type) -> String {
    match ty.kind() {
        TypeKind::Named(definition, []) => of_definition(definition),
        TypeKind::Named(definition, arguments) => {
            format!("{}[[{}]]", of_definition(definition), arguments.iter().copied().map(of_type).join("],["))
        }
        TypeKind::Array(element) => format!("{}[]", without_assembly(element)),
        TypeKind::MultiArray(element, 1) => format!("{}[*]", without_assembly(element)),
        TypeKind::MultiArray(element, rank) => {
            format!("{}[{}]", without_assembly(element), ",".repeat(rank as usize - 1))
        }
        _ => ty.to_string(),
    }
}

fn of_definition(definition: TypeDef) -> String {
    const SPECIAL: &str = "\\,+&*[]";
    let name = escaped(definition.name(), SPECIAL);
    match (definition.enclosing(), definition.namespace()) {
        (Some(outer), _) => format!("{}+{name}", of_definition(outer)),
        (None, "") => name,
        (None, namespace) => format!("{}.{name}", escaped(namespace, SPECIAL)),
    }
}

fn escaped(text: &str, special: &str) -> String {
    text.chars()
        .flat_map(|character| special.contains(character).then_some('\\').into_iter().chain([character]))
        .collect()
}
