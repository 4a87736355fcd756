//! Writes the executable.
//!
//! It is static, unless the program uses transcendental functions. Then it names the system's `libm`, as CoreCLR and
//! NativeAOT do, because no other implementation gives the same last digit.

use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

pub const PAGE_SIZE: u64 = 4096;
/// Where the start of the file is mapped: the headers, and what the dynamic linker reads.
const HEADERS_ADDRESS: u64 = 0x10_0000;
const INTERPRETER: &[u8] = b"/lib64/ld-linux-x86-64.so.2\0";

/// Each is a segment too.
pub struct Section {
    name: &'static str,
    pub address: u64,
    /// As a segment's.
    flags: u32,
    pub bytes: Vec<u8>,
}

impl Section {
    pub fn new(name: &'static str, address: u64, flags: u32) -> Self {
        Self { name, address, flags, bytes: Vec::new() }
    }

    pub fn end(&self) -> u64 {
        self.address + self.bytes.len() as u64
    }
}

pub struct ElfSymbol {
    pub name: String,
    pub address: u64,
    pub size: u64,
    /// Managed methods are the only global symbols.
    pub is_method: bool,
}

pub struct Image {
    pub entry: u64,
    /// By address.
    pub sections: Vec<Section>,
    pub symbols: Vec<ElfSymbol>,
    /// Each function of `libm`, and where its address goes.
    pub imports: Vec<(&'static str, u64)>,
    /// It is not loaded.
    pub layout_map: Vec<u8>,
}

fn segment(p_type: u32, p_flags: u32, offset: usize, address: u64, size: usize) -> ProgramHeader {
    let (p_offset, size, p_align) = (offset as u64, size as u64, if p_type == elf::PT_LOAD { PAGE_SIZE } else { 1 });
    ProgramHeader {
        p_type,
        p_flags,
        p_offset,
        p_vaddr: address,
        p_paddr: address,
        p_filesz: size,
        p_memsz: size,
        p_align,
    }
}

/// A segment within the headers.
fn header_segment(p_type: u32, offset: usize, size: usize) -> ProgramHeader {
    segment(p_type, elf::PF_R | elf::PF_W, offset, HEADERS_ADDRESS + offset as u64, size)
}

pub fn write(Image { entry, sections, mut symbols, imports, layout_map }: Image) -> Vec<u8> {
    // A name is stored as a C string.
    symbols.iter_mut().for_each(|symbol| symbol.name.retain(|character| character != '\0'));
    symbols.sort_by_key(|symbol| (symbol.is_method, symbol.address));
    let mut bytes = Vec::new();
    let mut writer = Writer::new(Endianness::Little, true, &mut bytes);

    writer.reserve_file_header();
    let (table_offset, segment_count) =
        (writer.reserved_len(), sections.len() + if imports.is_empty() { 2 } else { 5 });
    writer.reserve_program_headers(segment_count as u32);
    let mut segments = Vec::new();
    let linking = (!imports.is_empty()).then(|| {
        segments.push(header_segment(elf::PT_PHDR, table_offset, writer.reserved_len() - table_offset));
        DynamicLinking::reserve(&mut writer, &imports, &mut segments)
    });
    segments.push(header_segment(elf::PT_LOAD, 0, writer.reserved_len()));
    let offsets: Vec<_> = sections
        .iter()
        .map(|section| {
            let within_page = (section.address % PAGE_SIZE) as usize;
            let offset = writer.reserve(within_page + section.bytes.len(), PAGE_SIZE as usize) + within_page;
            segments.push(segment(elf::PT_LOAD, section.flags, offset, section.address, section.bytes.len()));
            offset
        })
        .collect();
    segments.push(segment(elf::PT_GNU_STACK, elf::PF_R | elf::PF_W, 0, 0, 0));
    let map_offset = writer.reserve(layout_map.len(), size_of::<u32>());

    let headers: Vec<_> = sections
        .iter()
        .map(|it| (writer.add_section_name(it.name.as_bytes()), writer.reserve_section_index()))
        .collect();
    let entries: Vec<_> = symbols
        .iter()
        .map(|symbol| {
            let home = sections.partition_point(|section| section.address <= symbol.address) - 1;
            writer.reserve_symbol_index(Some(headers[home].1));
            let kind = if sections[home].flags & elf::PF_X == 0 { elf::STT_OBJECT } else { elf::STT_FUNC };
            let st_info = if symbol.is_method { elf::STB_GLOBAL } else { elf::STB_LOCAL } << 4 | kind;
            let (name, section) = (Some(writer.add_string(symbol.name.as_bytes())), Some(headers[home].1));
            Sym { name, section, st_info, st_other: 0, st_shndx: 0, st_value: symbol.address, st_size: symbol.size }
        })
        .collect();
    let map_name = writer.add_section_name(pgoc_layout::SECTION.as_bytes());
    writer.reserve_section_index();
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: 0,
        abi_version: 0,
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_X86_64,
        e_entry: entry,
        e_flags: 0,
    };
    writer.write_file_header(&header).expect("a vector has room");
    segments.iter().for_each(|segment| writer.write_program_header(segment));
    if let Some(linking) = linking {
        linking.write(&mut writer, &imports);
    }
    for (section, &offset) in sections.iter().zip(&offsets) {
        writer.pad_until(offset);
        writer.write(&section.bytes);
    }
    writer.pad_until(map_offset);
    writer.write(&layout_map);
    writer.write_null_symbol();
    entries.iter().for_each(|symbol| writer.write_symbol(symbol));
    writer.write_strtab();
    writer.write_shstrtab();

