//! A project is compiled as `dotnet build` would compile it, and runs with its own settings, libraries and files.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use pgoc_sdk::{Compilation, Sdk, Target};
use serde_json::{Value, json};

use crate::feed::Package;
use crate::lab::{Lab, Outcome, Row, column};

const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs");

/// As much of BenchmarkDotNet as these tests need.
const BENCHMARKDOTNET: &str = "namespace BenchmarkDotNet.Attributes { public class BenchmarkAttribute : Attribute; }";

/// By their paths from `folder`.
fn files_below(folder: &Path) -> Vec<PathBuf> {
    let of_entry = |entry: fs::DirEntry| {
        let name = PathBuf::from(entry.file_name());
        if entry.path().is_dir() {
            files_below(&entry.path()).iter().map(|it| name.join(it)).collect()
        } else {
            vec![name]
        }
    };
    fs::read_dir(folder).unwrap().map(Result::unwrap).flat_map(of_entry).sorted().collect()
}

/// Restored packages go into the lab, and not among the user's.
fn sweep(lab: &Lab, arguments: &[&str], variables: &[(&str, &str)]) -> Outcome {
    Outcome::of(lab.command(arguments).env("NUGET_PACKAGES", lab.path("restored")).envs(variables.iter().copied()))
}

fn baseline_rows(lab: &Lab) -> Vec<Row> {
    lab.csv("summary").into_iter().filter(|row| row["baseline"] == "true").collect()
}

fn platform(name: &str) -> String {
    format!("namespace Extras; public static class Platform {{ public static string Name() => \"{name}\"; }}")
}

fn publish_packages(feed: &Path) {
    let sdk = Sdk::find().unwrap();
    let roslyn = [sdk.roslyn_folder().join("Microsoft.CodeAnalysis.dll")];
    Package::new("Extras")
        .with_assembly("lib/net10.0/Extras.dll", &platform("portable"), &[])
        .with_assembly("runtimes/unix/lib/net10.0/Extras.dll", &platform("unix"), &[])
        .with_assembly("analyzers/dotnet/cs/Generator.dll", include_str!("../programs/Generator.cs"), &roslyn)
        .with_copy("runtimes/linux-x64/native/libextras.so", &sdk.framework_folder().join("libSystem.Native.so"))
        .publish(feed, &[]);
    Package::new("Logging")
        .with_assembly("lib/net10.0/Logging.dll", "namespace Logging; public interface ILogger;", &[])
        .publish(feed, &[]);
    Package::new("BenchmarkDotNet")
        .with_assembly("lib/net10.0/BenchmarkDotNet.dll", BENCHMARKDOTNET, &[])
        .publish(feed, &["Logging"]);
}

#[test]
fn a_project_keeps_its_settings_packages_generators_and_files() {
    let (original, mut lab) =
        (Path::new(PROGRAMS).join("real"), Lab::new("corpus = 'real/App/App.csproj'\n[baseline]", "counts = false"));
    for file in files_below(&original) {
        lab = lab.with_file(&format!("real/{}", file.display()), &fs::read_to_string(original.join(&file)).unwrap());
    }
    publish_packages(&lab.path("real/feed"));
    let before = files_below(&lab.path("real"));

    sweep(&lab, &["--backend", "ryujit"], &[("WANTS_SERVER", "true")]).exited_with(0);
    assert_eq!(column(&baseline_rows(&lab), "status"), ["ok", "ok"]);

    fs::remove_dir_all(lab.path("results")).unwrap();
    sweep(&lab, &[], &[]).exited_with(4);
    let rows = baseline_rows(&lab);
    assert_eq!(column(&rows, "status"), ["ok", "unsupported"], "{rows:?}");
    assert!(rows[1]["detail"].contains("extras"), "{rows:?}");
    assert_eq!(files_below(&lab.path("real")), before);
}

#[test]
fn a_project_with_two_targets_is_compiled_for_this_one_in_its_own_language() {
    let lab = Lab::new(&format!("corpus = '{PROGRAMS}/faults/two_targets/*.csproj'\n[baseline]"), "counts = false");
    sweep(&lab, &[], &[]).exited_with(0);
    let facts = ["fast", "enumerable"].map(|fact| format!("two_targets/two_targets:Facts.Run(Fact={fact})"));
    assert_eq!(column(&baseline_rows(&lab), "benchmark"), facts);
}

