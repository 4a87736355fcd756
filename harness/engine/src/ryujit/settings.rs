//! What we know of the runtime's `DOTNET_` settings: which exist, how it reads their numbers, and what they may change.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgoc_sdk::Sdk;

use super::runtime::JIT;
use crate::nearest;

pub(crate) const PREFIX: &str = "DOTNET_";

/// These two hold the names of their settings without the prefix. Any other library that reads one holds it whole.
const CORE_LIBRARIES: [&str; 2] = [JIT, "libcoreclr.so"];

/// The runtime reads every other number as hexadecimal.
const DECIMAL: [&str; 4] = ["MaxVectorTBitWidth", "PreferredVectorBitWidth", "PROCESSOR_COUNT", "SYSTEM_"];

/// These choose how code is compiled, which must never change a result.
const OF_THE_COMPILER: [&str; 8] =
    ["Jit", "TC_", "Tiered", "OSR_", "ReadyToRun", "ReadPGOData", "WritePGOData", "PGODataPath"];

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.trim_start_matches(PREFIX).starts_with(start))
}

pub(crate) fn is_decimal(name: &str) -> bool {
    starts_with_any(name, &DECIMAL)
}

/// Whether a correct program may give another result under it, as under another width of vectors.
pub(crate) fn is_visible_to_programs(name: &str) -> bool {
    !starts_with_any(name, &OF_THE_COMPILER)
}

/// A cell's number is decimal, or hexadecimal after `0x`.
pub fn number_in(value: &str) -> Option<u64> {
    value.strip_prefix("0x").map_or_else(|| value.parse().ok(), |digits| u64::from_str_radix(digits, 16).ok())
}

/// Spells a cell's value so that the runtime reads the same number.
pub(crate) fn spelt_for_runtime(name: &str, value: &str) -> String {
    match number_in(value) {
        Some(number @ 10..) if !is_decimal(name) => format!("{number:#x}"),
        Some(number) => number.to_string(),
        None => value.into(),
    }
}

/// The runtime would ignore a name that it does not have, and every value of it would be timed as if it mattered.
/// The files of `replacements` stand in for their namesakes.
pub(crate) fn ensure_known<'a>(
    names: impl IntoIterator<Item = &'a String>,
    sdk: &Sdk,
    replacements: Option<&Path>,
) -> Result<()> {
    let mut unknown = names.into_iter().filter(|name| name.starts_with(PREFIX)).unique().collect_vec();
    if unknown.is_empty() {
        return Ok(());
    }
    let mut known = HashSet::new();
    for library in libraries(sdk, replacements)? {
        known.extend(names_in(&library)?);
        unknown.retain(|&name| !known.contains(name));
        if unknown.is_empty() {
            return Ok(());
        }
    }
    let nearest = nearest(unknown[0], known.iter().map(String::as_str).sorted()).unwrap_or_default();
    bail!("this .NET runtime has no setting {}, and would ignore it. Did you mean `{nearest}`?", unknown[0])
}

/// The core libraries come first, since they have nearly every name.
fn libraries(sdk: &Sdk, replacements: Option<&Path>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for folder in replacements.into_iter().chain([&*sdk.framework_folder()]) {
        let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?;
        files.extend(entries.flatten().map(|entry| entry.path()));
    }
    files.retain(|file| file.is_file() && file.extension().is_some_and(|it| it == "so" || it == "dll"));
    let files = files.into_iter().unique_by(|file| file.file_name().map(ToOwned::to_owned));
    Ok(files.sorted_by_key(|file| !is_core(file)).collect())
}

fn is_core(library: &Path) -> bool {
    CORE_LIBRARIES.iter().any(|name| library.ends_with(name))
}

/// Names are string constants, in ASCII or in UTF-16.
fn names_in(library: &Path) -> Result<Vec<String>> {
    let bytes = fs::read(library).with_context(|| format!("cannot read {}", library.display()))?;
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
    fn a_number_reaches_the_runtime_in_the_base_that_it_reads() {
        let spelt = |name| ["7", "128", "0x80", "C0", "Main"].map(|value| spelt_for_runtime(name, value));
        assert_eq!(spelt("DOTNET_JitInlineBudget"), ["7", "0x80", "0x80", "C0", "Main"]);
        assert_eq!(spelt("DOTNET_MaxVectorTBitWidth"), ["7", "128", "128", "C0", "Main"]);
    }

    #[test]
    fn only_the_settings_of_this_runtime_are_taken() {
        let sdk = Sdk::find().unwrap();
        let verdict = |names: &str| {
            let names = names.split(' ').map(|name| format!("{PREFIX}{name}")).collect_vec();
            ensure_known(&names, &sdk, None).map_err(|error| error.to_string())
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
