//! A copy of the results that is small enough to commit.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pgolab_model::{Manifest, ResultsFolder, short_hash};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use crate::report::Report;
use crate::tuning::{File, SETTINGS};
use crate::{page, table};

/// Marks a folder as an export, which another may replace.
const ABOUT: &str = "about.json";

/// What an earlier export's `about.json` says of its files.
#[derive(Deserialize)]
struct Earlier {
    #[serde(rename = "format_version")]
    _format_version: IgnoredAny,
    #[serde(rename = "tools")]
    _tools: IgnoredAny,
    /// The hash of each, by its name. Some versions of pgolab wrote none.
    files: Option<BTreeMap<String, String>>,
}

impl Earlier {
    fn wrote(&self, name: &str, text: &str) -> bool {
        match &self.files {
            _ if name == ABOUT => true,
            Some(hashes) => hashes.get(name) == Some(&hash(text)),
            // Only the settings are there to be edited.
            None => name != SETTINGS,
        }
    }
}

/// Git may change line endings, which is no edit.
fn hash(text: &str) -> String {
    short_hash(text.lines())
}

impl Report {
    /// Copies the small tables, the Markdown, the main plots and `files`, with a note of their origin that names no path or host.
    pub fn export(&self, folder: &ResultsFolder, mut files: Vec<File>, to: &Path) -> Result<()> {
        // A search has findings of its own, in place of a recommendation.
        if files.is_empty() {
            files.push(("report.md", self.markdown()));
        }
        files.extend(page::plots(self)?);
        for table in ["cells.csv", "groups.csv"] {
            files
                .push((table, fs::read_to_string(folder.file(table)).with_context(|| format!("cannot read {table}"))?));
        }
        let mut summary = Vec::new();
        table::append_csv(&mut summary, &self.summary_frame.drop("host")?, true)?;
        files.push(("summary.csv", String::from_utf8(summary)?));

        fs::create_dir_all(to).with_context(|| format!("cannot create {}", to.display()))?;
        let earlier: Option<Earlier> =
            fs::read(to.join(ABOUT)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        // What an earlier export wrote, and this one does not, is still an export's.
        let mut hashes = earlier.as_ref().and_then(|earlier| earlier.files.clone()).unwrap_or_default();
        hashes.extend(files.iter().map(|(name, text)| ((*name).to_owned(), hash(text))));
        files.push((ABOUT, self.about(folder, &hashes)?));

        for (name, text) in &files {
            ensure_replaceable(&to.join(name), text, |there| earlier.as_ref().is_some_and(|it| it.wrote(name, there)))?;
        }
        files.into_iter().try_for_each(|(name, text)| {
            fs::write(to.join(name), text).with_context(|| format!("cannot write {}", to.join(name).display()))
        })
    }

    fn about(&self, folder: &ResultsFolder, hashes: &BTreeMap<String, String>) -> Result<String> {
        let Manifest { format_version, started, tools, toolchains, host, .. } = Manifest::read(folder)?;
        let about = json!({
            "format_version": format_version,
            "started": started,
            "tools": tools,
            "toolchains": toolchains,
            "host": { "cpu": host.cpu, "cores": host.cores },
            "backend": self.experiment.default_toolchain,
            "measurement": self.experiment.measurement,
            "baseline": self.experiment.baseline().settings,
            "files": hashes,
        });
        Ok(serde_json::to_string_pretty(&about)? + "\n")
    }
}

fn ensure_replaceable(path: &Path, text: &str, is_earlier_export: impl Fn(&str) -> bool) -> Result<()> {
    let is_free =
        !path.exists() || fs::read_to_string(path).is_ok_and(|there| there == text || is_earlier_export(&there));
    ensure!(is_free, "{} exists, and is no earlier export, or has been edited since", path.display());
    Ok(())
}
