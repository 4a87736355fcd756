//! An assembly's file, read through dotnetdll's raw layer: tables, heaps and data at an address.

use std::ops::Range;

use dotnetdll::binary::cli::RVASize;
use dotnetdll::binary::heap::{BlobReader, Reader, StringsReader};
use dotnetdll::binary::metadata::index::{self, HasConstant, HasCustomAttribute, TypeOrMethodDef};
use dotnetdll::binary::metadata::table::Tables;
use dotnetdll::dll::DLL;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use scroll::{LE, Pread};

use crate::Token;

/// A row number. They count from 1, and 0 stands for none.
pub(crate) type Row = u32;

/// Positions in a side table, grouped by the token of the row that they describe.
pub(crate) struct Groups(FxHashMap<Token, Vec<usize>>);

impl Groups {
    fn new<T>(table: &[T], owner: impl Fn(&T) -> Token) -> Self {
        let mut groups = FxHashMap::<_, Vec<_>>::default();
        for (position, row) in table.iter().enumerate() {
            groups.entry(owner(row)).or_default().push(position);
        }
        Self(groups)
    }

    pub fn of<'a, T>(&'a self, owner: Token, table: &'a [T]) -> impl ExactSizeIterator<Item = &'a T> + use<'a, T> {
        self.positions(owner).iter().map(|&position| &table[position])
    }

    pub fn positions(&self, owner: Token) -> &[usize] {
        self.0.get(&owner).map_or(&[], Vec::as_slice)
    }
}

pub(crate) struct Image {
    pub dll: DLL<'static>,
    pub tables: Tables,
    strings: StringsReader<'static>,
    blobs: BlobReader<'static>,
    /// The user string heap has the blob heap's format.
    user_strings: BlobReader<'static>,
    pub attributes: Groups,
    pub constants: Groups,
    pub generic_parameters: Groups,
    pub interfaces: Groups,
    pub method_impls: Groups,
    pub enclosing: FxHashMap<Row, Row>,
}

impl Image {
    /// The error is the cause, in words.
    pub fn parse(bytes: &'static [u8]) -> Result<Self, String> {
        let dll = DLL::parse(bytes).map_err(|cause| match bytes {
            [0x7f, b'E', b'L', b'F', ..] => "it is native code; name the .dll beside it, if there is one".into(),
            [b'M', b'Z', ..] => format!("it is native code, cut short or corrupt ({cause})"),
            _ => "it is some other kind of file".to_owned(),
        })?;
        let metadata = dll.at_rva(&dll.cli.metadata).map_err(|_| "the file is cut short")?;
        let headers = dll.get_cli_metadata().map_err(|cause| cause.to_string())?.stream_headers;
        let stream = |name: &str| match headers.iter().find(|header| header.name == name) {
            Some(header) => (metadata.get(header.offset as usize..).and_then(|rest| rest.get(..header.size as usize)))
                .ok_or(format!("its {name} stream lies outside the metadata")),
            None => Ok(&[][..]),
        };

        let table_stream = stream("#~")?;
        check_row_counts(table_stream).ok_or("its tables claim more rows than they hold")?;
        let header: dotnetdll::binary::metadata::header::Header =
            table_stream.pread(0).map_err(|cause: dotnetdll::dll::DLLError| cause.to_string())?;
        let tables = header.tables;
        check_member_lists(&tables).ok_or("its types' member lists are out of order")?;

        Ok(Self {
            strings: StringsReader::new(stream("#Strings")?),
            blobs: BlobReader::new(stream("#Blob")?),
            user_strings: BlobReader::new(stream("#US")?),
            attributes: Groups::new(&tables.custom_attribute, |row| match row.parent {
                HasCustomAttribute::TypeDef(row) => Token::new(Token::TYPE_DEF, row),
                HasCustomAttribute::MethodDef(row) => Token::new(Token::METHOD_DEF, row),
                HasCustomAttribute::Field(row) => Token::new(Token::FIELD, row),
                _ => Token::NONE,
            }),
            constants: Groups::new(&tables.constant, |row| match row.parent {
                HasConstant::Field(row) => Token::new(Token::FIELD, row),
                _ => Token::NONE,
            }),
            generic_parameters: Groups::new(&tables.generic_param, |row| match row.owner {
                TypeOrMethodDef::TypeDef(row) => Token::new(Token::TYPE_DEF, row),
                TypeOrMethodDef::MethodDef(row) => Token::new(Token::METHOD_DEF, row),
                TypeOrMethodDef::Null => Token::NONE,
            }),
            interfaces: Groups::new(&tables.interface_impl, |row| Token::new(Token::TYPE_DEF, row.class.0)),
            method_impls: Groups::new(&tables.method_impl, |row| Token::new(Token::TYPE_DEF, row.class.0)),
            enclosing: (tables
                .nested_class
                .iter()
                .map(|row| (row.nested_class.0 as Row, row.enclosing_class.0 as Row)))
            .filter(|&(_, outer)| (1..=tables.type_def.len()).contains(&(outer as usize)))
            .collect(),
            dll,
            tables,
        })
    }

