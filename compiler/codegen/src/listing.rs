//! Listings of compiled methods, read back from an executable. Calls, data and branch targets are named, and no
//! absolute address appears, so the listings of two builds can be compared. Source lines are comments of their own.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::rc::Rc;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, MemorySizeOptions, Mnemonic, SymbolResolver,
    SymbolResult,
};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::source_lines::SourceLines;

#[derive(Debug, thiserror::Error)]
#[error("it is not an executable that pgoc built, or its symbols have been stripped")]
pub struct NotOurs;

pub struct Listings<'a> {
    /// In order of address.
    methods: Vec<MethodCode<'a>>,
    names: Rc<BTreeMap<u64, String>>,
    source_lines: Option<SourceLines<'a>>,
}

pub struct MethodCode<'a> {
    pub name: &'a str,
    address: u64,
    bytes: &'a [u8],
}

/// A stretch of a method. Cranelift puts jump tables and constants among the instructions.
enum Line {
    Code(Instruction),
    Case(u64),
    Constants(usize),
}

impl<'a> Listings<'a> {
    pub fn read(executable: &'a [u8]) -> Result<Self, NotOurs> {
        let file = object::File::parse(executable).map_err(|_| NotOurs)?;
        let text =
            file.section_by_name(".text").filter(|_| file.symbol_by_name("pgo_main").is_some()).ok_or(NotOurs)?;
        let code = |symbol: object::Symbol<'a, '_>| {
            let bytes = text.data_range(symbol.address(), symbol.size()).ok()??;
            Some(MethodCode { name: symbol.name().ok()?, address: symbol.address(), bytes })
        };
        let methods = file.symbols().filter(|symbol| symbol.is_global()).filter_map(code).collect();
        let names = file.symbols().filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?.into()))).collect();
        Ok(Self { methods, names: Rc::new(names), source_lines: SourceLines::read(&file) })
    }

    pub fn methods(&self) -> &[MethodCode<'a>] {
        &self.methods
    }

    pub fn listing(&self, method: &MethodCode<'_>) -> String {
        let (lines, targets) = method.decode();
        let labels: BTreeMap<_, _> =
            targets.into_iter().zip(1..).map(|(address, number)| (address, format!("L{number}"))).collect();
        let resolver = Names { symbols: self.names.clone(), labels: labels.clone() };
        let mut formatter = IntelFormatter::with_options(Some(Box::new(resolver)), None);
        let options = formatter.options_mut();
        options.set_first_operand_char_index(8);
        options.set_space_after_operand_separator(true);
        options.set_show_branch_size(false);
        options.set_memory_size_options(MemorySizeOptions::Minimal);
        options.set_hex_prefix("0x");
        options.set_hex_suffix("");

        let mut text = format!("; {}\n; {} bytes\n", method.name, method.bytes.len());
        let mut previous_source = None;
        for (address, line) in lines {
            text.extend(labels.get(&address).map(|label| format!("{label}:\n")));
            let source = self.source_lines.as_ref().and_then(|lines| lines.at(address));
            if source != previous_source && matches!(line, Line::Code(_)) {
                text += &source.map_or("; no line\n".into(), |(file, line)| format!("; {file}:{line}\n"));
                previous_source = source;
            }
            text.push_str("    ");
            match line {
                Line::Code(instruction) => formatter.format(&instruction, &mut text),
                Line::Case(target) => _ = write!(text, "case    {}", labels[&target]),
                Line::Constants(size) => _ = write!(text, "; {size} bytes of constants"),
            }
            text.push('\n');
        }
        text
    }
}

impl MethodCode<'_> {
    /// Its lines by address, and the addresses within it that it refers to.
    fn decode(&self) -> (Vec<(u64, Line)>, BTreeSet<u64>) {
        let extent = self.address..self.address + self.bytes.len() as u64;
        let (mut lines, mut targets) = (Vec::new(), BTreeSet::new());
        let (mut tables, mut constants) = (BTreeSet::<u64>::new(), BTreeSet::<u64>::new());
        let (mut address, mut table) = (self.address, None);
        while extent.contains(&address) {
            let rest = &self.bytes[(address - self.address) as usize..];
            table = if targets.contains(&address) { tables.get(&address).copied() } else { table };
            let entry = rest
                .first_chunk()
                .zip(table)
                .map(|(&bytes, table)| u64::wrapping_add_signed(table, i32::from_le_bytes(bytes).into()));
            let (line, size) = match entry.filter(|target| extent.contains(target)) {
                Some(target) => {
                    targets.insert(target);
                    (Line::Case(target), 4)
                }
                None if constants.first().is_some_and(|&first| {
                    first < address + 16 && rest[..(first.max(address) - address) as usize].iter().all(|&it| it == 0)
                }) =>
                {
                    (Line::Constants(rest.len()), rest.len())
                }
                None => {
                    table = None;
                    let instruction = Decoder::with_ip(64, rest, address, DecoderOptions::NONE).decode();
                    let data = instruction.is_ip_rel_memory_operand().then(|| instruction.ip_rel_memory_address());
                    if let Some(data) = data.filter(|data| extent.contains(data) && *data != self.address) {
                        if instruction.mnemonic() == Mnemonic::Lea { &mut tables } else { &mut constants }.insert(data);
                        targets.insert(data);
                    }
                    targets.extend(
                        Some(instruction.near_branch_target())
                            .filter(|it| extent.contains(it) && !instruction.is_call_near()),
                    );
                    (Line::Code(instruction), instruction.len().max(1))
                }
            };
            lines.push((address, line));
            address += size as u64;
        }
        // What is left of a shortened epilog.
        lines.retain(|(_, line)| !matches!(line, Line::Code(it) if it.mnemonic() == Mnemonic::Int3));
        (lines, targets)
    }
}

struct Names {
    symbols: Rc<BTreeMap<u64, String>>,
    labels: BTreeMap<u64, String>,
}

impl SymbolResolver for Names {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        _: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_data = instruction.is_ip_rel_memory_operand() && instruction.ip_rel_memory_address() == address;
        if !is_data && (address == 0 || instruction.near_branch_target() != address) {
            return None;
        }
        let name = self.labels.get(&address).or(self.symbols.get(&address));
        Some(SymbolResult::with_str(address, name.map_or("text", String::as_str)))
    }
}
