//! Reads source lines back from an executable's DWARF.

use gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};

pub struct SourceLines<'a>(addr2line::Context<EndianSlice<'a, LittleEndian>>);

impl<'a> SourceLines<'a> {
    /// `None` if its DWARF is damaged.
    pub fn read(file: &object::File<'a>) -> Option<Self> {
        let dwarf = Dwarf::load(|id| {
            let bytes = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
            bytes.map(|bytes| EndianSlice::new(bytes, LittleEndian))
        });
        addr2line::Context::from_dwarf(dwarf.ok()?).ok().map(Self)
    }

    /// The file and line of an instruction. In inlined code that has no PDB, they are those of the call.
    pub fn at(&self, address: u64) -> Option<(&str, u32)> {
        let mut frames = self.0.find_frames(address).skip_all_loads().ok()?;
        loop {
            let location = frames.next().ok()??.location;
            if let Some((file, line @ 1..)) = location.and_then(|it| it.file.zip(it.line)) {
                return Some((file, line));
            }
        }
    }
}
