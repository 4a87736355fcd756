//! The compiled callees, and short ways to describe a call to one.

use std::path::Path;
use std::sync::LazyLock;

use pgoc_contract::Knobs;
use pgoc_policy::{ArgumentFacts, CallSite, Judgement, Policy};
use pgoc_sdk::{Compilation, Sdk, Target};
use pgoc_types::{Assembly, Core, Method, Primitive, Type, Universe};

static CALLEES: LazyLock<Assembly> = LazyLock::new(|| {
    let sdk = Sdk::find().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let output = &folder.path().join("Callees.dll");
    let sources = &[Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/policy/Callees.cs")];
    sdk.compile(Compilation { sources, references: &[], target: Target::Library, output }).unwrap();
    // It has no overlays, so it can stand in for the support assembly too.
    Universe::new(&sdk.framework_folder(), output).unwrap().load_program(output).unwrap()
});

pub fn universe() -> Universe {
    CALLEES.universe()
}

pub fn int() -> Type {
    universe().primitive(Primitive::Int32)
}

pub fn string() -> Type {
    universe().core(Core::String)
}

pub fn ty(name: &str, arguments: &[Type]) -> Type {
    let definition = CALLEES.find_type(name).or_else(|_| universe().core_library().find_type(name));
    definition.unwrap().instantiate(arguments)
}

/// Finds `Type:Method`. A generic method comes over `int`.
pub fn method(name: &str) -> Method {
    let (owner, name) = name.split_once(':').unwrap();
    over_int(ty(owner, &[]).method(name).unwrap())
}

pub fn over_int(method: Method) -> Method {
    method.with_arguments(&vec![int(); method.arguments().len()])
}

/// An ordinary call from an empty root, with nothing known about its arguments.
pub fn call_to(callee: Method) -> CallSite {
    let root = method("Roots:Plain");
    CallSite {
        root,
        caller: root,
        callee,
        il_offset: 0,
        depth: 1,
        arguments: callee.argument_types().map(|_| ArgumentFacts::default()).collect(),
        is_recursive: false,
        is_in_loop: false,
        is_rarely_run: false,
        is_in_throw_block: false,
        is_in_try: false,
        is_in_catch: false,
        is_in_filter: false,
        is_replayed: false,
        profile_frequency: None,
    }
}

pub fn call(name: &str) -> CallSite {
    call_to(method(name))
}

pub fn passing(facts: ArgumentFacts, site: CallSite) -> CallSite {
    CallSite { arguments: vec![facts; site.arguments.len()], ..site }
}

pub fn constant() -> ArgumentFacts {
    ArgumentFacts { is_constant: true, ..ArgumentFacts::default() }
}

pub fn boxed_int() -> ArgumentFacts {
    ArgumentFacts { is_boxed: true, exact_class: Some(int()), ..ArgumentFacts::default() }
}

/// Takes `KNOB=VALUE` words.
pub fn policy(settings: &str) -> Policy {
    Policy::new(&Knobs::from_assignments(settings.split_whitespace()).unwrap()).unwrap()
}

/// Judges the first inline of the site's root.
pub fn judge(settings: &str, site: &CallSite) -> Judgement {
    let policy = policy(settings);
    policy.judge(site, &policy.budget(site.root))
}
