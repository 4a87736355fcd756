//! `pgoc profile`, against the real JIT and against System.Reflection.Metadata.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pgoc_contract::record::{SiteOutcome, SiteRecord};
use tempfile::TempDir;

use crate::program::{Program, pgoc, scratch, stdout, text};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::named("exported.cs"));

struct Export {
    folder: TempDir,
}

impl Export {
    fn new(format: &str, settings: &str) -> Self {
        let export = Self { folder: scratch() };
        let mut command = pgoc(["profile", "--format", format, "--set", "matching=flow"]);
        command.arg(&PROGRAM.assembly).arg("-o").arg(export.file("profile")).arg("--record").arg(export.file("sites"));
        stdout(command.args(settings.split_whitespace().flat_map(|setting| ["--set", setting])));
        export
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn outcome(&self, method: &str) -> SiteOutcome {
        let sites: Vec<SiteRecord> = serde_json::from_slice(&fs::read(self.file("sites")).unwrap()).unwrap();
        sites.iter().find(|site| site.method.contains(method)).unwrap().outcome
    }
}

/// What the program prints, and the JIT's code for its indirect calls.
fn on_ryujit(profile: Option<&Path>) -> (String, String) {
    let folder = scratch();
    let listing = folder.path().join("listing");
    let mut command = PROGRAM.on_coreclr();
    command.envs([("DOTNET_TieredCompilation", "0"), ("DOTNET_ReadyToRun", "0"), ("DOTNET_ReadPGOData", "1")]);
    command.envs(profile.map(|path| ("DOTNET_PGODataPath", path))).env("DOTNET_JitStdOutFile", &listing);
    command.env("DOTNET_JitDisasm", "Operands Shapes Generic Nested System.Linq.Enumerable:Count");
    let printed = stdout(command.env("DOTNET_JitGuardedDevirtualizationMaxTypeChecks", "3"));
    (printed, fs::read_to_string(listing).unwrap())
}

#[test]
fn the_jit_inlines_each_guess_of_a_text_profile() {
    let export = Export::new("text", "");
    let ((printed, plain), (printed_with_profile, guided)) =
        (on_ryujit(None), on_ryujit(Some(&export.file("profile"))));
    assert_eq!(printed, printed_with_profile);

    // The last is in a lambda that is inlined into System.Linq.
    for inlined in ["0x3E9", "0x3EA", "0x3EB", "0x3EC", "0x3ED", "0x3EE"] {
        let is_in = |listing: &str| listing.split_whitespace().any(|word| word == inlined);
        assert!(is_in(&guided) && !is_in(&plain), "{inlined}:\n{guided}");
    }
    let outcomes = ["Sites:Operands", "Sites:Static", "Sites:Overloaded"].map(|method| export.outcome(method));
    assert_eq!(outcomes, [SiteOutcome::Guarded, SiteOutcome::NotApplied, SiteOutcome::NotApplied]);
}

#[test]
fn a_mibc_file_reads_back() {
    let settings = "max_candidates=4 likelihood_split=50/25 min_likelihood=25 profile_entry_count=1234";
    let export = Export::new("mibc", settings);
    let reader = Program::named("read_mibc.cs");
    let printed =
        stdout(reader.on_coreclr().arg(export.file("profile")).arg(&PROGRAM.assembly)).replace("Größe.Shop.", "");
    for line in [
        "config FormatVersion 1.0 Os linux Arch x64 Runtime CoreCLR",
        "exported; Sites:Tools +0 65: 1 x 1234",
        "exported; Sites:Tools +1 177: 1 x 20",
        "exported; Sites:Tools +1 195: 10 x Adze`1[System.String[]], 5 x Awl, 5 x 1",
        "exported; Sites:Generic[System.__Canon] +6 196: 10 x Targets`1[System.__Canon]:Shared, 10 x 1",
        "exported; Sites:Static +6 196: 10 x Program:StaticTarget, 10 x 1",
        "exported; Sites:Overloaded +6 196: 10 x Targets`1[System.Int32]:Overloaded, 10 x 1",
        "exported;System.Private.CoreLib; Sites+Outer`1+Inner[System.ValueTuple`2[System.__Canon,System.Int64]]:Nested +0 65: 1 x 1234",
    ] {
        assert!(printed.lines().any(|it| it == line), "{line}:\n{printed}");
    }
    assert!(!printed.contains("Sites:Shapes"), "ilc expands a call with two classes by itself");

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
