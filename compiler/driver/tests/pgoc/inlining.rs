//! Inline policies in whole programs, what follows from inlining, and how it is explained.

use std::collections::HashSet;
use std::fs;

use itertools::Itertools;

use crate::program::{Binary, Program, in_repository, pgoc, scratch, stdout, text};

fn explain(program: &Program, method: &str, settings: &str) -> String {
    let settings = settings.split_whitespace().flat_map(|setting| ["--set", setting]);
    stdout(pgoc(["explain", "--method", method]).arg(&program.assembly).args(settings))
}

#[test]
fn what_does_not_escape_after_inlining_is_not_allocated() {
    let program = Program::named("escape.cs");
    let unoptimized = stdout(&mut program.on_coreclr());
    assert_eq!(program.build("profile=none inline_policy=none").output(), unoptimized);

    let last = unoptimized.lines().count() - 1;
    let expected = unoptimized.lines().enumerate().map(|(case, line)| match line.split_once(' ') {
        Some((result, _)) if case < last => format!("{result} 0\n"),
        _ => format!("{line}\n"),
    });
    assert_eq!(program.build("profile=none").output(), expected.collect::<String>());
}

/// The limit for a block that throws would refuse these callees first.
const SMALL_COLD_CALLEES: &str = "inline_max_il_in_throw_block=16";

#[test]
fn a_struct_with_references_is_not_inlined_into_a_cold_path() {
    let program = Program::named("cold_structs.cs");
    let zeroes = |binary: &Binary, method: &str| {
        let listing = binary.listing(&format!("Program:{method}("));
        listing.lines().take_while(|line| line.trim() != "ret").any(|line| line.contains("movdqu"))
    };
    for (variant, is_backed_out) in [("off", false), ("as-shipped", true), ("as-described", true)] {
        let binary = program.build(&format!("{SMALL_COLD_CALLEES} rare_gc_struct={variant}"));
        assert_eq!(binary.output(), stdout(&mut program.on_coreclr()));
        let found = ["Throws", "CallsFail", "Forced", "Constant"].map(|method| zeroes(&binary, method));
        assert_eq!(found, [!is_backed_out, !is_backed_out, true, false], "{variant}");
        assert!(!binary.listing("Program:Warm(").contains("Program:Format"), "{variant}");
        assert_eq!(binary.inline_xml().contains("<Reason>rarely called, has gc struct</Reason>"), is_backed_out);
    }
}

fn replay(program: &Program, xml: &str) -> Result<Vec<u8>, String> {
    let folder = scratch();
    fs::write(folder.path().join("my dump.xml"), xml).unwrap();
    let mut command =
        pgoc(["build", "-o", "binary", "--set", "inline_policy=replay", "--set", "replay_file=my dump.xml"]);
    let output = command.arg(&program.assembly).current_dir(&folder).output().unwrap();
    assert_eq!(output.status.code(), Some(if output.stderr.is_empty() { 0 } else { 2 }));
    fs::read(folder.path().join("binary")).map_err(|_| text(&output.stderr))
}

#[test]
fn a_dump_replays_to_the_same_bytes() {
    let program = Program::compile(&in_repository("corpora/conformance/core_exceptions_cctors.cs"));
    for settings in ["inline_policy=extended", "inline_policy=random inline_budget=100"] {
        let binary = program.build(settings);
        let as_saved = format!("\u{feff}{}", binary.inline_xml().replace('\n', "\r\n"));
        assert!(replay(&program, &as_saved).unwrap() == binary.bytes(), "{settings}");
    }
}

