//! The commands, their options and their files.

use std::fs;
use std::os::unix::fs::MetadataExt;

use pgoc_contract::record::{BatchJob, DirectCounts, SiteCount};

use crate::program::{Binary, Program, in_repository, pgoc, scratch, stdout, text};

const ECHO: &str = "Console.WriteLine(string.Join('|', args)); return args.Length;";

#[test]
fn run_passes_arguments_and_gives_the_exit_code() {
    let folder = scratch();
    let source = folder.path().join("My Echo, 2.CS");
    fs::write(&source, format!("\u{feff}{ECHO}\r\n")).unwrap();
    let output = pgoc(["run", "--stats"]).arg(&source).args(["--", "a b", "--set", "é"]).output().unwrap();
    assert_eq!((output.status.code(), text(&output.stdout).as_str()), (Some(3), "a b|--set|é\n"));
    assert!(text(&output.stderr).contains("Code bytes"));
}

#[test]
fn a_file_of_benchmarks_gets_a_driver_and_is_counted_as_in_a_sweep() {
    const SOURCE: &str = r#"public class Sums {
        readonly Func<int, int>[] steps = [x => x + 1, x => x * 2];
        readonly int start = int.Parse(File.ReadAllText("start.txt"));
        [Params(0, 1)] public int Step;
        [Benchmark] public int Apply() => steps[Step](start); }"#;
    let folder = scratch();
    let [source, counts, calls] = ["sums.cs", "counts.json", "calls.json"].map(|name| folder.path().join(name));
    fs::write(&source, SOURCE).unwrap();
    fs::write(folder.path().join("start.txt"), "21").unwrap();

    let binary = Binary::build(&source, "profile=measured");
    let listing = binary.output();
    assert!(listing.contains("   1  Sums.Apply(Step=1)\n") && listing.contains("`run NUMBER CALLS`"), "{listing}");
    assert!(stdout(binary.command().args(["check", "1"]).current_dir(&folder)).starts_with("returned 42 "));
    assert!(binary.sites_in("Sums:Apply").iter().any(|site| site.guesses.iter().filter(|it| it.guarded).count() == 2));

    stdout(
        pgoc(["count", "--set", "profile=none", "--set", "inline_policy=none", "-o"])
            .args([&counts, &source])
            .arg("--calls")
            .arg(&calls),
    );
    let direct: DirectCounts = serde_json::from_slice(&fs::read(calls).unwrap()).unwrap();
    let of_apply = direct.calls.iter().filter(|call| call.callee.starts_with("Sums:Apply"));
    assert_eq!([of_apply.map(|call| call.executions).sum(), direct.methods["Sums:Apply():int:this"]], [2 * 33; 2]);
    let sites: Vec<SiteCount> = serde_json::from_slice(&fs::read(counts).unwrap()).unwrap();
    assert_eq!(sites.iter().find(|site| site.method.starts_with("Sums:Apply")).unwrap().executions, 2 * 33);
}

#[test]
fn the_same_input_gives_the_same_bytes_whatever_is_recorded() {
    let program = Program::compile(&in_repository("corpora/conformance/core_collections_linq.cs"));
    let folder = scratch();
    let plain = folder.path().join("plain");
    stdout(pgoc(["build", "--jobs", "1"]).arg(&program.assembly).arg("-o").arg(&plain));
    assert!(fs::read(plain).unwrap() == program.build("").bytes());
}

#[test]
fn the_record_agrees_with_the_listing_and_the_xml() {
    let binary = Program::from_text(ECHO).build("");
    let (record, listing) = (binary.record(), binary.listing("*"));
    let sizes = listing.lines().filter_map(|line| line.strip_prefix("; ")?.strip_suffix(" bytes")?.parse::<u64>().ok());
    assert_eq!(sizes.sum::<u64>(), record.code_bytes);
    assert!(!listing.contains("(bad)"));
    assert_eq!(binary.inline_xml().matches("<Inline>").count() as u64, record.inlines);
}

#[test]
fn the_knob_page_is_what_the_table_gives() {
    let page = fs::read_to_string(in_repository("docs/reference/knobs.md")).unwrap();
    assert!(
        page == stdout(&mut pgoc(["knobs", "--markdown"])),
        "run `pgoc knobs --markdown > docs/reference/knobs.md`"
    );
}

#[test]
fn the_input_is_never_overwritten() {
    let folder = scratch();
    let source = folder.path().join("echo.cs");
    fs::write(&source, ECHO).unwrap();
    let output = pgoc(["build", "echo.cs", "-o", "./echo.cs"]).current_dir(&folder).output().unwrap();
    assert_eq!((output.status.code(), fs::read_to_string(source).unwrap().as_str()), (Some(2), ECHO));
}

#[test]
fn a_batch_gives_what_separate_builds_give() {
    let (program, folder) = (Program::named("flow.cs"), scratch());
    let cells = [
        "profile=none",
        "matching=flow",
        "matching=flow max_candidates=31",
        "matching=flow clone_budget=0",
        "matching=erased max_candidates=9 min_likelihood=0",
        "matching=flow inline_weight_loop=9",
        "profile=none",
    ];
    let job = |(number, cell): (usize, &&str)| BatchJob {
        settings: cell.split(' ').map(Into::into).collect(),
        folder: folder.path().join(number.to_string()),
        runs: None,
    };
    let jobs: Vec<_> = cells.iter().enumerate().map(job).collect();
    fs::write(folder.path().join("plan"), serde_json::to_vec(&jobs).unwrap()).unwrap();
    stdout(pgoc(["batch", "--plan", "plan"]).arg(&program.assembly).current_dir(&folder));

    let inode = |job: &BatchJob| job.folder.join(BatchJob::INLINE_XML).metadata().unwrap().ino();
    assert_eq!(inode(&jobs[1]), inode(&jobs[2]), "they have the same code");

    let decisions = |xml: &str| xml.lines().filter(|line| !line.contains("<JitTime>")).collect::<String>();
    for (cell, job) in cells.iter().zip(jobs).skip(1) {
        let (alone, read) = (program.build(cell), |name| fs::read(job.folder.join(name)).unwrap());
        assert!(read(BatchJob::BINARY) == alone.bytes(), "{cell}");
        assert!(read(BatchJob::RECORD) == fs::read(alone.file("record.json")).unwrap(), "{cell}");
        assert!(decisions(&text(&read(BatchJob::INLINE_XML))) == decisions(&alone.inline_xml()), "{cell}");
    }
}
