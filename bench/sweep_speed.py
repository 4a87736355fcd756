"""Times the default sweep beside a shell loop, then a second run of it, then its report at ten times the size.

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

from commands import PGOC, PGOLAB, ROOT, Command, roslyn, run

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


def main(scratch: Path, results: Path) -> None:
    if results.exists() or not shutil.which("hyperfine"):
        sys.exit("This needs hyperfine on PATH, and a results folder that does not exist yet.")
    os.environ["PGOLAB_CACHE"] = str(scratch / "cache")
    sweep: Command = [PGOLAB, "sweep", ROOT / "corpora/default.toml", "--out", results]
    first, again = run(sweep), run(sweep)
    print(f"The sweep, with an empty cache: {first}. Again: {again}, or {again.seconds / first.seconds:.1%}.")

    rows = read(results / "summary.csv")
    building, timing = seconds_building(rows, scratch), seconds_timing(rows, results, scratch)
    ratio = (building + timing) / first.seconds
    print(f"A loop would build for {building:.0f} s and time for {timing:.0f} s: {ratio:.1f} times as long.")

    enlarge(results, scratch / "larger", 10)
    small, large = (run([PGOLAB, "report", folder]) for folder in [results, scratch / "larger"])
    print(f"Its report: {small}. At ten times the size: {large}, or {large.seconds / small.seconds:.1f} times as long.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), Path(temporary, "results") if len(sys.argv) < 2 else Path(sys.argv[1]).absolute())
