//! The compiler's phases, on a LINQ program.

use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use pgoc::Compiler;
use pgoc_contract::Knobs;

pub fn measure(criterion: &mut Criterion) {
    let ((sdk, input), knobs) = (crate::prepare("../corpora/linq/text_search.cs"), Knobs::default());
    let scan = || Compiler::new(&sdk, &input, &Knobs::default(), false).unwrap();
    let mut group = criterion.benchmark_group("phases");
    // Each scan's types are never freed, so the rounds are few.
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    group.warm_up_time(Duration::from_millis(1)).measurement_time(Duration::from_secs(1));

    group.bench_function("load", |bencher| bencher.iter(|| pgoc::load_framework(&sdk).unwrap()));
    group.bench_function("load and scan", |bencher| bencher.iter_with_large_drop(scan));
    let mut after = |name: &str, before: &dyn Fn() -> Compiler, phase: &dyn Fn(&Compiler)| {
        let once = |_| {
            let (compiler, start) = (before(), Instant::now());
            phase(&compiler);
            start.elapsed()
        };
        group.bench_function(name, |bencher| bencher.iter_custom(|rounds| (0..rounds).map(once).sum()));
    };
    let optimize = |compiler: &Compiler| _ = compiler.optimize(&knobs).unwrap();
    let build = |compiler: &Compiler| _ = compiler.build(&knobs).unwrap();
    let having_done = |earlier: &dyn Fn(&Compiler)| {
        let compiler = scan().for_many_builds();
        earlier(&compiler);
        compiler
    };
    after("profile and inline", &scan, &optimize);
    after("generate and link", &|| having_done(&optimize), &build);
    let other = Knobs::from_assignments(["max_candidates=3"]).unwrap();
    after("a further cell", &|| having_done(&build), &|compiler| _ = compiler.build(&other).unwrap());

    let binary = scan().build(&knobs).unwrap().executable.bytes;
    group.bench_function("relink", |bencher| bencher.iter(|| pgoc_layout::relink(&binary, 1).unwrap()));
}
