//! Builds the runtime as a small static executable, whose segments are copied into every compiled program.
//!
//! Cargo cannot yet build a dependency with settings of its own, so this runs `rustc` itself. The result is the same in
//! every profile, so a debug `pgoc` writes the same binaries as a release one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SETTINGS: &str = "--edition 2024 -C opt-level=3 -C codegen-units=1 -C panic=abort -C relocation-model=static \
                        -C force-frame-pointers=yes";

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let (abi, archive) = (out.join("libpgoc_abi.rlib"), out.join("libpgoc_runtime.a"));
    run(&mut rustc("abi", "rlib", &abi));
    run(rustc("runtime", "staticlib", &archive)
        .args(["-C", "lto", "--cfg", "freestanding", "--extern", "pgoc_abi", "-L"])
        .arg(&out));

    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    let options = "-Wl,--entry=pgo_main,--gc-sections,--gc-keep-exported,--strip-debug,--build-id=none,-z,norelro";
    run(Command::new(linker)
        .args(["-nostdlib", "-static", "-no-pie", options])
        .arg(archive)
        .arg("-o")
        .arg(out.join("runtime")));
}

fn rustc(name: &str, kind: &str, output: &Path) -> Command {
    println!("cargo::rerun-if-changed=../{name}/src");
    let mut command = Command::new(env::var_os("RUSTC").expect("cargo sets it"));
    command.args(SETTINGS.split_whitespace()).args(["--crate-name", &format!("pgoc_{name}"), "--crate-type", kind]);
    command.arg(format!("../{name}/src/lib.rs")).arg("-o").arg(output);
    command
}

fn run(command: &mut Command) {
    let status = command.status().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(status.success(), "{command:?} failed");
}
