//! Registers a new object's finalizer, if the program could tell whether it runs.

use pgoc_ir::{Symbol, Value};
use pgoc_types::{Core, Origin, Type};

use super::{Importer, Result};

impl Importer<'_> {
    pub fn register_finalizer(&mut self, class: Type, object: Value) -> Result<()> {
        let helper = |name| class.universe().support_method("Pgoc.Finalizers", name);
        if is_weak_reference(class) {
            return self.call(helper("RegisterWeakReference"), &[object.into()]).map(drop);
        }
        if class.is_value_type() || !is_finalized(class) {
            return Ok(());
        }
        let finalizer = class.dispatch(self.universe.core(Core::Object).method("Finalize")?);
        if let Some(finalizer) = finalizer.filter(|finalizer| !finalizer.owner().is(Core::Object)) {
            let arguments = [object.into(), self.address(Symbol::Code(finalizer)).into()];
            self.call(helper("Register"), &arguments)?;
        }
        Ok(())
    }
}

fn is_weak_reference(class: Type) -> bool {
    class
        .definition()
        .is_some_and(|it| it.is_core("System", "WeakReference") || it.is_core("System", "WeakReference`1"))
}

/// Most of the class library's finalizers only release what the process gives up anyway when it ends. These let go of
/// the program's objects. A file's is registered where the file is opened.
fn is_finalized(class: Type) -> bool {
    const HOLDERS: [&str; 2] =
        ["System.Runtime.CompilerServices.ConditionalWeakTable`2+Container", "System.Threading.ThreadLocal`1"];
    let name = class.full_name();
    // The table of the shared array pool is in most programs, and never dies.
    matches!(class.assembly().origin(), Origin::Program | Origin::Dependency)
        || (HOLDERS.iter().any(|it| name.starts_with(it)) && !name.contains("SharedArrayPool"))
}
