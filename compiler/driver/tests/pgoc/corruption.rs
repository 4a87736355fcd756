//! Seeded fuzzing of the decoders of metadata and IL. `PGOC_CORRUPTIONS` multiplies the number of tries.

use std::fs;
use std::ops::Range;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use pgoc_sdk::{Compilation, Target};
use pgoc_types::{Assembly, Core, Generics, Member, Token};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::program::{Program, SDK, pgoc, scratch, test_program, text};

fn seeds(usual: u64) -> Range<u64> {
    0..usual * std::env::var("PGOC_CORRUPTIONS").map_or(1, |factor| factor.parse().unwrap())
}

struct Subject {
    path: PathBuf,
    bytes: Vec<u8>,
    code: Range<usize>,
    metadata: Range<usize>,
}

impl Subject {
    fn compile(folder: &Path) -> Self {
        /// Roslyn puts the methods straight after the headers.
        const FIRST_METHOD: usize = 0x250;
        let (sources, path) = ([test_program("corruption_subject.cs")], folder.join("Subject.dll"));
        SDK.compile(Compilation { sources: &sources, references: &[], target: Target::Library, output: &path })
            .unwrap();
        let bytes = fs::read(&path).unwrap();
        let position = |wanted: &[u8]| bytes.windows(wanted.len()).position(|window| window == wanted).unwrap();
        Self {
            code: FIRST_METHOD..position(b"BSJB"),
            metadata: position(b"BSJB")..position(b"_CorDllMain"),
            path,
            bytes,
        }
    }

    fn corrupted(&self, seed: u64, part: &Range<usize>, changes: usize) -> Vec<u8> {
        let (mut random, mut bytes) = (ChaCha8Rng::seed_from_u64(seed), self.bytes.clone());
        for _ in 0..random.random_range(1..=changes) {
            let place = random.random_range(part.clone());
            // A near miss or a byte from close by is more often still decodable than a random one.
            bytes[place] = match random.random_range(0..4) {
                0 => random.random(),
                1 => bytes[place] ^ 1 << random.random_range(0..8),
                2 => bytes[place].wrapping_add_signed(random.random_range(-2..=2)),
                _ => bytes[place.saturating_sub(random.random_range(1..16))],
            };
        }
        bytes
    }
}

/// Asks everything of every row. Gives the number of method bodies that could be decoded.
fn explore(assembly: Assembly) -> usize {
    const TABLES: [u32; 7] = [0x01, 0x02, 0x04, 0x06, 0x0a, 0x1b, 0x2b];
    const ROWS: u32 = 80;
    let (scope, object) = (assembly.scope(Generics::NONE), assembly.universe().core(Core::Object));
    _ = (assembly.display_name(), assembly.entry_point(), assembly.module_initializer(), assembly.resource_string(""));
    let tokens = TABLES.into_iter().flat_map(|table| (0..ROWS).map(move |row| Token(table << 24 | row)));
    let mut bodies = 0;
    for member in tokens.filter_map(|token| scope.member(token).ok()) {
        match member {
            Member::Type(ty) => {
                let ty = ty.substitute(&[object; 2]);
                _ = (ty.full_name(), ty.instance_size(), ty.supertype_definitions(), ty.casts_to(object));
                let inherited = ty.ancestors().chain(ty.interfaces().iter().copied());
                for supertype in inherited.filter(|supertype| supertype.assembly() == assembly) {
                    let methods = supertype.definition().into_iter().flat_map(|definition| definition.methods());
                    methods.for_each(|method| _ = ty.dispatch(method.on(supertype).slot()));
                }
            }
            Member::Field(field) => _ = (field.to_string(), field.offset(), field.data()),
            Member::Method(method) => {
                _ = method.full_name();
                bodies += usize::from(method.assembly() == assembly && method.il_size() > 0);
            }
        }
    }
    bodies
}

#[test]
fn the_type_system_survives_any_change_to_a_file() {
    let folder = scratch();
    let (subject, universe) = (Subject::compile(folder.path()), pgoc::load_framework(&SDK).unwrap());
    let whole = explore(universe.load_program(&subject.path).unwrap());
    let (mut refused, mut damaged) = (0, 0);
    for seed in seeds(800) {
        let part = if seed % 8 == 0 { &(0..subject.code.end) } else { &subject.metadata };
        fs::write(&subject.path, subject.corrupted(seed, part, 6)).unwrap();
        let outcome = catch_unwind(std::panic::AssertUnwindSafe(|| universe.load_program(&subject.path).map(explore)));
        match outcome.unwrap_or_else(|_| panic!("seed {seed}")) {
            Ok(bodies) => damaged += usize::from(bodies < whole),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 0 && damaged > 0, "the changes must reach both the loader and what follows it");
}

/// Bad code in a dependency becomes a trap, so one build takes all of it through the optimizer and code generator.
#[test]
fn the_compiler_survives_any_change_to_a_dependency() {
    let folder = scratch();
    let (subject, source) = (Subject::compile(folder.path()), folder.path().join("App.cs"));
    fs::write(&source, "return Subject.Run(args.Length);").unwrap();
    let program = Program::with_references(&[source], std::slice::from_ref(&subject.path));
    let (mut faults, mut built) = (Vec::new(), 0);
    for seed in seeds(12) {
        let (part, changes) = if seed % 2 == 0 { (&subject.code, 40) } else { (&subject.metadata, 12) };
        fs::write(program.assembly.with_file_name("Subject.dll"), subject.corrupted(seed, part, changes)).unwrap();
        let mut command = pgoc(["build", "--verify", "-o", "program"]);
        let output = command.arg(&program.assembly).current_dir(&folder).output().unwrap();
        built += usize::from(output.status.success());
        if !matches!(output.status.code(), Some(0 | 2)) {
            faults.push(format!("seed {seed}: {}: {:.300}", output.status, text(&output.stderr).trim()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(built > 0, "some changed code must reach the code generator");
}
