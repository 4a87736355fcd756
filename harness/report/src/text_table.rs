//! Text in rows and columns, for a terminal, a page or Markdown.

use std::ops::Range;

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

#[derive(Clone, Serialize)]
pub struct TextTable {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    pub fn new(
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: rows.into_iter().collect() }
    }

    /// The columns at `numbers` are aligned to the right. It says how many rows there are beyond `most`.
    pub fn for_terminal(&self, numbers: Range<usize>, most: usize) -> String {
        let mut table = Table::new();
        table.load_preset(presets::NOTHING).set_header(&self.header).add_rows(self.rows.iter().take(most));
        let columns = table.column_iter_mut().take(numbers.end).skip(numbers.start);
        columns.for_each(|column| column.set_cell_alignment(CellAlignment::Right));
        match self.rows.len().saturating_sub(most) {
            0 => table.trim_fmt(),
            hidden => format!("{}\n and {hidden} more", table.trim_fmt()),
        }
    }
}
