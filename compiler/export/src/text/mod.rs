//! The text profile that the runtime reads from `DOTNET_PGODataPath`. It reports no mistake in one.

mod keys;
mod names;

use std::collections::HashSet;

use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_estimate::{GuessedSite, MethodRuns};
use pgoc_types::{Method, MethodDef};

use crate::Exported;
use crate::schema::{self, Record, Value};
use crate::sharing::{self, SharedGuess, SharedMethod};

/// The runtime's reader has fixed buffers.
const MAX_NAME_BYTES: usize = 4000;

/// Only a name that does not resolve takes likelihood from the others. `UNKNOWN` is skipped.
const UNKNOWN_CLASS: &str = "NotGuessed, System.Private.CoreLib";

/// `rewritten` has the IL offsets at which `pgoc rewrite` has replaced a `callvirt`, which changes a method's key.
pub fn text(
    sites: &[GuessedSite],
    warm: &[MethodRuns],
    knobs: &Knobs,
    rewritten: &HashSet<(MethodDef, u32)>,
) -> Exported {
    let mut methods = sharing::merge_with_runs(sites, warm, knobs);
    let (mut entries, mut keys_taken) = (Vec::new(), HashSet::new());
    for method in &mut methods {
        keep_what_the_jit_can_guard(method);
        let records = schema::records(method, knobs, schema::likeliest_or_histogram);
        // Overloads whose IL differs only in tokens have one key, which goes to the one with the hottest guesses.
        match keys::Key::of(method.method, rewritten).filter(|&key| !records.is_empty() && keys_taken.insert(key)) {
            Some(key) => entries.push(entry(method.method, key, &records)),
            None => method.guesses_mut().for_each(|guess| guess.is_kept = false),
        }
    }
    let text =
        format!("*** START PGO Data, max index = {} ***\n{}*** END PGO Data ***\n", entries.len(), entries.concat());
    Exported { bytes: text.into_bytes(), sites: methods.iter().flat_map(SharedMethod::records).collect() }
}

/// The JIT looks only at a delegate's likeliest target, even if it must then refuse that one.
fn keep_what_the_jit_can_guard(method: &mut SharedMethod) {
    for site in &mut method.sites {
        let mut has_method = false;
        for guess in &mut site.guesses {
            guess.is_kept = guess.is_kept && !has_method && can_be_guarded(guess);
            has_method |= guess.is_kept && guess.class.is_none();
        }
    }
}

fn can_be_guarded(guess: &SharedGuess) -> bool {
    let fits = |name: String| name.len() <= MAX_NAME_BYTES && !name.contains(char::is_control);
    if let Some(class) = guess.class {
        return fits(names::of_type(class));
    }
    let target = guess.target;
    // A name has no signature and no type arguments.
    let can_be_named = target.arguments().is_empty() && target.owner().methods_named(target.name()).count() == 1;
    can_be_named
        && fits(names::of_method(target))
        && !target.is_static()
        && !target.owner().is_value_type()
        && target.definition().is_some_and(|definition| !definition.is_no_inlining())
}

fn entry(method: Method, key: keys::Key, records: &[Record]) -> String {
    // The runtime skips these two lines.
    let name = method.full_name().replace(char::is_control, "?");
    let title = format!("MethodName: {}\nSignature: -", &name[..name.floor_char_boundary(MAX_NAME_BYTES)]);
    format!(
        "@@@ codehash 0x{:08X} methodhash 0x{:08X} ilSize 0x{:08X} records 0x{:08X}\n{title}\n{}",
        key.code_hash,
        key.method_hash,
        method.il_size(),
        records.len(),
        records.iter().map(record_lines).join(""),
    )
}

fn record_lines(Record { kind, il_offset, other, values }: &Record) -> String {
    let line = |value: &Value| match *value {
        Value::Count(count) => format!("{count}\n"),
        Value::Class(class) => format!("TypeHandle: {}\n", names::of_type(class)),
        Value::Method(method) => format!("MethodHandle: {}\n", names::of_method(method)),
        Value::Unknown => format!("TypeHandle: {UNKNOWN_CLASS}\n"),
    };
    let (kind, count, lines) = (*kind as u32, values.len(), values.iter().map(line).join(""));
    format!("Schema InstrumentationKind {kind} ILOffset {il_offset} Count {count} Other {other}\n{lines}")
}