#[test]
fn a_file_has_the_properties_and_packages_that_its_lines_ask_for() {
    let source = "#:package Extras@1.0.0\n#:property DefineConstants=WANTED\n#if WANTED\n\
        public class B { [Benchmark] public string M() => Extras.Platform.Name(); }\n#endif";
    let lab = Lab::new("corpus = 'B.cs'\n[baseline]", "counts = false").with_file("B.cs", source);
    let lab = lab.with_file("nuget.config", include_str!("../programs/real/nuget.config"));
    Package::new("Extras")
        .with_assembly("lib/net10.0/Extras.dll", &platform("any"), &[])
        .publish(&lab.path("feed"), &[]);
    sweep(&lab, &[], &[]).exited_with(0);
    assert_eq!(column(&baseline_rows(&lab), "benchmark"), ["B:B.M"]);
}

#[test]
fn pgoc_obeys_a_files_lines_and_a_projects_lock_file() {
    let project = "<Project Sdk='Microsoft.NET.Sdk'>
        <PropertyGroup><OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework></PropertyGroup>
        <ItemGroup><PackageReference Include='Extras' Version='1.*' /></ItemGroup></Project>";
    let lab = Lab::new("", "")
        .with_file("nuget.config", include_str!("../programs/real/nuget.config"))
        .with_file("lines.cs", "#:property DefineConstants=WANTED\n#if WANTED\nConsole.Write(\"wanted\");\n#endif")
        .with_file("app/app.csproj", project)
        .with_file("app/Main.cs", "System.Console.Write(Extras.Platform.Name());");
    let publish = |version| {
        let package = Package::new("Extras").with_version(version);
        package.with_assembly("lib/net10.0/Extras.dll", &platform(version), &[]).publish(&lab.path("feed"), &[]);
    };
    let printed_by = |command: &mut Command| {
        Outcome::of(command.current_dir(lab.path("")).env("NUGET_PACKAGES", lab.path("restored"))).exited_with(0).stdout
    };
    publish("1.0.0");
    printed_by(Sdk::find().unwrap().dotnet().args(["restore", "app", "--use-lock-file", "--disable-build-servers"]));
    for made in ["app/obj", "restored"] {
        fs::remove_dir_all(lab.path(made)).unwrap();
    }
    publish("1.1.0");

    let pgoc = Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name("pgoc");
    assert_eq!(printed_by(Command::new(&pgoc).args(["run", "app/app.csproj"])), "1.0.0");
    assert_eq!(printed_by(Command::new(&pgoc).args(["run", "lines.cs"])), "wanted");
}

