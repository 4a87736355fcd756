//! Names the code at the addresses of a process: from the symbols and DWARF of its files, and from a JIT's perf map.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use gimli::{Dwarf, EndianSlice, LittleEndian};
use itertools::Itertools;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SymbolKind};
use pgolab_host::{Mapping, Mappings};
use pgolab_model::{Frame, Stack};

/// What is at an address.
#[derive(Clone)]
pub(crate) struct Code {
    /// The compiled function, and then whatever is inlined there.
    pub frames: Stack,
    /// How far into that function the address is, if the function is known.
    pub offset: Option<u64>,
}

pub(crate) struct Symbols<'a> {
    mappings: &'a Mappings,
    jitted: Functions,
    files: HashMap<&'a PathBuf, ElfFile<'a>>,
    known: HashMap<u64, Option<Code>>,
}

/// Names with their addresses, in the order of those.
struct Functions(Vec<(Range<u64>, String)>);

struct ElfFile<'a> {
    /// The offsets of each segment in the file, and the address that it was linked for.
    segments: Vec<(Range<u64>, u64)>,
    functions: Functions,
    dwarf: Option<addr2line::Context<EndianSlice<'a, LittleEndian>>>,
}

/// The content of each file that a process had code from.
pub(crate) fn read_files(mappings: &Mappings) -> Vec<(PathBuf, Vec<u8>)> {
    mappings.paths().filter_map(|path| Some((path.clone(), std::fs::read(path).ok()?))).collect()
}

impl<'a> Symbols<'a> {
    pub fn new(mappings: &'a Mappings, files: &'a [(PathBuf, Vec<u8>)], perf_map: &str) -> Self {
        let files = files.iter().filter_map(|(path, bytes)| Some((path, ElfFile::parse(bytes)?))).collect();
        let jitted = Functions::new(perf_map.lines().filter_map(parse_perf_map_line));
        Self { mappings, jitted, files, known: HashMap::new() }
    }

    /// Gives nothing for an address that holds no code.
    pub fn at(&mut self, address: u64) -> Option<Code> {
        if !self.known.contains_key(&address) {
            let code = self.jitted.at(address).or_else(|| self.in_file(self.mappings.find(address)?, address));
            self.known.insert(address, code);
        }
        self.known[&address].clone()
    }

    fn in_file(&self, Mapping { addresses, path, offset }: &Mapping, address: u64) -> Option<Code> {
        let named = self.files.get(path).and_then(|file| file.at(address - addresses.start + offset));
        let name = path.file_name().map_or("unknown".into(), |name| name.to_string_lossy());
        Some(named.unwrap_or(Code { frames: compiled(format!("[{}]", name.trim_matches(['[', ']']))), offset: None }))
    }
}

fn compiled(method: String) -> Stack {
    vec![Frame { method, is_inlined: false, line: None }]
}

/// A line is a start, a size and a name. CoreCLR spells a method as `RETURN [ASSEMBLY] TYPE::NAME(PARAMETERS)`.
fn parse_perf_map_line(line: &str) -> Option<(Range<u64>, String)> {
    let (start, size, name) = line.splitn(3, ' ').collect_tuple()?;
    let hex = |text: &str| u64::from_str_radix(text.trim_start_matches("0x"), 16).ok();
    let owner = name.split_once("::").and_then(|(before, _)| before.rfind("] ")).map_or(0, |at| at + "] ".len());
    Some((hex(start)?..hex(start)? + hex(size)?, name[owner..].replacen("::", ":", 1)))
}

impl Functions {
    fn new(functions: impl Iterator<Item = (Range<u64>, String)>) -> Self {
        Self(functions.filter(|(addresses, _)| !addresses.is_empty()).sorted_by_key(|it| it.0.start).collect())
    }

    fn at(&self, address: u64) -> Option<Code> {
        let (addresses, name) = self.0[..self.0.partition_point(|it| it.0.start <= address)].last()?;
        let code = Code { frames: compiled(name.clone()), offset: Some(address - addresses.start) };
        addresses.contains(&address).then_some(code)
    }
}

impl<'a> ElfFile<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = object::File::parse(bytes).ok()?;
        let segments = file.segments().map(|it| (it.file_range(), it.address()));
        let symbols = file.symbols().chain(file.dynamic_symbols()).filter(|it| it.kind() == SymbolKind::Text);
        let functions = symbols.filter_map(|it| {
            Some((it.address()..it.address() + it.size(), format!("{:#}", rustc_demangle::demangle(it.name().ok()?))))
        });
        let dwarf = Dwarf::load(|id| {
            let bytes = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
            bytes.map(|bytes| EndianSlice::new(bytes, LittleEndian))
        });
        Some(Self {
            segments: segments.map(|((start, size), address)| (start..start + size, address)).collect(),
            functions: Functions::new(functions),
            dwarf: dwarf.ok().and_then(|dwarf| addr2line::Context::from_dwarf(dwarf).ok()),
        })
    }

    fn at(&self, offset_in_file: u64) -> Option<Code> {
        let (offsets, start) = self.segments.iter().find(|(offsets, _)| offsets.contains(&offset_in_file))?;
        let address = start + offset_in_file - offsets.start;
        let code = self.functions.at(address)?;
        Some(Code { frames: self.inline_frames(address).unwrap_or(code.frames), ..code })
    }

    fn inline_frames(&self, address: u64) -> Option<Stack> {
        let (mut found, mut frames) = (self.dwarf.as_ref()?.find_frames(address).skip_all_loads().ok()?, Vec::new());
        while let Some(frame) = found.next().ok()? {
            let line = frame.location.and_then(|it| it.file.zip(it.line)).filter(|&(_, line)| line > 0);
            let line = line.map(|(file, line)| format!("{}:{line}", file.trim_start_matches("./")));
            frames.push(Frame { method: frame.function?.raw_name().ok()?.into(), is_inlined: true, line });
        }
        frames.last_mut()?.is_inlined = false;
        frames.reverse();
        Some(frames)
    }
}
