//! The counters of an instrumented binary.

use cranelift_codegen::ir::{InstBuilder, types};

use pgoc_ir::Value;

use super::memory::SAFE;
use super::{Lowering, POINTER};
use crate::atom::Target;

impl Lowering<'_, '_> {
    pub fn count(&mut self, counter: u32) {
        let place = self.constant(counter.into(), POINTER);
        let before = self.builder.ins().load(types::I64, SAFE, place, 0);
        let after = self.offset_by(before, 1);
        self.builder.ins().store(SAFE, after, place, 0);
    }

    pub fn count_address(&mut self, counter: u32, address: Value) {
        let arguments = [self.constant(counter.into(), POINTER), self.value(address)];
        self.call_leaf(Target::Runtime("pgo_count_address"), &arguments, &[]);
    }
}
