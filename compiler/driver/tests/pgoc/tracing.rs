//! `pgoc build --ir`

use std::fs;

use crate::program::{Program, pgoc, scratch, text};

#[test]
fn ir_takes_a_pattern_or_a_file() {
    let (program, folder) = (Program::named("snapshots.cs"), scratch());
    let read = |name: &str| fs::read(folder.path().join(name)).unwrap();
    let build = |options: &str, code: i32| {
        let output =
            pgoc(["build"]).arg(&program.assembly).args(options.split(' ')).current_dir(&folder).output().unwrap();
        assert_eq!(output.status.code(), Some(code), "{options}: {output:?}");
        (text(&output.stdout), text(&output.stderr))
    };

    let (printed, _) = build("-o traced --ir Passes:Hoist --jobs 1", 0);
    let passes: Vec<_> =
        printed.lines().filter_map(|line| Some(line.strip_prefix("; after ")?.split_once(':')?.0)).collect();
    let mut rest = passes.iter();
    for pass in ["import", "promote", "profile", "guards", "inlining", "hoisting", "layout"] {
        assert!(rest.any(|&it| it == pass), "{pass} is not in its place in {passes:?}");
    }

    // A plain word is a file, which gets the final IR of every method.
    let (nothing, note) = build("-o plain --ir Hoist", 0);
    assert!(nothing.is_empty() && note.contains("--ir '*Hoist'"), "{note}");
    assert!(read("traced") == read("plain"));
    let last_step = printed.rsplit_once("; after layout: ").unwrap().1;
    assert!(text(&read("Hoist")).contains(last_step));

    build("-o traced --ir Hoist --method Passes.Hoist --jobs 4", 0);
    assert_eq!(text(&read("Hoist")), printed);

    let (inlined, _) = build("-o traced --ir Outside:Square", 0);
    assert!(inlined.contains("; no code of its own") && inlined.contains("; after inlining: Passes:Inlining("));
    assert!(build("-o absent --ir Passes:Absent", 2).1.contains("no reachable method matches `Passes:Absent`"));
    assert!(build("-o absent --ir Passes:Hoist --method Hoist", 2).1.contains("both give a pattern"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}
