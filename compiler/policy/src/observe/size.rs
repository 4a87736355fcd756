//! RyuJIT's estimates of machine code, in tenths of a byte.
//!
//! The weights were fitted by regression, which is why some are negative and others absurd. They say nothing about
//! our code generator; they are here so that the same IL gets the same decision.

use pgoc_types::il::{Instruction, MethodIl, Op};
use pgoc_types::{Method, Repr, Scalar, Type};

/// The size of the call that inlining would remove.
pub(super) fn of_call(callee: Method) -> i32 {
    let pass = |ty: Type| match ty.repr() {
        Repr::Struct => 10 + 20 * ty.size().unwrap_or(0).div_ceil(8) as i32,
        _ => 30,
    };
    callee.argument_types().map(pass).fold(55, i32::saturating_add)
}

/// Takes the longest listed sequence at each point, or else the single instruction.
pub(super) fn of_body(method: Method, il: &MethodIl) -> i32 {
    let arguments: Vec<_> = method.argument_types().collect();
    let (names, weights): (Vec<_>, Vec<_>) =
        il.instructions.iter().map(|it| single(it, &arguments, &il.locals)).unzip();
    let (mut position, mut size) = (0, 0);
    while position < names.len() {
        let sequence = SEQUENCES.iter().find(|(sequence, _)| names[position..].starts_with(sequence));
        let (length, weight) = sequence.map_or((1, weights[position]), |&(sequence, weight)| (sequence.len(), weight));
        position += length;
        size += weight;
    }
    size
}

/// The name by which sequences know an instruction, and its weight when it stands alone.
fn single(instruction: &Instruction, arguments: &[Type], locals: &[Type]) -> (&'static str, i32) {
    let is_primitive = |types: &[Type], index: u16| {
        types.get(usize::from(index)).is_some_and(|ty| matches!(ty.repr(), Repr::Scalar(Scalar::Primitive(_))))
    };
    let row = SINGLES.binary_search_by_key(&instruction.opcode, |&(opcode, ..)| opcode);
    let listed = row.map_or(("", UNLISTED), |row| (SINGLES[row].1, SINGLES[row].2));
    match (listed.0, &instruction.op) {
        ("ldarga.s", &Op::ArgumentAddress(index)) if is_primitive(arguments, index) => ("ldarga.s.normed", 55),
        ("ldloca.s", &Op::LocalAddress(index)) if is_primitive(locals, index) => ("ldloca.s.normed", 35),
        (_, Op::Checked { unsigned: true, .. } | Op::ConvertChecked { from_unsigned: true, .. }) => ("ovf.un", 148),
        _ => listed,
    }
}

const UNLISTED: i32 = 65;

