//! The section that says which parts of a binary depend on where its methods are.

use object::{LittleEndian, U32};

/// A change to its format needs another name, so that older binaries simply keep their one layout.
pub const SECTION: &str = ".pgoc.layout";

/// Stored as 32-bit words: the lengths of the first two lists, and then all three.
#[derive(Default)]
pub struct Map {
    /// The addresses of words that hold an address in a method.
    pub absolute: Vec<u32>,
    /// The addresses of words in code that count from their own end.
    pub relative: Vec<u32>,
    pub tables: Vec<SortedTable>,
}

/// Rows that must stay in the order of their first word.
#[derive(Clone, Copy)]
pub struct SortedTable {
    pub address: u32,
    pub row_size: u32,
    pub rows: u32,
}

impl Map {
    pub fn to_bytes(&self) -> Vec<u8> {
        let lengths = [self.absolute.len() as u32, self.relative.len() as u32];
        let tables = self.tables.iter().flat_map(|table| [table.address, table.row_size, table.rows]);
        let words = lengths.iter().chain(&self.absolute).chain(&self.relative).copied().chain(tables);
        words.flat_map(u32::to_le_bytes).collect()
    }

    pub(crate) fn parse(bytes: &[u8]) -> Option<Self> {
        let words = object::pod::slice_from_all_bytes::<U32<LittleEndian>>(bytes).ok()?;
        let words: Vec<_> = words.iter().map(|word| word.get(LittleEndian)).collect();
        let (&[absolute, relative], rest) = words.split_first_chunk()?;
        let (absolute, rest) = rest.split_at_checked(absolute as usize)?;
        let (relative, rest) = rest.split_at_checked(relative as usize)?;
        let (tables, []) = rest.as_chunks() else { return None };
        let tables = tables.iter().map(|&[address, row_size, rows]| SortedTable { address, row_size, rows }).collect();
        Some(Self { absolute: absolute.into(), relative: relative.into(), tables })
    }
}
