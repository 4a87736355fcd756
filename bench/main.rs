//! Criterion's part of `make bench`.

mod allocator;
mod phases;

use std::path::Path;

use criterion::{criterion_group, criterion_main};
use pgoc::Input;
use pgoc_sdk::Sdk;

/// As in pgoc itself.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Compiles a C# file, named from this folder.
fn prepare(source: &str) -> (Sdk, Input) {
    let sdk = Sdk::find().unwrap();
    let input = Input::prepare(&sdk, &Path::new(env!("CARGO_MANIFEST_DIR")).join(source)).unwrap();
    (sdk, input)
}

criterion_group!(benches, phases::measure, allocator::measure);
criterion_main!(benches);
