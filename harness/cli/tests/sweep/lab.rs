//! A folder to sweep in, and ways to read what comes out.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::thread;
use std::time::{Duration, Instant};

use polars::prelude::DataFrame;
use polars_io::prelude::{ParquetReader, SerReader};
use tempfile::TempDir;

pub const PLAIN: &str = include_str!("../programs/Plain.cs");

const PGOLAB: &str = env!("CARGO_BIN_EXE_pgolab");

pub type Row = HashMap<String, String>;

pub struct Lab {
    home: TempDir,
}

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Lab {
    /// `measurement` adds to a `[measurement]` table that keeps the timing as brief as it can be.
    pub fn new(experiment: &str, measurement: &str) -> Self {
        let lab = Self { home: TempDir::with_prefix("pgolab test, ").unwrap() };
        let long_runs = if measurement.contains("long_run_ms") { "" } else { "long_run_ms = 2\n" };
        let experiment = format!("{experiment}\n[measurement]\npairs = 6\nsample_ms = 0.5\n{long_runs}{measurement}");
        lab.with_file("experiment.toml", &experiment)
    }

    pub fn with_file(self, name: &str, text: &str) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    /// Puts a script around `pgoc build`, for `--pgoc wrapper` to use. It has the value of the `seed` knob as `$seed`.
    /// It can call `build` for the real thing, or `run_instead SCRIPT` for a binary that has the real one as `$real`.
    pub fn with_wrapper(self, script: &str) -> Self {
        let pgoc = Path::new(PGOLAB).with_file_name("pgoc");
        let prelude = include_str!("wrapper.sh").replace("PGOC", pgoc.to_str().unwrap());
        // The cache knows a compiler by its bytes, and cannot see what a script calls.
        let salt = self.home.path().display().to_string();
        let lab = self.with_file("wrapper", &format!("{prelude}# {salt}\n{script}"));
        fs::set_permissions(lab.path("wrapper"), fs::Permissions::from_mode(0o755)).unwrap();
        lab
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.pgolab(&[&["sweep"], arguments].concat())
    }

    pub fn pgolab(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(PGOLAB);
        command.args(arguments).current_dir(self.home.path()).env("LAB", self.home.path());
        // Labs share one cache, as a user's sweeps do.
        command.env("PGOLAB_CACHE", Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache"));
        command
    }

    pub fn sweep(&self, arguments: &[&str]) -> Outcome {
        self.run(&[&["sweep"], arguments].concat())
    }

    /// Any command of `pgolab`.
    pub fn run(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.pgolab(arguments))
    }

    /// A file in the default results folder.
    pub fn result(&self, name: &str) -> PathBuf {
        self.path("results/experiment").join(name)
    }

    pub fn csv(&self, table: &str) -> Vec<Row> {
        parse_csv(&fs::read_to_string(self.result(&format!("{table}.csv"))).unwrap())
    }

    pub fn parquet(&self, table: &str) -> DataFrame {
        ParquetReader::new(File::open(self.result(&format!("{table}.parquet"))).unwrap()).finish().unwrap()
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), stdout, stderr }
    }
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    #[track_caller]
    pub fn exited_with(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.stderr, self.stdout);
        self
    }
}

/// Fails the test, rather than hang it, if `is_done` never holds.
#[track_caller]
pub fn wait_until(mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !is_done() {
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

pub fn parse_csv(text: &str) -> Vec<Row> {
    csv::Reader::from_reader(text.as_bytes()).into_deserialize().map(Result::unwrap).collect()
}

pub fn column<'a>(rows: &'a [Row], name: &str) -> Vec<&'a str> {
    rows.iter().map(|row| row[name].as_str()).collect()
}

pub fn number(row: &Row, name: &str) -> f64 {
    row[name].parse().unwrap()
}
