//! Calls that are refused where the program or a dependency makes them, although the class library may.

use pgoc_analysis::{
    Feature, compares_by_culture, is_folded_switch, loads_culture, needs_reflection_to_print, only_for_the_library,
    refused_to_users, wants_invariant_culture,
};
use pgoc_ir::{Catcher, Symbol};
use pgoc_types::{Method, Origin};

use super::operand::Operand;
use super::{ImportError, Importer, Result};
use crate::bodies::Purpose;

impl Importer<'_> {
    /// `arguments` are those of the signature, after `this` if that is known yet. A delegate's are not known at all.
    pub fn check_users_call(&self, method: Method, arguments: &[Operand]) -> Result<()> {
        if !self.is_outside_library() || self.bodies.purpose != Purpose::Compilation {
            return Ok(());
        }
        let arguments = &arguments[arguments.len().saturating_sub(method.signature().parameters.len())..];
        self.check_culture(method, arguments)?;
        let is_own = self.method.assembly().origin() == Origin::Program;
        if let Some(feature) = only_for_the_library(method).or_else(|| refused_to_users(method).filter(|_| is_own)) {
            return Err(ImportError::Unsupported { method, feature });
        }
        if wants_invariant_culture(self.universe) == Some(false) && self.is_by_culture(method, arguments) {
            return Err(ImportError::Unsupported { method, feature: Feature::Cultures });
        }
        let Some(text) = self.first_literal(arguments) else { return Ok(()) };
        if method.owner().full_name() == "System.AppContext" && method.name() == "SetSwitch" && is_folded_switch(&text)
        {
            return Err(ImportError::Unimplemented(format!("it sets {text} in code, and not in runtimeconfig.json")));
        }
        // F# gives every record and union a `ToString` that uses `%A`, whether or not the program wants it.
        let is_written = || !self.method.definition().is_some_and(|it| it.has_attribute("CompilerGeneratedAttribute"));
        if is_own
            && method.owner().definition().is_some_and(|owner| owner.name().starts_with("PrintfFormat`"))
            && let Some(conversion) = needs_reflection_to_print(&text)
            && is_written()
        {
            return Err(ImportError::Unimplemented(format!("F#'s `%{conversion}` needs {}", Feature::Reflection)));
        }
        Ok(())
    }

    /// A culture other than the invariant one may be asked for only by a program that expects to do without it.
    fn check_culture(&self, method: Method, arguments: &[Operand]) -> Result<()> {
        const INVARIANT_NUMBER: i64 = 127;
        if !loads_culture(method) {
            return Ok(());
        }
        let name = self.first_literal(arguments);
        let is_invariant = name.as_deref() == Some("") || self.constant(arguments.first()) == Some(INVARIANT_NUMBER);
        let expects_none = wants_invariant_culture(self.universe).unwrap_or_else(|| self.catches_missing_culture());
        match name {
            _ if is_invariant || expects_none => Ok(()),
            Some(name) => Err(ImportError::Unimplemented(format!("the culture {name} needs {}", Feature::Cultures))),
            None => Err(ImportError::Unsupported { method, feature: Feature::Cultures }),
        }
    }

    fn catches_missing_culture(&self) -> bool {
        let mut catchers = self.handler.iter().flat_map(|handler| handler.catchers.iter());
        catchers.any(
            |it| matches!(it, Catcher::Type(ty) if ty.full_name() == "System.Globalization.CultureNotFoundException"),
        )
    }

    fn is_by_culture(&self, method: Method, arguments: &[Operand]) -> bool {
        /// `StringComparison.Ordinal`. The kinds that go by a culture come before it.
        const ORDINAL: i64 = 4;
        let parameters = &method.signature().parameters;
        match parameters.iter().position(|ty| ty.full_name() == "System.StringComparison") {
            Some(position) => self.constant(arguments.get(position)).is_some_and(|kind| kind < ORDINAL),
            None => compares_by_culture(method),
        }
    }

    fn constant(&self, argument: Option<&Operand>) -> Option<i64> {
        self.body.integer(argument?.scalar().ok()?)
    }

    fn first_literal(&self, arguments: &[Operand]) -> Option<String> {
        match self.body.symbol(arguments.first()?.scalar().ok()?)? {
            Symbol::String(text) => Some(String::from_utf16_lossy(text)),
            _ => None,
        }
    }
}
