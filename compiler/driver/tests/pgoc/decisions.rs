//! The ids of decisions, and `skip_decisions`.

use std::fs;
use std::sync::LazyLock;

use itertools::Itertools;
use pgoc_contract::decision::{CallCount, DecisionKind, DecisionRecord};
use pgoc_contract::record::{BatchJob, BuildRecord, SiteOutcome, SkipReason};

use crate::program::{Program, pgoc, scratch, stdout, text};

/// It prints nothing, which keeps the library out of its builds.
const SOURCE: &str = "
    using System.Runtime.CompilerServices;
    abstract class Shape { public abstract int Sides(); }
    class Square : Shape { public override int Sides() => 4; }
    class Triangle : Shape { public override int Sides() => 3; }
    static class Program {
        static int Twice(int x) => 2 * x;
        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Count(Shape shape) => shape.Sides();
        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Sum(Func<int, int> f) { int sum = 0; for (int i = 0; i < 5; i++) sum += f(i); return sum; }
        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Fold(Func<int, int> f) { int sum = 0; for (int i = 0; i < 500; i++) sum ^= f(i); return sum; }
        static int Main(string[] args) {
            if (args.Length > 0) return Twice(args.Length);
            return Count(new Square()) + Count(new Triangle()) + Sum(x => Twice(x)) + Fold(x => x & 1) + Fold(x => x & 2);
        }
    }";
const EXIT_CODE: i32 = 27;

static PROGRAM: LazyLock<Program> = LazyLock::new(|| Program::from_text(SOURCE));
static DECISIONS: LazyLock<Vec<DecisionRecord>> = LazyLock::new(|| build("").0.decisions);

/// Gives the record, with its decisions, and what pgoc wrote to stderr.
fn build(settings: &str) -> (BuildRecord, String) {
    let folder = scratch();
    let mut command = pgoc(["build", "--verify", "-o", "binary", "--record", "record.json", "--decisions"]);
    command.args(settings.split_whitespace().flat_map(|setting| ["--set", setting]));
    let output = command.arg(&PROGRAM.assembly).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    let status = std::process::Command::new(folder.path().join("binary")).status().unwrap();
    assert_eq!(status.code(), Some(EXIT_CODE));
    (serde_json::from_slice(&fs::read(folder.path().join("record.json")).unwrap()).unwrap(), text(&output.stderr))
}

#[track_caller]
fn decision(kind: DecisionKind, root: &str, target: &str) -> &'static DecisionRecord {
    let found = DECISIONS.iter().find(|it| it.kind == kind && it.root.contains(root) && it.target.contains(target));
    found.unwrap_or_else(|| panic!("no {kind} of {target} in {root}"))
}

fn skipping<'a>(decisions: impl IntoIterator<Item = &'a DecisionRecord>) -> String {
    format!("skip_decisions={}", decisions.into_iter().map(|it| it.id).join(","))
}

#[test]
fn a_decision_has_one_id_in_every_cell_and_names_what_it_lies_within() {
    assert!(DECISIONS.iter().map(|it| it.id).all_unique());
    let guard = decision(DecisionKind::Guard, "Program:Sum", "b__");
    let lambda = decision(DecisionKind::Inline, "Program:Sum", "b__");
    let twice = decision(DecisionKind::Inline, "Program:Sum", "Program:Twice");
    assert_eq!([guard.within, lambda.within, twice.within], [None, Some(guard.id), Some(lambda.id)]);
    assert_eq!(decision(DecisionKind::Hoist, "Program:Sum", "b__").within, Some(guard.id));

    let elsewhere = build("matching=delegate-type min_likelihood=0 min_confidence=0").0.decisions;
    assert_eq!(elsewhere.iter().find(|it| it.id == twice.id), Some(twice));
}

