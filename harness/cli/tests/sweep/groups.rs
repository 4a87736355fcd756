//! Groups of benchmarks, the confirmation of a winner, and other ways to look at a finished sweep.

use std::fs;

use itertools::Itertools;

use crate::lab::{Lab, column, number, parse_csv};

const RESULTS: &str = "results/experiment";

/// `Sum` is many times as fast once its calls are inlined, so that some cell is sure to win.
const SOURCE: &str = r#"
    [BenchmarkCategory("Other <b>")]
    public class Work {
        int seed = 3;
        static int Round(int x) => x * 3 + 1;
        [Benchmark, BenchmarkCategory("Main")]
        public int Sum() {
            int sum = seed;
            for (int i = 0; i < 100; i++) sum += Wrap(Same(Same(Same(i))));
            return sum;
        }
        static int Wrap(int x) => Same(Same(Same(Same(x))));
        static int Same(int x) => x;
        [Benchmark, Arguments(1), Arguments(2)] public int Plain(int x) => Round(x);
    }"#;

pub fn lab_with_a_winner() -> Lab {
    let experiment =
        "corpus = 'W.cs'\nbaseline.inline_policy = 'none'\ngrid = { inline_policy = 'default', seed = [1, 2] }";
    let lab = Lab::new(experiment, "counts = false").with_file("W.cs", SOURCE);
    let text = fs::read_to_string(lab.path("experiment.toml")).unwrap();
    lab.with_file("experiment.toml", &text.replace("pairs = 6", "pairs = 16"))
}

#[test]
fn categories_are_groups_and_the_winner_is_confirmed_in_the_first() {
    let lab = lab_with_a_winner();
    let stdout = lab.sweep(&[]).exited_with(0).stdout;
    assert!(
        stdout.starts_with("Toolchain: pgoc ") && stdout.contains("Main has 1, Other <b> has 2; Main decides"),
        "{stdout}"
    );
    assert!(stdout.contains("and then timed afresh") && stdout.contains("seed changed no binary"), "{stdout}");

    let summary = lab.csv("summary");
    assert_eq!(column(&summary, "group").into_iter().dedup_with_count().collect_vec(), [(3, "Main"), (6, "Other <b>")]);
    assert_eq!(number(&lab.csv("cells")[0], "time_ratio"), number(&summary[1], "time_ratio"));
    assert_eq!(lab.csv("groups").len(), 6);
    let fresh = parse_csv(&fs::read_to_string(lab.result("confirmation/journal/samples.csv")).unwrap());
    assert_eq!(column(&fresh, "benchmark").into_iter().unique().collect_vec(), ["W:Work.Sum"]);

    markdown_keeps_names_as_text(&lab);
    a_view_changes_no_table(&lab);
}

fn markdown_keeps_names_as_text(lab: &Lab) {
    let markdown = lab.run(&["report", RESULTS, "--markdown", "-"]).exited_with(0).stdout;
    assert!(
        markdown.starts_with("### pgolab sweep experiment\n\n- Toolchain: ") && !markdown.contains("<b>"),
        "{markdown}"
    );
    assert!(markdown.split("<details>").next().unwrap().lines().count() < 30, "{markdown}");
    for _ in 0..2 {
        lab.run(&["report", RESULTS, "--markdown", "answer.md"]).exited_with(0);
    }
    assert_eq!(fs::read_to_string(lab.path("answer.md")).unwrap(), markdown);
    assert!(lab.run(&["report", RESULTS, "--markdown", "W.cs"]).exited_with(2).stderr.contains("is no earlier output"));
}

fn a_view_changes_no_table(lab: &Lab) {
    let stored = || ["cells.csv", "report.html", "journal/samples.csv"].map(|name| fs::read(lab.result(name)).unwrap());
    let before = stored();
    let view = lab.run(&["report", RESULTS, "--baseline", "seed=2", "--filter", "plain"]).exited_with(0).stdout;
    assert!(view.contains("Corpus: 2 benchmarks") && view.contains("Baseline: seed=2,"), "{view}");
    assert_eq!(view.lines().filter(|row| row.contains("0.0%") && row.contains("same code  ")).count(), 2, "{view}");
    assert!(stored() == before && lab.result("view.html").is_file());
    assert!(
        lab.run(&["report", RESULTS, "--filter", "nothing"]).exited_with(2).stderr.contains("matches no benchmark")
    );
}
