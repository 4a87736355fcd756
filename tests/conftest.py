"""Small sweeps by the real pgolab, which PGOLAB names. `make test-python` sets it."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# A file's name is the user's text, and this one is markup in HTML, Markdown and matplotlib.
HOSTILE_NAME = "<img src=x onerror=alert(1)> `&amp; $\\frac$"

BRIEF = "[measurement]\npairs = 6\nsample_ms = 0.5\n"


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory: pytest.TempPathFactory) -> None:
    os.environ["PGOLAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def pgolab(*arguments: str | Path, exits_with: int = 0) -> str:
    done = subprocess.run([os.environ["PGOLAB"], *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == exits_with, done.stderr + done.stdout
    return done.stdout


def sweep(folder: Path, source: str, experiment: str, exits_with: int = 0) -> Path:
    (folder / f"{HOSTILE_NAME}.cs").write_text(source)
    (folder / "experiment.toml").write_text(f"corpus = '*.cs'\n{experiment}\n{BRIEF}")
    pgolab("sweep", folder / "experiment.toml", "--out", folder / "my [results]", exits_with=exits_with)
    return folder / "my [results]"


@pytest.fixture(scope="session")
def native(tmp_path_factory: pytest.TempPathFactory) -> Path:
    source = (ROOT / "corpora/delegates/target_counts.cs").read_text()
    grid = "[grid]\nmax_candidates = [1, 2, 5]\ninline_policy = ['default', 'extended']"
    return sweep(tmp_path_factory.mktemp("native"), source, f"{grid}\n[cells.truth]\nprofile = 'measured'")


@pytest.fixture(scope="session")
def ryujit(tmp_path_factory: pytest.TempPathFactory) -> Path:
    source = (ROOT / "corpora/delegates/dropped_allocation.cs").read_text()
    return sweep(tmp_path_factory.mktemp("ryujit"), source, "backend = 'ryujit'")


@pytest.fixture(scope="session")
def broken(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return sweep(tmp_path_factory.mktemp("broken"), "#error <script>alert(1)</script>", "", exits_with=4)


@pytest.fixture(scope="session")
def exported(native: Path) -> Path:
    pgolab("report", native, "--export", native.parent / "export")
    return native.parent / "export"
