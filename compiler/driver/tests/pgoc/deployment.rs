//! What a program takes from the files beside it: its `runtimeconfig.json`, its `deps.json` and its data.

use std::fs;
use std::path::{Path, PathBuf};

use pgoc_sdk::{Compilation, Target};
use serde_json::{Value, json};

use crate::program::{Program, SDK, pgoc, scratch, stdout, text};
use crate::refusals;

const TARGET: &str = ".NETCoreApp,Version=v10.0";

/// Writes its `runtimeconfig.json`, as an editor on Windows would.
fn configure(program: &Program, frameworks: &[&str], properties: Value) {
    let names = ["Microsoft.NETCore.App"].iter().chain(frameworks);
    let frameworks: Vec<_> = names.map(|name| json!({ "name": name, "version": "10.0.0" })).collect();
    let options = json!({ "runtimeOptions": { "frameworks": frameworks, "configProperties": properties } });
    let contents = format!("\u{feff}{options:#}").replace('\n', "\r\n");
    fs::write(program.assembly.with_extension("runtimeconfig.json"), contents).unwrap();
}

/// Writes its `deps.json`, with one package that has `Platform.dll` and these files for particular platforms.
fn add_package(program: &Program, runtime_targets: Value) {
    let package = json!({ "runtime": { "lib/net10.0/Platform.dll": {} }, "runtimeTargets": runtime_targets });
    let dependencies = json!({
        "runtimeTarget": { "name": TARGET },
        "targets": { TARGET: { "App/1.0.0": { "runtime": { "App.dll": {} } }, "Platform/1.2.3": package } },
        "libraries": {
            "App/1.0.0": { "type": "project", "serviceable": false, "sha512": "" },
            "Platform/1.2.3": { "type": "package", "serviceable": true, "sha512": "" },
        },
    });
    fs::write(program.assembly.with_extension("deps.json"), dependencies.to_string()).unwrap();
}

/// Compiles `Platform.dll` into the folder.
fn platform_library(folder: &Path, members: &str) -> PathBuf {
    fs::create_dir_all(folder).unwrap();
    let (source, output) = (folder.join("Platform.cs"), folder.join("Platform.dll"));
    fs::write(&source, format!("public class Platform {{ {members} }}")).unwrap();
    SDK.compile(Compilation { sources: &[source], references: &[], target: Target::Library, output: &output }).unwrap();
    output
}

/// A program that prints `Platform.Get()`.
fn user_of_platform(members: &str) -> Program {
    let folder = scratch();
    let source = folder.path().join("App.cs");
    fs::write(&source, "Console.Write(Platform.Get());").unwrap();
    Program::with_references(&[source], &[platform_library(folder.path(), members)])
}

/// A profile is for CoreCLR, which has all that pgoc lacks.
#[track_caller]
fn check_only_profiled(program: &Program, parts: &[&str]) {
    refusals::check(&program.assembly, parts);
    let profile = program.assembly.with_extension("profile");
    stdout(pgoc(["profile", "--format", "text", "-o"]).arg(&profile).arg(&program.assembly));
    assert!(profile.exists());
}

#[test]
fn switches_and_data_files_are_as_on_coreclr() {
    let program = Program::named("configured.cs");
    let properties = json!({
        "Shop.On": true, "Shop.Off": "False", "Shop.Text": "größe", "Shop.Number": 12,
        "System.GC.Server": false, "System.GC.Concurrent": false, "System.Text.Encoding.EnableUnsafeUTF7Encoding": true,
    });
    configure(&program, &[], properties);
    fs::write(program.assembly.with_file_name("prices.txt"), "tea 3").unwrap();
    let expected = stdout(&mut program.on_coreclr());

    for settings in ["profile=measured", "mode=interp"] {
        let output = program.interpreted(settings).output().unwrap();
        assert_eq!((text(&output.stdout), text(&output.stderr)), (expected.clone(), String::new()), "{settings}");
    }

    let binary = program.build("");
    let folder = program.assembly.parent().unwrap();
    assert_eq!(stdout(binary.command().env("PGOC_BASE_DIRECTORY", folder)), expected);
    fs::write(binary.file("prices.txt"), "tea 4").unwrap();
    assert_eq!(binary.output(), expected.replace("tea 3", "tea 4"));
}

#[test]
fn settings_that_cannot_be_honoured_are_named() {
    let program = Program::from_text(r#"Console.Write(string.Compare("a", "B"));"#);
    configure(&program, &[], json!({ "System.GC.Server": true }));
    check_only_profiled(&program, &["Server GC", "System.GC.Server"]);
    configure(&program, &["Microsoft.AspNetCore.App"], json!({}));
    check_only_profiled(&program, &["Microsoft.AspNetCore.App"]);
    configure(&program, &[], json!({ "System.Globalization.Invariant": false }));
    check_only_profiled(&program, &["String:Compare", "needs culture data", "<Main>$"]);

    fs::write(program.assembly.with_extension("runtimeconfig.json"), r#"{ "runtimeOptions": {"#).unwrap();
    refusals::check(&program.assembly, &["runtimeconfig.json", "JSON"]);
}

#[test]
fn a_package_gives_its_assembly_for_this_platform() {
    let program = user_of_platform(r#"public static string Get() => "portable";"#);
    let for_platform = |rid| json!({ "rid": rid, "assetType": "runtime" });
    let unix = program.assembly.with_file_name("runtimes/unix/lib/net10.0");
    let library = platform_library(&unix, r#"public static string Get() => "unix";"#);
    let files = json!({
        "runtimes/win/lib/net10.0/Platform.dll": for_platform("win"),
        "runtimes/unix/lib/net10.0/Platform.dll": for_platform("unix"),
    });
    add_package(&program, files);
    assert_eq!(stdout(&mut program.on_coreclr()), "unix");
    assert_eq!(program.build("").output(), "unix");

    fs::remove_file(library).unwrap();
    refusals::check(&program.assembly, &["runtimes/unix/lib/net10.0/Platform.dll"]);
}

#[test]
fn a_package_with_a_native_library_is_named() {
    let program =
        user_of_platform(r#"[System.Runtime.InteropServices.DllImport("answer")] public static extern int Get();"#);
    let native = json!({ "rid": "linux-x64", "assetType": "native" });
    add_package(&program, json!({ "runtimes/linux-x64/native/libanswer.so": native }));
    check_only_profiled(&program, &["answer, a native library of the package Platform 1.2.3", "Platform:Get"]);
}
