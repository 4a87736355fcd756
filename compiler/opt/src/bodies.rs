//! Every method is imported and simplified once. Analysis, the inliner and code generation all start from that body, so
//! they cannot disagree about what a method needs.

use std::sync::Arc;

use dashmap::DashMap;
use pgoc_ir::{Body, Terminator};
use pgoc_types::Method;
use rustc_hash::FxBuildHasher;

use crate::import::import;
use crate::passes::simplify;
use crate::trace::{Observer, Verify};
use pgoc_ir::Imported;

/// How many levels of parameterless calls are followed to find a constant.
const EVALUATION_DEPTH: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Compilation,
    /// Another runtime will run the program. What pgoc does not support is then opaque, and execution goes on after it.
    Analysis,
}

pub struct Bodies {
    /// The program's `Main`.
    pub(crate) entry_point: Method,
    pub(crate) purpose: Purpose,
    pub(crate) verify: Verify,
    imported: DashMap<Method, Arc<Imported>, FxBuildHasher>,
    /// The depth is part of the key, so that no answer depends on which thread asked first.
    constants: DashMap<(Method, u32), Option<i64>, FxBuildHasher>,
}

impl Bodies {
    pub fn new(entry_point: Method, purpose: Purpose, verify: Verify) -> Self {
        Self { entry_point, purpose, verify, imported: DashMap::default(), constants: DashMap::default() }
    }

    pub(crate) fn get(&self, method: Method) -> Arc<Imported> {
        if let Some(known) = self.imported.get(&method) {
            return known.clone();
        }
        let imported = Arc::new(self.build(Observer::untraced(method, self.verify)));
        self.imported.entry(method).or_insert(imported).clone()
    }

    /// Imports and simplifies the observer's method, whether or not that has been done before.
    pub(crate) fn build(&self, observer: Observer<'_>) -> Imported {
        self.build_to_depth(observer, EVALUATION_DEPTH)
    }

    fn build_to_depth(&self, observer: Observer<'_>, evaluation_depth: u32) -> Imported {
        let mut imported = import(self, observer.method, evaluation_depth);
        observer.after("import", &imported.body);
        simplify(&mut imported.body, observer);
        imported
    }

    /// What a method returns, if that is all that it does.
    pub(crate) fn constant_result(&self, method: Method, evaluation_depth: u32) -> Option<i64> {
        if let Some(known) = self.constants.get(&(method, evaluation_depth)) {
            return *known;
        }
        let body = self.build_to_depth(Observer::untraced(method, self.verify), evaluation_depth).body;
        let entry = &body.blocks[Body::ENTRY];
        let constant = match &entry.end {
            Terminator::Return(results) if entry.operations[..] == results[..] => body.integer(results[0]),
            _ => None,
        };
        self.constants.insert((method, evaluation_depth), constant);
        constant
    }
}