#[test]
fn each_kind_can_be_skipped_and_says_so() {
    let skipped = [
        decision(DecisionKind::Inline, "Program:Main", "Program:Twice"),
        decision(DecisionKind::Guard, "Program:Count", "Sides"),
        decision(DecisionKind::Hoist, "Program:Sum", "b__"),
        decision(DecisionKind::Clone, "Program:Main", "Program:Fold"),
    ];
    let (record, stderr) = build(&skipping(skipped));
    assert_eq!(stderr, "");
    let marked = record.decisions.iter().filter(|it| it.is_skipped).map(|it| it.id).sorted().collect_vec();
    assert_eq!(marked, skipped.iter().map(|it| it.id).sorted().collect_vec());

    let has_code = |name: &str| record.methods.iter().any(|it| it.method.starts_with(name));
    assert!(has_code("Program:Twice") && has_code("Square:Sides") && !has_code(&skipped[3].target));
    let site = record.sites.iter().find(|it| it.method.starts_with("Program:Count")).unwrap();
    assert_eq!(site.outcome, SiteOutcome::Skipped);
    assert_eq!(site.guesses.iter().map(|it| it.skipped).collect_vec(), [Some(SkipReason::SkipDecisions); 2]);

    let explained = stdout(pgoc(["explain", "--set", &skipping(skipped)]).arg(&PROGRAM.assembly));
    for DecisionRecord { id, .. } in skipped {
        let line = explained.lines().find(|line| line.ends_with(&id.to_string())).unwrap();
        assert!(line.contains("[skipped by skip_decisions"), "{line}");
    }
}

#[test]
fn an_id_that_matches_nothing_is_reported() {
    let stderr = build("skip_decisions=g000000000000").1;
    assert!(stderr.contains("no decision of this build: g000000000000"), "{stderr}");
}

#[test]
fn a_batch_that_skips_decisions_gives_what_separate_builds_give() {
    let unknown = (0..5000).map(|number| format!(",i{number:012x}")).join("");
    let cells = [
        "skip_decisions=".to_owned(),
        skipping([decision(DecisionKind::Guard, "Program:Sum", "b__")]),
        skipping([decision(DecisionKind::Guard, "Program:Sum", "b__")]) + &unknown,
        skipping([decision(DecisionKind::Hoist, "Program:Sum", "b__")]),
        skipping(DECISIONS.iter()),
    ];
    let folder = scratch();
    let job = |(number, cell): (usize, &String)| BatchJob {
        settings: vec![cell.clone()],
        folder: folder.path().join(number.to_string()),
        runs: None,
    };
    let jobs = cells.iter().enumerate().map(job).collect_vec();
    fs::write(folder.path().join("plan"), serde_json::to_vec(&jobs).unwrap()).unwrap();
    stdout(pgoc(["batch", "--plan", "plan"]).arg(&PROGRAM.assembly).current_dir(&folder));

    let read = |job: &BatchJob, name| fs::read(job.folder.join(name)).unwrap();
    assert_eq!(jobs.iter().map(|job| read(job, BatchJob::BINARY)).unique().count(), 4);
    for (number, (cell, job)) in cells.iter().zip(&jobs).enumerate().skip(1) {
        let alone = PROGRAM.build(cell);
        assert!(read(job, BatchJob::BINARY) == alone.bytes(), "{number}");
        assert!(read(job, BatchJob::RECORD) == fs::read(alone.file("record.json")).unwrap(), "{number}");
    }
}

#[test]
fn coverage_counts_the_calls_that_run() {
    let folder = scratch();
    stdout(pgoc(["coverage", "-o", "calls.json"]).arg(&PROGRAM.assembly).current_dir(&folder));
    let [calls]: [Vec<CallCount>; 1] =
        serde_json::from_slice(&fs::read(folder.path().join("calls.json")).unwrap()).unwrap();
    let executions = |root| {
        let DecisionRecord { source_method, il_offset, .. } = decision(DecisionKind::Inline, root, "Program:Twice");
        calls.iter().find(|it| (&it.source_method, it.il_offset) == (source_method, *il_offset)).map(|it| it.executions)
    };
    assert_eq!(["Program:Sum", "Program:Main"].map(executions), [Some(5), None]);
}
