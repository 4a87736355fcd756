//! `pgolab history`, with real git, Cargo and binaries. The engine's own tests plant steps in time.

use std::fs;

use itertools::Itertools;

use crate::lab::{Lab, Outcome, PLAIN, column, parse_csv};
use crate::repository::commit_compiler;

const OUT: &str = "results/experiment-history";

fn read(lab: &Lab, name: &str) -> String {
    fs::read_to_string(lab.path(OUT).join(name)).unwrap()
}

#[test]
fn a_step_is_laid_to_its_commit_past_one_that_does_not_build() {
    let lab = Lab::new("corpus = 'Plain.cs'", "counts = false").with_file("Plain.cs", PLAIN);
    let run = |arguments: &[&str]| Outcome::of(lab.pgolab(arguments).env("PGOLAB_CACHE", lab.path("cache")));
    let first = ["seed=1", "seed=2", "\""].map(|setting| commit_compiler(&lab, setting));
    let stdout = run(&["history", "--revs", "HEAD~2.."]).exited_with(0).stdout;
    assert!(stdout.contains(&format!("{} is broken", first[2])) && stdout.contains("There is no step"), "{stdout}");

    let larger = "inline_always_il=100";
    let later = ["seed=3", "seed=4", larger, larger].map(|setting| commit_compiler(&lab, setting));
    let outcome = run(&["history", "--revs", "HEAD~1..HEAD", "--first", "2"]).exited_with(0);
    assert!(!outcome.stderr.contains(&first[1]), "{}", outcome.stderr);
    let steps = parse_csv(&read(&lab, "steps.csv"));
    let sizes = steps.iter().filter(|row| row["metric"] == "code-size").collect_vec();
    assert!(sizes.len() == 1 && sizes[0]["base"] == later[1] && sizes[0]["commit"].starts_with(&later[2]), "{steps:?}");

    // Each of the two binaries has six pairs.
    assert_eq!(parse_csv(&read(&lab, "journal/samples.csv")).len(), 2 * 12);
    let page = read(&lab, "report.html");
    assert!(page.contains(r##"href="#step-0""##) && page.contains("Top regressions") && !page.contains("<b>"));
    assert!(
        run(&["diff", OUT, "--base", &later[1], "--head", &later[2]]).exited_with(0).stdout.contains("Top regressions")
    );
    run(&["report", OUT]).exited_with(0);
    assert_eq!(read(&lab, "report.html"), page);

    for (arguments, complaint) in [
        (["--revs", "HEAD"], "is no range"),
        (["--revs", "HEAD..HEAD~1"], "is not among the first parents"),
        (["--toolchains", "native"], "of revisions or of toolchains"),
    ] {
        let stderr = run(&[&["history"], &arguments[..]].concat()).exited_with(2).stderr;
        assert!(stderr.contains(complaint), "{stderr}");
    }
    fs::write(lab.path("Plain.cs"), format!("{PLAIN}\nclass Added;")).unwrap();
    assert!(run(&["history", "--revs", "HEAD~1.."]).exited_with(2).stderr.contains("cannot add to"));
}

#[test]
fn a_toolchain_that_goes_wrong_is_a_step_and_one_that_has_changed_is_refused() {
    let toolchains = "toolchains = { monday = {}, tuesday = { pgoc = 'wrapper' }, wednesday = {} }";
    let lab = Lab::new(&format!("corpus = 'Plain.cs'\n{toolchains}"), "counts = false").with_file("Plain.cs", PLAIN);
    let lab = lab.with_wrapper("run_instead 'exit 9'");
    lab.run(&["history", "--toolchains", "Monday, tuesday"]).exited_with(0);
    lab.run(&["history", "--toolchains", "wednesday"]).exited_with(0);
    let steps = parse_csv(&read(&lab, "steps.csv"));
    assert_eq!([column(&steps, "head"), column(&steps, "status")], [["tuesday", "wednesday"], ["wrong-output", "ok"]]);

    let lab = lab.with_wrapper("build");
    assert!(lab.run(&["history", "--toolchains", "tuesday"]).exited_with(2).stderr.contains("has changed since"));
}
