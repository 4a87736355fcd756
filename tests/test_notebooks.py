"""Executes each notebook on each kind of results folder, and reads its conclusion."""

import csv
import os
from pathlib import Path
from typing import Any

import nbformat
import pytest
from nbclient import NotebookClient

from conftest import ROOT

NOTEBOOKS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))


def read(name: str) -> nbformat.NotebookNode:
    path = ROOT / "notebooks" / f"{name}.ipynb"
    notebook: nbformat.NotebookNode = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    return notebook


def execute(name: str, results: Path) -> tuple[str, int]:
    """Gives the conclusion, and the number of plots."""
    notebook = read(name)
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": ROOT / "notebooks"}})
    client.execute(env={**os.environ, "PGOLAB_RESULTS": str(results)})
    outputs: list[Any] = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if "Warning:" in output.get("text", "")]
    return outputs[-1].data["text/markdown"], sum("image/png" in output.get("data", {}) for output in outputs)


def test_the_overview_names_the_fastest_cell(native: Path) -> None:
    with (native / "cells.csv").open() as file:
        best = next(cell for cell in csv.DictReader(file) if "=" in cell["cell"])
    conclusion, plots = execute("overview", native)
    assert f"` {best['cell']} `: time {float(best['time_ratio']) - 1:+.1%}" in conclusion
    assert "5 benchmarks in 8 cells" in conclusion
    assert plots == 4


def test_accuracy_finds_that_more_candidates_reach_more_sites(native: Path) -> None:
    conclusion, plots = execute("synthesis_accuracy", native)
    assert "with the most in ` max_candidates=5," in conclusion
    assert "hits most often" in conclusion
    assert "guarded sites that ran" in conclusion
    assert "and a measured profile by" in conclusion
    assert plots == 3


def test_observations_are_set_against_size(native: Path) -> None:
    conclusion, plots = execute("inline_observations", native)
    assert "the best predictors of growth in bytes are" in conclusion
    assert plots >= 1


@pytest.mark.parametrize("name", NOTEBOOKS)
@pytest.mark.parametrize("folder", ["ryujit", "exported", "broken"])
def test_any_folder_gives_a_conclusion(name: str, folder: str, request: pytest.FixtureRequest) -> None:
    conclusion, _ = execute(name, request.getfixturevalue(folder))
    assert conclusion.startswith("- ")


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_output_is_committed(name: str) -> None:
    assert not any(cell.get("outputs") for cell in read(name).cells)
