//! Writes DWARF: the source line of each instruction, and the inlined methods that it belongs to.
//!
//! The whole program is one unit. Code that has no PDB has line 0, and still has its inline frames.

use std::iter;
use std::ops::Range;

use gimli::write::{
    self, Address, AttributeValue, DwarfUnit, EndianVec, FileId, LineProgram, LineString, RangeList, Sections,
    UnitEntryId,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian};
use pgoc_ir::Position;
use pgoc_types::{Method, SourceLine};
use rustc_hash::FxHashMap;

/// In version 5, some releases of binutils take the first file of a sequence for another.
const ENCODING: Encoding = Encoding { format: Format::Dwarf32, version: 4, address_size: 8 };

/// The file of code that has no line. binutils shows an unknown file this way.
const NO_FILE: &str = "??";

/// A method's place in the binary, and where its instructions came from.
pub struct CodeMap {
    pub method: Method,
    pub address: u64,
    pub size: u32,
    /// Each holds from its offset to the next one's. `None` is the method's own code, of no one line.
    pub positions: Vec<(u32, Option<Position>)>,
}

/// A call that the inliner looked at. [`Position::inline`] and `parent` are indices into a list of these.
pub struct InlineCall {
    pub parent: Option<usize>,
    pub callee: Method,
    /// Of the call, in the IL of its parent's callee.
    pub il_offset: u32,
}

/// Adds debug sections to a binary. Its methods come in order of address, each with its list of calls.
pub fn add_to<'a>(binary: &mut Vec<u8>, methods: impl Iterator<Item = (&'a CodeMap, Vec<InlineCall>)>) {
    let mut methods = methods.peekable();
    let Some((first, _)) = methods.peek() else { return };
    let mut writer = Writer::new(first.address);
    for (code, calls) in methods {
        writer.method(code, &calls);
    }

    let (sections, mut parts) = (writer.finish(), Vec::new());
    let listed = sections.for_each(|id, section| {
        parts.extend((!section.slice().is_empty()).then(|| (id.name(), section.slice())));
        Ok::<_, std::convert::Infallible>(())
    });
    let Ok(()) = listed;
    pgoc_layout::add_debug_sections(binary, &parts);
}

struct Writer {
    dwarf: DwarfUnit,
    /// The addresses of the methods so far.
    extent: Range<u64>,
    files: FxHashMap<&'static str, FileId>,
    /// The entry that names each inlined method.
    callees: FxHashMap<Method, UnitEntryId>,
}

impl Writer {
    fn new(start: u64) -> Self {
        let mut dwarf = DwarfUnit::new(ENCODING);
        let [folder, file] = [".", NO_FILE].map(|name| LineString::new(name, ENCODING, &mut dwarf.line_strings));
        dwarf.unit.line_program = LineProgram::new(ENCODING, LineEncoding::default(), folder, None, file, None);
        Self { dwarf, extent: start..start, files: FxHashMap::default(), callees: FxHashMap::default() }
    }

    fn method(&mut self, code: &CodeMap, calls: &[InlineCall]) {
        let line_at = |inline: Option<usize>, il_offset| {
            inline.map_or(code.method, |index| calls[index].callee).source_line(il_offset)
        };
        let line_of = |position: Position| line_at(position.inline.map(|it| it as usize), position.il_offset);
        self.lines(code, stretches(code).map(|(offsets, position)| (offsets.start, position.and_then(line_of))));

        let (root, size) = (self.dwarf.unit.root(), u64::from(code.size));
        let own = self.subprogram(root, code.method);
        self.extent.end = code.address + size;
        self.set_extent(own, code.address..self.extent.end);

        // A call comes after its parent in the list, and a parent has all the code that its calls have.
        let mut entries = vec![own; calls.len()];
        for (index, offsets) in offsets_of_calls(code, calls).iter().enumerate().filter(|(_, it)| !it.is_empty()) {
            let InlineCall { parent, callee, il_offset } = calls[index];
            entries[index] = self.inline(parent.map_or(own, |it| entries[it]), callee, line_at(parent, il_offset));
            self.set_ranges(entries[index], code.address, offsets);
        }
    }

    fn lines(&mut self, code: &CodeMap, lines: impl Iterator<Item = (u32, Option<SourceLine>)>) {
        self.dwarf.unit.line_program.begin_sequence(Some(Address::Constant(code.address)));
        let mut previous = None;
        for (offset, line) in lines.filter(|&(_, line)| previous.replace(line) != Some(line)) {
            let file = self.file(line.map_or(NO_FILE, |it| it.file));
            let row = self.dwarf.unit.line_program.row();
            (row.address_offset, row.file, row.line) = (offset.into(), file, line.map_or(0, |it| it.line.into()));
            self.dwarf.unit.line_program.generate_row();
        }
        self.dwarf.unit.line_program.end_sequence(code.size.into());
    }

