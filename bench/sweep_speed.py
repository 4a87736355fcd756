"""Times the default sweep beside its estimate, a shell loop and a larger report.

The default sweep's tables become results/reference.

Usage: sweep_speed.py [RESULTS_FOLDER], which must be new, and keeps the sweep.
"""

import csv
import json
import math
import os
import random
import shlex
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from commands import PGOC, PGOLAB, ROOT, Cost, answer, roslyn, run
from figures import REFERENCE, store

SAMPLED_ROWS = 30
SAMPLED_RUNS = 40
Row = dict[str, str]


def read(table: Path) -> list[Row]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def seconds_building(rows: list[Row], scratch: Path) -> float:
    """A loop has no driver for a class, so the plain programs stand for all. It is spared Roslyn."""
    times = []
    for program in sorted({row["program"] for row in rows if row["benchmark"] == row["program"]}):
        run(roslyn(ROOT / "corpora" / f"{program}.cs", scratch / "Loop.dll"))
        times += [run([PGOC, "build", scratch / "Loop.dll", "-o", scratch / "loop"]).seconds for _ in range(3)]
    return statistics.mean(times) * len({(row["program"], row["cell"]) for row in rows})


def seconds_timing(rows: list[Row], results: Path, scratch: Path) -> float:
    """Hyperfine runs a sample of the rows, which shows how many runs would give the sweep's interval.

    The baseline is taken to be known exactly, which halves that number.
    """
    calls = {row["benchmark"]: row["calls"] for row in read(results / "journal/efforts.csv")}
    times = []
    for row in random.Random(0).sample(
        [it for it in rows if it["time_ratio_low"] != it["time_ratio_high"]], SAMPLED_ROWS
    ):
        command = [str(results / "binaries" / row["binary"])]
        if row["benchmark"] != row["program"]:
            cases = list(dict.fromkeys(it["benchmark"] for it in rows if it["program"] == row["program"]))
            command += ["run", str(cases.index(row["benchmark"])), calls[row["benchmark"]]]
        export = scratch / "hyperfine.json"
        options = ["--shell=none", "--style=none", f"--runs={SAMPLED_RUNS}"]
        cost = run(["hyperfine", *options, "--export-json", export, shlex.join(command)])
        (timing,) = json.loads(export.read_text())["results"]
        half_width = math.log(float(row["time_ratio_high"]) / float(row["time_ratio_low"])) / 2
        runs = max(10, (1.96 * timing["stddev"] / timing["mean"] / half_width) ** 2)
        times.append(cost.seconds / SAMPLED_RUNS * runs)
    return statistics.mean(times) * len(rows)


def enlarge(results: Path, larger: Path, factor: int) -> None:
    """Writes a folder in which each program, with all its builds and samples, comes `factor` times under new names."""
    shutil.copytree(results / "journal", larger / "journal")
    (larger / "builds").mkdir()
    names = ["program", "benchmark", "build", "binary", "head_binary", "counts"]
    for table in (results / "journal").glob("*.csv"):
        rows = read(table)
        with (larger / "journal" / table.name).open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            for copy in range(factor):
                writer.writerows(row | {name: f"{copy}{row[name]}" for name in names if name in row} for row in rows)
    for copy in range(factor):
        for stored in (results / "builds").iterdir():
            (larger / "builds" / f"{copy}{stored.name}").symlink_to(stored)
    manifest = json.loads((results / "manifest.json").read_text())
    corpus = manifest["experiment"]["corpus"]
    corpus[:] = [file | {"program": f"{copy}{file['program']}"} for copy in range(factor) for file in corpus]
    (larger / "manifest.json").write_text(json.dumps(manifest))


def estimate_and_sweep(experiment: Path, results: Path, scratch: Path) -> tuple[str, Cost]:
    """Each starts with nothing cached."""
    os.environ.pop("PGOLAB_CACHE", None)
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=scratch)
    estimate = answer([PGOLAB, "sweep", experiment, "--dry-run"]).partition("Estimated time: ")[2].strip(".\n")
    os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=scratch)
    return estimate, run([PGOLAB, "sweep", experiment, "--out", results])


def main(scratch: Path, results: Path) -> None:
    if results.exists() or not shutil.which("hyperfine"):
        sys.exit("This needs hyperfine on PATH, and a results folder that does not exist yet.")
    estimate, first = estimate_and_sweep(ROOT / "corpora/default.toml", results, scratch)
    again = run([PGOLAB, "sweep", ROOT / "corpora/default.toml", "--out", results])
    run([PGOLAB, "report", results, "--export", REFERENCE])
    figures = {"The default sweep": f"{first.seconds:.0f} s, estimated at {estimate}"}
    figures["The same command again, once it has finished"] = f"{again.seconds:.1f} s"

    rows = read(results / "summary.csv")
    building, timing = seconds_building(rows, scratch), seconds_timing(rows, results, scratch)
    ratio = (building + timing) / first.seconds
    figures["A shell loop over the same cells"] = (
        f"{ratio:.1f} times as long: {building:.0f} s building, {timing:.0f} s timing"
    )

    enlarge(results, scratch / "larger", 10)
    small, large = (run([PGOLAB, "report", folder]) for folder in [results, scratch / "larger"])
    figures["`pgolab report` of the default sweep"] = str(small)
    figures["Likewise, with ten times the programs, builds and samples"] = str(large)
    megabytes = sum(path.stat().st_size for path in results.rglob("*")) / 1e6
    binaries = len({row["binary"] for row in rows})
    figures["Its results folder"] = f"{megabytes:.0f} MB, for {binaries} distinct binaries"
    store("sweep", figures)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), Path(temporary, "results") if len(sys.argv) < 2 else Path(sys.argv[1]).absolute())
