//! `pgolab diff --benchmark`, and the counts of direct calls that it rests on.

use itertools::Itertools;

use crate::lab::Lab;

/// A counted run makes 32 calls of a benchmark.
const SOURCE: &str = "using System.Runtime.CompilerServices;
    public class Calls {
        Func<int, int> step = x => x + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] int Busy(int x) => step(x);
        [MethodImpl(MethodImplOptions.NoInlining)] int Idle(int x) => step(step(step(x)));
        static int Mix(int x) => (x * 31 + (x >> 3)) ^ (x * 17 + (x >> 5)) ^ 9;
        [Benchmark, MethodImpl(MethodImplOptions.NoInlining)]
        public int Loop() { int sum = 0; for (int i = 0; i < 10; i++) sum = Mix(Busy(sum)); return sum; }
        [Benchmark] public int Other() => Idle(1);
    }";

#[test]
fn a_diff_ranks_what_ran_whether_or_not_the_results_have_counts() {
    let cells = "corpus = 'C.cs'\nbaseline = { profile = 'none', inline_max_il = 16 }\ncells.head = {}";
    let lab = Lab::new(cells, "").with_file("C.cs", SOURCE);
    lab.sweep(&["--csv"]).exited_with(0);
    let diff = |results, rest: &[&str]| {
        let stdout = lab.run(&[&["diff", results, "--benchmark", "Loop"], rest].concat()).exited_with(0).stdout;
        stdout.lines().skip(2).map(|line| line.split_whitespace().join(" ")).join("\n")
    };

    let counted = diff("results/experiment", &[]);
    for row in [
        "\n32 640 -> 320 0 0 ",
        "\n320 0 0 -> 320 320 -> 0 ",
        "\n0 -> 320 320 -> 0 delegate call at C.cs:4, IL 7 of Calls:Busy(",
        "\n320 -> 0 Calls:Mix(int):int at C.cs:8, IL 13 of Calls:Loop():int:this: too many il bytes",
    ] {
        assert!(counted.contains(row), "{row} in {counted}");
    }
    assert!(!counted.contains("Idle") && !diff("results/experiment", &["--method", "Calls:"]).contains("Idle"));

    let calls = lab.csv("calls");
    let of_mix = calls.iter().filter(|row| row["callee"].starts_with("Calls:Mix("));
    assert_eq!(of_mix.map(|row| [&row["executions"], &row["line"]]).collect_vec(), [["320", "8"]]);

    let sides = ["--base-set", "profile=none", "--base-set", "inline_max_il=16"];
    lab.run(&[&["gate", "--metrics", "result", "--out", "gated"], &sides[..]].concat()).exited_with(0);
    assert_eq!(diff("gated", &[]), counted);
}
