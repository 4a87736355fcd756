//! `pgoc rewrite`, against CoreCLR and against a stand-in for NativeAOT's core library.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::{GuessRecord, SiteRecord, SkipReason};
use pgoc_sdk::{Compilation, Target};
use pgoc_types::Method;
use pgoc_types::il::Op;
use tempfile::TempDir;

use crate::program::{Program, SDK, pgoc, scratch, stdout, test_program, text};

static HOSTILE: LazyLock<Program> = LazyLock::new(|| Program::named("hostile_delegates.cs"));
static DROPPING: LazyLock<Program> = LazyLock::new(|| Program::named("dropped_allocations.cs"));

/// These programs make most of their calls only once or twice.
const EVERY_SITE: &str = "min_guard_hits=0 min_site_frequency=0";
const EVERY_GUESS: &str = "max_guards=5 min_likelihood=0 min_confidence=0 min_guard_hits=0 min_site_frequency=0";
const OPTIMIZED: (&str, &str) = ("DOTNET_TieredCompilation", "0");

struct Rewrite {
    input: PathBuf,
    scratch: TempDir,
}

impl Rewrite {
    fn of(input: &Path) -> Self {
        Self { input: input.into(), scratch: scratch() }
    }

    fn for_coreclr(input: &Path, settings: &str) -> Self {
        let rewrite = Self::of(input);
        stdout(&mut rewrite.command("coreclr", settings));
        rewrite
    }

    fn command(&self, target: &str, settings: &str) -> Command {
        let mut command = pgoc(["rewrite", "--target", target, "-o", "out", "--record", "record.json"]);
        command.args(settings.split_whitespace().flat_map(|setting| ["--set", setting]));
        command.arg(&self.input).current_dir(&self.scratch);
        command
    }

    fn file(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn assembly(&self) -> PathBuf {
        self.file("out").join(self.input.file_name().unwrap())
    }

    fn on_coreclr(&self) -> Command {
        SDK.coreclr(&self.assembly())
    }

    fn guesses(&self, method: &str) -> Vec<GuessRecord> {
        let sites: Vec<SiteRecord> = serde_json::from_slice(&fs::read(self.file("record.json")).unwrap()).unwrap();
        sites.into_iter().filter(|site| site.method.contains(method)).flat_map(|site| site.guesses).collect()
    }

    fn reasons(&self, method: &str) -> Vec<Option<SkipReason>> {
        self.guesses(method).iter().map(|guess| guess.skipped).sorted().dedup().collect()
    }
}

/// Every file within it, by its path from there.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files.extend(contents(&entry.path()).into_iter().map(|(path, bytes)| (name.join(path), bytes)));
        } else {
            files.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    files
}

#[track_caller]
fn refusal(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{}", text(&output.stderr));
    text(&output.stderr)
}

#[test]
fn hostile_delegates_do_what_they_did() {
    let expected = stdout(&mut HOSTILE.on_coreclr());
    for settings in ["matching=flow", "profile=wrong matching=erased max_candidates=1000"] {
        let rewrite = Rewrite::for_coreclr(&HOSTILE.assembly, &format!("{settings} {EVERY_GUESS}"));
        for jit in [OPTIMIZED, ("DOTNET_JITMinOpts", "1")] {
            assert_eq!(stdout(rewrite.on_coreclr().envs([jit])), expected, "{settings} with {jit:?}");
        }
        assert!(rewrite.guesses("").iter().all(|guess| guess.guarded == guess.skipped.is_none()));
    }
}

#[test]
fn each_guess_is_written_or_has_its_reason() {
    let rewrite = Rewrite::for_coreclr(&HOSTILE.assembly, EVERY_GUESS);
    let written = "Static ClosedStatic Shared WithContext Open Variant Spans Picked Generic Twin OneDelegateType \
                   Constraints References Throwing";
    for site in written.split_whitespace() {
        assert_eq!(rewrite.reasons(&format!("Sites:{site}")), [None], "{site}");
    }
    assert_eq!(rewrite.reasons("Sites:Instance"), [None, Some(SkipReason::NotCallable)]);
    assert_eq!(rewrite.reasons("Sites:Struct"), [Some(SkipReason::StructTarget)]);
    assert_eq!(rewrite.reasons("Sites:Pointer"), [Some(SkipReason::FunctionPointer)]);
    assert_eq!(rewrite.reasons("System.Array:Find"), [Some(SkipReason::CoreLibrary)]);
}

