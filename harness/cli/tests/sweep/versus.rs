//! `pgolab versus`.

use crate::lab::{Lab, PLAIN};

const SUMS: &str = "public class Sums {
    [BenchmarkDotNet.Attributes.Benchmark] public long Loop() { long sum = 0; for (int i = 0; i < 500; i++) sum += i % 7; return sum; }
}";

/// Its second call prints something else, so it has no warmed-up time.
const COUNTER: &str = "class P { static int calls; static void Main() => System.Console.WriteLine(++calls); }";

#[test]
fn each_rival_gets_a_mean_and_what_it_cannot_warm_up_is_named() {
    let lab = Lab::new("corpus = '*.cs'", "").with_file("Sums.cs", SUMS).with_file("Plain.cs", PLAIN);
    let printed = lab.with_file("Counter.cs", COUNTER).run(&["versus"]).exited_with(0).stdout;
    for rival in ["optimized", "dynamic-pgo"] {
        let mean = printed.lines().find(|line| line.starts_with(&format!("Time over {rival}: "))).unwrap();
        assert!(mean.contains("of 2 benchmarks"), "{printed}");
        assert!(printed.contains(&format!("{rival} has no warmed-up time for Counter")), "{printed}");
    }
    assert!(printed.contains("hot method") && !printed.contains("Bytes of 0 "), "{printed}");
    assert!(printed.contains("Control: the baseline against itself"), "{printed}");
}