/// Makes a .NET installation that is the SDK's, but whose `dotnet` runs a shell command before it starts a compiler.
fn install_with_hook(root: &Path, hook: &str) {
    let sdk = Sdk::find().unwrap();
    if fs::create_dir(root).is_ok() {
        ["sdk", "packs", "shared"].iter().for_each(|part| symlink(sdk.root().join(part), root.join(part)).unwrap());
    }
    // The cache knows an SDK's files by their lengths, so the hook is padded.
    let script = format!(
        "#!/bin/sh\ncase \"$*\" in *'dotnet.dll build'* | *Host.dll* | *-noconfig*) {hook:40};; esac\nexec '{}' \"$@\"\n",
        sdk.root().join("dotnet").display()
    );
    fs::write(root.join("dotnet"), script).unwrap();
    fs::set_permissions(root.join("dotnet"), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_project_is_built_again_only_if_something_that_it_read_has_changed() {
    const REFUSAL: &str = "a compiler was started";
    let project = |body: &str| {
        format!(
            "<Project Sdk='Microsoft.NET.Sdk'><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>{body}</Project>"
        )
    };
    let body = "<Import Project='../shared/Common.props' /><ItemGroup><ProjectReference Include='../lib/lib.csproj' />
        <Compile Include='../shared/*.cs' /><EmbeddedResource Include='embedded.txt' />
        <None Update='copied.txt' CopyToOutputDirectory='Always' /></ItemGroup>";
    let lab = Lab::new("corpus = ['app/app.csproj', 'files/*.cs']\n[baseline]", "")
        .with_file("app/app.csproj", &project(body))
        .with_file("app/Main.cs", "System.Console.Write(Library.Name + Linked.Name);")
        .with_file("app/embedded.txt", "a")
        .with_file("app/copied.txt", "a")
        .with_file("lib/lib.csproj", &project(""))
        .with_file("lib/Library.cs", "public class Library { public const string Name = \"a\"; }")
        .with_file(
            "shared/Common.props",
            "<Project><PropertyGroup><OutputType>Exe</OutputType></PropertyGroup></Project>",
        )
        .with_file("shared/Linked.cs", "class Linked { public const string Name = \"a\"; }")
        .with_file("shared/Unused.cs", "")
        .with_file("files/lines.cs", "#:property DefineConstants=WANTED\nConsole.Write(1);")
        .with_file("files/plain.cs", "Console.Write(1);");
    let built = Path::new(env!("CARGO_BIN_EXE_pgolab"));
    let dry_run = |pgolab: &Path, variables: &[(&str, &str)]| {
        let mut command = Command::new(pgolab);
        command.args(["sweep", "--dry-run", "--pgoc"]).arg(built.with_file_name("pgoc")).current_dir(lab.path(""));
        command.env("PGOLAB_CACHE", lab.path("cache")).env("DOTNET_ROOT", lab.path("dotnet"));
        Outcome::of(command.envs(variables.iter().copied()))
    };
    install_with_hook(&lab.path("dotnet"), ":");
    dry_run(built, &[]).exited_with(0);

    // From here on a miss fails at once, and leaves the cache as it is.
    install_with_hook(&lab.path("dotnet"), &format!("echo {REFUSAL}; exit 1"));
    let misses = |variables: &[(&str, &str)]| {
        let outcome = dry_run(built, variables);
        (outcome.stdout + &outcome.stderr).contains(REFUSAL)
    };
    assert!(misses(&[("DefineConstants", "OTHER")]));
    let changed = ["app/Main.cs", "app/embedded.txt", "app/copied.txt", "lib/Library.cs", "shared/Common.props"];
    let added = ["app/New.cs", "lib/New.cs", "Directory.Build.props", "nuget.config", "global.json"];
    for name in [&changed[..], &added, &["files/lines.cs", "files/plain.cs"]].concat() {
        let original = fs::read_to_string(lab.path(name)).ok();
        fs::write(lab.path(name), original.as_deref().unwrap_or_default().replace(['a', 'x', '1'], "2")).unwrap();
        assert!(misses(&[]), "{name}");
        original.map_or_else(|| fs::remove_file(lab.path(name)), |text| fs::write(lab.path(name), text)).unwrap();
    }
    fs::remove_file(lab.path("shared/Unused.cs")).unwrap();
    assert!(misses(&[]));
    fs::write(lab.path("shared/Unused.cs"), "").unwrap();

    // Another build of pgolab, another terminal and a sweep's results change nothing.
    let rebuilt = lab.path("pgolab");
    fs::copy(built, &rebuilt).unwrap();
    fs::File::options().append(true).open(&rebuilt).unwrap().write_all(&[0]).unwrap();
    fs::create_dir_all(lab.path("app/results/first/journal")).unwrap();
    fs::write(lab.path("app/results/first/manifest.json"), "{}").unwrap();
    let outcome = dry_run(&rebuilt, &[("PWD", "/"), ("SHLVL", "9"), ("TMUX_PANE", "%9")]).exited_with(0);
    assert!(outcome.stdout.contains("3 benchmarks in 3 programs"), "{}{}", outcome.stdout, outcome.stderr);
}

/// Makes a .NET installation that is the SDK's, with one more shared framework. Gives the folder for its assemblies.
fn install_with_framework(root: &Path, name: &str) -> PathBuf {
    let (sdk, folder) = (Sdk::find().unwrap(), root.join(format!("shared/{name}/10.0.0")));
    fs::create_dir_all(&folder).unwrap();
    fs::copy(sdk.root().join("dotnet"), root.join("dotnet")).unwrap();
    // `dotnet` looks for frameworks beside the real path of its host.
    for file in files_below(&sdk.root().join("host")).iter().map(|file| Path::new("host").join(file)) {
        fs::create_dir_all(root.join(&file).parent().unwrap()).unwrap();
        fs::copy(sdk.root().join(&file), root.join(file)).unwrap();
    }
    for part in ["sdk", "packs", "shared/Microsoft.NETCore.App"] {
        symlink(sdk.root().join(part), root.join(part)).unwrap();
    }
    let dependencies = json!({
        "runtimeTarget": { "name": "any" },
        "targets": { "any": { "Extras/1.0.0": { "runtime": { "Extras.dll": {} } } } },
        "libraries": { "Extras/1.0.0": { "type": "package", "sha512": "" } },
    });
    fs::write(folder.join(format!("{name}.deps.json")), dependencies.to_string()).unwrap();
    let beneath =
        json!({ "runtimeOptions": { "framework": { "name": "Microsoft.NETCore.App", "version": "10.0.0" } } });
    fs::write(folder.join(format!("{name}.runtimeconfig.json")), beneath.to_string()).unwrap();
    folder
}

#[test]
fn a_built_assembly_gives_its_benchmarks_and_keeps_its_frameworks_and_settings() {
    let source = "throw new Exception();\n\
        public class B { [BenchmarkDotNet.Attributes.Benchmark] public string M() => Extras.Platform.Name(); }\n\
        public class C : B;";
    let lab = Lab::new("corpus = 'bin/app.dll'\n[baseline]", "counts = false").with_file("bin/notes.txt", "");
    let compile = |source: &str, references: &[PathBuf], target, output: PathBuf| {
        let sources = &[lab.path("Source.cs")];
        fs::write(&sources[0], source).unwrap();
        Sdk::find().unwrap().compile(Compilation { sources, references, target, output: &output }).unwrap();
        output
    };
    let (root, framework) = (lab.path("dotnet"), install_with_framework(&lab.path("dotnet"), "Extras.App"));
    let references = [
        compile(BENCHMARKDOTNET, &[], Target::Library, lab.path("bin/BenchmarkDotNet.dll")),
        compile(&platform("shared"), &[], Target::Library, framework.join("Extras.dll")),
    ];
    compile(source, &references, Target::Program { main_class: None }, lab.path("bin/app.dll"));
    let before = files_below(&lab.path("bin"));

    let rows_with = |options: &Value, arguments: &[&str], exit_code| {
        fs::write(lab.path("bin/app.runtimeconfig.json"), json!({ "runtimeOptions": options }).to_string()).unwrap();
        _ = fs::remove_dir_all(lab.path("results"));
        sweep(&lab, arguments, &[("DOTNET_ROOT", root.to_str().unwrap())]).exited_with(exit_code);
        baseline_rows(&lab)
    };
    let frameworks = ["Microsoft.NETCore.App", "Extras.App"].map(|name| json!({ "name": name, "version": "10.0.0" }));
    let shared = json!({ "frameworks": frameworks });
    let rows = rows_with(&shared, &["--backend", "ryujit", "--filter", "C.M"], 0);
    assert_eq!(column(&rows, "benchmark"), ["bin/app:C.M"]);

    let server = json!({ "configProperties": { "System.GC.Server": true } });
    for (options, reason) in [(shared, "Extras.App"), (server, "Server GC")] {
        let rows = rows_with(&options, &[], 4);
        assert_eq!(column(&rows, "status"), ["unsupported"; 2], "{rows:?}");
        assert!(rows[1]["detail"].contains(reason), "{rows:?}");
    }
    assert_eq!(files_below(&lab.path("bin")), before);
}

#[test]
fn a_solution_is_answered_with_its_projects() {
    let lab = Lab::new("corpus = 'S.SLNX'", "")
        .with_file("S.sln", "Project(\"{9A19}\") = \"A\", \"src\\A.csproj\", \"{1}\"\r\n")
        .with_file("S.SLNX", "<Solution><Project Path=\"src/A.csproj\" /></Solution>");
    for argument in ["S.sln", "S.SLNX", "experiment.toml"] {
        let stderr = lab.sweep(&[argument]).exited_with(2).stderr;
        assert!(stderr.contains("Name a project") && stderr.contains("src/A.csproj"), "{stderr}");
    }
}