#[test]
fn the_jit_inlines_each_kind_of_target_and_takes_the_text_profile() {
    let rewrite = Rewrite::of(&DROPPING.assembly);
    let settings = format!("{EVERY_SITE} warm_library_frequency=1");
    stdout(rewrite.command("coreclr", &settings).args(["--text-profile", "profile.txt"]));
    let bytes = |command: &mut Command| {
        let printed = stdout(command.envs([OPTIMIZED]));
        printed.lines().map(|line| line.rsplit(' ').next().unwrap().to_owned()).join(" ")
    };
    assert_eq!(bytes(&mut DROPPING.on_coreclr()), "24 24 24 24 24 24 24 24");

    let mut command = rewrite.on_coreclr();
    command.env("DOTNET_ReadPGOData", "1").env("DOTNET_PGODataPath", rewrite.file("profile.txt"));
    command.env("DOTNET_JitDisasm", "Both System.Linq.Enumerable:Count");
    assert_eq!(bytes(command.env("DOTNET_JitStdOutFile", rewrite.file("listing"))), "0 0 0 0 0 0 0 0");
    // The first is behind a class guess, in a rewritten method. The second is in a lambda that System.Linq calls.
    let listing = fs::read_to_string(rewrite.file("listing")).unwrap();
    for inlined in ["0x3E9", "0x3EA"] {
        assert!(listing.split_whitespace().any(|word| word == inlined), "{inlined}:\n{listing}");
    }
    // The edge counts of System.Linq still fit its rewritten IL.
    let profile = fs::read_to_string(rewrite.file("profile.txt")).unwrap();
    assert!(profile.split("@@@").any(|entry| entry.contains("Enumerable:Count[") && entry.contains("Kind 385 ")));
    let of_count = listing.split("; Assembly listing").find(|it| it.contains("for method System.Linq")).unwrap();
    assert!(of_count.contains("fgCalledCount is 1000") && !of_count.contains("PGO data available, but"), "{of_count}");
}

#[test]
fn a_measured_profile_is_written() {
    let program = Program::from_text(
        "Func<int, int> f = args.Length > 0 ? Ran : Idle; int sum = 0; for (int i = 0; i < 999; i++) sum += f(i);
         Console.Write(sum); static int Ran(int x) => 1; static int Idle(int x) => 2;",
    );
    let rewrite = Rewrite::of(&program.assembly);
    stdout(rewrite.command("coreclr", "profile=measured").args(["--train", "argument"]));
    let guess = rewrite.guesses("Main").into_iter().exactly_one().unwrap();
    assert!(guess.guarded && guess.target.contains("Ran") && guess.likelihood == 100.0, "{guess:?}");
    assert_eq!(stdout(&mut rewrite.on_coreclr()), "1998");
}

#[test]
fn a_dependency_is_rewritten_and_its_initializer_is_not_run_early() {
    let folder = scratch();
    let (source, library, main) = ["Library.cs", "Library.dll", "App.cs"].map(|name| folder.path().join(name)).into();
    let library_text = r#"public static class Library {
        [System.Runtime.CompilerServices.ModuleInitializer] internal static void Start() => Console.Write("started ");
        public static int Apply(Func<int, int> f) => f(1);
        public static Func<int, int> Make() => x => x + 10; }"#;
    let main_text = r#"static int Call(Func<int, int> f) => f(2);
        static void Later() => Console.Write(Call(Library.Make()) + Library.Apply(x => x + 100));
        Console.Write($"{Call(x => x)} "); Later();"#;
    fs::write(&source, library_text).and_then(|()| fs::write(&main, main_text)).unwrap();
    SDK.compile(Compilation { sources: &[source], references: &[], target: Target::Library, output: &library })
        .unwrap();
    let program = Program::with_references(&[main], &[library]);

    let rewrite = Rewrite::for_coreclr(&program.assembly, EVERY_GUESS);
    assert_eq!(stdout(&mut rewrite.on_coreclr()), stdout(&mut program.on_coreclr()));
    assert_eq!(rewrite.reasons("Library:Apply"), [None]);
    assert_eq!(rewrite.reasons("Call"), [None, Some(SkipReason::ModuleInitializer)]);
}

