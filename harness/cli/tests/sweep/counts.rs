//! Measured cells, and the counts of guard hits and misses.

use crate::lab::{Lab, Row, column};

pub const GUESSES: &str = include_str!("../programs/Guesses.cs");

#[test]
fn counts_are_of_each_benchmarks_own_work() {
    let experiment = "corpus = 'G.cs'
        cells.first = { likelihood_split = 100 }
        cells.both = { likelihood_split = 'uniform' }
        cells.truth = { profile = 'measured' }";
    let lab = Lab::new(experiment, "").with_file("G.cs", GUESSES);
    lab.sweep(&["--csv"]).exited_with(0);

    let summary = lab.csv("summary");
    let of = |benchmark: &str| -> Vec<Row> {
        summary.iter().filter(|row| row["benchmark"] == format!("G:Guesses.{benchmark}")).cloned().collect()
    };
    let second = of("Second");
    assert_eq!(column(&second, "cell"), ["baseline", "first", "both", "truth"]);
    assert_eq!(column(&second, "indirect_calls"), ["320", "320", "0", "0"]);
    assert_eq!(column(&second, "hit_rate"), ["0.000000", "0.000000", "1.000000", "1.000000"]);
    assert_eq!(column(&second, "useless_guards"), ["0", "1", "1", "0"]);
    assert_eq!(column(&of("Direct"), "hit_rate"), [""; 4]);
    // Training reaches the later benchmarks too, and a site that each call runs once.
    assert_eq!(of("Static")[3]["hit_rate"], "1.000000");

    let sites = lab.csv("sites");
    let counts = |row: &Row| {
        let is_it = |site: &&Row| site["build"] == row["build"] && site["method"].starts_with("Guesses:Apply(");
        ["executions", "hits", "misses"].map(|name| sites.iter().find(is_it).unwrap()[name].as_str())
    };
    assert_eq!([counts(&second[1]), counts(&second[2])], [["320", "0", "320"], ["320", "320", "0"]]);
    assert!(lab.csv("cells")[0].contains_key("recovered"));
}

#[test]
fn a_project_is_a_plain_program_with_its_references_beside_it() {
    let project = |more: &str| {
        format!(
            "<Project Sdk='Microsoft.NET.Sdk'><PropertyGroup><TargetFramework>net10.0</TargetFramework></PropertyGroup>{more}</Project>"
        )
    };
    let app = "<PropertyGroup><OutputType>Exe</OutputType></PropertyGroup>\
        <ItemGroup><ProjectReference Include='../lib/lib.csproj' /></ItemGroup>";
    let lab = Lab::new("corpus = 'app/*.csproj'\n[baseline]", "counts = false")
        .with_file("app/app.csproj", &project(app))
        .with_file("app/Main.cs", "System.Console.WriteLine(Library.Answer());")
        .with_file("lib/lib.csproj", &project(""))
        .with_file("lib/Library.cs", "public static class Library { public static int Answer() => 42; }");
    lab.sweep(&[]).exited_with(0);
    let summary = lab.csv("summary");
    assert_eq!(column(&summary, "benchmark"), ["app/app"; 2]);
    assert_eq!(column(&summary, "indirect_calls"), [""; 2]);
}
