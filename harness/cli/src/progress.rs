//! Progress on stderr: a bar on a terminal, and an occasional plain line anywhere else or with NO_COLOR.

use std::collections::HashSet;
use std::env;
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{FormattedDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use pgoc_contract::terminal::printable;
use pgolab_model::Progress;

const TEMPLATE: &str = "{prefix:<18} {wide_bar} {pos:>5}/{len:<5} {elapsed_precise} elapsed, {eta_precise} left";
/// For a phase with a few long steps, from which no time left can be told.
const DESCRIBED_TEMPLATE: &str = "{pos}/{len} done in {elapsed_precise}: {wide_msg}";
const BETWEEN_PLAIN_LINES: Duration = Duration::from_secs(15);

pub struct StderrProgress {
    /// It keeps count and estimates the time left even while it is hidden.
    bar: ProgressBar,
    last_plain_line: Mutex<Instant>,
    /// Each stage of a search meets the same failures.
    warnings: Mutex<HashSet<String>>,
}

impl StderrProgress {
    pub fn new() -> Self {
        let bar = ProgressBar::no_length().with_style(style(TEMPLATE)).with_finish(ProgressFinish::AndClear);
        if env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        Self { bar, last_plain_line: Mutex::new(Instant::now()), warnings: Mutex::default() }
    }

    /// A sweep is not worth losing to a closed stderr.
    pub fn print(&self, line: &str) {
        self.bar.suspend(|| writeln!(io::stderr(), "{}", printable(line)).ok());
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the template is valid")
}

// The bar is redrawn only between steps. A ticking thread would compete with the timed processes.
impl Progress for StderrProgress {
    fn begin(&self, phase: &str, steps: usize) {
        self.bar.set_style(style(TEMPLATE));
        self.bar.reset();
        self.bar.set_message("");
        self.bar.set_length(steps as u64);
        self.bar.set_prefix(phase.to_owned());
    }

    fn step(&self) {
        let mut last_plain_line = self.last_plain_line.lock().expect("printing does not panic");
        self.bar.inc(1);
        let (phase, done, steps) = (self.bar.prefix(), self.bar.position(), self.bar.length().unwrap_or_default());
        let is_described = !self.bar.message().is_empty();
        if done == steps {
            self.print(&format!("{phase}: {steps} done in {}", FormattedDuration(self.bar.elapsed())));
            *last_plain_line = Instant::now();
        } else if self.bar.is_hidden() && !is_described && last_plain_line.elapsed() >= BETWEEN_PLAIN_LINES {
            self.print(&format!("{phase}: {done} of {steps}, {} left", FormattedDuration(self.bar.eta())));
            *last_plain_line = Instant::now();
        }
    }

    fn describe(&self, activity: &str) {
        let mut last_plain_line = self.last_plain_line.lock().expect("printing does not panic");
        self.bar.set_style(style(DESCRIBED_TEMPLATE));
        self.bar.set_message(printable(activity));
        if self.bar.is_hidden() && last_plain_line.elapsed() >= BETWEEN_PLAIN_LINES {
            let (phase, done, steps) = (self.bar.prefix(), self.bar.position(), self.bar.length().unwrap_or_default());
            self.print(&format!("{phase}: {done} of {steps} done, {activity}"));
            *last_plain_line = Instant::now();
        }
    }

    fn tell(&self, news: &str) {
        self.print(news);
    }

    fn warn(&self, message: &str) {
        if self.warnings.lock().expect("inserting does not panic").insert(message.into()) {
            self.print(&format!("warning: {}", message.replace('\n', "\n    ")));
        }
    }
}
