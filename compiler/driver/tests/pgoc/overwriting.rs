//! No command writes over an input or a source file. Each still replaces its own earlier output.

use std::fs;
use std::os::unix::fs::symlink;

use itertools::iproduct;

use crate::program::{Program, pgoc, scratch, stdout, text};

/// Each ends in an option that takes the name of an output.
const COMMANDS: [&str; 10] = [
    "build a.dll -o",
    "build a.dll -o program --record",
    "build a.dll -o program --inline-xml",
    "build a.dll -o program --ir",
    "relink output-0 --layout 1 -o",
    "count a.dll -o",
    "profile a.dll --format text -o",
    "profile a.dll --format mibc -o",
    "profile a.dll --format text -o profile --record",
    "run a.dll --set mode=interp --record",
];

#[test]
fn each_output_option_replaces_only_its_own_kind() {
    let (program, folder) = (Program::from_text("return 0;"), scratch());
    let path = |name: &str| folder.path().join(name);
    let command = |arguments: &str| {
        let mut command = pgoc(arguments.split(' '));
        command.current_dir(&folder);
        command
    };
    let refuses = |arguments: &str, complaint: &str| {
        let output = command(arguments).output().unwrap();
        let stderr = text(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(complaint), "{arguments}: {stderr}");
    };
    fs::copy(&program.assembly, path("a.dll")).unwrap();
    fs::copy(&program.assembly, path("library.dll")).unwrap();
    fs::copy("/bin/true", path("tool")).unwrap();
    fs::create_dir(path("job")).unwrap();
    for (name, content) in [
        ("b.cs", "class B;"),
        ("App.csproj", "<?xml version=\"1.0\"?>\n<Project />"),
        ("request.json", r#"{"method":"GET"}"#),
        ("runs.json", "[[]]"),
        ("plan.json", r#"[{ "settings": [], "folder": "job" }]"#),
        ("job/record.json", "mine"),
    ] {
        fs::write(path(name), content).unwrap();
    }
    symlink("b.cs", path("soft")).unwrap();
    symlink("absent", path("dangling")).unwrap();
    fs::hard_link(path("b.cs"), path("hard")).unwrap();

    for ((index, start), _) in iproduct!(COMMANDS.iter().enumerate(), 0..2) {
        stdout(&mut command(&format!("{start} output-{index}")));
    }
    let precious = ["b.cs", "App.csproj", "request.json", "library.dll", "tool"];
    let contents = || precious.map(|name| fs::read(path(name)).unwrap());
    let before = contents();
    for (start, name) in iproduct!(COMMANDS, precious.iter().chain(&["soft", "hard", "new/../b.cs"])) {
        refuses(&format!("{start} {name}"), "is no earlier output");
    }
    assert!(contents() == before);

    refuses("relink output-0 --layout 1 -o job/../output-0", "is the input");
    refuses("build a.dll -o program --set replay_file=output-2 --inline-xml ./output-2", "is the input");
    refuses("count a.dll --runs runs.json -o runs.json", "is the input");
    refuses("build a.dll -o absent --ir dangling", "for two outputs");
    refuses("batch a.dll --plan plan.json", "job/record.json exists");
    fs::remove_file(path("job/record.json")).unwrap();
    for _ in 0..2 {
        stdout(&mut command("batch a.dll --plan plan.json"));
    }
}
