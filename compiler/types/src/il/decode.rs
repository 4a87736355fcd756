//! Decodes IL bytes. dotnetdll's own decoder rejects `constrained. ldftn`, which C# emits.

use scroll::ctx::TryFromCtx;
use scroll::{Endian, LE, Pread};

use super::{Arithmetic, Comparison, Element, Instruction, Op, Relation};
use crate::Primitive::{self, *};
use crate::Token;

/// `None` if the bytes are not IL.
pub(super) fn instructions(code: &[u8]) -> Option<Vec<Instruction>> {
    let mut decoder = Decoder { code, position: 0 };
    let mut instructions = Vec::new();
    while decoder.position < code.len() {
        let offset = decoder.position as u32;
        let (opcode, op) = match decoder.read::<u8>()? {
            0xfe => decoder.read::<u8>().and_then(|low| Some((0xfe00 | u16::from(low), decoder.two_byte(low)?)))?,
            byte => (byte.into(), decoder.one_byte(byte)?),
        };
        instructions.push(Instruction { offset, opcode, op });
    }
    Some(instructions)
}

// Each run of related opcodes, in the order of its encoding.
const LOADED: [Primitive; 10] = [SByte, Byte, Int16, UInt16, Int32, UInt32, Int64, IntPtr, Single, Double];
const STORED: [Primitive; 6] = [SByte, Int16, Int32, Int64, Single, Double];
const CONVERTED: [Primitive; 8] = [SByte, Int16, Int32, Int64, Single, Double, UInt32, UInt64];
const CHECKED: [Primitive; 8] = [SByte, Byte, Int16, UInt16, Int32, UInt32, Int64, UInt64];
const CHECKED_UNSIGNED: [Primitive; 10] = [SByte, Int16, Int32, Int64, Byte, UInt16, UInt32, UInt64, IntPtr, UIntPtr];
const ARITHMETIC: [Arithmetic; 13] = {
    use Arithmetic::*;
    [
        Add,
        Subtract,
        Multiply,
        Divide,
        DivideUnsigned,
        Remainder,
        RemainderUnsigned,
        And,
        Or,
        Xor,
        ShiftLeft,
        ShiftRight,
        ShiftRightUnsigned,
    ]
};

struct Decoder<'a> {
    code: &'a [u8],
    position: usize,
}

