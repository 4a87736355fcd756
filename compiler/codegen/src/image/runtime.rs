//! The runtime, as the build script linked it.

use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectSymbol, SymbolKind, elf};

use super::elf::{ElfSymbol, Section};

#[repr(C, align(8))]
struct Aligned<Bytes: ?Sized>(Bytes);

static RUNTIME: &Aligned<[u8]> = &Aligned(*include_bytes!(concat!(env!("OUT_DIR"), "/runtime")));

pub struct Runtime {
    pub sections: Vec<Section>,
    pub symbols: Vec<ElfSymbol>,
}

impl Runtime {
    pub fn read() -> Self {
        let file = ElfFile64::<LittleEndian>::parse(&RUNTIME.0).expect("the linker writes valid ELF");
        let segments = file.elf_program_headers().iter().filter(|segment| segment.p_type(LittleEndian) == elf::PT_LOAD);
        let sections = segments.map(|segment| {
            let flags = segment.p_flags(LittleEndian);
            let name = match flags & !elf::PF_R {
                elf::PF_X => ".runtime.text",
                elf::PF_W => ".runtime.data",
                _ => ".runtime.rodata",
            };
            let mut section = Section::new(name, segment.p_vaddr(LittleEndian), flags);
            section.bytes.extend(segment.data(LittleEndian, &RUNTIME.0).expect("the linker writes valid ELF"));
            section.bytes.resize(segment.p_memsz(LittleEndian) as usize, 0);
            section
        });
        let symbols =
            file.symbols().filter(|it| it.size() > 0 && matches!(it.kind(), SymbolKind::Text | SymbolKind::Data));
        let symbols = symbols.filter_map(|it| {
            Some(ElfSymbol { name: it.name().ok()?.into(), address: it.address(), size: it.size(), is_method: false })
        });
        Self { sections: sections.collect(), symbols: symbols.collect() }
    }

    pub fn address(&self, name: &str) -> u64 {
        let symbol = self.symbols.iter().find(|symbol| symbol.name == name);
        symbol.unwrap_or_else(|| panic!("the runtime has no {name}")).address
    }
}
