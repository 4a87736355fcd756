//! Builds frames from rows, joins them, and writes them as Parquet and CSV.

use std::borrow::Cow;
use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use pgolab_model::{Drafts, Experiment, TOOLCHAIN};
use polars::prelude::{ChunkApply, Column, DataFrame, IntoColumn, PolarsResult};
use polars_io::prelude::{CsvWriter, ParquetWriter, SerWriter, StatisticsOptions};
use polars_ops::prelude::{DataFrameJoinOps, JoinArgs, JoinType, MaintainOrderJoin};

/// Rows are gathered into Parquet row groups of about this many, which bounds the memory in use.
const ROWS_PER_GROUP: usize = 50_000;

/// Lists columns as `name: value`, where each value is an expression of a row.
macro_rules! columns {
    (for $row:pat in $rows:expr; $($name:ident: $value:expr),+ $(,)?) => {
        vec![$(polars::prelude::Column::new(stringify!($name).into(), {
            #[allow(unused_variables)]
            let values = $rows.iter().map(|$row| $value);
            values.collect::<Vec<_>>()
        })),+]
    };
}
pub(crate) use columns;

/// A frame of such columns.
macro_rules! frame {
    ($($columns:tt)+) => { polars::prelude::DataFrame::new_infer_height($crate::table::columns!($($columns)+)) };
}
pub(crate) use frame;

/// The key of a benchmark in a binary.
pub(crate) const TREATMENT: [&str; 2] = ["benchmark", "binary"];

/// Keeps the order of `left`. A column of `right` whose name is taken gets the suffix.
pub(crate) fn left_join(left: &DataFrame, right: &DataFrame, keys: &[&str], suffix: &str) -> PolarsResult<DataFrame> {
    let join = JoinArgs::new(JoinType::Left).with_suffix(Some(suffix.into()));
    left.join(right, keys, keys, JoinArgs { maintain_order: MaintainOrderJoin::Left, ..join }, None)
}

/// How the larger tables are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Formats {
    Parquet,
    ParquetAndCsv,
}

/// The columns that say which cell each row is about. `cells` holds places in the experiment's list.
pub(crate) fn cell_columns(experiment: &Experiment, cells: &[usize]) -> Vec<Column> {
    let mut columns = columns!(for &cell in cells;
        cell: experiment.cells[cell].name.as_str(),
        baseline: cell == 0,
        backend: <&str>::from(experiment.toolchains[&experiment.cells[cell].toolchain].backend),
    );
    for knob in experiment.varying_axes().into_iter().filter(|&axis| axis != TOOLCHAIN) {
        let values: Vec<_> = cells.iter().map(|&cell| experiment.cells[cell].value(knob)).collect();
        columns.push(Column::new(knob.into(), values));
    }
    columns
}

/// A method hash, as inline XML and inline paths spell it.
pub(crate) fn hex(hash: u32) -> String {
    format!("{hash:08x}")
}

pub(crate) fn write_csv(folder: &Drafts, name: &str, frame: &DataFrame) -> Result<()> {
    let mut file = create(folder, &format!("{name}.csv"))?;
    append_csv(&mut file, frame, true).with_context(|| format!("cannot write {name}.csv"))
}

/// A table that is written a piece at a time.
pub(crate) struct LargeTable {
    name: &'static str,
    parquet: polars_io::parquet::write::BatchedWriter<File>,
    csv: Option<File>,
    pending: DataFrame,
}

impl LargeTable {
    /// The first piece gives the columns' names and types, and may have no rows.
    pub fn create(folder: &Drafts, name: &'static str, formats: Formats, first: Vec<Column>) -> Result<Self> {
        let pending = DataFrame::new_infer_height(first)?;
        let parquet = ParquetWriter::new(create(folder, &format!("{name}.parquet"))?)
            .with_statistics(StatisticsOptions::empty())
            .batched(pending.schema())?;
        let mut csv =
            (formats == Formats::ParquetAndCsv).then(|| create(folder, &format!("{name}.csv"))).transpose()?;
        if let Some(file) = &mut csv {
            append_csv(file, &pending.clear(), true).with_context(|| format!("cannot write {name}.csv"))?;
        }
        Ok(Self { name, parquet, csv, pending })
    }

    pub fn append(&mut self, columns: Vec<Column>) -> Result<()> {
        self.pending.vstack_mut(&DataFrame::new_infer_height(columns)?)?;
        if self.pending.height() >= ROWS_PER_GROUP { self.flush() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.parquet.finish().with_context(|| format!("cannot write {}.parquet", self.name))?;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        self.pending.rechunk_mut();
        self.parquet.write_batch(&self.pending).with_context(|| format!("cannot write {}.parquet", self.name))?;
        if let Some(file) = &mut self.csv {
            append_csv(file, &self.pending, false).with_context(|| format!("cannot write {}.csv", self.name))?;
        }
        self.pending = self.pending.clear();
        Ok(())
    }
}

fn create(folder: &Drafts, name: &str) -> Result<File> {
    let path = folder.file(name);
    File::create(&path).with_context(|| format!("cannot create {}", path.display()))
}

pub(crate) fn append_csv(file: &mut dyn Write, frame: &DataFrame, with_header: bool) -> PolarsResult<()> {
    let defuse_column = |column: &Column| match column.str() {
        Ok(text) => text.apply_values(defuse).into_column(),
        Err(_) => column.clone(),
    };
    let mut defused = DataFrame::new_infer_height(frame.columns().iter().map(defuse_column).collect())?;
    CsvWriter::new(file).include_header(with_header).with_float_precision(Some(6)).finish(&mut defused)
}

/// Keeps a spreadsheet from running text as a formula.
fn defuse(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use polars_io::prelude::{ParquetReader, SerReader};

    use super::*;

    fn write(pieces: &[&[(&str, i64)]]) -> (DataFrame, String) {
        let home = tempfile::tempdir().unwrap();
        let folder = Drafts::in_folder(home.path()).unwrap();
        let columns = |rows: &[(&str, i64)]| columns!(for &(text, number) in rows; text: text, number: number);
        let mut table = LargeTable::create(&folder, "t", Formats::ParquetAndCsv, columns(&[])).unwrap();
        for piece in pieces {
            table.append(columns(piece)).unwrap();
        }
        table.finish().unwrap();
        let frame = ParquetReader::new(File::open(folder.file("t.parquet")).unwrap()).finish().unwrap();
        (frame, fs::read_to_string(folder.file("t.csv")).unwrap())
    }

    #[test]
    fn text_stays_text_in_csv_and_is_untouched_in_parquet() {
        let (frame, csv) = write(&[&[("=1+1", -1)], &[("a,b", 2)]]);
        assert_eq!(csv, "text,number\n'=1+1,-1\n\"a,b\",2\n");
        assert_eq!(frame["text"].str().unwrap().get(0), Some("=1+1"));
    }

    #[test]
    fn an_empty_table_keeps_its_columns() {
        let (frame, csv) = write(&[]);
        assert_eq!((frame.shape(), csv.as_str()), ((0, 2), "text,number\n"));
    }

    #[test]
    fn no_row_is_lost_or_repeated_between_groups() {
        let (frame, csv) = write(&[&vec![("a", 1); ROWS_PER_GROUP], &[("b", 2)]]);
        assert_eq!((frame.height(), csv.lines().count()), (ROWS_PER_GROUP + 1, ROWS_PER_GROUP + 2));
    }
}
