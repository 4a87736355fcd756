//! The source of the support library: the C# that stands where CoreCLR would, beneath the class library.
//!
//! `csharp/Pgoc` holds what the compiler itself calls. `csharp/Overlays` replaces bodies of the class library, by the
//! rules in `pgoc_types`'s `overlay` module. It is compiled with the user's SDK, so that building pgoc needs none.

use std::path::Path;

use include_dir::{Dir, include_dir};

static FOLDERS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/csharp");

/// Each file's relative path and contents.
pub fn sources() -> impl Iterator<Item = (&'static Path, &'static [u8])> {
    FOLDERS.dirs().flat_map(Dir::files).map(|file| (file.path(), file.contents()))
}