/// In order of opcode.
#[rustfmt::skip]
const SINGLES: &[(u16, &str, i32)] = &[
    (0x02, "ldarg.0", 10),      (0x03, "ldarg.1", 16),      (0x04, "ldarg.2", 35),      (0x05, "ldarg.3", 28),
    (0x06, "ldloc.0", 12),      (0x07, "ldloc.1", 9),       (0x08, "ldloc.2", 22),      (0x09, "ldloc.3", 24),
    (0x0a, "stloc.0", 6),       (0x0b, "stloc.1", 34),      (0x0c, "stloc.2", 4),       (0x0d, "stloc.3", 49),
    (0x0e, "ldarg.s", 32),      (0x0f, "ldarga.s", 77),     (0x10, "starg.s", 21),      (0x11, "ldloc.s", 32),
    (0x12, "ldloca.s", 61),     (0x13, "stloc.s", -45),     (0x14, "ldnull", 7),        (0x15, "ldc.i4.m1", 22),
    (0x16, "ldc.i4.0", 15),     (0x17, "ldc.i4.1", 28),     (0x18, "ldc.i4.2", 34),     (0x19, "ldc.i4.3", -6),
    (0x1a, "ldc.i4.4", 20),     (0x1b, "ldc.i4.5", 4),      (0x1c, "ldc.i4.6", 10),     (0x1d, "ldc.i4.7", 56),
    (0x1e, "ldc.i4.8", 42),     (0x1f, "ldc.i4.s", 41),     (0x20, "ldc.i4", 38),       (0x21, "ldc.i8", 160),
    (0x22, "ldc.r4", 33),       (0x23, "ldc.r8", 113),      (0x25, "dup", 11),          (0x26, "pop", -24),
    (0x28, "call", 79),         (0x2a, "ret", 19),          (0x2b, "br.s", 44),         (0x2c, "brfalse.s", 27),
    (0x2d, "brtrue.s", 25),     (0x2e, "beq.s", 6),         (0x2f, "bge.s", 20),        (0x30, "bgt.s", 33),
    (0x31, "ble.s", 53),        (0x32, "blt.s", 28),        (0x33, "bne.un.s", 12),     (0x34, "bge.un.s", 85),
    (0x35, "bgt.un.s", -52),    (0x36, "ble.un.s", 147),    (0x37, "blt.un.s", -63),    (0x45, "switch", 116),
    (0x46, "ldind.i1", -19),    (0x47, "ldind.u1", 17),     (0x48, "ldind.i2", -18),    (0x49, "ldind.u2", 10),
    (0x4a, "ldind.i4", -11),    (0x4b, "ldind.u4", -33),    (0x4c, "ldind.i8", 41),     (0x4d, "ldind.i", -110),
    (0x4e, "ldind.r4", 31),     (0x4f, "ldind.r8", 45),     (0x50, "ldind.ref", 1),     (0x51, "stind.ref", 60),
    (0x52, "stind.i1", 36),     (0x53, "stind.i2", 40),     (0x54, "stind.i4", 11),     (0x55, "stind.i8", 84),
    (0x56, "stind.r4", 50),     (0x57, "stind.r8", 73),     (0x58, "add", -12),         (0x59, "sub", -15),
    (0x5a, "mul", -9),          (0x5b, "div", 35),          (0x5c, "div.un", 89),       (0x5d, "rem", 89),
    (0x5e, "rem.un", 82),       (0x5f, "and", -5),          (0x60, "or", -7),           (0x61, "xor", 35),
    (0x62, "shl", 0),           (0x63, "shr", 17),          (0x64, "shr.un", 27),       (0x65, "neg", 58),
    (0x66, "not", 19),          (0x67, "conv.i1", 78),      (0x68, "conv.i2", 54),      (0x69, "conv.i4", 2),
    (0x6a, "conv.i8", 99),      (0x6b, "conv.r4", 273),     (0x6c, "conv.r8", 197),     (0x6d, "conv.u4", 45),
    (0x6e, "conv.u8", 55),      (0x6f, "callvirt", 83),     (0x71, "ldobj", 29),        (0x72, "ldstr", 66),
    (0x73, "newobj", 227),      (0x74, "castclass", 261),   (0x75, "isinst", 166),      (0x76, "conv.r.un", 209),
    (0x7a, "throw", 210),       (0x7b, "ldfld", 18),        (0x7c, "ldflda", 17),       (0x7d, "stfld", 31),
    (0x7e, "ldsfld", 159),      (0x7f, "ldsflda", 177),     (0x80, "stsfld", 125),      (0x81, "stobj", 36),
    (0x8c, "box", 247),         (0x8d, "newarr", 152),      (0x8e, "ldlen", 7),         (0x8f, "ldelema", 145),
    (0x90, "ldelem.i1", 103),   (0x91, "ldelem.u1", 91),    (0x92, "ldelem.i2", 267),   (0x93, "ldelem.u2", 148),
    (0x94, "ldelem.i4", 92),    (0x95, "ldelem.u4", 213),   (0x96, "ldelem.i8", 223),   (0x99, "ldelem.r8", 549),
    (0x9a, "ldelem.ref", 81),   (0x9c, "stelem.i1", 14),    (0x9d, "stelem.i2", 23),    (0x9e, "stelem.i4", 66),
    (0x9f, "stelem.i8", 254),   (0xa2, "stelem.ref", 94),   (0xa5, "unbox.any", 274),   (0xb7, "conv.ovf.i4", 242),
    (0xb9, "conv.ovf.i8", 293), (0xba, "conv.ovf.u8", 293), (0xc6, "mkrefany", -17),    (0xd0, "ldtoken", 32),
    (0xd1, "conv.u2", 25),      (0xd2, "conv.u1", 50),      (0xd3, "conv.i", 0),        (0xd4, "conv.ovf.i", 178),
    (0xde, "leave.s", -17),     (0xdf, "stind.i", 182),     (0xe0, "conv.u", -36),      (0xfe00, "arglist", 120),
    (0xfe01, "ceq", 20),        (0xfe02, "cgt", -1),        (0xfe03, "cgt.un", 47),     (0xfe04, "clt", 26),
    (0xfe05, "clt.un", 85),     (0xfe06, "ldftn", 102),     (0xfe07, "ldvirtftn", 234), (0xfe0f, "localloc", 347),
    (0xfe13, "volatile", -44),  (0xfe15, "initobj", 55),    (0xfe16, "constrained", 65),(0xfe1c, "sizeof", 38),
    (0xfe1d, "refanytype", -68),
];