#[test]
fn an_edited_dump_is_obeyed() {
    let program = Program::named("escape.cs");
    let (none, folder) = (program.build("profile=none inline_policy=none"), scratch());
    let mut lines = none.inline_xml().lines().map(String::from).collect_vec();
    let name = lines.iter().position(|line| line == "      <Name>Pair:Sum():int:this</Name>").unwrap();
    let start = lines[..name].iter().rposition(|line| line.trim() == "<FailedInline>").unwrap();
    let end = name + lines[name..].iter().position(|line| line.trim() == "</FailedInline>").unwrap();
    (lines[start], lines[end]) = ("<Inline>".into(), "</Inline>".into());
    fs::write(folder.path().join("edited.xml"), lines.join("\n")).unwrap();

    let mut command =
        pgoc(["explain", "--set", "profile=none", "--set", "inline_policy=replay", "--set", "replay_file=edited.xml"]);
    let explanation = stdout(command.arg(&program.assembly).current_dir(&folder));
    let inlined = explanation.lines().filter(|line| line.trim_start().starts_with("+ ")).exactly_one().unwrap();
    assert!(inlined.contains("Pair:Sum():int:this [accepted by log replay"), "{inlined}");
}

#[test]
fn a_broken_dump_is_refused_with_its_line() {
    let program = Program::named("escape.cs");
    let cases = [
        ("", "my dump.xml:1: it has no Method"),
        ("<Method>\n<Token>zz</Token>", "my dump.xml:2: `zz` is not a number"),
        ("<Method>\n<Inline>\n</FailedInline>", "my dump.xml:3: "),
        ("<Method>\n<Token>1</Token>", "the file ends inside a Method"),
    ];
    for (xml, message) in cases {
        let refusal = replay(&program, xml).unwrap_err();
        assert!(refusal.contains(message), "{refusal}");
    }
}

#[test]
fn explain_gives_each_candidates_fate_and_each_inlines_reason() {
    let program = Program::named("candidates.cs");
    let settings = "matching=delegate-type max_candidates=3 likelihood_split=ranked min_likelihood=20 max_guards=1";
    let explanation = explain(&program, "Program:Apply", settings);
    let expected = [
        ("57.1% Program:InInnerLoop", "[guarded"),
        ("28.6% Scaler:InLoop", "past max_guards"),
        ("14.3% Counter:Once", "below min_likelihood"),
        ("+ IL 7 Program:InInnerLoop", "x multiplier"),
    ];
    for (subject, reason) in expected {
        assert!(
            explanation.lines().any(|line| line.contains(subject) && line.contains(reason)),
            "{subject}\n{explanation}"
        );
    }
    assert!(explain(&program, "Program:Apply", "max_candidates=2").contains("more than max_candidates"));
}

/// Formatting a number asks a culture for its number format, through a method that can also give its date format.
#[test]
fn no_policy_changes_what_is_reachable_by_more_than_it_inlines() {
    let program = Program::from_text("System.Console.WriteLine($\"{args.Length - 7} of {args.Length + 9L:D3}\");");
    let whole = program.build("profile=none inline_policy=none").record().methods;
    assert!(!whole.iter().any(|it| it.method.contains("Calendar") || it.method.starts_with("System.Enum:")));

    for settings in ["inline_policy=default", "inline_policy=random", "profile=none", "profile=measured", ""] {
        let explanation = explain(&program, "*", settings);
        let compiled: HashSet<_> = explanation.lines().filter(|line| !line.starts_with(' ')).collect();
        let inlined = explanation.lines().filter_map(|line| line.trim_start().strip_prefix("+ IL "));
        let inlined: HashSet<_> =
            inlined.filter_map(|line| Some(line.split_once(' ')?.1.rsplit_once(" [")?.0)).collect();
        let bytes = |is_counted: &dyn Fn(&str) -> bool| -> u32 {
            whole.iter().filter(|it| is_counted(&it.method)).map(|it| it.code_bytes).sum()
        };
        let dropped = bytes(&|method| !compiled.contains(method) && !inlined.contains(method));
        let inlined = bytes(&|method| inlined.contains(method));
        assert!(
            dropped < inlined,
            "{settings}: it inlines {inlined} bytes, and {dropped} others are no longer reached"
        );
    }
}
