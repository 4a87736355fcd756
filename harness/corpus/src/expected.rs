//! A benchmark's right result, as CoreCLR gave it.

use itertools::Itertools;
use pgolab_host::process::Finished;
use pgolab_model::{Failure, Status};
use serde::{Deserialize, Serialize};

/// What one run of a benchmark gave.
pub struct Observed {
    pub finished: Finished,
    /// The results of a class benchmark's calls.
    pub returned: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expected {
    exit_code: i32,
    stdout: Printed,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    returned: Vec<String>,
    /// Whether CoreCLR itself gives different results. A run then has only to end as normally as its runs did.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    unchecked: bool,
}

/// In a stored baseline, text stays readable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Printed {
    Text(String),
    Bytes(Vec<u8>),
}

impl Expected {
    pub fn new(exit_code: i32, stdout: Vec<u8>, returned: Vec<String>) -> Self {
        let stdout = String::from_utf8(stdout).map_or_else(|error| Printed::Bytes(error.into_bytes()), Printed::Text);
        Self { exit_code, stdout, returned, unchecked: false }
    }

    /// A result that is not compared. Unless `exit_code` is 0, any exit code will do.
    pub fn unchecked(exit_code: i32) -> Self {
        Self { unchecked: true, ..Self::new(exit_code, Vec::new(), Vec::new()) }
    }

    /// What is expected after two runs on CoreCLR that gave different results.
    pub fn unchecked_between(&self, other: &Self) -> Self {
        Self::unchecked(self.exit_code.max(other.exit_code))
    }

    /// The same, with other output and results.
    pub fn with_output(&self, stdout: Vec<u8>, returned: Vec<String>) -> Self {
        Self { unchecked: self.unchecked, ..Self::new(self.exit_code, stdout, returned) }
    }

    /// What a plain program gives when its `Main` is called so many times.
    pub fn repeated(&self, times: usize) -> Self {
        self.with_output(self.stdout().repeat(times), Vec::new())
    }

    pub fn is_unchecked(&self) -> bool {
        self.unchecked
    }

    /// What the results should say of a benchmark that is timed all the same.
    pub fn caveat(&self) -> Option<Failure> {
        let detail = "its result changes from run to run on CoreCLR, so it is only checked not to crash";
        self.unchecked.then(|| Failure::new(Status::Unchecked, detail))
    }

    pub fn compare(&self, Observed { finished: actual, returned }: &Observed) -> Result<(), Failure> {
        let is_its_own = || self.exit_code != 0 && actual.crash().status != Status::Unsupported;
        let code = actual.status.code().filter(|&code| code == 0 || is_its_own());
        let difference = self.difference(code.ok_or_else(|| actual.crash())?, &actual.stdout, returned, "on CoreCLR");
        difference.map_or(Ok(()), |detail| Err(Failure::new(Status::WrongOutput, detail)))
    }

    /// How it differs from the result of an earlier version of the program.
    pub fn change_from(&self, base: &Self) -> Option<String> {
        if self.unchecked && !base.unchecked {
            return Some("it differs from run to run, which it did not in the base".into());
        }
        base.difference(self.exit_code, self.stdout(), &self.returned, "in the base")
    }

    pub fn stdout(&self) -> &[u8] {
        match &self.stdout {
            Printed::Text(text) => text.as_bytes(),
            Printed::Bytes(bytes) => bytes,
        }
    }

    fn difference(&self, exit_code: i32, stdout: &[u8], returned: &[String], origin: &str) -> Option<String> {
        if self.unchecked {
            return None;
        } else if exit_code != self.exit_code {
            return Some(format!("exit code {exit_code}, but {} {origin}", self.exit_code));
        }
        if let Some((wanted, got)) = self.returned.iter().zip(returned).find(|(wanted, got)| wanted != got) {
            return Some(format!("it returned {got}, but {wanted} {origin}"));
        }
        let [expected, actual] = [self.stdout(), stdout].map(|text| text.split_inclusive(|&byte| byte == b'\n'));
        let mut lines = expected.zip_longest(actual).map(|pair| pair.left_and_right());
        let (index, (wanted, got)) = lines.find_position(|(wanted, got)| wanted != got)?;
        let show = |line: Option<&[u8]>| match line {
            Some(line) => format!("{:?}", String::from_utf8_lossy(line).chars().take(300).collect::<String>()),
            None => "missing".into(),
        };
        Some(format!("line {} is {}, but {} {origin}", index + 1, show(got), show(wanted)))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::ExitStatus;
    use std::time::Duration;

    use super::*;

    fn verdict(expected: (i32, &str), actual: (i32, &str)) -> String {
        let finished = |(code, stdout): (i32, &str)| Finished {
            status: ExitStatus::from_raw(code << 8),
            stdout: stdout.into(),
            stderr: String::new(),
            elapsed: Duration::ZERO,
            was_suspended: false,
        };
        Expected::new(expected.0, expected.1.into(), Vec::new())
            .compare(&Observed { finished: finished(actual), returned: Vec::new() })
            .map_or_else(|failure| failure.to_string(), |()| "ok".into())
    }

    #[test]
    fn output_and_exit_code_must_both_match() {
        assert_eq!(verdict((3, "a\n"), (3, "a\n")), "ok");
        assert_eq!(verdict((0, "a\nb\n"), (0, "a\nb")), r#"wrong-output: line 2 is "b", but "b\n" on CoreCLR"#);
        assert_eq!(verdict((0, "a\n"), (0, "")), r#"wrong-output: line 1 is missing, but "a\n" on CoreCLR"#);
        assert_eq!(verdict((3, "a\n"), (0, "a\n")), "wrong-output: exit code 0, but 3 on CoreCLR");
        assert_eq!(verdict((0, "a\n"), (2, "a\n")), "crashed: ended with exit status: 2");
    }
}
