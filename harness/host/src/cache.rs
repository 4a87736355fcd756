//! The per-user cache of what compilers have made. Losing any of it costs only time.
//!
//! An *entry* is one file, named by a hash of all that shaped its content: a checksum, and then the compressed
//! content, which is most often an archive of a folder. It gets its name only when it is whole, so any number of
//! sweeps can share the cache with no lock.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use tempfile::NamedTempFile;

const ENTRIES: &str = "entries";
const COMPILERS: &str = "compilers";
const BUILD_FOLDER: &str = "compiler-build";
const LOCK: &str = "compiler-build.lock";
const UNFINISHED: &str = ".unfinished-";

/// An unfinished entry this old was left by a sweep that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub struct Cache {
    root: PathBuf,
}

/// Names an entry by everything that is added to it.
#[derive(Clone)]
pub struct Key(blake3::Hasher);

impl Key {
    /// It holds nothing of pgolab itself. If pgolab chooses the entry's layout or content, `kind` ends with a format
    /// number, which must be raised when either changes.
    pub fn new(kind: &str) -> Self {
        Self(blake3::Hasher::new()).with(kind)
    }

    pub fn with(mut self, part: impl AsRef<[u8]>) -> Self {
        self.0.update(part.as_ref()).update(&part.as_ref().len().to_le_bytes());
        self
    }

    pub fn with_all(self, parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let list = parts.into_iter().fold(Self::new("list"), Self::with);
        self.with(list.0.finalize().as_bytes())
    }

    /// Adds a file's name and content, but not where it is.
    pub fn with_file(self, path: &Path) -> Result<Self> {
        let content = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(self.with(path.file_name().unwrap_or_default().as_encoded_bytes()).with(content))
    }

    pub fn hex(&self) -> String {
        self.0.finalize().to_hex()[..32].into()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    pub entries: usize,
    pub bytes: u64,
}

struct Item {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
}

impl Cache {
    /// What a sweep or a gate prunes it to when it ends.
    pub const USUAL_LIMIT: u64 = 5_000_000_000;

