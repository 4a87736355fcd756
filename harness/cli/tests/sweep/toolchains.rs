//! The toolchain as an axis, and how the harness talks to pgoc.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::lab::{Lab, PLAIN, column};
use crate::nativeaot::LONE_LAMBDA;

/// Puts a script in place of pgoc, which logs each verb and then runs `before` and the real one.
fn with_logging_pgoc(lab: Lab, before: &str) -> Lab {
    let pgoc = Path::new(env!("CARGO_BIN_EXE_pgolab")).with_file_name("pgoc");
    let script =
        format!("#!/bin/bash\n# {:?}\necho \"$1\" >> \"$LAB/verbs\"\n{before}\nexec {pgoc:?} \"$@\"", lab.path(""));
    let lab = lab.with_file("logging", &script).with_file("verbs", "");
    fs::set_permissions(lab.path("logging"), fs::Permissions::from_mode(0o755)).unwrap();
    lab
}

#[test]
fn one_sweep_has_native_and_ryujit_cells() {
    let grid = "grid = { toolchain = ['native', 'ryujit'], profile = ['none', 'synthesized'] }";
    let lab = Lab::new(&format!("corpus = 'D.cs'\n{grid}"), "counts = false").with_file("D.cs", LONE_LAMBDA);
    let printed = lab.sweep(&[]).exited_with(0).stdout;
    assert!(printed.contains("Only cells on the baseline's back end can be recommended"), "{printed}");

    let summary = lab.csv("summary");
    assert_eq!(column(&summary, "toolchain"), ["native", "native", "native", "ryujit", "ryujit"]);
    assert_eq!(column(&summary, "backend"), column(&summary, "toolchain"));
    assert_eq!(column(&summary, "alloc_bytes")[3..], ["24.000000", "0.000000"]);
    let directions = lab.run(&["directions", "results/experiment"]).exited_with(0).stdout;
    assert!(directions.contains("ryujit faster") && directions.contains(" of 1 effects"), "{directions}");
}

#[test]
fn a_toolchain_has_its_own_pgoc_whose_cells_are_built_in_one_batch() {
    let experiment =
        "corpus = 'Plain.cs'\ntoolchains.mine.pgoc = 'logging'\ngrid = { toolchain = 'mine', seed = [1, 2, 3] }";
    let lab = Lab::new(&format!("{experiment}\nbaseline.toolchain = 'native'"), "counts = false");
    let lab = with_logging_pgoc(lab.with_file("Plain.cs", PLAIN), "");
    assert!(!lab.sweep(&[]).exited_with(0).stderr.contains("warning"));
    assert_eq!(fs::read_to_string(lab.path("verbs")).unwrap(), "--version\nbatch\n");

    let lab = with_logging_pgoc(lab, "[ $1 != batch ] || { echo 'out of order' >&2; exit 9; }");
    let stderr = lab.sweep(&[]).exited_with(0).stderr;
    assert!(stderr.contains("`pgoc batch` failed") && stderr.contains("out of order"), "{stderr}");
    assert_eq!(fs::read_to_string(lab.path("verbs")).unwrap(), "--version\nbatch\nbuild\nbuild\nbuild\n");
}
