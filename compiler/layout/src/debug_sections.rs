//! Adds debug sections to a finished binary, and takes them off again.
//!
//! They follow the whole of the binary, with a new table of sections. So it takes only a cut and two fields of the ELF
//! header to get back the very bytes that the binary had without them.

use std::borrow::Cow;

use object::elf::{FileHeader64, SHT_PROGBITS, SectionHeader64};
use object::read::elf::FileHeader;
use object::{LittleEndian, U32, U64, pod};

type Header = FileHeader64<LittleEndian>;
type Section = SectionHeader64<LittleEndian>;

const NAME_PREFIX: &[u8] = b".debug_";

/// The binary must end with its table of sections, whose last one has their names. Each new name starts with `.debug_`.
pub fn add_debug_sections(binary: &mut Vec<u8>, sections: &[(&str, &[u8])]) {
    let table = Header::parse(&binary[..]).and_then(|header| header.section_headers(LittleEndian, &binary[..]));
    let mut table = table.expect("pgoc has just written it").to_vec();
    let last = table.len() - 1;
    let names_start = table[last].sh_offset.get(LittleEndian) as usize;
    let mut names = binary[names_start..][..table[last].sh_size.get(LittleEndian) as usize].to_vec();

    for (name, bytes) in sections {
        let (sh_name, sh_type) = (U32::new(LittleEndian, names.len() as u32), U32::new(LittleEndian, SHT_PROGBITS));
        table.push(append(binary, bytes, Section { sh_name, sh_type, ..table[last] }));
        names.extend(name.bytes().chain([0]));
    }
    table[last] = append(binary, &names, table[last]);

    let table_offset = binary.len().next_multiple_of(align_of::<u64>());
    binary.resize(table_offset, 0);
    binary.extend_from_slice(pod::bytes_of_slice(&table));
    point_to_table(binary, table_offset, table.len());
}

/// The binary as it was before [`add_debug_sections`]. Any other file stays as it is.
pub fn without_debug_sections(binary: &[u8]) -> Cow<'_, [u8]> {
    cut(binary).map_or(binary.into(), Cow::Owned)
}

fn cut(binary: &[u8]) -> Option<Vec<u8>> {
    let sections = Header::parse(binary).ok()?.sections(LittleEndian, binary).ok()?;
    let is_debug = |section| sections.section_name(LittleEndian, section).is_ok_and(|it| it.starts_with(NAME_PREFIX));
    let table = sections.iter().as_slice();
    let count = table.iter().position(is_debug)?;
    let plain = binary.get(..table[count].sh_offset.get(LittleEndian) as usize)?;
    let table_offset = plain.len().checked_sub(count * size_of::<Section>()).filter(|&it| it >= size_of::<Header>())?;

    // The old table differs only in its last entry, unless another tool has written the file anew.
    let (_, unchanged) = table[..count].split_last().filter(|(_, others)| !others.is_empty())?;
    plain[table_offset..].starts_with(pod::bytes_of_slice(unchanged)).then(|| {
        let mut plain = plain.to_vec();
        point_to_table(&mut plain, table_offset, count);
        plain
    })
}

/// Adds a section's bytes, and gives its header with their place.
fn append(binary: &mut Vec<u8>, bytes: &[u8], header: Section) -> Section {
    let [sh_offset, sh_size] = [binary.len(), bytes.len()].map(|number| U64::new(LittleEndian, number as u64));
    binary.extend_from_slice(bytes);
    Section { sh_offset, sh_size, ..header }
}

fn point_to_table(binary: &mut [u8], offset: usize, count: usize) {
    let (header, _) = pod::from_bytes_mut::<Header>(binary).expect("its header has been read");
    header.e_shoff.set(LittleEndian, offset as u64);
    header.e_shnum.set(LittleEndian, count as u16);
}
