//! Finds which `DOTNET_` settings a runtime has, by looking for their names in its libraries.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use pgolab_model::dotnet::PREFIX;
use pgolab_model::{Toolchain, files, nearest};

/// The libraries that hold the names of their settings without the prefix. Any other that reads one holds it whole.
const CORE_LIBRARIES: [&str; 2] = [Toolchain::JIT, "libcoreclr.so"];

/// Refuses a name that the runtime would ignore, since every value of it would be timed as if it mattered.
pub(super) fn ensure_known<'a>(names: impl IntoIterator<Item = &'a str>, libraries: &[PathBuf]) -> Result<()> {
    let (mut unknown, mut known) = (names.into_iter().unique().collect_vec(), HashSet::new());
    // The core libraries come first, since they have nearly every name.
    for library in libraries.iter().sorted_by_key(|file| !is_core(file)) {
        if !unknown.is_empty() {
            known.extend(names_in(library)?);
            unknown.retain(|&name| !known.contains(name));
        }
    }
    let Some(name) = unknown.first() else { return Ok(()) };
    let nearest = nearest(name, known.iter().map(String::as_str).sorted()).unwrap_or_default();
    bail!("this .NET runtime has no setting {name}, and would ignore it. Did you mean `{nearest}`?")
}

fn is_core(library: &Path) -> bool {
    CORE_LIBRARIES.iter().any(|name| library.ends_with(name))
}

/// The names in a library, which are string constants, in ASCII or in UTF-16.
fn names_in(library: &Path) -> Result<Vec<String>> {
    let bytes = files::read(library)?;
    // Reading UTF-16 from either alignment narrows it to ASCII, with 0xff for any other character.
    let narrowed = |offset| {
        let units = bytes.get(offset..).unwrap_or_default().as_chunks().0.iter();
        units.map(|&[low, high]| if high == 0 { low } else { 0xff }).collect_vec()
    };
    let texts = [narrowed(0), narrowed(1), bytes.clone()];
    let is_part_of_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words = texts.iter().flat_map(|text| text.split(|byte| !is_part_of_name(byte))).flat_map(str::from_utf8);
    let mut names = words.filter(|word| word.starts_with(PREFIX)).map(String::from).collect_vec();
    if is_core(library) {
        // A word within a message is no name, and neither is the symbol of a function in the C library.
        let strings = texts.iter().flat_map(|text| text.split(|&byte| !(b' '..=b'~').contains(&byte)));
        let is_name = |text: &&[u8]| {
            text.len() > 3 && text.iter().all(is_part_of_name) && text.iter().any(u8::is_ascii_uppercase)
        };
        names.extend(strings.filter(is_name).flat_map(str::from_utf8).map(|name| format!("{PREFIX}{name}")));
    }
    Ok(names)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_settings_of_this_runtime_are_taken() {
        let libraries = files::entries(&pgoc_sdk::Sdk::find().unwrap().framework_folder()).unwrap();
        let verdict = |names: &str| {
            let names = names.split(' ').map(|name| format!("{PREFIX}{name}")).collect_vec();
            ensure_known(names.iter().map(String::as_str), &libraries).map_err(|error| error.to_string())
        };
        let of_each_part = "JitInlineBudget JitDisasm TieredPGO TC_CallCounting ReadyToRun EnableAVX2 gcServer GCgen0size \
            MaxVectorTBitWidth PROCESSOR_COUNT SYSTEM_GLOBALIZATION_INVARIANT";
        assert_eq!(verdict(of_each_part), Ok(()));
        for (typed, nearest) in [("JitInlineBugdet", "JitInlineBudget"), ("tieredpgo", "TieredPGO")] {
            assert!(verdict(typed).unwrap_err().ends_with(&format!("Did you mean `DOTNET_{nearest}`?")), "{typed}");
        }
        for absent in ["JitInlineDepth", "InlineBudget", "malloc", "Inline"] {
            assert!(verdict(absent).is_err(), "{absent}");
        }
    }
}
