//! Keeps builds in the cache.
//!
//! Most cells of a grid repeat the build of another, and its records are large. So a cell's entry in the cache is only
//! its row, which names a second entry that holds the build's files. Those are compressed once, as a store keeps them.

use anyhow::Result;
use pgolab_host::{Cache, Key};
use pgolab_model::{BuildRow, BuildStore, files};

/// Keeps a build of the store in the cache, under the key of all that shaped it.
pub(crate) fn put(cache: &Cache, key: &Key, row: &BuildRow, store: &BuildStore) -> Result<()> {
    if !cache.has(&key_of_files(row)) {
        let alone = BuildStore::temporary()?;
        alone.add_copy(store, &row.build, &row.binary)?;
        cache.put_folder(&key_of_files(row), alone.root());
    }
    cache.put(key, &serde_json::to_vec(row)?);
    Ok(())
}

/// Gives a cached build's row, once the store has its files.
pub(crate) fn take(cache: &Cache, key: &Key, store: &BuildStore) -> Result<Option<BuildRow>> {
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
