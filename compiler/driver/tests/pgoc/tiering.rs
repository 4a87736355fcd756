//! `mode=interp` and `mode=tiered`.

use std::fs;
use std::process::Command;

use itertools::Itertools;
use pgoc_contract::record::TieringRecord;

use crate::program::{Program, pgoc, scratch, stdout, text};

const IN_STEP: &str = "mode=tiered tier_sync=true";

/// What it prints on stderr. What it prints on stdout is checked.
fn run(program: &Program, settings: &str, options: &[&str]) -> String {
    let output = program.interpreted(settings).args(options).output().unwrap();
    assert!(output.status.success(), "{settings}: {}", text(&output.stderr));
    assert_eq!(text(&output.stdout), stdout(&mut program.on_coreclr()), "{settings}");
    text(&output.stderr)
}

fn record(mut command: Command) -> TieringRecord {
    let folder = scratch();
    stdout(command.args(["--record", "record.json"]).current_dir(&folder));
    serde_json::from_slice(&fs::read(folder.path().join("record.json")).unwrap()).unwrap()
}

#[test]
fn a_method_that_gets_hot_in_its_first_call_is_compiled_for_its_second() {
    let program = Program::named("promotion.cs");
    let events = run(&program, IN_STEP, &["--trace", "AddUp", "--log", "--stats"]);
    let events = events.lines().filter(|line| !line.contains("tiered: compiled")).collect_vec();
    let patched = "tiered: patched interpreted Program:Main() to call Program:AddUp()";
    let expected = [
        "ENTER:i Program:AddUp()",
        "tiered: queued Program:AddUp()",
        patched,
        patched,
        "LEAVE:i Program:AddUp()",
        "ENTER:c Program:AddUp()",
        "LEAVE:c Program:AddUp()",
        "Tiered statistics",
    ];
    assert_eq!(events[..expected.len()], expected);
    assert!(events.contains(&"Methods promoted                    : 1"));

    // The first call makes 1,002 events: its entry, and a backward branch for each turn of its loop.
    let entries = |settings: &str| {
        run(&program, settings, &["--trace", "AddUp"]).lines().step_by(2).map(|it| it[..7].to_owned()).join(" ")
    };
    assert_eq!(entries(&format!("{IN_STEP} tier_threshold=1002")), "ENTER:i ENTER:c");
    assert_eq!(entries(&format!("{IN_STEP} tier_threshold=1003")), "ENTER:i ENTER:i");
    assert_eq!(entries("mode=interp"), "ENTER:i ENTER:i");
}

#[test]
fn every_kind_of_caller_is_patched_and_long_loops_move_to_compiled_code() {
    let log = run(&Program::named("tiers.cs"), IN_STEP, &["--log"]);
    let expected = [
        "patched a slot of Doubler to call Doubler:Take",
        "queued Square:Sides",
        "queued Program:Triple",
        "patched compiled Program:CallsLate(int):int to call Program:Late",
        "compiled Program:Main() from a loop",
        "compiled Program:AliasedLoop():long from a loop",
        "queued a loop of Program:FilteredLoop",
    ];
    for event in expected {
        assert!(log.contains(event), "{event}:\n{log}");
    }
    assert!(!log.contains("queued Program:Seldom"), "{log}");
}

#[test]
fn results_do_not_depend_on_when_anything_is_compiled() {
    let program = Program::named("tiers.cs");
    for threshold in [1, 2, 37, 4000] {
        for mode in [IN_STEP, "mode=tiered"] {
            run(&program, &format!("{mode} tier_threshold={threshold}"), &[]);
        }
    }
}

#[test]
fn promotion_guesses_from_what_the_interpreter_saw() {
    let program = Program::from_text(
        "Func<int, int>[] all = [x => x + 1, x => x + 2, x => x + 3, x => x + 4];
        for (int i = 0; i < 1500; i++) Apply(all[2], i);
        [System.Runtime.CompilerServices.MethodImpl(8)] static int Apply(Func<int, int> f, int x) => f(x);",
    );
    let guards = |settings: &str| record(program.interpreted(&format!("{IN_STEP} max_candidates=3 {settings}"))).guards;
    assert_eq!(["", "tier_pgo=false", "profile=none"].map(guards), [1, 0, 0]);
}

#[test]
fn the_program_has_its_arguments_and_its_exit_code() {
    let program = Program::from_text("Console.Write(string.Join('|', args)); Environment.Exit(args.Length);");
    let output = program.interpreted("mode=tiered").args(["--stats", "--", "a b", "", "é"]).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout).as_str()), (Some(3), "a b||é"));
    assert!(text(&output.stderr).contains("Methods promoted"));

    let recursion = Program::from_text("static int Deep(int n) => Deep(n + 1) + 1; Deep(0);");
    let output = recursion.interpreted("mode=interp").output().unwrap();
    assert_eq!((output.status.success(), text(&output.stderr).as_str()), (false, "Stack overflow.\n"));

    let folder = scratch();
    let output = pgoc(["build", "-o", "binary", "--set", "mode=interp"])
        .arg(&program.assembly)
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(output.status.code() == Some(2) && text(&output.stderr).contains("it is for `pgoc run`"));
}