    writer.write_null_section_header();
    for ((section, offset), (name, _)) in sections.iter().zip(offsets).zip(headers) {
        writer.write_section_header(&section_header(section, name, offset));
    }
    writer.write_section_header(&unloaded_header(map_name, map_offset, layout_map.len()));
    writer.write_symtab_section_header(1 + symbols.partition_point(|symbol| !symbol.is_method) as u32);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    bytes
}

fn section_header(section: &Section, name: object::write::StringId, offset: usize) -> SectionHeader {
    let flag = |segment_flag, section_flag| if section.flags & segment_flag == 0 { 0 } else { section_flag };
    SectionHeader {
        sh_flags: (elf::SHF_ALLOC | flag(elf::PF_W, elf::SHF_WRITE) | flag(elf::PF_X, elf::SHF_EXECINSTR)).into(),
        sh_addr: section.address,
        ..unloaded_header(name, offset, section.bytes.len())
    }
}

fn unloaded_header(name: object::write::StringId, offset: usize, size: usize) -> SectionHeader {
    SectionHeader {
        name: Some(name),
        sh_type: elf::SHT_PROGBITS,
        sh_flags: 0,
        sh_addr: 0,
        sh_offset: offset as u64,
        sh_size: size as u64,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: 1,
        sh_entsize: 0,
    }
}

/// The tables that ask the dynamic linker for `libm`.
struct DynamicLinking {
    library: object::write::StringId,
    names: Vec<object::write::StringId>,
    entries: [(u32, u64); 7],
}

impl DynamicLinking {
    fn reserve<'a>(
        writer: &mut Writer<'a>,
        imports: &[(&'static str, u64)],
        segments: &mut Vec<ProgramHeader>,
    ) -> Self {
        const ENTRY_SIZE: usize = 24;
        segments.push(header_segment(elf::PT_INTERP, writer.reserve(INTERPRETER.len(), 1), INTERPRETER.len()));
        let library = writer.add_dynamic_string(b"libm.so.6");
        let names = imports.iter().map(|(name, _)| writer.add_dynamic_string(name.as_bytes())).collect();
        imports.iter().for_each(|_| _ = writer.reserve_dynamic_symbol_index());

        let address = |offset: usize| HEADERS_ADDRESS + offset as u64;
        let (symbols, strings) = (writer.reserve_dynsym(), writer.reserve_dynstr());
        let entries = [
            (elf::DT_SYMTAB, address(symbols)),
            (elf::DT_STRTAB, address(strings)),
            (elf::DT_STRSZ, writer.dynstr_len() as u64),
            (elf::DT_RELA, address(writer.reserve_relocations(imports.len(), true))),
            (elf::DT_RELASZ, (imports.len() * ENTRY_SIZE) as u64),
            (elf::DT_RELAENT, ENTRY_SIZE as u64),
            (elf::DT_NULL, 0),
        ];
        let table = writer.reserve_dynamic(1 + entries.len());
        segments.push(header_segment(elf::PT_DYNAMIC, table, writer.reserved_len() - table));
        Self { library, names, entries }
    }

    fn write(self, writer: &mut Writer<'_>, imports: &[(&'static str, u64)]) {
        writer.write(INTERPRETER);
        writer.write_null_dynamic_symbol();
        for name in self.names {
            let st_info = elf::STB_GLOBAL << 4 | elf::STT_FUNC;
            writer.write_dynamic_symbol(&Sym {
                name: Some(name),
                section: None,
                st_info,
                st_other: 0,
                st_shndx: 0,
                st_value: 0,
                st_size: 0,
            });
        }
        writer.write_dynstr();
        writer.write_align_relocation();
        for (r_sym, &(_, r_offset)) in (1..).zip(imports) {
            writer.write_relocation(true, &Rel { r_offset, r_sym, r_type: elf::R_X86_64_GLOB_DAT, r_addend: 0 });
        }
        writer.write_align_dynamic();
        writer.write_dynamic_string(elf::DT_NEEDED, self.library);
        self.entries.into_iter().for_each(|(tag, value)| writer.write_dynamic(tag, value));
    }
}
