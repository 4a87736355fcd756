//! What goes into a virtual slot, where CoreCLR's own answer would need its runtime.

use pgoc_types::il::Op;
use pgoc_types::{Core, Method, MethodKind, Result, Stub, Type, Universe};

/// Each delegate type has a multicast stub of its own. It is found like a virtual method, under this name.
pub fn multicast_selector(universe: Universe) -> Result<Method> {
    universe.core(Core::Delegate).method("GetMulticastInvoke")
}

/// The entry point that a virtual call of `selector` reaches on an object of exactly that class.
pub fn virtual_target(class: Type, selector: Method) -> Option<Method> {
    if let MethodKind::Stub(Stub::Specialized(slot, ty)) = selector.kind() {
        let specialize = |target| Method::stub(Stub::Specialized(target, ty));
        return virtual_target(class, slot).map(|it| if chooses_by_type(it) { specialize(it) } else { it });
    }
    if !class.casts_to(selector.owner()) {
        return None;
    }
    if class.is_delegate() && multicast_selector(class.universe()) == Ok(selector) {
        return Some(Method::stub(Stub::Multicast(class.method("Invoke").ok()?)));
    }
    let target = class.dispatch(selector)?;
    Some(struct_default(class, target).unwrap_or(target.object_entry()))
}

/// Whether it is a small method that names a type, as `IFormatProvider.GetFormat` does to compare its argument.
fn chooses_by_type(method: Method) -> bool {
    const MAX_IL_BYTES: u32 = 128;
    let Ok(Some(il)) = method.il() else { return false };
    method.arguments().is_empty()
        && il.size <= MAX_IL_BYTES
        && il.instructions.iter().any(|it| matches!(it.op, Op::LoadToken(_)))
}

/// What stands in for `ValueType.Equals` or `GetHashCode` on a box of that struct. CoreCLR's use reflection.
pub fn struct_default(boxed: Type, method: Method) -> Option<Method> {
    (method.owner().is(Core::ValueType) && matches!(method.name(), "Equals" | "GetHashCode"))
        .then(|| boxed.universe().support_method("Pgoc.StructDefaults", method.name()).with_arguments(&[boxed]))
}