/// Longest first.
const SEQUENCES: &[(&[&str], i32)] = &[
    (&["ldarg.0", "dup", "ldfld", "ldarg.1", "add", "stfld"], 34),
    (&["ldarg.0", "dup", "ldfld", "ldarg.1", "div", "stfld"], UNLISTED),
    (&["ldarg.0", "dup", "ldfld", "ldarg.1", "mul", "stfld"], UNLISTED),
    (&["ldarg.0", "dup", "ldfld", "ldarg.1", "sub", "stfld"], -10),
    (&["ldarg.0", "ldfld", "ldarg.1", "ldfld", "add"], UNLISTED),
    (&["ldarg.0", "ldfld", "ldarg.1", "ldfld", "sub"], UNLISTED),
    (&["ldarga.s", "ldfld", "ldarga.s", "ldfld", "add"], UNLISTED),
    (&["ldarga.s", "ldfld", "ldarga.s", "ldfld", "sub"], UNLISTED),
    (&["ldarg.0", "ldarg.1", "ldfld", "stfld"], 64),
    (&["ldarg.0", "ldarg.1", "stfld"], 69),
    (&["ldarg.0", "ldarg.2", "stfld"], 98),
    (&["ldarg.0", "ldarg.3", "stfld"], 97),
    (&["ldarg.0", "ldc.i4.0", "stfld"], 32),
    (&["ldarg.0", "ldc.r4", "stfld"], UNLISTED),
    (&["ldarg.0", "ldc.r8", "stfld"], 38),
    (&["constrained", "callvirt"], 161),
    (&["conv.r4", "add"], UNLISTED),
    (&["conv.r4", "div"], UNLISTED),
    (&["conv.r4", "mul"], UNLISTED),
    (&["conv.r4", "sub"], UNLISTED),
    (&["conv.r8", "div"], UNLISTED),
    (&["conv.r8", "mul"], 358),
    (&["ldarg.0", "ldfld"], 31),
    (&["ldarg.1", "ldfld"], 29),
    (&["ldarg.2", "ldfld"], 22),
    (&["ldarg.3", "ldfld"], 321),
    (&["ldarga.s", "ldfld"], 46),
    (&["ldarga.s.normed", "ldfld"], 19),
    (&["ldc.r4", "add"], UNLISTED),
    (&["ldc.r4", "div"], UNLISTED),
    (&["ldc.r4", "mul"], UNLISTED),
    (&["ldc.r4", "sub"], UNLISTED),
    (&["ldc.r8", "add"], 52),
    (&["ldc.r8", "div"], -17),
    (&["ldc.r8", "mul"], -169),
    (&["ldc.r8", "sub"], UNLISTED),
    (&["ldloca.s", "ldfld"], 8),
    (&["ldloca.s.normed", "ldfld"], -35),
    (&["stloc.0", "ldloc.0"], 20),
    (&["stloc.1", "ldloc.1"], -7),
    (&["stloc.2", "ldloc.2"], -10),
    (&["stloc.3", "ldloc.3"], -4),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_are_in_the_order_that_look_up_relies_on() {
        assert!(SINGLES.is_sorted_by(|a, b| a.0 < b.0));
        assert!(SEQUENCES.is_sorted_by(|a, b| a.0.len() >= b.0.len()));
    }

    #[test]
    fn sequences_name_only_known_instructions() {
        for name in SEQUENCES.iter().flat_map(|(sequence, _)| *sequence) {
            assert!(SINGLES.iter().any(|row| row.1 == name.trim_end_matches(".normed")), "{name}");
        }
    }
}
