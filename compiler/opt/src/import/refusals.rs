//! Calls that are refused where the user writes them, although the library may make them.

use pgoc_analysis::{Feature, needs_reflection_to_print, refused_to_users};
use pgoc_ir::Symbol;
use pgoc_types::{Method, Origin};

use super::operand::Operand;
use super::{ImportError, Importer, Result};
use crate::bodies::Purpose;

impl Importer<'_> {
    pub fn check_users_call(&self, method: Method, arguments: &[Operand]) -> Result<()> {
        if self.method.assembly().origin() != Origin::Program || self.bodies.purpose != Purpose::Compilation {
            return Ok(());
        }
        if let Some(feature) = refused_to_users(method) {
            return Err(ImportError::Unsupported { method, feature });
        }
        // F# gives every record and union a `ToString` that uses `%A`, whether or not the program wants it.
        let is_written = || !self.method.definition().is_some_and(|it| it.has_attribute("CompilerGeneratedAttribute"));
        if method.owner().definition().is_some_and(|owner| owner.name().starts_with("PrintfFormat`"))
            && let Some(&text) = arguments.first().and_then(|first| first.parts.first())
            && let Some(Symbol::String(format)) = self.body.symbol(text)
            && let Some(conversion) = needs_reflection_to_print(&String::from_utf16_lossy(format))
            && is_written()
        {
            return Err(ImportError::Unimplemented(format!("F#'s `%{conversion}` needs {}", Feature::Reflection)));
        }
        Ok(())
    }
}
