"""Stores what was measured under results/measured, with where and when. results_page.py puts it in the manual."""

import csv
import json
import os
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from commands import ROOT

MEASURED = ROOT / "results/measured"
REFERENCE = ROOT / "results/reference"


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    return next(line.partition(":")[2].strip() for line in lines if line.startswith("model name"))


def new_folder(name: str) -> Path:
    """Gives it an about.json with the same keys as that of `pgolab report --export`."""
    folder = MEASURED / name
    folder.mkdir(parents=True, exist_ok=True)
    commit = subprocess.run(["git", "-C", ROOT, "rev-parse", "HEAD"], check=True, capture_output=True, text=True)
    about = {
        "started": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "host": {"cpu": processor(), "cores": len(os.sched_getaffinity(0))},
        "toolchains": {"native": {"version": "pgoc", "commit": commit.stdout.strip()}},
    }
    (folder / "about.json").write_text(json.dumps(about, indent=2) + "\n")
    return folder


def store(name: str, figures: Mapping[str, str]) -> None:
    """Stores and prints figures, each under what it is of."""
    with (new_folder(name) / "figures.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("what", "measured"), *figures.items()])
    for what, measured in figures.items():
        print(f"{what}: {measured}")


def store_output(name: str, text: str) -> None:
    """Stores and prints the answer of a command that leaves no table of it."""
    (new_folder(name) / "output.txt").write_text(text)
    print(text)
