"""Executes each notebook on each kind of results folder, and reads its conclusion."""

import csv
import io
import os
import subprocess
from pathlib import Path
from typing import Any

import nbformat
import pytest
from nbclient import NotebookClient

from conftest import ROOT

NOTEBOOKS = sorted(path.stem for path in (ROOT / "notebooks").glob("*.ipynb"))
READERS_OF_RESULTS = [name for name in NOTEBOOKS if name != "learned_likelihoods"]


def read(name: str) -> nbformat.NotebookNode:
    path = ROOT / "notebooks" / f"{name}.ipynb"
    notebook: nbformat.NotebookNode = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
    return notebook


def execute(name: str, results: Path, **variables: str) -> tuple[str, int]:
    """Gives the conclusion, and the number of plots."""
    notebook = read(name)
    client = NotebookClient(notebook, timeout=300, resources={"metadata": {"path": ROOT / "notebooks"}})
    client.execute(env={**os.environ, "PGOLAB_RESULTS": str(results), **variables})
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


def test_a_model_learns_what_the_estimator_cannot_see_and_is_served(tmp_path: Path) -> None:
    # The two targets look alike to the estimator, but the longer one always gets nine calls in ten.
    source = """Func<int, int>[] steps = [x => x + 1, x => (x * 3 + x / 7 - x % 5) ^ (x >> 2) ^ (x << 3)];
        int total = 0;
        for (int round = 0; round < 100; round++)
            for (int i = 0; i < 1000; i++) total += steps[Math.Sign(i % 10)](i);
        return total & 1;"""
    for family in ("one", "two"):
        (tmp_path / family).mkdir()
        (tmp_path / family / "steps.cs").write_text(source)
    (tmp_path / "training.toml").write_text("corpus = ['*/*.cs']")
    pgoc = Path(os.environ["PGOLAB"]).resolve().with_name("pgoc")
    variables = {"PGOLAB_TRAINING": str(tmp_path / "training.toml"), "PGOLAB_MODEL": str(tmp_path / "model.json")}
    conclusion, plots = execute("learned_likelihoods", tmp_path, PGOC=str(pgoc), **variables)
    assert "from 2 programs in 2 families" in conclusion
    assert "is the lower in 2 of 2 programs" in conclusion
    assert plots == 1

    subprocess.run([pgoc, "candidates", tmp_path / "one/steps.cs", "-o", tmp_path / "table.csv"], check=True)

    def serve(model: str) -> list[float]:
        script, table = ROOT / "notebooks/serve_likelihoods.py", (tmp_path / "table.csv").read_text()
        printed = subprocess.check_output(script, input=table, text=True, env={**os.environ, "PGOLAB_MODEL": model})
        rows = csv.DictReader(io.StringIO(printed))
        return sorted(float(row["likelihood"]) for row in rows if "<Main>$>b__" in row["target"])

    assert serve(variables["PGOLAB_MODEL"]) == pytest.approx([10, 90], abs=3)
    assert sum(serve(model="")) == pytest.approx(100, abs=0.01), "the committed model has the script's features"


@pytest.mark.parametrize("name", READERS_OF_RESULTS)
@pytest.mark.parametrize("folder", ["ryujit", "exported", "broken"])
def test_any_folder_gives_a_conclusion(name: str, folder: str, request: pytest.FixtureRequest) -> None:
    conclusion, _ = execute(name, request.getfixturevalue(folder))
    assert conclusion.startswith("- ")


@pytest.mark.parametrize("name", NOTEBOOKS)
def test_no_output_is_committed(name: str) -> None:
    assert not any(cell.get("outputs") for cell in read(name).cells)
