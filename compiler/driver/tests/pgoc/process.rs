//! A compiled program as a process: what it is given, and how it ends.

use std::fs;
use std::process::{Command, Output};
use std::sync::LazyLock;

use itertools::Itertools;

use crate::program::{Program, scratch, text};

/// Its bytes, since a static's folder would never be removed.
static ENDINGS: LazyLock<Vec<u8>> = LazyLock::new(|| Program::named("endings.cs").build("").bytes());

/// Runs a shell command in a folder that holds `endings`. The shell writes the executable, because a file that this
/// process has open for writing leaks to the children of other tests, and then cannot be run.
fn run(script: &str) -> Output {
    let folder = scratch();
    fs::write(folder.path().join("bytes"), &*ENDINGS).unwrap();
    let script = format!("ulimit -c 0; install bytes endings && {script}");
    Command::new("sh").args(["-c", &script]).current_dir(&folder).output().unwrap()
}

#[track_caller]
fn check(script: &str, code: i32, stdout: &str, in_stderr: &str) {
    let output = run(&format!("{script}; exit $?"));
    assert_eq!((output.status.code(), text(&output.stdout).as_str()), (Some(code), stdout));
    assert!(text(&output.stderr).contains(in_stderr), "{}", text(&output.stderr));
}

/// As a shell reports `SIGABRT`, with which CoreCLR ends too.
const ABORTED: i32 = 134;

#[test]
fn main_gets_arguments_input_files_and_variables_and_gives_the_exit_code() {
    let files = r"printf '\357\273\277caf\303\251' > 'my notes.txt'";
    let script = format!(r"{files}; printf 'one\r\ntwo' | GREETING=hello ./endings copy 'my notes.txt'");
    check(&script, 42, "CAFÉ\n[one]\n[two]\nexiting with 42\n", "hello");
}

#[test]
fn exit_raises_its_event_and_runs_no_finally() {
    check("./endings exit", 7, "exiting\n", "");
}

#[test]
fn an_unhandled_exception_gives_its_type_and_message() {
    let message = "Unhandled exception. System.InvalidOperationException: outer\n ---> System.FormatException: inner";
    check("./endings throw", ABORTED, "told of System.InvalidOperationException\n", message);
    check("./endings null", ABORTED, "", "System.NullReferenceException: Object reference not set");
}

#[test]
fn stack_overflow_ends_with_a_message() {
    check("./endings recurse", ABORTED, "", "Stack overflow.");
}

#[test]
fn exhausted_memory_ends_with_a_message_unless_one_array_is_to_blame() {
    check("PGOC_HEAP_MB=32 ./endings hoard", ABORTED, "", "Out of memory.");
    check("PGOC_HEAP_MB=32 ./endings too-large", 3, "", "");
}

#[test]
fn a_trap_in_the_library_names_itself() {
    check("./endings trap", 2, "before\n", "pgoc: the program reached unsupported code: ");
}

#[test]
fn ten_gigabytes_of_garbage_need_little_memory() {
    let figures = text(&run("./endings churn").stdout);
    let (allocated, alive, resident) =
        figures.split_whitespace().map(|it| it.parse::<u64>().unwrap()).collect_tuple().unwrap();
    assert!(allocated >= 10_000_000_000 && alive >= 20_000_000 && resident < 200_000_000, "{figures}");
}
