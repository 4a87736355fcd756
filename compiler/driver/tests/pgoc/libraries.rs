//! Programs that drive code which we did not write, and projects. Each is compared with CoreCLR as the test runs.

use std::fs;
use std::path::Path;

use crate::program::{Binary, Program, SDK, scratch, stdout, test_program};

/// Allocations between forced collections.
const STRESS: &str = "1000";

#[track_caller]
fn check(assembly: &Path) {
    let expected = stdout(&mut SDK.coreclr(assembly));
    let binary = Binary::build(assembly, "");
    assert_eq!(binary.output(), expected);
    assert_eq!(stdout(binary.command().env("PGOC_GC_STRESS", STRESS)), expected, "collecting often");
}

#[test]
fn immutable_collections() {
    check(&Program::named("immutable_collections.cs").assembly);
}

#[test]
fn regular_expressions() {
    check(&Program::named("regular_expressions.cs").assembly);
}

#[test]
fn system_text_json() {
    check(&Program::named("json_reader.cs").assembly);
}

#[test]
fn newtonsoft_json() {
    let library = SDK.tools_folder().join("Newtonsoft.Json.dll");
    check(&Program::with_references(&[test_program("newtonsoft_reader.cs")], &[library]).assembly);
}

#[test]
fn fsharp_with_formats_and_tail_calls() {
    let folder = scratch();
    let assembly = SDK.build_project(&test_program("fsharp/Tour.fsproj"), folder.path()).unwrap();
    let expected = stdout(&mut SDK.coreclr(&assembly));
    // Inlining must neither be needed for a tail call nor spoil one.
    for settings in ["", "inline_policy=none"] {
        assert_eq!(Binary::build(&assembly, settings).output(), expected, "with `{settings}`");
    }
}

#[test]
fn visual_basic() {
    let folder = scratch();
    check(&SDK.build_project(&test_program("basic/Tour.vbproj"), folder.path()).unwrap());
}

#[test]
fn a_project_with_a_reference_and_source_generators() {
    let folder = scratch();
    check(&SDK.build_project(&test_program("projects/App/App.csproj"), folder.path()).unwrap());
    assert!(!test_program("projects/App/obj").exists(), "the project's folder is left as it was");
}

#[test]
fn a_project_may_have_several_targets_and_be_saved_on_windows() {
    let folder = scratch();
    fs::copy(test_program("nuget.config"), folder.path().join("nuget.config")).unwrap();
    let project = folder.path().join("My App.CSPROJ");
    let properties = "<OutputType>Exe</OutputType><TargetFrameworks>net8.0;net10.0</TargetFrameworks>";
    let xml = format!("<Project Sdk=\"Microsoft.NET.Sdk\">\r\n<PropertyGroup>{properties}</PropertyGroup></Project>");
    fs::write(&project, format!("\u{feff}{xml}\r\n")).unwrap();
    let source = "\u{feff}#if NET10_0\r\nSystem.Console.Write(\"ten\");\r\n#endif\r\n";
    fs::write(folder.path().join("Program.cs"), source).unwrap();
    assert_eq!(Binary::build(&project, "").output(), "ten");
}
