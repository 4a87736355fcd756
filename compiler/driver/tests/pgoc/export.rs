//! `pgoc profile`, against the real JIT and against System.Reflection.Metadata.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::record::{SiteOutcome, SiteRecord};
use tempfile::TempDir;

use crate::program::{Program, pgoc, scratch, stdout, text};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::named("exported.cs"));

struct Export {
    folder: TempDir,
}

impl Export {
    fn new(format: &str, settings: &str) -> Self {
        Self::by(pgoc(["profile", "--format", format]).arg(&PROGRAM.assembly), settings)
    }

    /// The programs make most of their calls only once, so no site is left out for running too seldom.
    fn by(command: &mut Command, settings: &str) -> Self {
        let export = Self { folder: scratch() };
        command.args(["--set", "min_guard_hits=0", "--set", "min_site_frequency=0"]);
        command.arg("-o").arg(export.file("profile")).arg("--record").arg(export.file("sites"));
        stdout(command.args(settings.split_whitespace().flat_map(|setting| ["--set", setting])));
        export
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn text(&self) -> String {
        fs::read_to_string(self.file("profile")).unwrap()
    }

    fn sites(&self, method: &str) -> Vec<SiteRecord> {
        let sites: Vec<SiteRecord> = serde_json::from_slice(&fs::read(self.file("sites")).unwrap()).unwrap();
        sites.into_iter().filter(|site| site.method.contains(method)).collect()
    }

    fn outcome(&self, method: &str) -> SiteOutcome {
        self.sites(method)[0].outcome
    }
}

/// What the program prints, and the JIT's code for its indirect calls and for `Choose`.
fn on_ryujit(profile: Option<&Path>) -> (String, String) {
    let folder = scratch();
    let listing = folder.path().join("listing");
    let mut command = PROGRAM.on_coreclr();
    command.envs([("DOTNET_TieredCompilation", "0"), ("DOTNET_ReadyToRun", "0"), ("DOTNET_ReadPGOData", "1")]);
    command.envs(profile.map(|path| ("DOTNET_PGODataPath", path))).env("DOTNET_JitStdOutFile", &listing);
    command.env("DOTNET_JitDisasm", "Main Choose Operands Shapes Generic Nested System.Linq.Enumerable:Count");
    let printed = stdout(command.env("DOTNET_JitGuardedDevirtualizationMaxTypeChecks", "3"));
    (printed, fs::read_to_string(listing).unwrap())
}

#[test]
fn the_jit_takes_each_guess_and_the_counts_of_a_text_profile() {
    let export = Export::new("text", "");
    let ((printed, plain), (printed_with_profile, guided)) =
        (on_ryujit(None), on_ryujit(Some(&export.file("profile"))));
    assert_eq!(printed, printed_with_profile);

    // The last is in a lambda that is inlined into System.Linq's Count, which the JIT may inline into Main.
    for inlined in ["0x3E9", "0x3EA", "0x3EB", "0x3EC", "0x3ED", "0x3EE"] {
        let is_in = |listing: &str| listing.split_whitespace().any(|word| word == inlined);
        assert!(is_in(&guided) && !is_in(&plain), "{inlined}:\n{guided}");
    }
    let outcomes = ["Sites:Operands", "Sites:Static", "Sites:Overloaded"].map(|method| export.outcome(method));
    assert_eq!(outcomes, [SiteOutcome::Guarded, SiteOutcome::NotApplied, SiteOutcome::NotApplied]);

    // Only the edge counts tell the JIT which arm of Choose to put last.
    let fails_last = |listing: &str| listing.find("Branches:Fail").unwrap() > listing.rfind("Branches:Usual").unwrap();
    assert!(fails_last(&guided) && !fails_last(&plain), "{guided}");
    assert!(!guided.contains("PGO data available, but"), "the JIT dropped a method's counts:\n{guided}");
}

#[test]
fn counts_can_be_left_out() {
    let guesses_only = Export::new("text", "profile_entry_count=0").text();
    assert!(guesses_only.contains("Kind 452 ") && !guesses_only.contains("Kind 65 "));
    assert!(!guesses_only.contains("Kind 385 ") && !guesses_only.contains("Branches:Choose"));
    assert!(!Export::new("text", "profile=none").text().contains("@@@"));
}

#[test]
fn doubtful_guesses_are_left_out() {
    // Two guards cover half of the calls in Tools. Each copy of ThreeWays is certain, but .NET shares one among three.
    let counts = |confidence: u32| {
        let export = Export::new("text", &format!("max_guards=2 min_likelihood=25 min_confidence={confidence}"));
        ["Sites:Tools", "Sites:ThreeWays"].map(|method| export.sites(method).len())
    };
    assert_eq!([counts(50), counts(60), counts(70)], [[1, 1], [0, 1], [0, 0]]);
}

#[test]
fn external_likelihoods_are_exported_and_rewritten_even_where_no_run_is_expected() {
    let folder = scratch();
    let table = folder.path().join("likelihoods.csv");
    let tag = "Größe.Shop.Tag`1[long]";
    let method = format!("Größe.Shop.Sites:InHandler(System.Func`2[{tag},int]):int");
    let target = format!("Größe.Shop.Program+<>c:<Main>b__1_5({tag}):int:this");
    fs::write(&table, format!("method;il_offset;target;likelihood\n{method};6;{target};40\n")).unwrap();

    for command in [["profile", "--format", "text"], ["rewrite", "--target", "coreclr"]] {
        let mut command = pgoc(command);
        command.arg(&PROGRAM.assembly).arg("--set").arg(format!("profile_file={}", table.display()));
        let site = Export::by(&mut command, "profile=external").sites("").into_iter().exactly_one().unwrap();
        let guess = site.guesses.iter().exactly_one().unwrap();
        assert_eq!((&site.method, &guess.target, guess.likelihood, guess.guarded), (&method, &target, 40.0, true));
    }
}

#[test]
fn linq_size_optimized_chooses_the_iterators() {
    let program = Program::from_text("foreach (int it in new[] { 1, 2, 3 }.Select(x => x * 2)) Console.Write(it);");
    for (format, settings, iterator) in [
        ("text", "", "ArraySelectIterator"),
        ("mibc", "", "SizeOptIListSelectIterator"),
        ("mibc", "linq_size_optimized=false", "ArraySelectIterator"),
    ] {
        let export = Export::by(pgoc(["profile", "--format", format]).arg(&program.assembly), settings);
        let classes = export.sites("Main").into_iter().flat_map(|site| site.guesses).filter_map(|guess| guess.class);
        let iterators = classes.filter(|class| class.contains("Iterator")).unique().collect_vec();
        assert_eq!(iterators, [format!("System.Linq.Enumerable+{iterator}`2[int,int]")], "{format} {settings}");
    }
    let binary = program.build("linq_size_optimized=true");
    assert!(binary.record().methods.iter().any(|it| it.method.contains("SizeOptIListSelectIterator")));
    assert_eq!(binary.output(), stdout(&mut program.on_coreclr()));
}

#[test]
fn a_mibc_file_reads_back() {
    let settings =
        "max_candidates=4 likelihood_split=50/25 min_confidence=0 min_likelihood=25 profile_entry_count=1234";
    let export = Export::new("mibc", settings);
    let reader = Program::named("read_mibc.cs");
    let printed =
        stdout(reader.on_coreclr().arg(export.file("profile")).arg(&PROGRAM.assembly)).replace("Größe.Shop.", "");
    for line in [
        "config FormatVersion 1.0 Os linux Arch x64 Runtime CoreCLR",
        "exported; Sites:Tools +0 65: 1 x 1234",
        "exported; Branches:Choose +14 385: 1 x 1222",
        "exported; Branches:Choose +20 385: 1 x 1234",
        "exported; Sites:Tools +1 177: 1 x 20",
        "exported; Sites:Tools +1 195: 10 x Adze`1[System.String[]], 5 x Awl, 5 x 1",
        "exported; Sites:Generic[System.__Canon] +6 196: 10 x Targets`1[System.__Canon]:Shared, 10 x 1",
        "exported; Sites:Static +6 196: 10 x Program:StaticTarget, 10 x 1",
        "exported; Sites:Overloaded +6 196: 10 x Targets`1[System.Int32]:Overloaded, 10 x 1",
        "exported;System.Private.CoreLib; Sites+Outer`1+Inner[System.ValueTuple`2[System.__Canon,System.Int64]]:Nested +0 65: 1 x 1234",
    ] {
        assert!(printed.lines().any(|it| it == line), "{line}:\n{printed}");
    }
    assert!(!printed.contains("Sites:Shapes +1 "), "ilc expands a call with two classes by itself");

    let [first, later] = [export, Export::new("mibc", settings)].map(|it| fs::read(it.file("profile")).unwrap());
    assert!(first == later, "the file depends on when it was written");
}

#[test]
fn a_profile_cannot_be_measured() {
    let folder = scratch();
    let mut command = pgoc(["profile", "--format", "text", "--set", "profile=measured", "-o", "profile"]);
    let output = command.arg(&PROGRAM.assembly).current_dir(&folder).output().unwrap();
    assert!(output.status.code() == Some(2) && text(&output.stderr).contains("never runs the program"));
    assert!(!folder.path().join("profile").exists());
}

#[test]
fn a_foreach_over_two_classes_is_still_right_when_the_jit_may_test_for_several() {
    let program = Program::named("two_enumerables.cs");
    let export = Export::by(pgoc(["profile", "--format", "text"]).arg(&program.assembly), "");
    let kept = |site: &SiteRecord| site.guesses.iter().filter(|guess| guess.guarded).count();
    assert_eq!(export.sites("Program:Sum").iter().map(kept).max(), Some(1));

    let mut command = program.on_coreclr();
    command.envs([("DOTNET_TieredCompilation", "0"), ("DOTNET_ReadyToRun", "0"), ("DOTNET_ReadPGOData", "1")]);
    command
        .env("DOTNET_PGODataPath", export.file("profile"))
        .env("DOTNET_JitGuardedDevirtualizationMaxTypeChecks", "3");
    assert_eq!(stdout(&mut command), stdout(&mut program.on_coreclr()));
}
