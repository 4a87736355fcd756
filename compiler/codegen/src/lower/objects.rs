//! Allocation, descriptors, delegates, type tests and static constructors.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self as clif, BlockArg, InstBuilder, types};
use pgoc_abi::{Buffer, Context, Descriptor, ELEMENTS_OFFSET, LENGTH_OFFSET, MAX_INLINE_SIZE, object_size};
use pgoc_ir::{Access, Helper, Kind, Place, Symbol, Value};
use pgoc_types::{Core, Method, Result, Type, TypeKind, Universe};

use super::memory::SAFE;
use super::{Lowering, POINTER, UNREACHABLE};
use crate::atom::{Stub, Target};
use crate::dispatch::{TypeTest, cast_bit_position};

type Destination = (clif::Block, Vec<BlockArg>);

/// Where a delegate has its target, and its entry point.
pub fn delegate_offsets(universe: Universe) -> Result<[u32; 2]> {
    let offset = |name| universe.core(Core::Delegate).field(name)?.offset();
    Ok([offset("_target")?, offset("_methodPtr")?])
}

impl Lowering<'_, '_> {
    pub fn descriptor_of(&mut self, object: Value) -> clif::Value {
        self.load(Access::I64, Place::at(object))
    }

    pub fn type_of(&mut self, descriptor: Value) -> clif::Value {
        let descriptor = self.value(descriptor);
        self.builder.ins().uload32(SAFE, descriptor, offset_of!(Descriptor, type_object) as i32)
    }

    pub fn length(&mut self, array: Value) -> clif::Value {
        self.load(Access::I32, Place::at(array).plus(LENGTH_OFFSET))
    }

    pub fn virtual_code(&mut self, object: Value, selector: Method) -> clif::Value {
        let descriptor = self.descriptor_of(object);
        self.builder.ins().load(POINTER, SAFE, descriptor, self.dispatch.slot_offset(selector) as i32)
    }

    pub fn delegate_code(&mut self, delegate: Value) -> Result<clif::Value> {
        let [_, code] = delegate_offsets(self.method.universe())?;
        Ok(self.load(Access::I64, Place::at(delegate).plus(code)))
    }

    pub fn delegate_target(&mut self, delegate: Value) -> Result<clif::Value> {
        let [target, _] = delegate_offsets(self.method.universe())?;
        Ok(self.load(Access::I64, Place::at(delegate).plus(target)))
    }

    pub fn new_delegate(&mut self, ty: Type, target: Value, code: Value) -> Result<clif::Value> {
        let delegate = self.allocate(ty)?;
        for (offset, value) in delegate_offsets(ty.universe())?.into_iter().zip([target, code]) {
            let value = self.value(value);
            self.builder.ins().store(SAFE, value, delegate, offset as i32);
        }
        Ok(delegate)
    }

    pub fn allocate(&mut self, class: Type) -> Result<clif::Value> {
        let size = object_size(class.instance_size()?.into()) as i64;
        if size > MAX_INLINE_SIZE.into() {
            let descriptor = self.address(Symbol::Descriptor(class));
            return Ok(self.call_leaf(Target::Runtime("pgo_new_object"), &[descriptor], &[Kind::I64])[0]);
        }
        Ok(self.bump(class, size))
    }

    /// Bumps the pointer of the buffer for that size, whose memory is already zero.
    fn bump(&mut self, class: Type, size: i64) -> clif::Value {
        let buffer = offset_of!(Context, buffers) + size as usize / 8 * size_of::<Buffer>();
        let [next, end] = [offset_of!(Buffer, next), offset_of!(Buffer, end)].map(|field| (buffer + field) as i32);
        let (slow, done) = (self.new_block(true), self.new_block(self.is_cold));
        let (allocated, context) =
            (self.builder.append_block_param(done, POINTER), self.address(Target::Runtime("pgo_context")));

        // Runs are whole cells, so any room at all is enough.
        let object = self.builder.ins().load(POINTER, SAFE, context, next);
        let limit = self.builder.ins().load(POINTER, SAFE, context, end);
        let has_room = self.builder.ins().icmp(IntCC::UnsignedLessThan, object, limit);
        self.builder.ins().brif(has_room, done, &[object.into()], slow, &[]);

        self.builder.switch_to_block(slow);
        let size_class = self.constant(size / 8, POINTER);
        self.call_leaf(Target::Stub(Stub::Refill), &[size_class], &[]);
        let object = self.builder.ins().load(POINTER, SAFE, context, next);
        self.builder.ins().jump(done, &[object.into()]);

        self.builder.switch_to_block(done);
        let (following, descriptor) = (self.offset_by(allocated, size), self.address(Symbol::Descriptor(class)));
        self.builder.ins().store(SAFE, following, context, next);
        self.builder.ins().store(SAFE, descriptor, allocated, 0);
        allocated
    }

