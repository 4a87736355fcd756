//! An assembly's portable PDB, which says what line of source each IL instruction came from.

use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::{fmt, fs};

use flate2::read::DeflateDecoder;
use object::read::pe::{ImageNtHeaders, PeFile};
use object::{LittleEndian, pe};
use sha2::{Digest, Sha256};
use symbolic_ppdb::{PortablePdb, PortablePdbCache, PortablePdbCacheConverter};

use crate::handle::SharedMap;

/// The kinds of entry that .NET adds to a PE file's debug directory.
const EMBEDDED_PDB: u32 = 17;
const PDB_CHECKSUM: u32 = 19;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    pub file: &'static str,
    /// It counts from 1.
    pub line: u32,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

pub(crate) struct Pdb {
    lines: PortablePdbCache<'static>,
    source_folder: Option<PathBuf>,
    /// What is shown for each path in the PDB.
    shown_paths: SharedMap<&'static str, &'static str>,
}

impl Pdb {
    /// Reads the PDB that is embedded in an assembly or lies beside it, if it has the checksum that the assembly
    /// records. Paths are shown relative to `source_folder`.
    pub fn read(assembly: &[u8], path: &Path, source_folder: Option<&Path>) -> Option<Self> {
        let entries = debug_entries::<pe::ImageNtHeaders32>(assembly)
            .or_else(|| debug_entries::<pe::ImageNtHeaders64>(assembly))?;
        let entry = |kind| entries.iter().find(|entry| entry.kind == kind);
        let bytes = match entry(EMBEDDED_PDB) {
            Some(embedded) => inflate(embedded.data)?,
            None => Some(path.with_extension("pdb")).filter(|it| it.is_file()).and_then(|it| fs::read(it).ok())?,
        };
        if !has_checksum(&bytes, entry(pe::IMAGE_DEBUG_TYPE_CODEVIEW)?, entry(PDB_CHECKSUM)?)? {
            return None;
        }

        let (mut converter, mut table) = (PortablePdbCacheConverter::new(), Vec::new());
        converter.process_portable_pdb(&PortablePdb::parse(&bytes).ok()?).ok()?;
        converter.serialize(&mut table).ok()?;
        Some(Self {
            lines: PortablePdbCache::parse(table.leak()).ok()?,
            source_folder: source_folder.map(Path::to_owned),
            shown_paths: SharedMap::default(),
        })
    }

    /// The line of the last statement that starts at or before the offset, in the method of that row.
    pub fn line(&self, method_row: u32, il_offset: u32) -> Option<SourceLine> {
        let found = self.lines.lookup(method_row, il_offset).filter(|found| found.line > 0)?;
        let file = *self.shown_paths.entry(found.file_name).or_insert_with(|| self.shown_path(found.file_name).leak());
        (!file.is_empty()).then_some(SourceLine { file, line: found.line })
    }

    fn shown_path(&self, stored: &str) -> String {
        let path = Path::new(stored.strip_prefix("./").unwrap_or(stored));
        let shown = match &self.source_folder {
            // Any other path is a package's, or names a source that was generated.
            Some(folder) if path.starts_with(folder) || (path.is_absolute() && path.is_file()) => {
                relative(path, folder)
            }
            _ => path.into(),
        };
        shown.to_string_lossy().replace(char::is_control, "?")
    }
}

/// An entry of a PE file's debug directory.
struct DebugEntry<'a> {
    kind: u32,
    stamp: u32,
    data: &'a [u8],
}

fn debug_entries<Headers: ImageNtHeaders>(assembly: &[u8]) -> Option<Vec<DebugEntry<'_>>> {
    let file = PeFile::<Headers>::parse(assembly).ok()?;
    let sections = file.section_table();
    let directory = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG)?.data(assembly, &sections).ok()?;
    let entries = object::pod::slice_from_all_bytes::<pe::ImageDebugDirectory>(directory).ok()?;
    let entries = entries.iter().filter_map(|entry| {
        let rest = sections.pe_data_at(assembly, entry.address_of_raw_data.get(LittleEndian))?;
        let data = rest.get(..entry.size_of_data.get(LittleEndian) as usize)?;
        Some(DebugEntry { kind: entry.typ.get(LittleEndian), stamp: entry.time_date_stamp.get(LittleEndian), data })
    });
    Some(entries.collect())
}

fn inflate(embedded: &[u8]) -> Option<Vec<u8>> {
    let (&size, deflated) = embedded.strip_prefix(b"MPDB")?.split_first_chunk()?;
    let mut bytes = Vec::new();
    DeflateDecoder::new(deflated).take(u32::from_le_bytes(size).into()).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// The checksum is of the PDB with zeros in place of its id, which the CodeView entry repeats.
fn has_checksum(pdb: &[u8], code_view: &DebugEntry<'_>, checksum: &DebugEntry<'_>) -> Option<bool> {
    const GUID_SIZE: usize = 16;
    let guid = code_view.data.strip_prefix(b"RSDS")?.get(..GUID_SIZE)?;
    let id = [guid, &code_view.stamp.to_le_bytes()].concat();
    let start = pdb.windows(id.len()).position(|bytes| bytes == id)?;
    let (before, zeros, after) = (&pdb[..start], vec![0; id.len()], &pdb[start + id.len()..]);
    let hash = Sha256::new().chain_update(before).chain_update(zeros).chain_update(after).finalize();
    Some(checksum.data.strip_prefix(b"SHA256\0")? == &hash[..])
}

/// Both paths are absolute.
fn relative(path: &Path, folder: &Path) -> PathBuf {
    let shared = path.components().zip(folder.components()).take_while(|(ours, theirs)| ours == theirs).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(path.components().skip(shared)).collect()
}
