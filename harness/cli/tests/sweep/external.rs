//! Cells whose likelihoods come from a table or from a command.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use crate::lab::{Lab, Outcome, Row, number};

const EXPERIMENT: &str = "corpus = '*.cs'
    cells.file = { profile = 'external', profile_file = 'table.csv' }
    cells.command = { profile = 'external', profile_command = 'serve' }";

/// A program whose one delegate call is at IL 2, and has two targets.
fn program(class: &str) -> String {
    format!(
        "using System.Runtime.CompilerServices;
        class {class} {{
            static int Up(int x) => x + 1;
            static int Down(int x) => x - 1;
            [MethodImpl(MethodImplOptions.NoInlining)] static int Apply(Func<int, int> f) => f(1) + 1;
            static int Main() => Apply(Up) + Apply(Down);
        }}"
    )
}

/// A table with a row for each class and target.
fn table(rows: &[(&str, &str)]) -> String {
    let row = |(class, target): &(&str, &str)| {
        format!("\"{class}:Apply(System.Func`2[int,int]):int\",2,{class}:{target}(int):int,50\n")
    };
    format!("method,il_offset,target,likelihood\n{}", rows.iter().map(row).collect::<String>())
}

/// The guards at the delegate call of program A and of program B, in a cell.
fn guards(lab: &Lab, cell: &str) -> Vec<f64> {
    let sites = lab.csv("sites");
    let at_call = |row: &Row| {
        let site = sites.iter().find(|site| site["build"] == row["build"] && site["method"].contains(":Apply("));
        number(site.unwrap(), "guards")
    };
    lab.csv("summary").iter().filter(|row| row["cell"] == cell).map(at_call).collect()
}

#[test]
fn a_table_and_a_command_are_obeyed_and_read_anew() {
    let lab = Lab::new(EXPERIMENT, "counts = false")
        .with_file("A.cs", &program("A"))
        .with_file("B.cs", &program("B"))
        .with_file("table.csv", &table(&[("A", "Up"), ("B", "Sideways"), ("B", "Down"), ("B", "Up")]))
        .with_file("model.csv", &table(&[("A", "Down")]))
        .with_file("serve", "#!/bin/sh\nexec cat \"$LAB/model.csv\"\n");
    fs::set_permissions(lab.path("serve"), Permissions::from_mode(0o755)).unwrap();

    let stderr = lab.sweep(&["--csv"]).exited_with(0).stderr;
    assert!(
        stderr.contains("table.csv: 1 of 4 rows match nothing in any of 2 programs on native, at line 3\n"),
        "{stderr}"
    );
    assert_eq!(stderr.matches("match nothing").count(), 1, "{stderr}");
    assert_eq!([guards(&lab, "file"), guards(&lab, "command")], [[1.0, 2.0], [1.0, 0.0]]);

    // Only the command knows of its model, and yet the results are no longer those of this experiment.
    let lab = lab.with_file("model.csv", &table(&[("B", "Down")]));
    lab.sweep(&["--out", "results/experiment"]).exited_with(2);

    let lab = lab.with_file("table.csv", &table(&[("B", "Up")]));
    fs::remove_dir_all(lab.path("results")).unwrap();
    lab.sweep(&["--csv"]).exited_with(0);
    assert_eq!([guards(&lab, "file"), guards(&lab, "command")], [[0.0, 1.0], [0.0, 1.0]]);

    // pgoc replays a build's inlines from the file that the sweep stored.
    let row = lab.csv("summary").into_iter().find(|row| row["cell"] == "baseline").unwrap();
    let replay_file = format!("replay_file={}", lab.result(&format!("builds/{}.xml.zst", row["build"])).display());
    let mut pgoc = Command::new(Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name("pgoc"));
    pgoc.args(["run", "--set", "inline_policy=replay", "--set", &replay_file]).arg(lab.path("A.cs"));
    Outcome::of(&mut pgoc).exited_with(4);
}

#[test]
fn a_cell_must_have_one_source_of_likelihoods() {
    let mistakes = [
        ("profile = 'external'", "needs profile_file or profile_command"),
        ("profile_file = 'A.cs'", "read only with profile=external"),
        ("profile_command = 'cat'", "run only with profile=external"),
        ("profile = 'external', profile_file = 'A.cs', profile_command = 'cat'", "can take only one"),
    ];
    for (settings, message) in mistakes {
        let lab = Lab::new(&format!("corpus = 'A.cs'\ncells.mine = {{ {settings} }}"), "").with_file("A.cs", "");
        let stderr = lab.sweep(&[]).exited_with(2).stderr;
        assert!(stderr.contains("`mine`") && stderr.contains(message) && !stderr.contains("Compiling"), "{stderr}");
    }
}
