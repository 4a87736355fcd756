//! The steps for each operation.

use std::mem::offset_of;

use itertools::Itertools;
use pgoc_abi::{Descriptor, LENGTH_OFFSET, NULL_PAGE_SIZE};
use pgoc_codegen::resident::{Stub, Target, TypeTest, cast_bit_position, delegate_offsets};
use pgoc_ir::{Access, Binary, Call, Callee, Kind, Op, Place, Relation, Symbol, Unary, Value};
use pgoc_types::{Result, Type};

use super::Selector;
use crate::interpreter::host;
use crate::interpreter::step::{Action, Input, Label, Literal, Via};

/// Larger ranges are copied and zeroed by the runtime.
const MAX_UNROLLED: u32 = 128;

fn number(number: impl Into<i64>) -> Input {
    Input::Number(number.into())
}

impl Selector<'_> {
    pub(super) fn operation(&mut self, value: Value, following: &[Value], caught: Value) -> Result<()> {
        let op = self.body.op(value).clone();
        let [target_offset, code_offset] =
            if matches!(op, Op::DelegateCode(_) | Op::DelegateTarget(_) | Op::NewDelegate { .. }) {
                delegate_offsets(self.method.universe())?
            } else {
                [0; 2]
            };
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(self.input(operand)));
        match op {
            Op::Parameter | Op::SecondResult | Op::Alias(_) => unreachable!("no block lists {op}"),
            Op::Constant(_) | Op::Address(_) | Op::SlotAddress(_) => {}
            Op::Compare(..) if self.fused.contains(value) => {}
            Op::Tested(..) => self.emit(Action::Move, [], operands, [value]),
            Op::Caught => self.emit(Action::Move, [], [Input::Value(caught)], [value]),
            Op::Unary(op, operand) => self.unary(op, operand, value),
            Op::Binary(op, left, _) => self.emit(Action::Binary(op, self.body.kind(left)), [], operands, [value]),
            Op::Compare(comparison, left, _) => {
                self.emit(Action::Compare(comparison, self.body.kind(left)), [], operands, [value])
            }
            Op::Fits { op, unsigned, left, .. } => {
                self.emit(Action::Fits { op, unsigned, kind: self.body.kind(left) }, [], operands, [value])
            }
            Op::Select { .. } => self.emit(Action::Select, [], operands, [value]),

            Op::Load(access, from) => self.load(access, operands[0], from.offset as u32, value),
            Op::Store(access, to, _) => {
                self.emit(Action::Store(access), [Literal::Number(to.offset as u32)], operands, [])
            }
            Op::Copy { to, from, size } => {
                let addresses = [self.address_of(to), self.address_of(from)];
                if size <= MAX_UNROLLED {
                    self.emit(Action::Copy(size), [], addresses, []);
                } else {
                    self.call_address(Target::Runtime("memmove"), &[addresses[0], addresses[1], number(size)], &[]);
                }
            }
            Op::Zero { to, size } => {
                let address = self.address_of(to);
                self.zero(address, size);
            }
            Op::ClearSlot(slot) => self.zero(Input::Slot(slot, 0), self.body.slots[slot].size.next_multiple_of(8)),

            Op::DescriptorOf(_) => self.load(Access::I64, operands[0], 0, value),
            Op::TypeOf(_) => self.load(Access::I32, operands[0], offset_of!(Descriptor, type_object) as u32, value),
            Op::Length(_) => self.load(Access::I32, operands[0], LENGTH_OFFSET, value),
            Op::DelegateCode(_) => self.load(Access::I64, operands[0], code_offset, value),
            Op::DelegateTarget(_) => self.load(Access::I64, operands[0], target_offset, value),
            Op::VirtualCode(_, selector) => {
                let descriptor = self.compute(Action::Load(Access::I64), [Literal::Number(0)], [operands[0]]);
                self.load(Access::I64, descriptor, self.dispatch.slot_offset(selector), value);
            }
            Op::IsInstance(_, ty) => {
                let (action, literals) = self.type_test(ty, false);
                self.emit(action, literals, operands, [value]);
            }

            Op::New(class) => self.call_address(Target::Runtime("pgo_new_object"), &[self.descriptor(class)], &[value]),
            Op::NewArray(ty, _) => {
                self.call_address(Target::Stub(Stub::AllocateArray), &[self.descriptor(ty), operands[0]], &[value])
            }
            Op::NewDelegate { ty, .. } => {
                self.call_address(Target::Runtime("pgo_new_object"), &[self.descriptor(ty)], &[value]);
                for (offset, field) in [target_offset, code_offset].into_iter().zip(operands) {
                    self.emit(Action::Store(Access::I64), [Literal::Number(offset)], [Input::Value(value), field], []);
                }
            }

            // As in compiled code, the access faults instead.
            Op::NullCheck(address)
                if self.landing.is_none()
                    && self.body.base_accessed_next(address, following, NULL_PAGE_SIZE).is_some() => {}
            Op::NullCheck(_) | Op::Check(..) | Op::CastCheck(..) | Op::StoreCheck { .. } | Op::Initialize(_) => {
                self.check(&op, &operands)
            }

            Op::Count(counter) => self.emit(Action::Count, [Literal::Number(counter)], [], []),
            Op::CountAddress(histogram, _) => {
                self.call_address(Target::Runtime("pgo_count_address"), &[number(histogram), operands[0]], &[])
            }
            Op::Call(call) => self.call(&call, &self.body.results_of(value).collect_vec(), None)?,
            Op::Throw(_) => self.call_address(Target::Stub(Stub::Throw), &operands, &[]),
            Op::Resume(_) => self.call_address(Target::Stub(Stub::Resume), &operands, &[]),
            Op::Trap(reason) => {
                let text = number(self.image.address(Target::trap_text(self.method, &reason)));
                self.call_address(Target::Runtime("pgo_trap"), &[text], &[]);
            }
        }
        Ok(())
    }

    fn unary(&mut self, op: Unary, operand: Value, result: Value) {
        let (input, kind) = (self.input(operand), self.body.kind(operand));
        let sign = 1i64 << (kind.bits() - 1);
        let (action, inputs) = match op {
            Unary::Truncate | Unary::Bitcast => (Action::Move, vec![input]),
            Unary::Narrow(access) => (Action::Extend(access), vec![input]),
            Unary::SignExtend => (Action::Extend(Access::I32), vec![input]),
            Unary::ZeroExtend => (Action::ZeroExtend, vec![input]),
            Unary::Not => (Action::Binary(Binary::Xor, kind), vec![input, number(-1)]),
            Unary::Negate if kind.is_float() => (Action::Binary(Binary::Xor, Kind::I64), vec![input, number(sign)]),
            Unary::Negate => (Action::Binary(Binary::Subtract, kind), vec![number(0), input]),
            Unary::Absolute => (Action::Binary(Binary::And, Kind::I64), vec![input, number(!sign)]),
            _ => (integer_call(Via::Pointer, 1, 1), vec![input, number(host::unary(op, kind, self.body.kind(result)))]),
        };
        self.emit(action, [], inputs, [result]);
    }

    fn load(&mut self, access: Access, base: Input, offset: u32, result: Value) {
        self.emit(Action::Load(access), [Literal::Number(offset)], [base], [result]);
    }

    fn address_of(&mut self, place: Place) -> Input {
        match self.input(place.base) {
            Input::Slot(slot, _) => Input::Slot(slot, place.offset),
            base if place.offset == 0 => base,
            base => self.compute(Action::Binary(Binary::Add, Kind::I64), [], [base, number(place.offset)]),
        }
    }

    fn zero(&mut self, address: Input, size: u32) {
        if size <= MAX_UNROLLED {
            self.emit(Action::Zero(size), [], [address], []);
        } else {
            self.call_address(Target::Runtime("memset"), &[address, number(0), number(size)], &[]);
        }
    }

    fn descriptor(&self, ty: Type) -> Input {
        number(self.image.address(Symbol::Descriptor(ty)))
    }

    fn type_test(&self, ty: Type, null_passes: bool) -> (Action, Vec<Literal>) {
        match self.dispatch.test(ty) {
            TypeTest::Never => (Action::IsExactly { null_passes }, vec![Literal::Number(0)]),
            TypeTest::Exactly(class) => (
                Action::IsExactly { null_passes },
                vec![Literal::Number(self.image.address(Symbol::Descriptor(class)))],
            ),
            TypeTest::Bit(bit) => {
                let (offset, mask) = cast_bit_position(bit);
                (Action::HasCastBit { null_passes }, vec![Literal::Number(offset as u32), Literal::Number(mask.into())])
            }
        }
    }

    /// Jumps over a call of the check's helper if it plainly passes.
    fn check(&mut self, op: &Op, operands: &[Input]) {
        let passed = self.new_label();
        let arguments = match *op {
            Op::NullCheck(_) => {
                let is_valid = Action::JumpIf(Relation::GreaterOrEqual.unsigned(), Kind::I64);
                self.emit(is_valid, [Literal::Label(passed)], [operands[0], number(NULL_PAGE_SIZE)], []);
                Vec::new()
            }
            Op::Check(_, condition) => {
                self.jump_if(condition, true, passed);
                Vec::new()
            }
            Op::CastCheck(_, ty) => {
                let (action, literals) = self.type_test(ty, true);
                let fits = self.compute(action, literals, [operands[0]]);
                self.jump_if_set(fits, passed);
                vec![operands[0], self.descriptor(ty)]
            }
            Op::StoreCheck { safe_in, .. } => {
                if let Some(safe) = safe_in {
                    let expected = Literal::Number(self.image.address(Symbol::Descriptor(safe)));
                    let is_safe = self.compute(Action::IsExactly { null_passes: false }, [expected], [operands[0]]);
                    self.jump_if_set(is_safe, passed);
                }
                operands.to_vec()
            }
            Op::Initialize(ty) => {
                let record = number(self.image.address(Target::Initialization(ty)));
                let has_begun = self.compute(Action::Load(Access::I32), [Literal::Number(0)], [record]);
                self.jump_if_set(has_begun, passed);
                vec![record]
            }
            _ => unreachable!("{op} is no check"),
        };
        let helper = op.helper().expect("every check has one").method(self.method.universe());
        self.emit(integer_call(Via::Address, arguments.len(), 0), [Literal::Callee(helper)], arguments, []);
        self.labels.push(passed);
    }

    fn jump_if_set(&mut self, flag: Input, target: Label) {
        self.emit(
            Action::JumpIf(Relation::NotEqual.signed(), Kind::I32),
            [Literal::Label(target)],
            [flag, number(0)],
            [],
        );
    }

    fn call_address(&mut self, target: Target, arguments: &[Input], results: &[Value]) {
        let action = integer_call(Via::Address, arguments.len(), results.len());
        self.emit(
            action,
            [Literal::Number(self.image.address(target))],
            arguments.iter().copied(),
            results.iter().copied(),
        );
    }

    pub(super) fn call(&mut self, call: &Call, results: &[Value], as_tail: Option<u32>) -> Result<()> {
        let mut inputs = call.arguments.iter().map(|&argument| self.input(argument)).collect_vec();
        let address = |target| Some(Literal::Number(self.image.address(target)));
        let (via, literal) = match call.callee {
            Callee::Direct(callee) => (Via::Address, Some(Literal::Callee(callee))),
            Callee::Runtime(name) => (Via::Address, address(Target::Runtime(name))),
            Callee::Math(name) => (Via::Address, address(Target::Stub(Stub::Math(name)))),
            Callee::Virtual(selector) => (Via::Slot, Some(Literal::Number(self.dispatch.slot_offset(selector)))),
            Callee::Delegate(_) => (Via::Delegate(delegate_offsets(self.method.universe())?), None),
            Callee::Pointer(code) => {
                inputs.push(self.input(code));
                (Via::Pointer, None)
            }
        };
        let floats = |values: &[Value]| values.iter().map(|&value| self.body.kind(value).is_float()).collect();
        let action = Action::Call { via, arguments: floats(&call.arguments), results: floats(results), as_tail };
        self.emit(action, literal, inputs, results.iter().copied());
        Ok(())
    }
}

fn integer_call(via: Via, arguments: usize, results: usize) -> Action {
    let [arguments, results] = [arguments, results].map(|count| smallvec::smallvec![false; count]);
    Action::Call { via, arguments, results, as_tail: None }
}
