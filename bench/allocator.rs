//! The allocator and the collector, for each allocation, in a real binary.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use criterion::Criterion;
use pgoc::Compiler;
use pgoc_contract::Knobs;

/// As Allocations.cs names them.
const PATTERNS: [&str; 5] = ["object", "small array", "string", "large array", "survivor"];

pub fn measure(criterion: &mut Criterion) {
    let ((sdk, input), folder) = (crate::prepare("Allocations.cs"), tempfile::tempdir().unwrap());
    let (binary, compiler) =
        (folder.path().join("allocations"), Compiler::new(&sdk, &input, &Knobs::default(), false).unwrap());
    fs::write(&binary, compiler.build(&Knobs::default()).unwrap().executable.bytes).unwrap();
    fs::set_permissions(&binary, Permissions::from_mode(0o755)).unwrap();

    let mut group = criterion.benchmark_group("allocator");
    group.sample_size(20).warm_up_time(Duration::from_millis(300)).measurement_time(Duration::from_secs(2));
    for pattern in PATTERNS {
        let run = |count: u64| {
            let printed = Command::new(&binary).args([pattern, &count.to_string()]).output().unwrap().stdout;
            Duration::from_nanos(String::from_utf8(printed).unwrap().parse().unwrap())
        };
        group.bench_function(pattern, |bencher| bencher.iter_custom(run));
    }
}
