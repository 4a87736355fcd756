//! Loads, stores, block operations and the null checks that ride on them.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, TrapCode, types};
use pgoc_abi::NULL_PAGE_SIZE;
use pgoc_ir::{Access, Fault, Place, Value};

use super::{Lowering, POINTER, lowered};
use crate::atom::Target;

/// An access that is known to succeed, and may be dropped if nothing needs it.
pub const SAFE: MemFlagsData = MemFlagsData::new().with_notrap();
/// An access that must happen, because its fault is a null check.
const PROBING: MemFlagsData = MemFlagsData::new().with_trap_code(Some(TrapCode::unwrap_user(2)));

const MAX_UNROLLED_COPY: u32 = 96;
const MAX_UNROLLED_ZERO: u32 = 256;

/// Covers `size` bytes with pieces of one width, the last of which may overlap the one before.
fn pieces(size: u32) -> impl Iterator<Item = (clif::Type, i32)> {
    let widths = [types::I8X16, types::I64, types::I32, types::I16, types::I8];
    let ty = widths.into_iter().find(|ty| ty.bytes() <= size).unwrap_or(types::I8);
    (0..size.div_ceil(ty.bytes())).map(move |index| (ty, (index * ty.bytes()).min(size - ty.bytes()) as i32))
}

impl Lowering<'_, '_> {
    pub fn null_check(&mut self, address: Value, following: &[Value]) {
        // A fault cannot enter a handler in its own frame.
        if self.handler.is_some() {
            let (address, limit) = (self.value(address), self.constant(NULL_PAGE_SIZE.into(), POINTER));
            let is_valid = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, address, limit);
            return self.check(Fault::NullReference, is_valid);
        }
        self.unchecked = self.body.base_accessed_next(address, following, NULL_PAGE_SIZE);
        if self.unchecked.is_none() {
            let address = self.value(address);
            self.builder.ins().uload8(types::I32, PROBING, address, 0);
        }
    }

    fn flags(&mut self, base: Value) -> MemFlagsData {
        if self.unchecked.take_if(|address| *address == base).is_some() { PROBING } else { SAFE }
    }

    pub fn load(&mut self, access: Access, from: Place) -> clif::Value {
        let (flags, base, ty) = (self.flags(from.base), self.value(from.base), lowered(access.kind()));
        let ins = self.builder.ins();
        match access {
            Access::I8 => ins.sload8(ty, flags, base, from.offset),
            Access::U8 => ins.uload8(ty, flags, base, from.offset),
            Access::I16 => ins.sload16(ty, flags, base, from.offset),
            Access::U16 => ins.uload16(ty, flags, base, from.offset),
            _ => ins.load(ty, flags, base, from.offset),
        }
    }

    pub fn store(&mut self, access: Access, to: Place, value: clif::Value) {
        let (flags, base) = (self.flags(to.base), self.value(to.base));
        let ins = self.builder.ins();
        match access.size() {
            1 => ins.istore8(flags, value, base, to.offset),
            2 => ins.istore16(flags, value, base, to.offset),
            _ => ins.store(flags, value, base, to.offset),
        };
    }

    /// The ranges may overlap.
    pub fn copy(&mut self, to: Place, from: Place, size: u32) {
        let (target, source) = (self.value(to.base), self.value(from.base));
        if size > MAX_UNROLLED_COPY {
            let arguments = [
                self.offset_by(target, to.offset.into()),
                self.offset_by(source, from.offset.into()),
                self.constant(size.into(), POINTER),
            ];
            self.call_leaf(Target::Runtime("memmove"), &arguments, &[]);
            return;
        }
        let loaded: Vec<_> =
            pieces(size).map(|(ty, at)| (self.builder.ins().load(ty, SAFE, source, from.offset + at), at)).collect();
        for (piece, at) in loaded {
            self.builder.ins().store(SAFE, piece, target, to.offset + at);
        }
    }

    pub fn zero(&mut self, base: clif::Value, offset: i32, size: u32) {
        if size > MAX_UNROLLED_ZERO {
            let arguments = [
                self.offset_by(base, offset.into()),
                self.constant(0, types::I32),
                self.constant(size.into(), POINTER),
            ];
            self.call_leaf(Target::Runtime("memset"), &arguments, &[]);
            return;
        }
        for (ty, at) in pieces(size) {
            let zero = if ty.is_vector() {
                let zeros = self.builder.func.dfg.constants.insert([0; 16].as_slice().into());
                self.builder.ins().vconst(ty, zeros)
            } else {
                self.constant(0, ty)
            };
            self.builder.ins().store(SAFE, zero, base, offset + at);
        }
    }
}
