//! The table of candidates as text: writing it, and reading likelihoods from a file or from a command.

use std::fs;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use pgoc_contract::record::TableCheck;
use pgoc_contract::terminal::printable;
use pgoc_contract::{Knobs, Profile};
use pgoc_estimate::{CandidateRow, LikelihoodRow, Likelihoods};
use pgoc_opt::Scan;

const COLUMNS: [&str; 4] = ["method", "il_offset", "target", "likelihood"];
/// Spreadsheets save with any of these.
const SEPARATORS: [u8; 3] = *b",;\t";
/// A spreadsheet would take a cell that starts with one of these for a formula, unless an apostrophe comes first.
const FORMULA_STARTS: [char; 4] = ['=', '+', '-', '@'];
const MOST_ROWS_REPORTED: usize = 5;

pub fn write_candidates(rows: Vec<CandidateRow>, is_measured: bool, out: impl Write) -> io::Result<()> {
    let mut table = csv::WriterBuilder::new().has_headers(false).from_writer(out);
    table.write_record(CandidateRow::COLUMNS.iter().filter(|&&column| is_measured || column != "runs"))?;
    for mut row in rows {
        for name in [&mut row.method, &mut row.target, &mut row.callee] {
            if name.starts_with(FORMULA_STARTS) {
                name.insert(0, '\'');
            }
        }
        table.serialize(row)?;
    }
    table.flush()
}

/// Whether these bytes are a table of candidates in which nobody has changed a likelihood.
pub fn is_unedited_candidates(bytes: &[u8]) -> bool {
    let mut table = csv::Reader::from_reader(bytes);
    let Ok(header) = table.headers().cloned() else { return false };
    let columns = ["synthesized_likelihood", "likelihood"].map(|name| header.iter().position(|it| it == name));
    let [Some(synthesized), Some(given)] = columns else { return false };
    header.iter().all(|name| CandidateRow::COLUMNS.contains(&name))
        && table.records().all(|row| row.is_ok_and(|row| row[synthesized] == row[given]))
}

/// Nothing, unless `profile=external`. It warns of the rows that match nothing.
pub(crate) fn external(scan: &Scan, knobs: &Knobs) -> Result<Likelihoods> {
    let has_source = knobs.profile_file.get().or(knobs.profile_command.get()).is_some();
    if knobs.profile != Profile::External && !has_source {
        return Ok(Likelihoods::default());
    }
    Ok(load(scan, knobs)?.0)
}

pub(crate) fn check(scan: &Scan, knobs: &Knobs) -> Result<TableCheck> {
    Ok(load(scan, knobs)?.1)
}

fn load(scan: &Scan, knobs: &Knobs) -> Result<(Likelihoods, TableCheck)> {
    ensure!(knobs.profile == Profile::External, "profile_file and profile_command are read only with profile=external");
    let (source, bytes) = match (knobs.profile_file.get(), knobs.profile_command.get()) {
        (Some(file), None) => {
            (file.display().to_string(), fs::read(file).with_context(|| format!("cannot read {}", file.display()))?)
        }
        (None, Some(program)) => (format!("the output of {}", program.display()), ask(program, scan, knobs)?),
        _ => bail!("profile=external needs either profile_file or profile_command"),
    };
    let rows = read_rows(&bytes).with_context(|| source.clone())?;
    let (likelihoods, unmatched) = Likelihoods::new(&scan.survey, &rows).with_context(|| source.clone())?;
    if !unmatched.is_empty() {
        let examples = unmatched.iter().take(MOST_ROWS_REPORTED).map(|row| format!("\n  {row}")).join("");
        let warning = format!("{source}: {} of {} rows match nothing{examples}", unmatched.len(), rows.len());
        eprintln!("pgoc: warning: {}", printable(&warning));
    }
    let check = TableCheck {
        hash: blake3::hash(&bytes).to_hex().to_string(),
        rows: rows.len(),
        unmatched_lines: unmatched.iter().map(|row| row.line).collect(),
    };
    Ok((likelihoods, check))
}

