//! What can be seen without the callee's body: its type, its signature, and what the site passes.

use pgoc_types::{Method, MethodKind, Repr, Type};

use crate::{CallSite, Observations};

/// The most fields of a struct that RyuJIT will keep in registers.
const MAX_PROMOTED_FIELDS: usize = 4;

pub(super) fn note_callee(callee: Method, seen: &mut Observations) {
    let (owner, signature) = (callee.owner(), callee.signature());
    seen.is_instance_constructor = callee.name() == ".ctor";
    seen.is_from_struct = owner.is_value_type();
    seen.is_from_promotable_struct = seen.is_from_struct && is_promotable(owner);
    seen.returns_struct = signature.result.repr() == Repr::Struct;
    seen.struct_parameters = signature.parameters.iter().filter(|ty| ty.repr() == Repr::Struct).count() as u32;
}

pub(super) fn note_arguments(site: &CallSite, seen: &mut Observations) {
    let signature = site.callee.signature();
    let arguments = site.arguments.iter().skip(signature.has_this.into());
    for (argument, &parameter) in arguments.zip(&signature.parameters) {
        seen.constants_passed += u32::from(argument.is_constant);
        seen.boxed_arguments += u32::from(argument.is_boxed && parameter.is_reference());
        if let Some(class) = argument.exact_class {
            seen.exact_arguments += 1;
            seen.more_exact_arguments += u32::from(class != parameter);
        }
    }
}

/// Both observations look at the root, not the immediate caller: that is where the callee's code would end up.
pub(super) fn note_generics(site: &CallSite, seen: &mut Observations) {
    let is_generic = |method| type_arguments(method).next().is_some();
    let is_shared = |method| type_arguments(method).any(causes_sharing);
    seen.non_generic_calls_generic = !is_generic(site.root) && is_generic(site.callee);
    seen.unshared_calls_shared = !is_shared(site.root) && is_shared(site.callee);
    // Shared code that cannot learn its instantiation from `this` is told it in a hidden argument, and RyuJIT counts
    // that among the constants passed.
    let callee = site.callee;
    let is_told = callee.is_static() || callee.owner().is_value_type() || !callee.arguments().is_empty();
    seen.constants_passed += u32::from(seen.unshared_calls_shared && is_told);
}

fn type_arguments(method: Method) -> impl Iterator<Item = Type> {
    let method = if let MethodKind::Stub(stub) = method.kind() { stub.subject() } else { method };
    method.owner().arguments().iter().chain(method.arguments()).copied()
}

/// Whether .NET would put `__Canon` somewhere in this type argument.
fn causes_sharing(argument: Type) -> bool {
    argument.is_reference() || argument.arguments().iter().copied().any(causes_sharing)
}

fn is_promotable(ty: Type) -> bool {
    let fields = ty.layout().ok().and_then(|layout| layout.leaves.as_ref());
    fields.is_some_and(|fields| (1..=MAX_PROMOTED_FIELDS).contains(&fields.len()))
}
