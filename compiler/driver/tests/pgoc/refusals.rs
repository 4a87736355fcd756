//! Input that pgoc refuses: each exits 2 with the cause, and writes nothing.

use std::fs;
use std::path::{Path, PathBuf};

use pgoc_sdk::{Compilation, Target};

use crate::program::{Program, SDK, pgoc, scratch, test_program, text};

/// The message must have the `parts`, in that order.
#[track_caller]
pub fn check(input: &Path, parts: &[&str]) {
    let folder = scratch();
    let mut command = pgoc(["build", "-o", "program", "--record", "record.json"]);
    let output = command.arg(input).current_dir(&folder).output().unwrap();
    let message = text(&output.stderr);
    assert_eq!(output.status.code(), Some(2), "{message}");
    let rest = parts.iter().try_fold(message.as_str(), |rest, part| Some(rest.split_once(part)?.1));
    assert!(rest.is_some() && message.len() < 8000, "expected {parts:?} in: {message}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
}

#[track_caller]
fn check_file(name: &str, contents: impl AsRef<[u8]>, parts: &[&str]) {
    let folder = scratch();
    fs::write(folder.path().join(name), contents).unwrap();
    check(&folder.path().join(name), parts);
}

fn position(bytes: &[u8], wanted: &[u8]) -> usize {
    bytes.windows(wanted.len()).position(|window| window == wanted).unwrap()
}

#[test]
fn files_that_are_not_whole_assemblies() {
    check(Path::new("/no such folder/App.dll"), &["cannot read", "App.dll"]);
    check(scratch().path(), &["is not a file"]);
    check_file("App.dll", "", &["App.dll is not a valid .NET assembly", "empty"]);
    check_file("App.dll", "Some notes.", &["App.dll is not a valid .NET assembly"]);
    check(Path::new(env!("CARGO_BIN_EXE_pgoc")), &["is not a valid .NET assembly", "native"]);

    let whole = fs::read(&Program::from_text("Console.WriteLine(1);").assembly).unwrap();
    let metadata = position(&whole, b"BSJB");
    for length in [2, 200, metadata, metadata + 300] {
        check_file("App.dll", &whole[..length], &["App.dll is not a valid .NET assembly"]);
    }

    // A native Windows file is one with no CLI header.
    const CLI_DIRECTORY: usize = 24 + 96 + 14 * 8;
    let mut native = whole.clone();
    native[position(&whole, b"PE\0\0") + CLI_DIRECTORY..][..8].fill(0);
    check_file("App.exe", native, &["App.exe is not a valid .NET assembly", "native"]);

    const FIRST_ROW_COUNT: usize = 24;
    let stream_header = position(&whole, b"#~\0") - 8;
    let tables = metadata + u32::from_le_bytes(*whole[stream_header..].first_chunk().unwrap()) as usize;
    let mut inflated = whole.clone();
    inflated[tables + FIRST_ROW_COUNT..][..4].fill(0xff);
    check_file("App.dll", inflated, &["claim more rows than they hold"]);
}

#[test]
fn a_library_has_no_entry_point() {
    check(&SDK.framework_folder().join("System.Linq.dll"), &["System.Linq.dll is a library: it has no entry point"]);
}

#[test]
fn a_missing_dependency_is_named() {
    let library = SDK.tools_folder().join("Newtonsoft.Json.dll");
    let program = Program::with_references(&[test_program("newtonsoft_reader.cs")], &[library]);
    fs::remove_file(program.assembly.with_file_name("Newtonsoft.Json.dll")).unwrap();
    check(&program.assembly, &["Newtonsoft.Json.dll is missing"]);
}

#[test]
fn a_missing_dependency_of_a_dependency_is_named() {
    let folder = scratch();
    let library = |name: &str, code: &str, references: &[PathBuf]| {
        let (source, output) = (folder.path().join(format!("{name}.cs")), folder.path().join(format!("{name}.dll")));
        fs::write(&source, code).unwrap();
        SDK.compile(Compilation { sources: &[source], references, target: Target::Library, output: &output }).unwrap();
        output
    };
    let inner = library("Inner", "public class Inner { public static int Get() => 1; }", &[]);
    let outer = library("Outer", "public class Outer { public static int Get() => Inner.Get(); }", &[inner]);
    let source = folder.path().join("App.cs");
    fs::write(&source, "return Outer.Get();").unwrap();
    check(&Program::with_references(&[source], &[outer]).assembly, &["Inner.dll is missing", "Outer:Get", "<Main>$"]);
}

#[test]
fn errors_in_source_are_the_compilers_own() {
    check_file("App.cs", "int x = \"one\";", &["App.cs(1,9): error CS0029"]);
    check_file("App.cs", "", &["error CS5001"]);
    check_file("App.csproj", "<Project", &["App.csproj does not build", "MSB4025"]);
}

#[test]
fn another_framework_is_named() {
    // The row that refers to System.Runtime starts with its version, and is the only one with this version.
    let mut bytes = fs::read(&Program::from_text("return 0;").assembly).unwrap();
    let version = position(&bytes, &[10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
    bytes[version] = 8;
    check_file("App.dll", bytes, &["targets version 8", "net10.0"]);

    let properties = "<PropertyGroup><TargetFramework>net8.0</TargetFramework></PropertyGroup>";
    check_file("App.csproj", format!("<Project Sdk='Microsoft.NET.Sdk'>{properties}</Project>"), &["targets net8.0"]);
}

#[test]
fn generics_that_expand_without_end() {
    for step in ["Nest<List<T>>(n - 1)", "Nest<(T, T)>(n - 1)", "Nest<List<T>>(n - 1) + Nest<T[]>(n - 2)"] {
        let source = format!("return Nest<int>(args.Length); static int Nest<T>(int n) => n <= 0 ? 0 : {step};");
        check_file("App.cs", source, &["without end", "Nest", "<Main>$"]);
    }
}

#[test]
fn an_unsupported_feature_comes_with_the_calls_that_reach_it() {
    let uses = [
        ("new Thread(() => { }).Start()", "needs threads"),
        ("Task.Factory.StartNew(() => 1)", "needs threads"),
        ("typeof(Job).GetMethods()", "needs reflection"),
        ("System.Text.Json.JsonSerializer.Serialize(this)", "needs reflection"),
        ("((System.Linq.Expressions.Expression<Func<int>>)(() => 1)).Compile()", "needs run-time code generation"),
        ("((dynamic)this).Stop()", "needs run-time code generation"),
        ("new System.Globalization.CultureInfo(\"de-DE\")", "de-DE needs culture data"),
        ("_ = new Exception().StackTrace", "needs stack traces"),
        ("GC.GetGeneration(this)", "needs CoreCLR's own collector"),
        ("AppContext.SetSwitch(\"Switch.System.Globalization.FormatJapaneseFirstYearAsANumber\", true)", "in code"),
        ("System.Security.Cryptography.SHA256.HashData([1])", "needs a native library"),
    ];
    for (statement, feature) in uses {
        let job = format!("class Job {{ public virtual void Run() => Step(); void Step() {{ {statement}; }} }}");
        check_file("App.cs", format!("new Job().Run(); {job}"), &[feature, "in Job:Step", "from Job:Run", "<Main>$"]);
    }
    let import = r#"[System.Runtime.InteropServices.DllImport("libc")] public static extern int getpid();"#;
    check_file("App.cs", format!("return Libc.getpid(); class Libc {{ {import} }}"), &["native code", "Libc:getpid"]);
}

#[test]
fn a_call_that_is_certain_to_meet_a_trap() {
    let parts = ["needs the processor's own estimates", "in System.Single:ReciprocalEstimate", "from Program:<Main>$"];
    check_file("App.cs", "return (int)float.ReciprocalEstimate(args.Length);", &parts);
}

#[test]
fn a_class_that_decides_its_own_casts() {
    let source = "Console.WriteLine((object)new Proxy() is IDisposable);
        class Proxy : System.Runtime.InteropServices.IDynamicInterfaceCastable
        {
            public bool IsInterfaceImplemented(RuntimeTypeHandle type, bool mustThrow) => true;
            public RuntimeTypeHandle GetInterfaceImplementation(RuntimeTypeHandle type) => default;
        }";
    check_file("App.cs", source, &["Proxy implements IDynamicInterfaceCastable", "<Main>$"]);
}

#[test]
fn structured_printing_in_fsharp() {
    check(&test_program("printing/Printing.fsproj"), &["`%A` needs reflection", "main@"]);
}