    /// A bad index gives an empty name, which then fails to resolve.
    pub fn string(&self, index: index::String) -> &'static str {
        self.strings.at_index(index).unwrap_or_default()
    }

    /// A bad index gives an empty blob, which then fails to parse.
    pub fn blob(&self, index: index::Blob) -> &'static [u8] {
        self.blobs.at_index(index).unwrap_or_default()
    }

    pub fn user_string(&self, offset: u32) -> Option<Vec<u16>> {
        let bytes = self.user_strings.at_index(index::Blob(offset as usize)).ok()?;
        Some(bytes.as_chunks().0.iter().copied().map(u16::from_le_bytes).collect())
    }

    pub fn bytes_at(&self, rva: u32, size: u32) -> Option<&'static [u8]> {
        self.dll.at_rva(&RVASize { rva, size }).ok()
    }

    pub fn method_rows(&self, type_row: Row) -> Range<Row> {
        self.member_rows(type_row, self.tables.method_def.len(), |row| row.method_list.0)
    }

    pub fn field_rows(&self, type_row: Row) -> Range<Row> {
        self.member_rows(type_row, self.tables.field.len(), |row| row.field_list.0)
    }

    fn member_rows(&self, type_row: Row, total: usize, first: impl Fn(&TypeRow) -> usize) -> Range<Row> {
        let types = &self.tables.type_def;
        let end = types.get(type_row as usize).map_or(total + 1, &first);
        first(&types[type_row as usize - 1]) as Row..end as Row
    }

    pub fn type_row_of_method(&self, row: Row) -> Row {
        self.tables.type_def.partition_point(|owner| owner.method_list.0 <= row as usize) as Row
    }

    pub fn type_row_of_field(&self, row: Row) -> Row {
        self.tables.type_def.partition_point(|owner| owner.field_list.0 <= row as usize) as Row
    }
}

type TypeRow = dotnetdll::binary::metadata::table::TypeDef;

pub(crate) fn row<T>(table: &[T], row: usize) -> Option<&T> {
    table.get(row.checked_sub(1)?)
}

/// dotnetdll reserves memory for as many rows as the file claims, so a corrupt count could abort the process.
fn check_row_counts(stream: &[u8]) -> Option<()> {
    const SMALLEST_ROW: u64 = 2;
    let present: u64 = stream.pread_with(8, LE).ok()?;
    let counts = (0..present.count_ones() as usize).map(|table| stream.pread_with::<u32>(24 + 4 * table, LE).ok());
    let rows = counts.map(|count| count.map(u64::from)).sum::<Option<u64>>()?;
    (rows * SMALLEST_ROW <= stream.len() as u64).then_some(())
}

/// Afterwards every member has exactly one owner, and every member list is in range.
fn check_member_lists(tables: &Tables) -> Option<()> {
    let ordered = |first: fn(&TypeRow) -> usize, total: usize| {
        let starts = || tables.type_def.iter().map(first);
        starts().next() == Some(1) && starts().chain([total + 1]).tuple_windows().all(|(start, end)| start <= end)
    };
    let methods = ordered(|row| row.method_list.0, tables.method_def.len());
    (methods && ordered(|row| row.field_list.0, tables.field.len())).then_some(())
}