impl<'a> Decoder<'a> {
    fn read<T: TryFromCtx<'a, Endian, Error = scroll::Error>>(&mut self) -> Option<T> {
        self.code.gread_with(&mut self.position, LE).ok()
    }

    fn token(&mut self) -> Option<Token> {
        self.read().map(Token)
    }

    fn short_index(&mut self) -> Option<u16> {
        self.read::<u8>().map(u16::from)
    }

    fn target(&mut self, is_short: bool) -> Option<u32> {
        let distance = if is_short { self.read::<i8>()?.into() } else { self.read::<i32>()? };
        (self.position as u32).checked_add_signed(distance)
    }

    /// The thirteen branches have a short run and a long run, in the same order.
    fn branch(&mut self, index: u8, is_short: bool) -> Option<Op> {
        use Relation::*;
        let target = self.target(is_short)?;
        let compare = |relation, unsigned| Op::BranchCompare(Comparison { relation, unsigned }, target);
        let ordered = [GreaterOrEqual, Greater, LessOrEqual, Less];
        Some(match usize::from(index) {
            0 => Op::Branch(target),
            1 | 2 => Op::BranchIf(index == 2, target),
            3 => compare(Equal, false),
            index @ 4..=7 => compare(ordered[index - 4], false),
            8 => compare(NotEqual, true),
            index => compare(ordered[index - 9], true),
        })
    }

    fn switch(&mut self) -> Option<Op> {
        let distances: Vec<i32> = (0..self.read::<u32>()?).map(|_| self.read()).collect::<Option<_>>()?;
        let targets = distances.into_iter().map(|distance| (self.position as u32).checked_add_signed(distance));
        targets.collect::<Option<_>>().map(Op::Switch)
    }

    fn one_byte(&mut self, opcode: u8) -> Option<Op> {
        let after = |first: u8| usize::from(opcode - first);
        Some(match opcode {
            0x00 | 0x01 => Op::Nop,
            0x02..=0x05 => Op::LoadArgument(after(0x02) as u16),
            0x06..=0x09 => Op::LoadLocal(after(0x06) as u16),
            0x0a..=0x0d => Op::StoreLocal(after(0x0a) as u16),
            0x0e => Op::LoadArgument(self.short_index()?),
            0x0f => Op::ArgumentAddress(self.short_index()?),
            0x10 => Op::StoreArgument(self.short_index()?),
            0x11 => Op::LoadLocal(self.short_index()?),
            0x12 => Op::LocalAddress(self.short_index()?),
            0x13 => Op::StoreLocal(self.short_index()?),
            0x14 => Op::Null,
            0x15..=0x1e => Op::Int32(after(0x15) as i32 - 1),
            0x1f => Op::Int32(self.read::<i8>()?.into()),
            0x20 => Op::Int32(self.read()?),
            0x21 => Op::Int64(self.read()?),
            0x22 => Op::Float32(self.read()?),
            0x23 => Op::Float64(self.read()?),
            0x25 => Op::Duplicate,
            0x26 => Op::Pop,
            0x27 => Op::Jump(self.token()?),
            0x28 => Op::Call(self.token()?),
            0x29 => Op::CallIndirect(self.token()?),
            0x2a => Op::Return,
            0x2b..=0x37 => self.branch(opcode - 0x2b, true)?,
            0x38..=0x44 => self.branch(opcode - 0x38, false)?,
            0x45 => self.switch()?,
            0x46..=0x4f => Op::LoadIndirect(Element::Primitive(LOADED[after(0x46)])),
            0x50 => Op::LoadIndirect(Element::Reference),
            0x51 => Op::StoreIndirect(Element::Reference),
            0x52..=0x57 => Op::StoreIndirect(Element::Primitive(STORED[after(0x52)])),
            0x58..=0x64 => Op::Arithmetic(ARITHMETIC[after(0x58)]),
            0x65 => Op::Negate,
            0x66 => Op::Not,
            0x67..=0x6e => Op::Convert(CONVERTED[after(0x67)]),
            0x6f => Op::CallVirtual(self.token()?),
            0x70 => Op::CopyObject(self.token()?),
            0x71 => Op::LoadIndirect(Element::Typed(self.token()?)),
            0x72 => Op::String(self.token()?),
            0x73 => Op::NewObject(self.token()?),
            0x74 => Op::Cast(self.token()?),
            0x75 => Op::IsInstance(self.token()?),
            0x76 => Op::UnsignedToFloat,
            0x79 => Op::Unbox(self.token()?),
            0x7a => Op::Throw,
            0x7b => Op::LoadField(self.token()?),
            0x7c => Op::FieldAddress(self.token()?),
            0x7d => Op::StoreField(self.token()?),
            0x7e => Op::LoadStatic(self.token()?),
            0x7f => Op::StaticAddress(self.token()?),
            0x80 => Op::StoreStatic(self.token()?),
            0x81 => Op::StoreIndirect(Element::Typed(self.token()?)),
            0x82..=0x8b => Op::ConvertChecked { to: CHECKED_UNSIGNED[after(0x82)], from_unsigned: true },
            0x8c => Op::Box(self.token()?),
            0x8d => Op::NewArray(self.token()?),
            0x8e => Op::LoadLength,
            0x8f => Op::ElementAddress(self.token()?),
            0x90..=0x99 => Op::LoadElement(Element::Primitive(LOADED[after(0x90)])),
            0x9a => Op::LoadElement(Element::Reference),
            0x9b => Op::StoreElement(Element::Primitive(IntPtr)),
            0x9c..=0xa1 => Op::StoreElement(Element::Primitive(STORED[after(0x9c)])),
            0xa2 => Op::StoreElement(Element::Reference),
            0xa3 => Op::LoadElement(Element::Typed(self.token()?)),
            0xa4 => Op::StoreElement(Element::Typed(self.token()?)),
            0xa5 => Op::UnboxAny(self.token()?),
            0xb3..=0xba => Op::ConvertChecked { to: CHECKED[after(0xb3)], from_unsigned: false },
            0xc2 => Op::TypedReferenceValue(self.token()?),
            0xc3 => Op::CheckFinite,
            0xc6 => Op::MakeTypedReference(self.token()?),
            0xd0 => Op::LoadToken(self.token()?),
            0xd1..=0xd3 => Op::Convert([UInt16, Byte, IntPtr][after(0xd1)]),
            0xd4 | 0xd5 => Op::ConvertChecked { to: [IntPtr, UIntPtr][after(0xd4)], from_unsigned: false },
            0xd6..=0xdb => {
                let op = [Arithmetic::Add, Arithmetic::Multiply, Arithmetic::Subtract][after(0xd6) / 2];
                Op::Checked { op, unsigned: opcode % 2 == 1 }
            }
            0xdc => Op::EndFinally,
            0xdd | 0xde => Op::Leave(self.target(opcode == 0xde)?),
            0xdf => Op::StoreIndirect(Element::Primitive(IntPtr)),
            0xe0 => Op::Convert(UIntPtr),
            _ => return None,
        })
    }

    fn two_byte(&mut self, opcode: u8) -> Option<Op> {
        let compare = |relation, unsigned| Op::Compare(Comparison { relation, unsigned });
        Some(match opcode {
            0x00 => Op::ArgumentList,
            0x01 => compare(Relation::Equal, false),
            0x02 | 0x03 => compare(Relation::Greater, opcode == 0x03),
            0x04 | 0x05 => compare(Relation::Less, opcode == 0x05),
            0x06 => Op::LoadFunction(self.token()?),
            0x07 => Op::LoadVirtualFunction(self.token()?),
            0x09 => Op::LoadArgument(self.read()?),
            0x0a => Op::ArgumentAddress(self.read()?),
            0x0b => Op::StoreArgument(self.read()?),
            0x0c => Op::LoadLocal(self.read()?),
            0x0d => Op::LocalAddress(self.read()?),
            0x0e => Op::StoreLocal(self.read()?),
            0x0f => Op::StackAllocate,
            0x11 => Op::EndFilter,
            0x12 | 0x19 => self.read::<u8>().map(|_| Op::Nop)?,
            0x13 => Op::Volatile,
            0x14 => Op::Tail,
            0x15 => Op::InitObject(self.token()?),
            0x16 => Op::Constrained(self.token()?),
            0x17 => Op::CopyBlock,
            0x18 => Op::InitBlock,
            0x1a => Op::Rethrow,
            0x1c => Op::SizeOf(self.token()?),
            0x1d => Op::TypedReferenceType,
            0x1e => Op::Readonly,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn decodes_offsets_prefixes_and_branch_targets() {
        // constrained. T; ldftn M; blt.un.s -14; ret
        let code = [0xfe, 0x16, 1, 0, 0, 0x1b, 0xfe, 0x06, 2, 0, 0, 0x0a, 0x37, 0xf2, 0x2a];
        let decoded: Vec<_> = instructions(&code).unwrap().into_iter().map(|it| (it.offset, it.op)).collect();
        let below = Comparison { relation: Relation::Less, unsigned: true };
        let expected = [
            (0, Op::Constrained(Token(0x1b00_0001))),
            (6, Op::LoadFunction(Token(0x0a00_0002))),
            (12, Op::BranchCompare(below, 0)),
            (14, Op::Return),
        ];
        assert_eq!(decoded, expected);
    }

    #[test]
    fn a_switch_cannot_claim_more_targets_than_there_are_bytes() {
        assert_eq!(instructions(&[0x45, 0xff, 0xff, 0xff, 0xff, 0, 0, 0, 0]), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4096, ..ProptestConfig::default() })]

        #[test]
        fn any_bytes_are_refused_or_give_rising_offsets(code in prop::collection::vec(any::<u8>(), 0..24)) {
            let offsets: Vec<_> = instructions(&code).into_iter().flatten().map(|it| it.offset as usize).collect();
            prop_assert!(offsets.is_sorted_by(|a, b| a < b) && offsets.iter().all(|&offset| offset < code.len()));
        }
    }
}
