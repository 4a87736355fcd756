//! `pgoc relink`. The conformance tests run a relinked copy of every program.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::program::{Program, pgoc, stdout, text};

const SOURCE: &str = "int length = -args.Length - 1;
    try { Console.WriteLine(new int[length].Length); } catch (OverflowException) { Console.WriteLine(Math.Sin(length)); }";

#[test]
fn a_layout_moves_the_methods_and_changes_nothing_else() {
    let program = Program::from_text(SOURCE);
    let binary = program.build("");
    let [first, again, second] = [1, 1, 2].map(|layout| binary.relinked(layout));
    assert!(first.bytes() == again.bytes() && first.bytes() != second.bytes());
    assert_eq!(first.listing("Program:"), binary.listing("Program:"));
    assert_eq!(first.relinked(3).output(), stdout(&mut program.on_coreclr()));

    let refusal =
        pgoc(["relink", "--layout", "1", "-o"]).arg(binary.file("out")).arg(&program.assembly).output().unwrap();
    assert!(refusal.status.code() == Some(2) && text(&refusal.stderr).contains("is no binary that"));
}

#[test]
fn a_damaged_binary_causes_no_panic() {
    let (whole, mut rng) = (Program::from_text(SOURCE).build("").bytes(), ChaCha8Rng::seed_from_u64(0));
    let refused = (0..300).filter(|_| {
        let mut bytes = whole.clone();
        // The headers, map and symbols are at its two ends.
        let places =
            [rng.random_range(0..600), bytes.len() - rng.random_range(1..800), rng.random_range(0..bytes.len())];
        places.into_iter().for_each(|place| bytes[place] = rng.random());
        pgoc_layout::relink(&bytes, 0).is_err()
    });
    assert!(refused.count() > 0);
}
