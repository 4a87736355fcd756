//! `pgolab bisect`, on the metrics that have no noise.

use std::fs;

use crate::lab::Lab;

/// `Wrap`'s object is allocated unless `Wrap` is inlined, and its 20 or so IL bytes are too many for the head.
const ALLOCATES: &str = "
    public class Holder { public int Value; }
    public class Boxes {
        int seed = 3;
        static Holder Wrap(int x) => new Holder { Value = x * 3 + (x >> 1) + (x ^ 5) + 7 };
        static int Mix(int x) => (x * 31 + (x >> 3)) ^ (x * 17 + (x >> 5)) ^ 9;
        [Benchmark] public int Read() => Mix(Wrap(Mix(seed)).Value);
        [Benchmark] public int Other() => Mix(seed);
    }";

const SMALL: &str = "
    static class Program {
        static int Twice(int x) => 2 * x;
        static int Next(int x) => x + 1;
        static int Main(string[] args) => Next(Twice(Next(args.Length)));
    }";

#[test]
fn an_allocation_is_laid_to_the_inline_that_only_the_base_makes() {
    let experiment = "corpus = 'B.cs'\n[grid]\nprofile = 'none'\ninline_max_il = [16]";
    let lab = Lab::new(experiment, "counts = false").with_file("B.cs", ALLOCATES);
    lab.sweep(&[]).exited_with(0);
    let journal = || ["builds", "samples"].map(|it| fs::read(lab.result(&format!("journal/{it}.csv"))).unwrap());
    let before = journal();
    let bisect = |benchmark| {
        let cells = ["bisect", "results/experiment", "--head", "inline_max_il=16"];
        lab.run(&[&cells[..], &["--metric", "allocation", "--benchmark", benchmark]].concat())
    };

    let answer = bisect("Read").exited_with(0).stdout;
    for part in ["0 in the base, 24 in the head", "100% of the difference", "target    Boxes:Wrap(", "give the base"] {
        assert!(answer.contains(part), "{answer}");
    }
    assert!(bisect("Other").exited_with(3).stdout.contains("There is no difference"));
    assert!(bisect("Boxes").exited_with(2).stderr.contains("matches 2 benchmarks"));
    assert!(journal() == before);
}

#[test]
fn a_planted_miscompile_is_found_by_result() {
    // With `seed=1`, the program goes wrong if `Twice` has no code of its own.
    let fault = r#"build
        if [ $seed = 1 ] && ! grep -q Program:Twice "${output%/*}/record.json"; then
            printf '#!/bin/sh\nexit 9\n' > "$output"
        fi"#;
    let lab = Lab::new("corpus = 'S.cs'\n[baseline]\n[grid]\nseed = 1", "counts = false");
    let lab = lab.with_file("S.cs", SMALL).with_wrapper(fault);
    lab.sweep(&["--pgoc", "wrapper"]).exited_with(4);
    let cells = ["bisect", "results/experiment", "--head", "seed=1", "--benchmark", "S"];
    let answer = lab.run(&[&cells[..], &["--metric", "result", "--pgoc", "wrapper"]].concat()).exited_with(0).stdout;
    for part in ["The head fails: wrong-output", "1 of the head's", "target    Program:Twice(", "skip_decisions=i"] {
        assert!(answer.contains(part), "{answer}");
    }
}

#[test]
fn what_no_decision_can_explain_is_said_to_be_so() {
    let cells = "[baseline]\n[grid]\nrotate_loops = [false]\nmode = ['aot', 'interp']";
    let source = "int sum = 1; for (int i = 0; i < args.Length + 9; i++) sum = sum * 3 % 101; return sum;";
    let lab = Lab::new(&format!("corpus = 'L.cs'\n{cells}"), "counts = false").with_file("L.cs", source);
    lab.sweep(&[]).exited_with(0);
    let bisect =
        |head| lab.run(&["bisect", "results/experiment", "--benchmark", "L", "--metric", "code-size", "--head", head]);
    let answer = bisect("mode=aot,rotate_loops=false").exited_with(3).stdout;
    assert!(answer.contains("not in inline, guard, clone or hoist decisions"), "{answer}");
    assert!(bisect("mode=interp").exited_with(2).stderr.contains("bisect needs mode=aot"));
}
