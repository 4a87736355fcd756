//! The `.mibc` file that NativeAOT's `ilc` and `crossgen2` read. It is an assembly whose methods are never run: their
//! IL is a list of tokens, strings and numbers.

mod references;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use dotnetdll::prelude as dll;
use dotnetdll::prelude::Instruction;
use itertools::Itertools;
use pgoc_contract::Knobs;
use pgoc_estimate::{GuessedSite, MethodRuns};
use pgoc_types::{Method, Type, Variance};
use references::References;

use crate::Exported;
use crate::schema::{self, Record, Value};
use crate::sharing::{self, SharedMethod, canonical_type};

const CONFIGURATION: [(&str, &str); 4] =
    [("FormatVersion", "1.0"), ("Os", "linux"), ("Arch", "x64"), ("Runtime", "CoreCLR")];

/// Says that a record gives its offset, kind, count and `Other`, and takes none from the record before.
const ALL_FIELDS: u32 = 15;
/// Any small number but 0, which is an empty slot.
const UNKNOWN_HANDLE: u32 = 1;

/// `name` names the assembly, and should be the file's stem.
pub fn mibc(sites: &[GuessedSite], warm: &[MethodRuns], knobs: &Knobs, name: &str) -> Result<Exported, dll::DLLError> {
    let mut methods = sharing::merge_with_runs(sites, warm, knobs);
    let mut references = References::new(name);
    let mut groups: BTreeMap<String, Vec<Instruction>> = BTreeMap::new();
    for method in &mut methods {
        let is_expressible = References::can_express(method.method);
        for guess in method.guesses_mut() {
            guess.is_kept &= is_expressible && (guess.class.is_some() || References::can_express(guess.target));
        }
        let records = schema::records(method, knobs, schema::histogram);
        if is_expressible && !records.is_empty() {
            groups.entry(group_key(method.method)).or_default().extend(entry(method.method, &records, &mut references));
        }
    }

    let (mut file, mut dictionary) = (references.file, Vec::new());
    for (number, (key, body)) in (1..).zip(groups) {
        let group = define(&mut file, format!("Assemblies_{key}_{number}"), body);
        dictionary.extend([
            Instruction::load_string(key),
            Instruction::LoadTokenMethod(group.into()),
            Instruction::Pop,
        ]);
    }
    define(&mut file, "AssemblyDictionary".into(), dictionary);
    let setting = |(key, value)| {
        [Instruction::load_string(key), Instruction::load_string(value), Instruction::Pop, Instruction::Pop]
    };
    define(
        &mut file,
        "MibcConfig".into(),
        CONFIGURATION.into_iter().flat_map(setting).chain([Instruction::Return]).collect(),
    );

    let mut bytes = file.write(dll::WriteOptions { is_32_bit: true, is_executable: false })?;
    clear_time_stamp(&mut bytes);
    Ok(Exported { bytes, sites: methods.iter().flat_map(SharedMethod::records).collect() })
}

/// The writer puts the time in the PE header, but equal profiles must be equal files for their cells to share a build.
fn clear_time_stamp(file: &mut [u8]) {
    const HEADER_POINTER: usize = 0x3c;
    const STAMP_IN_HEADER: usize = 8;
    let header = usize::from(u16::from_le_bytes([file[HEADER_POINTER], file[HEADER_POINTER + 1]]));
    file[header + STAMP_IN_HEADER..][..size_of::<u32>()].fill(0);
}

/// Leaves out the calls that `ilc` expands over all their classes with no fallback, because a histogram would replace
/// that expansion. `unguided` is the same program's sites with no profile, whose candidates are all that are possible.
pub fn without_exact_expansions(
    mut sites: Vec<GuessedSite>,
    unguided: &[GuessedSite],
    knobs: &Knobs,
) -> Vec<GuessedSite> {
    let is_unshared = |ty: Type| canonical_type(ty) == ty;
    let is_expanded = |site: &&GuessedSite| {
        let (base, candidates) = (site.callee.owner(), &site.profile.candidates);
        candidates.len() <= knobs.max_exact_classes.get() as usize
            && candidates.iter().all(|it| it.target.class.is_some_and(is_unshared))
            && is_unshared(base)
            && base.definition().is_some_and(|it| it.variances().all(|variance| variance == Variance::Invariant))
    };
    let expanded: HashSet<_> = unguided.iter().filter(is_expanded).map(|site| (site.method, site.il_offset)).collect();
    sites.retain(|site| !expanded.contains(&(site.method, site.il_offset)));
    sites
}

fn define(file: &mut dll::Resolution<'static>, name: String, body: Vec<Instruction>) -> dll::MethodIndex {
    let signature = dll::MethodSignature::new(false, dll::ReturnType::VOID, Vec::new());
    let method = dll::Method::new(dll::Accessibility::Public, signature, name, Some(dll::body::Method::new(body)));
    let globals = file.type_definition_index(0).expect("every module has a type for its global methods");
    file.push_method(globals, method)
}

/// The method's assembly, and then those of its type arguments.
fn group_key(method: Method) -> String {
    let mut pending = [method.owner().arguments(), method.arguments()].concat();
    let mut others = BTreeSet::new();
    while let Some(ty) = pending.pop() {
        others.extend((!references::is_canon(ty)).then(|| ty.assembly().name()));
        pending.extend(ty.arguments());
    }
    [method.assembly().name()].into_iter().chain(others).unique().map(|name| format!("{name};")).join("")
}

fn entry(method: Method, records: &[Record], references: &mut References) -> Vec<Instruction> {
    let number = |number: u32| Instruction::LoadConstantInt32(number as i32);
    let mut code = vec![Instruction::LoadTokenMethod(references.method(method))];
    code.push(Instruction::load_string("InstrumentationDataStart"));
    for record in records {
        code.extend(
            [ALL_FIELDS, record.il_offset, record.kind as u32, record.values.len() as u32, record.other].map(number),
        );
        code.extend(record.values.iter().map(|&value| match value {
            Value::Count(count) => number(count),
            Value::Class(class) => Instruction::LoadTokenType(references.token(class)),
            Value::Method(target) => Instruction::LoadTokenMethod(references.method(target)),
            Value::Unknown => number(UNKNOWN_HANDLE),
        }));
    }
    code.extend([Instruction::load_string("InstrumentationDataEnd"), Instruction::Pop]);
    code
}
