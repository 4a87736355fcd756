//! `MethodImplOptions.Synchronized`: the method holds a lock on `this`, or on its type, from entry until any way out.

use itertools::Itertools;
use pgoc_ir::{Block, Body, Callee, Handler, Kind, Op, Site, Symbol, Terminator, Value};

use super::{Importer, Result};
use crate::inline::protect;

impl Importer<'_> {
    pub fn is_synchronized(&self) -> bool {
        self.method.implementation().is_some_and(|it| it.is_synchronized()) && !self.method.owner().is_value_type()
    }

    /// Imports the method's IL as if it stood in a `lock` statement.
    pub fn synchronized_body(&mut self) -> Result<()> {
        let owner = match self.method.is_static() {
            true => self.address(Symbol::TypeObject(self.method.owner())),
            false => self.body.blocks[Body::ENTRY].parameters[0],
        };
        self.call_on_lock("Lock", owner);
        let first = self.body.add_block();
        self.end(Terminator::Jump(first.into()));
        self.block = first;
        self.blocks_from(0)?;

        let blocks = self.body.blocks.keys().filter(|&block| block >= first).collect_vec();
        let protected_in = |block: &Block| match &self.body.blocks[*block].end {
            Terminator::Try { protected, .. } => Some(protected.to),
            _ => None,
        };
        let already_protected = blocks.iter().filter_map(protected_in).collect_vec();
        (self.handler, self.site) = (None, Site::default());
        let handler = self.unlocking_handler(owner);
        for block in blocks.into_iter().filter(|block| !already_protected.contains(block)) {
            if let Terminator::Return(_) = self.body.blocks[block].end {
                self.block = self.body.split(block, self.body.blocks[block].operations.len());
                self.body.blocks[block].end = Terminator::Jump(self.block.into());
                self.call_on_lock("Unlock", owner);
            }
            protect(&mut self.body, block, Some(&handler));
        }
        Ok(())
    }

    fn unlocking_handler(&mut self, owner: Value) -> Handler {
        self.block = self.body.add_block();
        let unwinding = self.body.append(self.block, Op::Caught, Some(Kind::I64));
        self.call_on_lock("Unlock", owner);
        self.effect(Op::Resume(unwinding));
        Handler { edge: self.block.into(), catchers: [].into() }
    }

    fn call_on_lock(&mut self, helper: &str, owner: Value) {
        self.call_scalars(Callee::Direct(self.universe.support_method("Pgoc.Helpers", helper)), &[owner], None);
    }
}
