//! The generator, the shrinker and the executable, against Roslyn, CoreCLR and the real pgoc.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use pgoc_fuzz::ast::Program;
use pgoc_fuzz::{Batch, Kind, Settings, Tools, Topic, generate, shrink};
use pgoc_sdk::Sdk;
use tempfile::TempDir;

const FUZZ: &str = env!("CARGO_BIN_EXE_pgoc-fuzz");

fn real_pgoc() -> PathBuf {
    Path::new(FUZZ).with_file_name("pgoc")
}

fn tools(pgoc: PathBuf) -> Tools {
    Tools { sdk: Sdk::find().unwrap(), pgoc }
}

/// A compiler that is a shell script. `$2` is its input, `$4` its output, and `$real` the real pgoc.
fn faulty_pgoc(folder: &TempDir, script: &str) -> PathBuf {
    let path = folder.path().join("pgoc");
    fs::write(&path, format!("#!/bin/sh\nreal='{}'\n{script}\n", real_pgoc().display())).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

/// Gives its exit code and what it printed.
fn fuzz(arguments: &str, folder: &TempDir) -> (i32, String) {
    let output = Command::new(FUZZ).args(arguments.split(' ')).current_dir(folder).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn a_seed_gives_the_same_program_in_any_process() {
    let (_, printed) = fuzz("--print --seed 7 --count 20", &TempDir::new().unwrap());
    let programs = (7..27).map(generate).collect_vec();
    assert!(programs.iter().all(|program| printed.contains(&program.to_string())));
    assert!(programs.iter().map(|program| &program.declarations).all_unique());
}

#[test]
fn programs_use_every_construct() {
    let text = (0..400).map(generate).join("");
    let wanted = "checked(|>>>|NaN|(nuint)|stackalloc|.Slice(|.HasValue|(out |.Invoke(|=>|new D0(|override|base.|\
                  abstract|sealed|where|static G|static C|goto case|goto L|_middle|foreach|while|when|finally|\
                  throw;|continue;|Fuel|Check.Pick|NoInlining|AggressiveInlining|\
                  <in T>|<out T>|abstract static int I|abstract override|sealed override|public static int M|\
                  FieldOffset|Pack =|Size =|InlineArray|Check.OrNull|[,,]|CreateInstance|SkipInit";
    let missing = wanted.split('|').filter(|it| !text.contains(it)).collect_vec();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn programs_run_on_coreclr_and_their_checksums_move() {
    let (tools, programs) = (tools(real_pgoc()), (1000..1040).map(generate).collect_vec());
    let batch = Batch::new(&tools, &programs).unwrap();
    for program in &programs {
        let output = batch.expected(&program.name).unwrap();
        assert!(output.lines().unique().count() >= 2, "{output}");
    }
}

#[test]
fn shrinking_keeps_only_what_is_interesting() {
    let is_interesting = |program: &Program| [" when (", " >>> "].iter().all(|it| program.to_string().contains(it));
    let original = (0..).map(generate).find(is_interesting).unwrap();
    let trail = shrink(&original, |candidates| Ok(candidates.iter().map(is_interesting).collect())).unwrap();
    let smallest = &trail[trail.len() - 1..];
    assert!(is_interesting(&smallest[0]));
    assert!(smallest[0].to_string().len() * 10 < original.to_string().len(), "{}", smallest[0]);
    Batch::new(&tools(real_pgoc()), smallest).unwrap().expected(&smallest[0].name).unwrap();
}

#[test]
fn programs_of_each_topic_shrink() {
    let wanted = [
        (Topic::Dispatch, "abstract int I"),
        (Topic::Unwinding, "finally"),
        (Topic::Layouts, "Check.Fill"),
        (Topic::Grids, "Check.Read"),
        (Topic::Zeroing, "SkipInit"),
    ];
    let smallest = wanted.map(|(topic, text)| {
        let is_interesting = |program: &Program| program.to_string().contains(text);
        let original = (0..).filter(|&seed| Topic::of(seed) == topic).map(generate).find(is_interesting).unwrap();
        let trail = shrink(&original, |candidates| Ok(candidates.iter().map(is_interesting).collect())).unwrap();
        let smallest = Program { name: original.name.clone(), ..trail[trail.len() - 1].clone() };
        assert!(smallest.to_string().len() * 4 < original.to_string().len(), "{smallest}");
        smallest
    });
    // Only Roslyn can tell whether a hierarchy is still whole, and this judge does not ask it.
    let (tools, others) = (tools(real_pgoc()), &smallest[1..]);
    let batch = Batch::new(&tools, others).unwrap();
    for program in others {
        batch.expected(&program.name).unwrap();
    }
}

#[test]
fn pgoc_agrees_with_coreclr() {
    let (code, output) = fuzz("--count 24 --batch 8 --shrink 0", &TempDir::new().unwrap());
    assert!(code == 0 && output.contains("24 of 24 programs agree"), "{output}");
}

#[test]
fn rewritten_programs_agree_with_coreclr() {
    let arguments = "--rewrite --topic mixed --count 6 --shrink 0 --set profile=wrong --set min_likelihood=0";
    let (code, output) = fuzz(arguments, &TempDir::new().unwrap());
    assert!(code == 0 && output.contains("6 of 6 programs agree"), "{output}");
}

#[test]
fn wrong_output_and_crashes_are_findings() {
    let folder = TempDir::new().unwrap();
    let binary = r#"case $1 in P1) echo P1 0;; P2) kill -SEGV $$;; *) exec "$0.real" "$@";; esac"#;
    faulty_pgoc(
        &folder,
        &format!(r#""$real" build "$2" -o "$4.real"; printf '#!/bin/sh\n{binary}' >"$4"; chmod +x "$4""#),
    );
    let (code, output) = fuzz("--count 3 --shrink 0 --pgoc pgoc --out found", &folder);
    assert!(code == 1 && output.contains("1 of 3 programs agree"), "{output}");
    let written = |seed| fs::read_to_string(folder.path().join(format!("found/seed-{seed}.cs"))).unwrap();
    assert!(written(1).contains("// wrong output: checkpoint 1 is `P1 0`"));
    assert!(written(2).contains("// crash: signal: 11"));
}

#[test]
fn a_failed_build_is_blamed_on_the_program_that_causes_it() {
    let folder = TempDir::new().unwrap();
    let refuses_p1 = r#""$real" "$@"; if "$4" | grep -q ^P1; then echo refused >&2; exit 2; fi"#;
    let (tools, programs) = (tools(faulty_pgoc(&folder, refuses_p1)), (0..3).map(generate).collect_vec());
    let symptoms = Batch::new(&tools, &programs).unwrap().compare(&Settings::default()).unwrap();
    let kinds = symptoms.iter().map(|symptom| symptom.as_ref().map(|it| it.kind)).collect_vec();
    assert_eq!(kinds, [None, Some(Kind::FailedBuild), None]);
}
