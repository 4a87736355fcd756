//! An assembly's tables and heaps, which can grow and be written again.

use anyhow::{Context, Result};
use bitvec::access::BitSafeU8;
use bitvec::store::BitStore;
use bitvec::view::BitView;
use dotnetdll::binary::metadata::header::Header;
use dotnetdll::binary::metadata::index::{self, Sizes};
use dotnetdll::binary::metadata::table::{HasKind, Tables};
use dotnetdll::binary::signature::compressed;
use dotnetdll::dll::DLL;
use indexmap::IndexMap;
use scroll::Pwrite;
use scroll::ctx::TryIntoCtx;

const TABLES: &str = "#~";
const STRINGS: &str = "#Strings";
const BLOBS: &str = "#Blob";

/// Calls a function on every table, in the order of their numbers.
macro_rules! each_table {
    ($tables:expr, $function:ident($($argument:expr),*)) => {
        each_table!($tables, $function, ($($argument),*);
            module type_ref type_def field method_def param interface_impl member_ref constant custom_attribute
            field_marshal decl_security class_layout field_layout stand_alone_sig event_map event property_map property
            method_semantics method_impl module_ref type_spec impl_map field_rva assembly assembly_processor assembly_os
            assembly_ref assembly_ref_processor assembly_ref_os file exported_type manifest_resource nested_class
            generic_param method_spec generic_param_constraint)
    };
    ($tables:expr, $function:ident, $arguments:tt; $($name:ident)+) => {
        [$($function(&$tables.$name, $arguments)),+]
    };
}

pub(crate) struct Metadata {
    pub tables: Tables,
    /// With no tables.
    header: Header,
    streams: IndexMap<String, Vec<u8>>,
}

impl Metadata {
    pub fn read(dll: &DLL<'_>) -> Result<Self> {
        let (root, bytes) = (dll.get_cli_metadata()?, dll.at_rva(&dll.cli.metadata)?);
        let mut streams = IndexMap::new();
        for stream in root.stream_headers {
            let contents = bytes.get(stream.offset as usize..).and_then(|rest| rest.get(..stream.size as usize));
            streams.insert(stream.name.into(), contents.context("a stream lies outside the metadata")?.into());
        }
        let mut header = dll.get_logical_metadata()?;
        Ok(Self { tables: std::mem::take(&mut header.tables), header, streams })
    }

    pub fn add_string(&mut self, text: &str) -> index::String {
        index::String(if text.is_empty() { 0 } else { self.add_to_heap(STRINGS, &[text.as_bytes(), &[0]]) })
    }

    pub fn add_blob(&mut self, bytes: &[u8]) -> index::Blob {
        index::Blob(if bytes.is_empty() { 0 } else { self.add_to_heap(BLOBS, &[&compressed(bytes.len()), bytes]) })
    }

    pub fn has_string(&self, index: index::String, text: &str) -> bool {
        let rest = self.streams.get(STRINGS).and_then(|heap| heap.get(index.0..)).unwrap_or_default();
        rest.strip_prefix(text.as_bytes()).is_some_and(|after| after.first() == Some(&0))
    }

    fn add_to_heap(&mut self, name: &str, parts: &[&[u8]]) -> usize {
        let heap = self.streams.entry(name.into()).or_insert_with(|| vec![0]);
        let start = heap.len();
        heap.extend(parts.concat());
        start
    }

    /// The root of ECMA-335, II.24.2.1, and the streams. dotnetdll's own writer pads the root wrongly.
    pub fn into_bytes(mut self) -> Result<Vec<u8>> {
        const START: &[u8] = b"BSJB\x01\0\x01\0\0\0\0\0\x0c\0\0\0v4.0.30319\0\0\0\0";
        self.streams.insert(TABLES.into(), self.table_stream()?);
        let padded = |mut bytes: Vec<u8>| {
            bytes.resize(bytes.len().next_multiple_of(4), 0);
            bytes
        };
        let streams = self.streams.into_iter().map(|(name, contents)| (padded((name + "\0").into()), padded(contents)));
        let (names, contents): (Vec<_>, Vec<_>) = streams.unzip();

        let mut root = [START, &(names.len() as u16).to_le_bytes()].concat();
        let mut offset = root.len() + names.iter().map(|name| 2 * size_of::<u32>() + name.len()).sum::<usize>();
        for (name, contents) in names.iter().zip(&contents) {
            root.extend([offset, contents.len()].into_iter().flat_map(|number| (number as u32).to_le_bytes()));
            root.extend(name);
            offset += contents.len();
        }
        Ok([root, contents.concat()].concat())
    }

    /// dotnetdll's own writer sorts the tables first, which would change the order of a class's interfaces.
    fn table_stream(&self) -> Result<Vec<u8>> {
        let mut heap_sizes = self.header.heap_sizes;
        for (heap, is_wide) in [(STRINGS, 1), (BLOBS, 4)] {
            if self.streams.get(heap).is_some_and(|heap| heap.len() > usize::from(u16::MAX)) {
                heap_sizes |= is_wide;
            }
        }
        let mut counts = [0; 45];
        for (number, count) in each_table!(self.tables, number_and_count()) {
            counts[number] = count;
        }

        let Header { major_version, minor_version, reserved1, sorted, .. } = self.header;
        let mut bytes = vec![0, 0, 0, 0, major_version, minor_version, heap_sizes, reserved1];
        bytes.extend(self.tables.valid_mask().to_le_bytes());
        bytes.extend(sorted.to_le_bytes());
        bytes.extend(counts.iter().filter(|&&count| count > 0).flat_map(|count| count.to_le_bytes()));
        let (heap_sizes, counts) = (BitSafeU8::new(heap_sizes), counts.into());
        let sizes = Sizes { heap: heap_sizes.view_bits(), tables: &counts };
        for rows in each_table!(self.tables, rows(sizes)) {
            bytes.extend(rows?);
        }
        // Compilers end the stream so, and some readers count on it.
        bytes.push(0);
        Ok(bytes)
    }
}

fn number_and_count<T: HasKind>(table: &[T], (): ()) -> (usize, u32) {
    (T::kind() as usize, table.len() as u32)
}

fn rows<'a, T: Copy + TryIntoCtx<Sizes<'a>, Error = scroll::Error>>(table: &[T], sizes: Sizes<'a>) -> Result<Vec<u8>> {
    let (mut bytes, mut buffer) = (Vec::new(), [0; 64]);
    for &row in table {
        let size = row.try_into_ctx(&mut buffer, sizes)?;
        bytes.extend(&buffer[..size]);
    }
    Ok(bytes)
}

/// A number as signatures and blobs hold it.
pub(crate) fn compressed(number: usize) -> Vec<u8> {
    let mut bytes = [0; 4];
    let size = bytes.pwrite(compressed::Unsigned(number as u32), 0).expect("it takes at most four bytes");
    bytes[..size].into()
}
