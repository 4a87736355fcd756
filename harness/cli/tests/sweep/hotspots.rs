//! `pgolab hotspots`, on programs whose shares of time are known.

use std::fs;

use crate::lab::Lab;

const SHARES: &str = include_str!("../programs/Shares.cs");

fn hotspots(lab: &Lab, arguments: &[&str]) -> String {
    lab.run(&[&["hotspots", "results/experiment", "--seconds", "1"], arguments].concat()).exited_with(0).stdout
}

/// The first figure of a row in the table of compiled methods.
#[track_caller]
fn share(text: &str, method: &str) -> f64 {
    let table = text.split("\n\n").find(|it| it.starts_with("In each compiled method")).expect(text);
    let row = table.lines().find(|row| row.contains(method)).expect(text);
    row.trim().split('%').next().unwrap().parse().unwrap()
}

#[track_caller]
fn assert_three_to_one(text: &str) {
    let (large, small) = (share(text, "Large("), share(text, "Small("));
    assert!((60.0..90.0).contains(&(100.0 * large / (large + small))) && !text.contains("Untimed"), "{text}");
}

#[test]
fn time_goes_to_the_methods_the_inlines_and_the_lines_that_take_it() {
    let plain = "long sum = 0; for (int i = 0; i < 300; i++) sum += new Shares().Steady(); return (int)(sum & 1);";
    let plain = SHARES
        .replace("[Benchmark]", "")
        .replace("[IterationSetup(Target = nameof(WithSetUp))]", "")
        .replace("// Every", &format!("{plain} //"));
    let cells = "corpus = '*.cs'\ncells.called = { inline_policy = 'none' }\ncells.jit = { toolchain = 'ryujit', profile = 'none' }";
    let lab = Lab::new(cells, "counts = false").with_file("S.cs", SHARES).with_file("Plain.cs", &plain);
    lab.sweep(&[]).exited_with(0);

    let steady = hotspots(&lab, &["--benchmark", "Steady"]);
    assert_three_to_one(&steady);
    assert!(steady.contains("inlined: Shares:Churn(") && steady.contains("S.cs:11\n"), "{steady}");
    let graph = fs::read_to_string(lab.path("hotspots.svg")).unwrap();
    assert!(
        graph.contains(">Shares:Large<") && graph.contains("(inlined)") && !graph.contains("Pgolab.Driver"),
        "{graph}"
    );

    for arguments in [["WithSetUp", "baseline"], ["Plain", "baseline"], ["Steady", "jit"], ["Plain", "jit"]] {
        assert_three_to_one(&hotspots(&lab, &["--benchmark", arguments[0], "--head", arguments[1]]));
    }

    let difference = hotspots(&lab, &["--benchmark", "Steady", "--base", "baseline", "--head", "called"]);
    assert_eq!(share(&difference, "  Shares:Churn("), 0.0, "{difference}");
    assert!(difference.contains("The head's time differs") && share(&difference, "Large(") > 50.0, "{difference}");

    let onto_source = lab.run(&["hotspots", "results/experiment", "--benchmark", "Steady", "-o", "S.cs"]);
    assert!(onto_source.exited_with(2).stderr.contains("is no earlier output"));
}