    /// The folder that PGOLAB_CACHE names, or else the user's own.
    pub fn find() -> io::Result<Self> {
        let chosen = env::var_os("PGOLAB_CACHE").filter(|path| !path.is_empty());
        Ok(Self { root: std::path::absolute(chosen.map_or_else(pgoc_sdk::cache_folder, PathBuf::from))? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Fills an empty folder from the cache, or else by `make`, whose files are then kept. Failures are never kept.
    pub fn fill(&self, key: &Key, folder: &Path, make: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.get_folder(key, folder)? {
            make()?;
            self.put_folder(key, folder);
        }
        Ok(())
    }

    /// Whether it could fill the folder.
    pub fn get_folder(&self, key: &Key, folder: &Path) -> Result<bool> {
        let Some(archive) = self.get(key) else { return Ok(false) };
        tar::Archive::new(&archive[..]).unpack(folder).context("cannot unpack a cached build").map(|()| true)
    }

    pub fn put_folder(&self, key: &Key, folder: &Path) {
        let mut archive = tar::Builder::new(Vec::new());
        if let Ok(content) = archive.append_dir_all(".", folder).and_then(|()| archive.into_inner()) {
            self.put(key, &content);
        }
    }

    /// Whether there is an entry, damaged or not.
    pub fn has(&self, key: &Key) -> bool {
        self.entry(key).is_file()
    }

    fn entry(&self, key: &Key) -> PathBuf {
        self.root.join(ENTRIES).join(key.hex())
    }

    /// A damaged entry is a miss, and is removed.
    pub fn get(&self, key: &Key) -> Option<Vec<u8>> {
        let bytes = fs::read(self.entry(key)).ok()?;
        let parts = bytes.split_first_chunk::<{ blake3::OUT_LEN }>();
        let Some((_, compressed)) = parts.filter(|(checksum, rest)| key.clone().with(rest).0.finalize() == **checksum)
        else {
            fs::remove_file(self.entry(key)).ok();
            return None;
        };
        File::open(self.entry(key)).and_then(|file| file.set_modified(SystemTime::now())).ok();
        zstd::decode_all(compressed).ok()
    }

    /// A cache that is full or read-only must not stop the work.
    pub fn put(&self, key: &Key, content: &[u8]) {
        let write = || -> Result<()> {
            let compressed = zstd::encode_all(content, 1)?;
            let mut file = NamedTempFile::with_prefix_in(UNFINISHED, self.part(ENTRIES)?)?;
            file.write_all(key.clone().with(&compressed).0.finalize().as_bytes())?;
            file.write_all(&compressed)?;
            Ok(file.persist(self.entry(key)).map(drop)?)
        };
        write().ok();
    }

    fn part(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(path)
    }

    /// Where the `pgoc` of a commit is kept.
    pub fn compiler(&self, commit: &str) -> Result<PathBuf> {
        Ok(self.part(COMPILERS)?.join(format!("pgoc-{commit}")))
    }

    /// The folder in which compilers are built, which is the caller's alone while it holds the file.
    pub fn compiler_build_folder(&self) -> Result<(PathBuf, File)> {
        let lock = File::create(self.part("")?.join(LOCK))?;
        lock.lock()?;
        Ok((self.part(BUILD_FOLDER)?, lock))
    }

    pub fn usage(&self) -> Usage {
        let items = self.items();
        Usage { entries: items.len(), bytes: items.iter().map(|item| item.bytes).sum() }
    }

    /// Removes what was used longest ago, until at most `most_bytes` are left. Gives what it removed.
    pub fn prune(&self, most_bytes: u64) -> Result<Usage> {
        let (mut kept, mut removed) = (0, Usage::default());
        for item in self.items().into_iter().sorted_by_key(|item| std::cmp::Reverse(item.used)) {
            let is_unfinished = item.path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(UNFINISHED));
            kept += item.bytes;
            let must_go = match is_unfinished {
                true => item.used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER),
                false => kept > most_bytes || most_bytes == 0,
            };
            if must_go && self.remove(&item.path)? {
                removed = Usage { entries: removed.entries + 1, bytes: removed.bytes + item.bytes };
            }
        }
        Ok(removed)
    }

    /// False if a build is using it.
    fn remove(&self, path: &Path) -> Result<bool> {
        let outcome = if path.is_dir() {
            let lock = File::create(self.root.join(LOCK))?;
            if lock.try_lock().is_err() {
                return Ok(false);
            }
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        };
        // Another sweep may be pruning too.
        ensure!(outcome.is_ok() || !path.exists(), "cannot remove {}: {}", path.display(), outcome.unwrap_err());
        Ok(true)
    }

    /// Only what this module put there, since the folder may be one that the user chose.
    fn items(&self) -> Vec<Item> {
        let is_ours = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let hash = name.trim_start_matches("pgoc-");
            name.starts_with(UNFINISHED) || (hash.len() >= 32 && hash.bytes().all(|byte| byte.is_ascii_hexdigit()))
        };
        let files = [ENTRIES, COMPILERS].into_iter().flat_map(|part| children(&self.root.join(part))).filter(is_ours);
        let item =
            |path: PathBuf| Some(Item { used: path.metadata().ok()?.modified().ok()?, bytes: size(&path), path });
        files.chain([self.root.join(BUILD_FOLDER)]).filter_map(item).collect()
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn size(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(folder) if folder.is_dir() => children(path).iter().map(|child| size(child)).sum(),
        file => file.map_or(0, |file| file.len()),
    }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;
    use tempfile::TempDir;

    use super::*;

    fn key(name: &str) -> Key {
        Key::new(name)
    }

    /// What the folder holds afterwards: `fresh`, or whatever was cached.
    fn fetch(cache: &Cache, name: &str, fresh: &str) -> String {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("file");
        cache.fill(&key(name), folder.path(), || Ok(fs::write(&file, fresh)?)).unwrap();
        fs::read_to_string(file).unwrap()
    }

    fn new_cache() -> (Cache, TempDir) {
        let home = TempDir::new().unwrap();
        (Cache { root: home.path().into() }, home)
    }

    #[test]
    fn any_damage_is_a_miss_that_mends_the_entry() {
        let (cache, _home) = new_cache();
        fetch(&cache, "a", "first");
        let whole = fs::read(cache.entry(&key("a"))).unwrap();
        for place in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[place] ^= 1;
            for damaged in [&flipped, &whole[..place]] {
                fs::write(cache.entry(&key("a")), damaged).unwrap();
                assert!(cache.get(&key("a")).is_none());
            }
        }
        assert_eq!([fetch(&cache, "a", "second"), fetch(&cache, "a", "third")], ["second", "second"]);
    }

    #[test]
    fn a_failure_is_not_kept_and_an_unusable_cache_is_no_failure() {
        let (cache, home) = new_cache();
        assert!(cache.fill(&key("a"), TempDir::new().unwrap().path(), || bail!("refused")).is_err());
        assert!(!cache.entry(&key("a")).exists());
        fs::write(home.path().join(ENTRIES), "not a folder").unwrap();
        assert_eq!(fetch(&cache, "a", "made"), "made");
    }

    #[test]
    fn pruning_keeps_what_was_used_last_and_what_is_not_ours() {
        let (cache, home) = new_cache();
        for name in ["a", "b"] {
            fetch(&cache, name, name);
            File::open(cache.entry(&key(name))).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        fetch(&cache, "a", "");
        let stranger = home.path().join(ENTRIES).join("notes.txt");
        fs::write(&stranger, "mine").unwrap();

        assert_eq!(cache.prune(cache.usage().bytes - 1).unwrap().entries, 1);
        assert!(cache.entry(&key("a")).exists() && !cache.entry(&key("b")).exists());
        cache.prune(0).unwrap();
        assert!(cache.usage() == Usage::default() && stranger.exists());
    }
}
