//! Finds two cells of a results folder, and their builds of each program.

use anyhow::{Result, bail};
use itertools::Itertools;
use pgoc_contract::{Knob, Knobs};
use pgolab_model::dotnet::number_in;
use pgolab_model::{BuildRow, Cell, Experiment, Manifest, ResultsFolder, Row, Status, TOOLCHAIN};

const MOST_CELLS_LISTED: usize = 12;

pub struct CellPair {
    pub base: String,
    pub head: String,
    /// The toolchain of each, in words.
    pub toolchains: [String; 2],
    pub programs: Vec<ProgramBuilds>,
}

pub struct ProgramBuilds {
    pub program: String,
    /// The base's and the head's, or why there are not two.
    pub builds: Result<[BuildRow; 2], String>,
}

impl CellPair {
    pub fn find(folder: &ResultsFolder, base: &str, head: Option<&str>) -> Result<Self> {
        let Manifest { experiment, toolchains, .. } = Manifest::read(folder)?;
        let cells = find_cells(&experiment, base, head)?;
        let toolchains = cells.map(|cell| format!("{}, {}", cell.toolchain, toolchains[&cell.toolchain]));
        let [base, head] = cells.map(|cell| cell.name.clone());
        let rows = BuildRow::read_all(folder)?;
        let lacks_methods = |row: &BuildRow| folder.store.read_record(&row.build).is_ok_and(|it| it.methods.is_empty());
        let build = |program: &str, cell: &str| match rows.iter().rfind(|it| it.program == program && it.cell == cell) {
            None => Err(format!("not built in {cell}")),
            Some(row) if row.status != Status::Ok => Err(format!("{} in {cell}", row.status)),
            Some(row) if lacks_methods(row) => Err(format!("no methods recorded in {cell}")),
            Some(row) => Ok(row.clone()),
        };
        let builds = |program: &str| Ok([build(program, &base)?, build(program, &head)?]);
        let programs = experiment.corpus.iter().map(|file| &file.program);
        let programs = programs.map(|name| ProgramBuilds { program: name.clone(), builds: builds(name) }).collect();
        Ok(Self { base, head, toolchains, programs })
    }
}

/// The base and the head. Of two cells, the head need not be named.
pub fn find_cells<'a>(experiment: &'a Experiment, base: &str, head: Option<&str>) -> Result<[&'a Cell; 2]> {
    let base = find_cell(experiment, base)?;
    match (head, &experiment.cells[..]) {
        (Some(wanted), _) => Ok([base, find_cell(experiment, wanted)?]),
        (None, [first, second]) => Ok([base, if base == second { first } else { second }]),
        (None, _) => bail!("these results have more than two cells, so name one with --head"),
    }
}

/// By its name, or by enough `KNOB=VALUE`s to single it out, in any order and spelling.
pub fn find_cell<'a>(experiment: &'a Experiment, wanted: &str) -> Result<&'a Cell> {
    if let Some(cell) = experiment.cells.iter().find(|cell| cell.name.eq_ignore_ascii_case(wanted.trim())) {
        return Ok(cell);
    } else if wanted.trim().eq_ignore_ascii_case("baseline") {
        return Ok(experiment.baseline());
    }
    let assignments: Option<Vec<_>> = wanted.split(',').map(|part| part.split_once('=').map(canonical)).collect();
    let has = |cell: &Cell, (knob, value): &(String, String)| {
        let is_same = |own: &str| own == value || number_in(own).is_some_and(|own| Some(own) == number_in(value));
        let is_its_toolchain = knob.eq_ignore_ascii_case(TOOLCHAIN) && cell.toolchain.eq_ignore_ascii_case(value);
        is_its_toolchain
            || cell.settings.given().iter().any(|(name, own)| name.eq_ignore_ascii_case(knob) && is_same(own))
    };
    let fits = |cell: &&Cell| assignments.as_ref().is_some_and(|all| all.iter().all(|one| has(cell, one)));
    let mut found = experiment.cells.iter().filter(fits).collect_vec();
    // The baseline has a name of its own, and usually shares the defaults with some cell of the grid.
    if found.len() > 1 {
        found.retain(|cell| cell.name != experiment.baseline().name);
    }
    let list = |cells: Vec<&Cell>| {
        let more = if cells.len() > MOST_CELLS_LISTED { "\n  and more in cells.csv" } else { "" };
        cells.iter().take(MOST_CELLS_LISTED).map(|cell| format!("\n  {}", cell.name)).join("") + more
    };
    match found[..] {
        [cell] => Ok(cell),
        [] => bail!("there is no cell `{wanted}`; the cells are:{}", list(experiment.cells.iter().collect())),
        _ => bail!("`{wanted}` fits {} cells:{}", found.len(), list(found)),
    }
}

fn canonical((name, value): (&str, &str)) -> (String, String) {
    let mut knobs = Knobs::default();
    match Knob::find(name).ok().filter(|knob| knob.set(&mut knobs, value).is_ok()) {
        Some(knob) => (knob.name.into(), knob.get(&knobs)),
        None => (name.trim().into(), value.trim().into()),
    }
}