#[test]
fn an_output_is_repeatable_and_replaces_only_its_own_kind() {
    let original = contents(DROPPING.assembly.parent().unwrap());
    let rewrite = Rewrite::for_coreclr(&DROPPING.assembly, EVERY_SITE);
    let first = contents(&rewrite.file("out"));
    assert!(first.contains_key(Path::new("framework/System.Linq.dll")));
    assert!(refusal(&mut Rewrite::of(&rewrite.assembly()).command("coreclr", "")).contains("rewritten already"));

    stdout(&mut rewrite.command("coreclr", "profile=none"));
    let mut unguarded = contents(&rewrite.file("out"));
    unguarded.remove(Path::new("pgoc-rewrite.json"));
    assert!(unguarded == original);
    stdout(rewrite.command("coreclr", EVERY_SITE).args(["--jobs", "3"]));
    assert!(contents(&rewrite.file("out")) == first);

    fs::write(rewrite.file("out/framework/notes.txt"), "mine").unwrap();
    assert!(refusal(&mut rewrite.command("coreclr", "")).contains("framework/notes.txt"));
    assert!(rewrite.file("out/framework/notes.txt").exists());
    let mut over_input = pgoc(["rewrite", "--target", "coreclr", "-o"]);
    assert!(refusal(over_input.arg(rewrite.file("out")).arg(rewrite.assembly())).contains("would be replaced"));
    assert!(contents(DROPPING.assembly.parent().unwrap()) == original);
}

/// The fields that the guards of a method's first rewritten call read, in order.
fn fields_read_for(method: Method) -> String {
    let operations = |method: Method| method.il().unwrap().unwrap().instructions.iter().map(|it| &it.op);
    let calls = operations(method).filter_map(|op| if let Op::Call(token) = op { Some(*token) } else { None });
    let mut callees = calls.map(|token| method.scope().method(token).unwrap());
    let helper = callees.find(|callee| callee.assembly().name() == "Pgoc.Guards").unwrap();
    let fields = operations(helper).filter_map(|op| if let Op::LoadField(token) = op { Some(*token) } else { None });
    fields.map(|token| helper.scope().field(token).unwrap().name()).dedup().join(" ")
}

#[test]
fn nativeaot_gets_guards_for_its_own_core_library() {
    let core = scratch();
    let mut output = OsString::from("-out:");
    output.push(core.path().join("System.Private.CoreLib.dll"));
    let options = ["-optimize", "-noconfig", "-nostdlib", "-target:library", "-runtimemetadataversion:v4.0.30319"];
    let files = [output, test_program("stand_in_corelib.cs").into()];
    SDK.run_csc(&options.map(OsString::from).into_iter().chain(files).collect_vec()).unwrap().unwrap();
    let class_library = [core.path().into(), SDK.framework_folder()];
    let framework = || class_library.iter().flat_map(|folder| [Path::new("--framework"), folder]);

    let rewrite = Rewrite::of(&DROPPING.assembly);
    assert!(refusal(&mut rewrite.command("nativeaot", "")).contains("are not those of NativeAOT"));
    assert!(refusal(rewrite.command("coreclr", "").args(framework())).contains("are not those of CoreCLR"));
    stdout(rewrite.command("nativeaot", EVERY_SITE).args(framework()));
    let universe = pgoc::load_framework(&SDK).unwrap().with_class_library(&class_library).unwrap();
    let sites = universe.load_program(&rewrite.assembly()).unwrap().find_type("Sites").unwrap().typical();
    for (site, fields) in [
        ("Lambda", "_functionPointer _firstParameter"),
        ("SharedClass", "_functionPointer _firstParameter"),
        ("OpenStatic", "_extraFunctionPointerOrData"),
        ("SharedMethod", "_extraFunctionPointerOrData"),
        ("ClosedStatic", "_extraFunctionPointerOrData _helperObject"),
    ] {
        assert_eq!(fields_read_for(sites.method(site).unwrap()), fields, "{site}");
    }

    let rewrite = Rewrite::of(&HOSTILE.assembly);
    stdout(rewrite.command("nativeaot", EVERY_GUESS).args(framework()));
    assert_eq!(rewrite.reasons("System.Array:Find"), [Some(SkipReason::CallDiffers)]);
    assert!(rewrite.reasons("Sites:Shared").contains(&Some(SkipReason::TargetMissing)));
    let changed = [rewrite.file("out/framework")].into_iter().chain(class_library).collect_vec();
    let universe = universe.with_class_library(&changed).unwrap();
    universe.load_program(&rewrite.assembly()).unwrap();
    let list = universe.core_library().find_type("System.Collections.Generic.List`1").unwrap().typical();
    assert_eq!(fields_read_for(list.method("Find").unwrap()), "_functionPointer _firstParameter");
}
