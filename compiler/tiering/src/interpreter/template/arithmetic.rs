//! Operators and comparisons, on `rax` and `rcx`.

use iced_x86::IcedError;
use iced_x86::code_asm::*;
use pgoc_ir::{Binary, Comparison, Kind, Relation};

use crate::stubs::Assembled;

/// One instruction, in the width of `$kind`.
macro_rules! sized {
    ($code:ident.$name:ident, $kind:expr, ($($narrow:expr),*), ($($wide:expr),*)) => {
        if $kind.bits() == 32 { $code.$name($($narrow),*) } else { $code.$name($($wide),*) }
    };
    ($code:ident.$name:ident, $kind:expr) => {
        sized!($code.$name, $kind, (eax, ecx), (rax, rcx))
    };
}

pub fn binary(code: &mut CodeAssembler, op: Binary, kind: Kind) -> Assembled {
    use Binary::*;
    if kind.is_float() {
        return binary_float(code, op, kind);
    }
    match op {
        Add => sized!(code.add, kind),
        Subtract => sized!(code.sub, kind),
        Multiply => sized!(code.imul_2, kind),
        And => sized!(code.and, kind),
        Or => sized!(code.or, kind),
        Xor => sized!(code.xor, kind),
        ShiftLeft => sized!(code.shl, kind, (eax, cl), (rax, cl)),
        ShiftRight => sized!(code.sar, kind, (eax, cl), (rax, cl)),
        ShiftRightUnsigned => sized!(code.shr, kind, (eax, cl), (rax, cl)),
        RotateLeft => sized!(code.rol, kind, (eax, cl), (rax, cl)),
        RotateRight => sized!(code.ror, kind, (eax, cl), (rax, cl)),
        MultiplyHighUnsigned => sized!(code.mul, kind, (ecx), (rcx)),
        Divide | Remainder => {
            if kind == Kind::I32 { code.cdq() } else { code.cqo() }?;
            sized!(code.idiv, kind, (ecx), (rcx))
        }
        DivideUnsigned | RemainderUnsigned => code.xor(edx, edx).and_then(|()| sized!(code.div, kind, (ecx), (rcx))),
    }?;
    if matches!(op, MultiplyHighUnsigned | Remainder | RemainderUnsigned) { code.mov(rax, rdx) } else { Ok(()) }
}

fn binary_float(code: &mut CodeAssembler, op: Binary, kind: Kind) -> Assembled {
    code.movq(xmm0, rax)?;
    code.movq(xmm1, rcx)?;
    match (op, kind) {
        (Binary::Add, Kind::F32) => code.addss(xmm0, xmm1),
        (Binary::Add, _) => code.addsd(xmm0, xmm1),
        (Binary::Subtract, Kind::F32) => code.subss(xmm0, xmm1),
        (Binary::Subtract, _) => code.subsd(xmm0, xmm1),
        (Binary::Multiply, Kind::F32) => code.mulss(xmm0, xmm1),
        (Binary::Multiply, _) => code.mulsd(xmm0, xmm1),
        (Binary::Divide, Kind::F32) => code.divss(xmm0, xmm1),
        (Binary::Divide, _) => code.divsd(xmm0, xmm1),
        _ => unreachable!("floats have no {op}"),
    }?;
    code.movq(rax, xmm0)
}

pub fn fits(code: &mut CodeAssembler, op: Binary, unsigned: bool, kind: Kind) -> Assembled {
    if op == Binary::Multiply && unsigned { sized!(code.mul, kind, (ecx), (rcx)) } else { binary(code, op, kind) }?;
    if unsigned { code.setnc(al) } else { code.setno(al) }?;
    code.movzx(eax, al)
}

/// A comparison's outcome, which is in the flags.
pub struct Flags(Comparison);

pub fn compare(code: &mut CodeAssembler, comparison: Comparison, kind: Kind) -> Result<Flags, IcedError> {
    if !kind.is_float() {
        return sized!(code.cmp, kind).map(|()| Flags(comparison));
    }
    code.movq(xmm0, rax)?;
    code.movq(xmm1, rcx)?;
    if kind == Kind::F32 { code.ucomiss(xmm0, xmm1) } else { code.ucomisd(xmm0, xmm1) }?;
    // The flags are those of unsigned integers, but for parity, which means unordered. `unsigned` says what that gives.
    code.mov(ecx, u32::from(comparison.unsigned))?;
    Flags(comparison.relation.unsigned()).set_result(code)?;
    code.cmovp(eax, ecx)?;
    code.test(eax, eax)?;
    Ok(Flags(Relation::NotEqual.signed()))
}

/// Chooses an instruction by the condition.
macro_rules! conditional {
    ($flags:expr, $code:ident, $operand:expr, $e:ident $ne:ident $l:ident $le:ident $g:ident $ge:ident $b:ident $be:ident $a:ident $ae:ident) => {
        match ($flags.relation, $flags.unsigned) {
            (Relation::Equal, _) => $code.$e($operand),
            (Relation::NotEqual, _) => $code.$ne($operand),
            (Relation::Less, false) => $code.$l($operand),
            (Relation::LessOrEqual, false) => $code.$le($operand),
            (Relation::Greater, false) => $code.$g($operand),
            (Relation::GreaterOrEqual, false) => $code.$ge($operand),
            (Relation::Less, true) => $code.$b($operand),
            (Relation::LessOrEqual, true) => $code.$be($operand),
            (Relation::Greater, true) => $code.$a($operand),
            (Relation::GreaterOrEqual, true) => $code.$ae($operand),
        }
    };
}

impl Flags {
    /// Leaves the flags as they are.
    pub fn set_result(self, code: &mut CodeAssembler) -> Assembled {
        conditional!(self.0, code, al, sete setne setl setle setg setge setb setbe seta setae)?;
        code.movzx(eax, al)
    }

    pub fn jump(self, code: &mut CodeAssembler, label: CodeLabel) -> Assembled {
        conditional!(self.0, code, label, je jne jl jle jg jge jb jbe ja jae)
    }
}
