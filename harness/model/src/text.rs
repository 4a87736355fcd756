//! Hashes and near misses of names.

/// Names content by a hash that is short enough to read in a table.
pub fn short_hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part.as_ref()).update(&part.as_ref().len().to_le_bytes());
    }
    hasher.finalize().to_hex()[..16].into()
}

/// The name that someone most likely meant.
pub fn nearest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.trim().to_lowercase();
    // Shared pairs of letters find a name that lacks a word, and edits find one with a slip of the finger.
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::sorensen_dice(&typed, &name) + strsim::normalized_damerau_levenshtein(&typed, &name)
    };
    known.map(|name| (likeness(name), name)).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
