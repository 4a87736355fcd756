//! Picks a benchmark out of earlier results, and finds what is needed to build it again.

use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use pgolab_engine::Rebuild;
use pgolab_model::search::Search;
use pgolab_model::{BenchmarkRow, Cell, Manifest, NamePattern, Observations, ResultsFolder, Status};

const MOST_BENCHMARKS_LISTED: usize = 12;

/// The options of a command that builds part of earlier results again.
#[derive(clap::Args)]
pub struct Inputs {
    /// The folder of the experiment file [default: the nearest above DIR that has the program, or else the working folder]
    #[arg(long, value_name = "FOLDER")]
    sources: Option<PathBuf>,

    /// The compiler [default: the pgoc beside pgolab, or else on PATH]
    #[arg(long, value_name = "PATH")]
    pub pgoc: Option<PathBuf>,
}

pub struct StoredResults {
    pub folder: ResultsFolder,
    pub manifest: Manifest,
    pub seen: Observations,
}

impl StoredResults {
    pub fn open(path: &Path) -> Result<Self> {
        let folder = Search::results_in(path)?;
        Ok(Self { manifest: Manifest::read(&folder)?, seen: Observations::read(&folder)?, folder })
    }

    /// A pattern that is a benchmark's whole name singles it out, whatever else contains it.
    pub fn benchmarks(&self, pattern: &NamePattern) -> Result<Vec<&BenchmarkRow>> {
        let found = self.seen.benchmarks.values().filter(|row| pattern.matches(&row.benchmark)).collect_vec();
        match found.iter().filter(|row| pattern.matches_whole(&row.benchmark)).exactly_one() {
            Ok(&named) => Ok(vec![named]),
            Err(_) if found.is_empty() => bail!("no benchmark in these results matches `{pattern}`"),
            Err(_) => Ok(found.clone()),
        }
    }

    pub fn one_benchmark(&self, pattern: &NamePattern) -> Result<&BenchmarkRow> {
        let found = self.benchmarks(pattern)?;
        let list = found.iter().take(MOST_BENCHMARKS_LISTED).map(|row| format!("\n  {}", row.benchmark)).join("");
        match found[..] {
            [only] => Ok(only),
            _ => bail!("`{pattern}` matches {} benchmarks, and this command takes one, such as:{list}", found.len()),
        }
    }

    pub fn rebuild<'a>(&self, row: &'a BenchmarkRow, cells: &[&Cell], inputs: &'a Inputs) -> Result<Rebuild<'a>> {
        let (BenchmarkRow { benchmark, program, .. }, mut stored) = (row, self.manifest.experiment.clone());
        // The program keeps all the benchmarks that it had, since a measured profile is trained on them.
        let of_program = self.seen.benchmarks.values().filter(|row| row.program == *program).collect_vec();
        stored.filter.retain(|pattern| of_program.iter().any(|row| pattern.matches(&row.benchmark)));
        stored.cells = cells.iter().copied().cloned().collect();
        // A branch may have moved on since.
        for (name, provenance) in &self.manifest.toolchains {
            let revision = stored.toolchains.get_mut(name).and_then(|toolchain| toolchain.revision.as_mut());
            if let Some(((revision, _), commit)) = revision.zip(provenance.commit.as_ref()) {
                *revision = commit.clone();
            }
        }
        let built = |cell: &&Cell| self.seen.build(program, &cell.name).filter(|row| row.status == Status::Ok);
        Ok(Rebuild {
            experiment: stored.with_absolute_paths(&self.find_sources(program, inputs)?),
            program,
            benchmark,
            stored_binaries: cells.iter().map(|cell| built(cell).map(|row| row.binary.clone())).collect(),
            pgoc: inputs.pgoc.as_deref(),
        })
    }

    /// Results have their paths relative to the experiment's folder, and do not say where that was.
    fn find_sources(&self, program: &str, inputs: &Inputs) -> Result<PathBuf> {
        let file = self.manifest.experiment.corpus.iter().find(|file| file.program == program);
        let file = &file.with_context(|| format!("the manifest of these results lacks the program {program}"))?.path;
        let folders = match &inputs.sources {
            Some(chosen) => vec![path::absolute(chosen)?],
            None => {
                let above = self.folder.root().canonicalize()?.ancestors().map(Path::to_owned).collect_vec();
                let nearby = above.into_iter().chain([path::absolute(".")?]);
                nearby.flat_map(|folder| [folder.join(&self.manifest.experiment.home), folder]).collect()
            }
        };
        folders.into_iter().find(|folder| folder.join(file).is_file()).with_context(|| {
            format!("cannot find {}; name the folder of the experiment file with --sources", file.display())
        })
    }
}
