//! Takes what pgoc wrote into a store of builds.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use pgoc_contract::record::{BatchJob, BuildRecord};
use pgolab_model::{BuildRow, BuildStore, Inlines, files, short_hash};

use super::jobs::Outputs;
use crate::pgoc::{read_output, usable};

/// Binaries that differ only in their debug sections are the same binary, and are stored and timed once.
pub(crate) fn binary_id(binary: &[u8]) -> String {
    short_hash([pgoc_layout::without_debug_sections(binary)])
}

/// Stores builds from pgoc's outputs, which must outlast it.
#[derive(Default)]
pub(super) struct Importer {
    /// The ids of the trees in each file of inline XML, by its inode. Jobs with the same code share that file.
    tree_ids: HashMap<u64, Vec<String>>,
}

impl Importer {
    /// Fails the build unless all its files are usable.
    pub fn import(&mut self, Outputs { folder, compile_ms }: &Outputs, store: &BuildStore) -> Result<BuildRow> {
        let [code, record, xml] = [BatchJob::BINARY, BatchJob::RECORD, BatchJob::INLINE_XML].map(|it| folder.join(it));
        let binary = binary_id(&usable(&code, fs::read(&code))?);
        let record: BuildRecord = read_output(&record)?;
        let row = BuildRow::new(&binary, &record, usable(&xml, self.tree_ids(&xml))?)?;
        if !store.has(&row) {
            store.add_binary(&binary, |draft| files::copy_tree(&code, draft, files::copy))?;
            store.add_records(&row.build, &record, &Inlines::Xml(fs::read_to_string(xml)?))?;
        }
        Ok(BuildRow { compile_ms: *compile_ms, ..row })
    }

    fn tree_ids(&mut self, xml: &Path) -> Result<&[String]> {
        Ok(match self.tree_ids.entry(xml.metadata()?.ino()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let inlines = Inlines::Xml(fs::read_to_string(xml)?);
                new.insert(inlines.trees()?.into_iter().map(|tree| tree.id).collect())
            }
        })
    }
}
