"""Reads a results folder for the notebooks. docs/reference/tables.md describes its tables."""

import json
import os
from pathlib import Path

import polars as pl
from IPython.display import Markdown

FORMAT_VERSION = 1
REFERENCE = Path(__file__).resolve().parent.parent / "results" / "reference"

# A hash can look like a number, and a column that is empty in every row looks like nothing.
TEXT_COLUMNS = {"benchmark", "cell", "backend", "toolchain", "status", "program", "build", "binary", "detail"}
FLAG_COLUMNS = {"baseline", "frontier"}


class Results:
    """A results folder, or the small export of one, which has only `summary` and `cells`."""

    def __init__(self, folder: str | Path | None = None) -> None:
        """Without `folder`, takes the one that PGOLAB_RESULTS names, or else the reference sweep."""
        self.folder = Path(folder or os.environ.get("PGOLAB_RESULTS") or REFERENCE).expanduser()
        if not (self.folder / "summary.csv").is_file():
            raise FileNotFoundError(f"{self.folder} has no summary.csv; set PGOLAB_RESULTS to a results folder")
        self._check_format()

        summary, cells = (
            pl.read_csv(self.folder / f"{name}.csv", infer_schema=False, glob=False) for name in ("summary", "cells")
        )
        #: The knobs that vary, as text.
        self.knobs = cells.columns[cells.columns.index("backend") + 1 : cells.columns.index("status")]
        if "toolchain" in cells.columns and cells["toolchain"].n_unique() > 1:
            self.knobs.insert(0, "toolchain")
        self.summary = self._typed(summary)
        self.cells = self._typed(cells)
        #: The rows of `summary` that have a ratio, other than the baseline's.
        self.compared = self.summary.filter(pl.col("status").is_in(["ok", "unchecked"]), ~pl.col("baseline"))
        #: The rows of `cells` that have a rank, other than the baseline's, best first.
        self.ranked = self.cells.filter(pl.col("rank").is_not_null(), ~pl.col("baseline"))
        #: Those of them that come from the grid, and so are named by their assignments.
        self.grid = self.ranked.filter(pl.col("cell").str.contains("=", literal=True))
        #: The knobs that vary in the grid.
        self.axes = [knob for knob in self.knobs if self.grid[knob].n_unique() > 1]

    def table(self, name: str) -> pl.LazyFrame | None:
        """One of the larger tables, if the folder has it."""
        path = self.folder / f"{name}.parquet"
        return pl.scan_parquet(path, glob=False) if path.is_file() else None

    def builds(self) -> pl.DataFrame:
        """Each program's build in each cell where it has one."""
        columns = self.summary.select("program", "cell", "baseline", "build", *self.knobs)
        return columns.drop_nulls("build").unique(maintain_order=True)

    def shippable(self) -> pl.DataFrame:
        """The ranked cells, without those that no one could ship, such as a measured profile."""
        if "profile" not in self.knobs:
            return self.ranked
        return self.ranked.filter(pl.col("profile").is_in(["none", "synthesized", "external"]))

    def _check_format(self) -> None:
        for path in (self.folder / "manifest.json", self.folder / "about.json"):
            if path.is_file() and (found := json.loads(path.read_bytes())["format_version"]) != FORMAT_VERSION:
                raise ValueError(f"these results have format {found}, and the notebooks read {FORMAT_VERSION}")

    def _typed(self, table: pl.DataFrame) -> pl.DataFrame:
        def typed(column: pl.Series) -> pl.Series:
            if column.name in FLAG_COLUMNS:
                return column.str.to_lowercase() == "true"
            numbers = column.cast(pl.Float64, strict=False)
            is_text = column.name in TEXT_COLUMNS or column.name in self.knobs
            return column if is_text or numbers.null_count() > column.null_count() else numbers

        return pl.DataFrame([typed(column) for column in table])


def has_values(table: pl.DataFrame, *columns: str) -> bool:
    return set(columns) <= set(table.columns) and not table.drop_nulls(columns).is_empty()


def geometric_mean(column: str) -> pl.Expr:
    return pl.col(column).log().mean().exp()


def percent(ratios: pl.Series) -> pl.Series:
    return (ratios - 1) * 100


def change(ratio: float, decimals: int = 1) -> str:
    return f"{ratio - 1:+.{decimals}%}"


def code(name: str) -> str:
    """A name from the results, as Markdown that shows it as it is."""
    fence = "`" * (name.count("`") + 1)
    return f"{fence} {' '.join(name.splitlines())} {fence}"


def conclusion(sentences: list[str]) -> Markdown:
    return Markdown("\n".join(f"- {sentence}" for sentence in sentences))  # type: ignore[no-untyped-call]