    pub fn new_array(&mut self, ty: Type, length: Value) -> clif::Value {
        let bytes = |count: i64| {
            let element = ty.element().filter(|_| matches!(ty.kind(), TypeKind::Array(_)))?.size().ok()?;
            let size =
                object_size(u64::from(ELEMENTS_OFFSET) + u64::from(u8::try_from(count).ok()?) * u64::from(element));
            (size <= MAX_INLINE_SIZE.into()).then_some((count, size))
        };
        if let Some((count, size)) = self.body.integer(length).and_then(bytes) {
            let (array, count) = (self.bump(ty, size as i64), self.constant(count, types::I32));
            self.builder.ins().store(SAFE, count, array, LENGTH_OFFSET as i32);
            return array;
        }
        let arguments = [self.address(Symbol::Descriptor(ty)), self.value(length)];
        self.call_throwing(Target::Stub(Stub::AllocateArray), &arguments, &[Kind::I64])[0]
    }

    /// Falls through to `yes`.
    pub fn branch(&mut self, condition: clif::Value, yes: &Destination, no: &Destination) {
        let zero = self.constant(0, self.builder.func.dfg.value_type(condition));
        let fails = self.builder.ins().icmp(IntCC::Equal, condition, zero);
        self.builder.ins().brif(fails, no.0, &no.1, yes.0, &yes.1);
    }

    fn is_exactly(&mut self, object: Value, class: Type) -> clif::Value {
        let (expected, actual) = (self.address(Symbol::Descriptor(class)), self.descriptor_of(object));
        self.builder.ins().icmp(IntCC::Equal, expected, actual)
    }

    pub fn branch_on_type(&mut self, object: Value, ty: Type, null: &Destination, yes: &Destination, no: &Destination) {
        let non_null = self.new_block(self.is_cold);
        self.branch(self.value(object), &(non_null, Vec::new()), null);
        self.builder.switch_to_block(non_null);
        let passes = match self.dispatch.test(ty) {
            TypeTest::Never => {
                self.builder.ins().jump(no.0, &no.1);
                return;
            }
            TypeTest::Exactly(class) => self.is_exactly(object, class),
            TypeTest::Bit(bit) => {
                let ((offset, mask), descriptor) = (cast_bit_position(bit), self.descriptor_of(object));
                let (bits, mask) = (
                    self.builder.ins().uload8(types::I32, SAFE, descriptor, offset),
                    self.constant(mask.into(), types::I32),
                );
                self.builder.ins().band(bits, mask)
            }
        };
        self.branch(passes, yes, no);
    }

    pub fn is_instance(&mut self, object: Value, ty: Type) -> clif::Value {
        let done = self.new_block(self.is_cold);
        let result = self.builder.append_block_param(done, types::I32);
        let [no, yes] = [0, 1].map(|answer| (done, vec![self.constant(answer, types::I32).into()]));
        self.branch_on_type(object, ty, &no, &yes, &no);
        self.builder.switch_to_block(done);
        result
    }

    /// The two ways on from a check: straight on, and by way of a helper.
    fn fast_and_slow(&mut self) -> [Destination; 2] {
        [self.is_cold, true].map(|is_cold| (self.new_block(is_cold), Vec::new()))
    }

    pub fn cast_check(&mut self, object: Value, ty: Type) {
        let [done, slow] = self.fast_and_slow();
        self.branch_on_type(object, ty, &done, &done, &slow);
        self.builder.switch_to_block(slow.0);
        let arguments = [self.value(object), self.address(Symbol::Descriptor(ty))];
        self.call_helper(Helper::FailCast, &arguments);
        // An enum and its underlying type can be unboxed as each other, which only the helper knows.
        if ty.is_value_type() {
            self.builder.ins().jump(done.0, &[])
        } else {
            self.builder.ins().trap(UNREACHABLE)
        };
        self.builder.switch_to_block(done.0);
    }

    pub fn store_check(&mut self, array: Value, value: Value, safe_in: Option<Type>) {
        let arguments = [self.value(array), self.value(value)];
        let Some(safe) = safe_in else { return self.call_helper(Helper::CheckArrayStore, &arguments) };
        let is_safe = self.is_exactly(array, safe);
        self.unless(is_safe, Helper::CheckArrayStore, &arguments);
    }

    pub fn initialize(&mut self, ty: Type) {
        let record = self.address(Target::Initialization(ty));
        let has_begun = self.builder.ins().load(types::I32, SAFE, record, 0);
        self.unless(has_begun, Helper::RunStaticConstructor, &[record]);
    }

    fn unless(&mut self, condition: clif::Value, helper: Helper, arguments: &[clif::Value]) {
        let [done, slow] = self.fast_and_slow();
        self.branch(condition, &done, &slow);
        self.builder.switch_to_block(slow.0);
        self.call_helper(helper, arguments);
        self.builder.ins().jump(done.0, &[]);
        self.builder.switch_to_block(done.0);
    }
}
