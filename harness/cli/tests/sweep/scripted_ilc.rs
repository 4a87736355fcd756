//! The `nativeaot` back end against scripts that take ilc's place: its commands, its parsing and its failures.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use itertools::Itertools;
use pgoc_sdk::Sdk;

use crate::lab::{Lab, Outcome, column};
use crate::nativeaot::LONE_LAMBDA;

const SCRIPT: &str = include_str!("scripted_ilc.sh");
const PACKAGE: &str = "my packages/ilcompiler/10.0.12";

/// A lab with an SDK whose `dotnet publish` is the script.
fn scripted(experiment: &str) -> Lab {
    let mut lab =
        Lab::new(&format!("corpus = 'D.cs'\nbackend = 'nativeaot'\n{experiment}"), "").with_file("D.cs", LONE_LAMBDA);
    for file in ["lib/System.Linq.dll", "native/System.Private.CoreLib.dll", "native/libRuntime.a"] {
        lab = lab.with_file(&format!("{PACKAGE}/{file}"), "");
    }
    for script in ["sdk/dotnet", "pgoc", "linker", &format!("{PACKAGE}/tools/ilc"), "mine/ilc"] {
        lab = lab.with_file(script, &format!("{SCRIPT}{}", if script == "mine/ilc" { "# changed\n" } else { "" }));
        fs::set_permissions(lab.path(script), fs::Permissions::from_mode(0o755)).unwrap();
    }
    for part in ["host", "packs", "sdk", "shared"] {
        symlink(Sdk::find().unwrap().root().join(part), lab.path("sdk").join(part)).unwrap();
    }
    lab
}

fn run(lab: &Lab, arguments: &[&str]) -> Outcome {
    let mut command = lab.pgolab(&[arguments, &["--pgoc", "pgoc"]].concat());
    command.env("DOTNET_ROOT", lab.path("sdk")).env("PGOLAB_CACHE", lab.path("cache"));
    command.env("REAL_ROOT", Sdk::find().unwrap().root());
    Outcome::of(command.env("REAL_PGOC", Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name("pgoc")))
}

/// Removes and gives the response file of each run of ilc so far, with paths cut down to their names.
fn take_ilc_runs(lab: &Lab) -> Vec<String> {
    let files = fs::read_dir(lab.path("")).unwrap().flatten().map(|it| it.path());
    let shorten = |line: &str| {
        line.split_once('/').map_or(line.into(), |(start, path)| format!("{start}{}", path.rsplit('/').next().unwrap()))
    };
    let take = |path| {
        let text = fs::read_to_string(&path).unwrap();
        fs::remove_file(path).unwrap();
        text.lines().map(shorten).join(" ")
    };
    files.filter(|path| path.extension().is_some_and(|it| it == "rsp")).map(take).sorted_by_key(String::len).collect()
}

#[test]
fn a_sweep_a_gate_and_a_stored_baseline_follow_the_recipe() {
    let lab = scripted(
        "toolchains.mine.ilc = 'mine'
        grid.max_candidates = [31, 32]
        cells.speed = { profile = 'none', ilc_args = '--Ot \"--feature:System.Linq.Enumerable.IsSizeOptimized=false\"' }
        cells.broken = { profile = 'none', ilc_args = '--broken', linq_size_optimized = false }
        cells.unknown = { profile = 'none', ilc_args = '--unknown' }",
    );
    let lab = lab.with_file("offline", "");
    let stderr = run(&lab, &["sweep"]).exited_with(2).stderr;
    assert!(
        stderr.contains("ILCompiler package") && stderr.contains("NU1301") && !stderr.contains("Compiling"),
        "{stderr}"
    );
    fs::remove_file(lab.path("offline")).unwrap();

    run(&lab, &["sweep", "--csv"]).exited_with(4);
    let summary = lab.csv("summary");
    assert_eq!(column(&summary, "status"), ["ok", "ok", "ok", "ok", "build-failed", "build-failed"]);
    assert_eq!(column(&summary, "code_bytes")[..3], ["118", "150", "150"]);
    assert_eq!(column(&summary, "guards")[..2], ["0", "1"]);
    assert!(
        summary[4]["detail"].contains("will always throw") && summary[5]["detail"].contains("ilc ended with signal: 6")
    );
    let methods = lab.csv("methods");
    assert_eq!(column(&methods, "assembly").into_iter().unique().collect_vec(), ["Program", "System.Private.CoreLib"]);

    // The two cells of the grid give ilc the same input.
    let runs = take_ilc_runs(&lab);
    let rest = "--map:map.xml --codegenopt:JitDisasm=* --codegenopt:JitStdOutFile=listing.txt --parallelism:1";
    let start = "Driver.dll -o:App.o -r:System.Linq.dll -r:System.Private.CoreLib.dll -O";
    let linq = "--feature:System.Linq.Enumerable.IsSizeOptimized";
    assert_eq!(runs.len(), 5, "{runs:#?}");
    assert_eq!(runs[0], format!("{start} {linq}=true -r:Program.dll {rest}"));
    assert!(runs.contains(&format!("{start} -r:Program.dll {rest} --Ot {linq}=false")), "{runs:#?}");
    assert!(runs.contains(&format!("{start} -r:Program.dll {rest} {linq}=false --broken")), "{runs:#?}");
    assert_eq!(runs.iter().filter(|run| run.contains("--mibc:App.mibc")).count(), 1);
    let read = |log| fs::read_to_string(lab.path(log)).unwrap().replace(lab.path(PACKAGE).to_str().unwrap(), "PACKAGE");
    assert_eq!(read("linker.log"), "App.o\n-o\nApp\nPACKAGE/native/libRuntime.a\n-pie\n-Wl,-pie\n-Wl,--gc-sections\n");
    assert!(read("rewrite.log").contains("--target nativeaot --framework PACKAGE/lib --framework PACKAGE/native -o"));

    // The stock build is in the cache, and so is the recipe.
    let stock = ["--metrics", "result,code-size,allocation", "--head-set", "profile=none"];
    run(&lab, &[&["gate", "--save-baseline", "kept"], &stock[..]].concat()).exited_with(0);
    assert!(take_ilc_runs(&lab).is_empty() && read("publish.log").lines().count() == 2);
    let against = ["gate", "--baseline", "kept", "--head-set", "toolchain=mine", "--out", "gated"];
    let printed = run(&lab, &[&against[..], &stock].concat()).exited_with(1).stdout;
    assert!(printed.contains("head: mine, NativeAOT 10.0.12 with its own ilc ("), "{printed}");
    let diff = lab.run(&["diff", "gated", "--method", "D.Drop"]).exited_with(0).stdout;
    assert!(diff.contains("-       call     [rax+0x20]\n+       xor      eax, eax"), "{diff}");
}

#[test]
fn a_machine_without_a_linker_is_told_so() {
    let lab = scripted("");
    let mut command = lab.command(&[]);
    let stderr =
        Outcome::of(command.env("PATH", "").env("DOTNET_ROOT", Sdk::find().unwrap().root())).exited_with(2).stderr;
    assert!(stderr.contains("needs clang or gcc"), "{stderr}");
}
