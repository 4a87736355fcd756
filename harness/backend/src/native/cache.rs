//! Takes what pgoc wrote into a store of builds, and into the cache.
//!
//! Most cells of a grid repeat the build of another, and its inline XML is large. So a cell's entry in the cache is only
//! its row, which names a second entry that holds the build's files. Those are compressed once, as a store keeps them.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use pgoc_contract::record::{BatchJob, BuildRecord};
use pgolab_host::{Cache, Key};
use pgolab_model::{BuildRow, BuildStore, Inlines, files, short_hash};

use super::jobs::Outputs;
use crate::pgoc::{read_output, usable};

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
        let binary = short_hash([usable(&code, fs::read(&code))?]);
        let record: BuildRecord = read_output(&record)?;
        let row = BuildRow::new(&binary, &record, usable(&xml, self.tree_ids(&xml))?)?;
        if !store.has(&row) {
            store.add_binary(&binary, |draft| files::copy_tree(&code, draft, files::copy))?;
            store.add_records(&row.build, &record, &Inlines::Xml(fs::read_to_string(xml)?))?;
        }
        Ok(BuildRow { compile_ms: *compile_ms, ..row })
    }

    fn tree_ids(&mut self, xml: &Path) -> Result<&[String]> {
        let inode = xml.metadata()?.ino();
        if !self.tree_ids.contains_key(&inode) {
            let inlines = Inlines::Xml(fs::read_to_string(xml)?);
            self.tree_ids.insert(inode, inlines.trees()?.into_iter().map(|tree| tree.id).collect());
        }
        Ok(&self.tree_ids[&inode])
    }
}

/// Keeps a build of the store in the cache, under the key of its program and settings.
pub(super) fn put(cache: &Cache, key: &Key, row: &BuildRow, store: &BuildStore) -> Result<()> {
    if !cache.has(&key_of_files(row)) {
        let alone = BuildStore::temporary()?;
        alone.add_copy(store, &row.build, &row.binary)?;
        cache.put_folder(&key_of_files(row), alone.root());
    }
    cache.put(key, &serde_json::to_vec(row)?);
    Ok(())
}

/// Gives a cached build's row, once the store has its files.
pub(super) fn take(cache: &Cache, key: &Key, store: &BuildStore) -> Result<Option<BuildRow>> {
    let Some(row) = cache.get(key).and_then(|json| serde_json::from_slice(&json).ok()) else { return Ok(None) };
    if !store.has(&row) {
        let scratch = files::scratch_in(store.root())?;
        if !cache.get_folder(&key_of_files(&row), scratch.path())? {
            return Ok(None);
        }
        store.add_all_of(&BuildStore::at(scratch.path()))?;
    }
    Ok(Some(row))
}

fn key_of_files(row: &BuildRow) -> Key {
    Key::new("build 1").with(&row.build)
}