    fn file(&mut self, name: &'static str) -> FileId {
        let DwarfUnit { unit, line_strings, .. } = &mut self.dwarf;
        *self.files.entry(name).or_insert_with(|| {
            let folder = unit.line_program.default_directory();
            unit.line_program.add_file(LineString::new(name, ENCODING, line_strings), folder, None)
        })
    }

    fn subprogram(&mut self, parent: UnitEntryId, method: Method) -> UnitEntryId {
        // A name is stored as a C string.
        let name = self.dwarf.strings.add(method.full_name().replace('\0', ""));
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_subprogram);
        self.set(entry, gimli::DW_AT_name, AttributeValue::StringRef(name));
        entry
    }

    fn inline(&mut self, parent: UnitEntryId, callee: Method, call: Option<SourceLine>) -> UnitEntryId {
        if !self.callees.contains_key(&callee) {
            let origin = self.subprogram(self.dwarf.unit.root(), callee);
            self.set(origin, gimli::DW_AT_inline, AttributeValue::Inline(gimli::DW_INL_inlined));
            self.callees.insert(callee, origin);
        }
        let entry = self.dwarf.unit.add(parent, gimli::DW_TAG_inlined_subroutine);
        self.set(entry, gimli::DW_AT_abstract_origin, AttributeValue::UnitRef(self.callees[&callee]));
        if let Some(SourceLine { file, line }) = call {
            let file = self.file(file);
            self.set(entry, gimli::DW_AT_call_file, AttributeValue::FileIndex(Some(file)));
            self.set(entry, gimli::DW_AT_call_line, AttributeValue::Udata(line.into()));
        }
        entry
    }

    /// The offsets are from `address`.
    fn set_ranges(&mut self, entry: UnitEntryId, address: u64, offsets: &[Range<u32>]) {
        if let [only] = offsets {
            return self.set_extent(entry, address + u64::from(only.start)..address + u64::from(only.end));
        }
        let from_unit = |offset: u32| address - self.extent.start + u64::from(offset);
        let pairs =
            offsets.iter().map(|it| write::Range::OffsetPair { begin: from_unit(it.start), end: from_unit(it.end) });
        let list = RangeList(pairs.collect());
        let list = self.dwarf.unit.ranges.add(list);
        self.set(entry, gimli::DW_AT_ranges, AttributeValue::RangeListRef(list));
    }

    fn set_extent(&mut self, entry: UnitEntryId, addresses: Range<u64>) {
        self.set(entry, gimli::DW_AT_low_pc, AttributeValue::Address(Address::Constant(addresses.start)));
        self.set(entry, gimli::DW_AT_high_pc, AttributeValue::Udata(addresses.end - addresses.start));
    }

    fn set(&mut self, entry: UnitEntryId, name: gimli::DwAt, value: AttributeValue) {
        self.dwarf.unit.get_mut(entry).set(name, value);
    }

    fn finish(mut self) -> Sections<EndianVec<LittleEndian>> {
        let root = self.dwarf.unit.root();
        self.set(root, gimli::DW_AT_name, AttributeValue::String(NO_FILE.into()));
        // Tools take the names of C's functions as they are, and would demangle or replace those of other languages.
        self.set(root, gimli::DW_AT_language, AttributeValue::Language(gimli::DW_LANG_C99));
        self.set_extent(root, self.extent.clone());
        let mut sections = Sections::new(EndianVec::new(LittleEndian));
        self.dwarf.write(&mut sections).expect("every entry is valid, and a vector has room");
        sections
    }
}

/// The offsets of each stretch of a method that has one position.
fn stretches(code: &CodeMap) -> impl Iterator<Item = (Range<u32>, Option<Position>)> {
    let ends = code.positions.iter().skip(1).map(|&(next, _)| next.min(code.size)).chain([code.size]);
    let all = code.positions.iter().zip(ends).map(|(&(start, position), end)| (start..end, position));
    all.filter(|(offsets, _)| !offsets.is_empty())
}

/// For each call, the offsets of the code that inlining it brought in, with that of the calls within it.
fn offsets_of_calls(code: &CodeMap, calls: &[InlineCall]) -> Vec<Vec<Range<u32>>> {
    let mut all = vec![Vec::<Range<u32>>::new(); calls.len()];
    for (offsets, position) in stretches(code) {
        let innermost = position.and_then(|it| it.inline).map(|it| it as usize);
        for index in iter::successors(innermost, |&index| calls[index].parent) {
            match all[index].last_mut() {
                Some(last) if last.end == offsets.start => last.end = offsets.end,
                _ => all[index].push(offsets.clone()),
            }
        }
    }
    all
}
