//! The `pgoc_abi::Program`: what the runtime is told about the image, frame tables included.

use std::mem::offset_of;

use pgoc_abi::{Catcher, Frame, Program, ProtectedCall, Table};
use pgoc_ir::Symbol;
use pgoc_layout::SortedTable;
use rustc_hash::FxHashMap;

use super::{Atoms, Section};
use crate::Input;
use crate::atom::{Atom, Target};
use crate::lower::{Compiled, CompiledCatcher};

/// Adds room for a table, describes it at `field`, and gives the offsets of its rows.
fn table<Row>(atom: &mut Atom, field: usize, count: usize) -> impl Iterator<Item = usize> + use<Row> {
    let start = atom.grow(count * size_of::<Row>());
    describe(atom, field, Target::Program, start, count);
    (start..).step_by(size_of::<Row>()).take(count)
}

fn describe(atom: &mut Atom, field: usize, holder: Target, start: usize, count: usize) {
    atom.point(field + offset_of!(Table, start), holder, start);
    atom.put(field + offset_of!(Table, count), count as u32);
}

/// `methods` are in order of address.
pub fn program(input: &Input<'_>, methods: &[Compiled]) -> Atom {
    let mut atom = Atom::zeroed(0, size_of::<Program>());
    atom.point(offset_of!(Program, main), Symbol::Code(input.entry), 0);
    atom.point(offset_of!(Program, throw_null_reference), Symbol::Code(input.throw_null_reference), 0);
    for (row, &initializer) in
        table::<u32>(&mut atom, offset_of!(Program, initializers), input.initializers.len()).zip(input.initializers)
    {
        atom.point(row, Symbol::Code(initializer), 0);
    }

    for (row, compiled) in table::<Frame>(&mut atom, offset_of!(Program, frames), methods.len()).zip(methods) {
        atom.point(row + offset_of!(Frame, start), Symbol::Code(compiled.method), 0);
        atom.point(row + offset_of!(Frame, end), Symbol::Code(compiled.method), compiled.code.bytes.len());
        atom.put(row + offset_of!(Frame, size), compiled.frame_size);
        (0..)
            .zip(compiled.saved)
            .for_each(|(index, below)| atom.put(row + offset_of!(Frame, saved) + 4 * index, below));
    }

    let calls: Vec<_> = methods.iter().flat_map(|it| it.protected_calls.iter().map(|call| (it.method, call))).collect();
    let mut catcher_lists = FxHashMap::<&[CompiledCatcher], usize>::default();
    for (row, (method, call)) in
        table::<ProtectedCall>(&mut atom, offset_of!(Program, protected_calls), calls.len()).zip(calls)
    {
        atom.point(row + offset_of!(ProtectedCall, return_address), Symbol::Code(method), call.return_offset as usize);
        atom.point(row + offset_of!(ProtectedCall, landing), Symbol::Code(method), call.landing as usize);
        let start = *catcher_lists.entry(&call.catchers).or_insert_with(|| append_catchers(&mut atom, &call.catchers));
        describe(&mut atom, row + offset_of!(ProtectedCall, catchers), Target::Program, start, call.catchers.len());
    }
    atom
}

fn append_catchers(atom: &mut Atom, catchers: &[CompiledCatcher]) -> usize {
    let start = atom.grow(catchers.len() * size_of::<Catcher>());
    for (row, catcher) in (start..).step_by(size_of::<Catcher>()).zip(catchers) {
        atom.point(row + offset_of!(Catcher, test), catcher.test.clone(), 0);
        atom.put(row + offset_of!(Catcher, shared_locals), catcher.shared_locals as u32);
    }
    start
}

/// The tables that the runtime searches by address, of the linked `Program` at `address`.
pub fn sorted_tables(data: &Section, address: u64) -> Vec<SortedTable> {
    let program = &data.bytes[(address - data.address) as usize..];
    let word = |offset: usize| u32::from_le_bytes(*program[offset..].first_chunk().expect("it is a field"));
    let table = |field: usize, row_size: usize| SortedTable {
        address: word(field + offset_of!(Table, start)),
        row_size: row_size as u32,
        rows: word(field + offset_of!(Table, count)),
    };
    vec![
        table(offset_of!(Program, frames), size_of::<Frame>()),
        table(offset_of!(Program, protected_calls), size_of::<ProtectedCall>()),
    ]
}

/// Tells the runtime where the roots are. They must be next to each other in `data`.
pub fn set_roots(data: &mut Atoms) {
    let mut roots = data.iter().filter(|(_, atom)| atom.is_root).peekable();
    if let Some(first) = roots.peek().map(|&(target, _)| target.clone()) {
        let words = roots.map(|(_, atom)| atom.bytes.len().div_ceil(8)).sum();
        describe(&mut data[&Target::Program], offset_of!(Program, roots), first, 0, words);
    }
}

/// Lists the string literals in `data`.
pub fn set_literals(data: &mut Atoms) {
    let literals: Vec<_> = data.keys().filter(|it| matches!(it, Target::Symbol(Symbol::String(_)))).cloned().collect();
    let program = &mut data[&Target::Program];
    for (row, literal) in table::<u32>(program, offset_of!(Program, literals), literals.len()).zip(literals) {
        program.point(row, literal, 0);
    }
}
