//! Settings files, which `pgolab tune` writes and `pgoc` and `pgolab gate` read: one `knob = value` on each line.
//!
//! What is written is also TOML, so it can be pasted into an experiment as a cell.

use std::path::Path;
use std::{fs, io};

/// The file's assignments, each as `KNOB=VALUE`. Whether they are valid is for the reader to say.
pub fn read(path: &Path) -> io::Result<Vec<String>> {
    let bytes = fs::read(path)?;
    // Windows PowerShell saves text as UTF-16.
    Ok(parse(&match bytes.strip_prefix(b"\xff\xfe") {
        Some(wide) => {
            String::from_utf16_lossy(&Vec::from_iter(wide.as_chunks().0.iter().copied().map(u16::from_le_bytes)))
        }
        None => String::from_utf8(bytes).map_err(io::Error::other)?,
    }))
}

/// Likewise, for the text of such a file.
pub fn parse(text: &str) -> Vec<String> {
    let assignment = |line: &str| {
        let (name, value) = line.split_once('=').unwrap_or((line, ""));
        let quoted = ['"', '\''].into_iter().find_map(|quote| value.trim().strip_prefix(quote)?.split_once(quote));
        let value = quoted.or_else(|| value.split_once('#')).map_or(value, |(value, _)| value);
        if line.contains('=') { format!("{}={}", name.trim(), value.trim()) } else { line.into() }
    };
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(assignment).collect()
}

pub fn line(knob: &str, value: &str) -> String {
    let is_knob = crate::Knob::find(knob).is_ok();
    let is_bare =
        value.parse::<u64>().is_ok() || is_knob && (value.parse::<f64>().is_ok() || value.parse::<bool>().is_ok());
    if is_bare { format!("{knob} = {value}\n") } else { format!("{knob} = \"{value}\"\n") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_is_read_back() {
        let text = [line("seed", "7"), line("likelihood_split", "70/30"), line("replay_file", "C#/a.xml")].concat();
        assert!(text.starts_with("seed = 7\nlikelihood_split = \"70/30\"\n"));
        assert_eq!(parse(&text), ["seed=7", "likelihood_split=70/30", "replay_file=C#/a.xml"]);
    }

    #[test]
    fn a_file_may_be_typed_loosely() {
        let text = "\u{feff}# seed = 1\r\n\r\n Max-Guards=2 # two\r\nmatching = 'flow'\r\n[grid]";
        assert_eq!(parse(text), ["Max-Guards=2", "matching=flow", "[grid]"]);
    }
}