/// The table goes through a file, so that the command may print before it has read all of it.
fn ask(program: &Path, scan: &Scan, knobs: &Knobs) -> Result<Vec<u8>> {
    let mut table = tempfile::tempfile().context("cannot make a temporary file")?;
    write_candidates(scan.survey.candidate_rows(knobs, &scan.estimates, None), false, &mut table)?;
    table.rewind()?;
    // A bare name would be looked for only on the `PATH`.
    let path = if program.is_file() { &Path::new(".").join(program) } else { program };
    let output = Command::new(path).stdin(table).stderr(Stdio::inherit()).output();
    let output = output.with_context(|| format!("cannot run the profile_command {}", program.display()))?;
    ensure!(output.status.success(), "the profile_command {} ended with {}", program.display(), output.status);
    Ok(output.stdout)
}

fn read_rows(bytes: &[u8]) -> Result<Vec<LikelihoodRow>> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let records = |separator| {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let records = builder.from_reader(text.as_bytes()).into_records();
        records.filter(|record| !record.as_ref().is_ok_and(|it| it.iter().all(str::is_empty)))
    };
    let with_columns = SEPARATORS.into_iter().find_map(|separator| {
        let mut records = records(separator);
        let header = records.next()?.ok()?;
        let positions = COLUMNS.map(|column| header.iter().position(|it| it.eq_ignore_ascii_case(column)));
        Some((records, header.len(), positions.into_iter().collect::<Option<Vec<_>>>()?))
    });
    let (records, width, positions) =
        with_columns.with_context(|| format!("its first row must name the columns {}", COLUMNS.join(", ")))?;

    let read = |record: csv::StringRecord| {
        let line = record.position().map_or(0, csv::Position::line);
        ensure!(
            record.iter().skip(width).all(str::is_empty),
            "line {line}: it has more cells than the first row; quote a name that has a comma"
        );
        let [method, il_offset, target, likelihood] =
            [0, 1, 2, 3].map(|it| record.get(positions[it]).unwrap_or_default());
        let name =
            |cell: &str| cell.strip_prefix('\'').filter(|it| it.starts_with(FORMULA_STARTS)).unwrap_or(cell).to_owned();
        Ok(LikelihoodRow {
            line,
            method: name(method),
            il_offset: il_offset
                .parse()
                .ok()
                .with_context(|| format!("line {line}: `{il_offset}` is not an IL offset"))?,
            target: name(target),
            likelihood: percentage(likelihood)
                .with_context(|| format!("line {line}: `{likelihood}` is not a likelihood from 0 to 100"))?,
        })
    };
    records.map(|record| read(record?)).collect()
}

/// An empty cell is 0. A spreadsheet may add a percent sign, or write a decimal comma.
fn percentage(cell: &str) -> Option<f64> {
    let number =
        if cell.is_empty() { 0.0 } else { cell.trim_end_matches(['%', ' ']).replace(',', ".").parse().ok()? };
    (0.0..=100.0).contains(&number).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<Vec<(String, u32, String, f64)>, String> {
        let rows = read_rows(bytes).map_err(|error| error.to_string())?;
        Ok(rows.into_iter().map(|row| (row.method, row.il_offset, row.target, row.likelihood)).collect())
    }

    #[test]
    fn a_table_reads_the_same_however_it_was_saved() {
        let clean = read(b"method,il_offset,target,likelihood\n\"A:F(int,int)\",7,'=B:G(),62.5\n").unwrap();
        assert_eq!(clean, [("A:F(int,int)".into(), 7, "=B:G()".into(), 62.5)]);
        let saved =
            "\u{feff}\r\nLikelihood ; Method;note;IL_offset;target\r\n;;;;\r\n62,5 %;A:F(int,int);x;7;'=B:G()\r\n\r\n";
        let wide = saved.replace(';', "\t").encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
        assert_eq!([read(saved.as_bytes()).unwrap(), read(&wide).unwrap()], [clean.clone(), clean]);
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let problem = |row: &str| read(format!("method,il_offset,target,likelihood\n{row}").as_bytes()).unwrap_err();
        assert_eq!(problem("A,x,B,1"), "line 2: `x` is not an IL offset");
        assert_eq!(problem("A,1,B,NaN"), "line 2: `NaN` is not a likelihood from 0 to 100");
        assert!(problem("A(int,int),1,B,1").contains("quote a name"));
        assert!(read(b"").unwrap_err().contains("must name the columns"));
    }
}
