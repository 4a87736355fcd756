//! The two hashes by which the runtime finds a method's entry. Both are *version resilient*: they depend on names and
//! on IL, and on no token.

use std::collections::HashSet;

use pgoc_types::il::{Clause, ClauseKind, Instruction, MethodIl, Op};
use pgoc_types::{Method, MethodDef, Type, TypeDef};
use twox_hash::XxHash32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub code_hash: u32,
    pub method_hash: u32,
}

impl Key {
    /// The method must be in its canonical form.
    pub fn of(method: Method, rewritten: &HashSet<(MethodDef, u32)>) -> Option<Self> {
        let method_hash = type_hash(method.owner()) ^ instantiated(name_hash(method.name()), method.arguments());
        let definition = method.definition()?;
        let is_rewritten = |offset| rewritten.contains(&(definition, offset));
        Some(Self { code_hash: code_hash(method.il().ok()??, is_rewritten), method_hash })
    }
}

fn mix(hash: u32, rotation: u32) -> u32 {
    hash.wrapping_add(hash.rotate_left(rotation))
}

fn name_hash(name: &str) -> u32 {
    let mut halves = [0x6da3_b944, 0];
    for (index, byte) in name.bytes().enumerate() {
        halves[index % 2] = mix(halves[index % 2], 5) ^ byte as i8 as u32;
    }
    if name.is_empty() { 0 } else { mix(halves[0], 8) ^ mix(halves[1], 8) }
}

fn definition_hash(definition: TypeDef) -> u32 {
    let around = definition.enclosing().map(|outer| mix(definition_hash(outer), 11));
    around.unwrap_or_else(|| name_hash(definition.namespace())) ^ name_hash(definition.name())
}

fn type_hash(ty: Type) -> u32 {
    instantiated(ty.definition().map_or(0, definition_hash), ty.arguments())
}

fn instantiated(hash: u32, arguments: &[Type]) -> u32 {
    let with_arguments = arguments.iter().fold(hash, |hash, &argument| mix(hash, 13) ^ type_hash(argument));
    if arguments.is_empty() { hash } else { mix(with_arguments, 15) }
}

fn code_hash(il: &MethodIl, is_rewritten: impl Fn(u32) -> bool) -> u32 {
    const CALL: u16 = 0x28;
    let mut words: Vec<_> = il.clauses.iter().flat_map(clause_words).collect();
    words.extend([il.max_stack.into(), il.clauses.len() as u32]);
    let ends = il.instructions.iter().skip(1).map(|next| next.offset).chain([il.size]);
    for (instruction, end) in il.instructions.iter().zip(ends) {
        let opcode = if is_rewritten(instruction.offset) { CALL } else { instruction.opcode };
        words.push(if opcode > 0xff { opcode } else { 0xff00 | opcode }.into());
        words.extend(operand_words(instruction, end));
    }
    XxHash32::oneshot(0, &words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())
}

fn clause_words(Clause { kind, protected, handler }: &Clause) -> impl Iterator<Item = u32> {
    let (flags, filter) = match *kind {
        ClauseKind::Catch(_) => (0, None),
        ClauseKind::Filter(start) => (1, Some(start)),
        ClauseKind::Finally => (2, None),
        ClauseKind::Fault => (4, None),
    };
    [flags, protected.start, protected.len() as u32, handler.len() as u32, handler.start].into_iter().chain(filter)
}

/// The operand as it is encoded, unless it is a token.
fn operand_words(instruction: &Instruction, end: u32) -> Vec<u32> {
    use Op::*;
    let width = end - instruction.offset - if instruction.opcode > 0xff { 2 } else { 1 };
    let encoded = |value: u32| vec![if width == 1 { value & 0xff } else { value }];
    let halves = |bits: u64| vec![bits as u32, (bits >> 32) as u32];
    match instruction.op {
        _ if width == 0 => Vec::new(),
        LoadArgument(index) | ArgumentAddress(index) | StoreArgument(index) => vec![index.into()],
        LoadLocal(index) | LocalAddress(index) | StoreLocal(index) => vec![index.into()],
        Int32(value) => encoded(value as u32),
        Int64(value) => halves(value as u64),
        Float32(value) => vec![value.to_bits()],
        Float64(value) => halves(value.to_bits()),
        Branch(target) | BranchIf(_, target) | BranchCompare(_, target) | Leave(target) => {
            encoded(target.wrapping_sub(end))
        }
        Switch(ref targets) => {
            [0xff45, targets.len() as u32].into_iter().chain(targets.iter().map(|it| it.wrapping_sub(end))).collect()
        }
        // The decoder drops the operand of `unaligned.`, for which compilers write 1.
        Nop => vec![1],
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_hash_as_in_the_runtime() {
        assert_eq!(name_hash("Program"), 0x23d0_be3e);
        assert_eq!(name_hash("Program") ^ name_hash("Invoke"), 0x4c0b_6b4b);
        assert_eq!(name_hash("Größe") ^ name_hash("Größer"), 0x3e05_a9f2);
    }
}
