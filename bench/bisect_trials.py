"""How often `pgolab bisect` names a bad guard that was planted among good ones, and how often it names one in vain.

Usage: bisect_trials.py [RUNS]
"""

import csv
import re
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from commands import PGOC, PGOLAB, run
from figures import store

# Each site earns a guard and an inline, which makes two decisions.
SITES = 110
# So many turns of a loop with no guard bring the planted guard's cost down to about a tenth of the time.
OTHER_WORK = 35000
NOT_INLINED = (
    "[System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]"
)


@dataclass
class Bisection:
    seconds: float
    answer: str

    def figure(self, pattern: str) -> float | None:
        found = re.search(pattern, self.answer)
        return float(found[1]) if found else None

    def targets(self) -> list[str]:
        return re.findall(r"^  target +(\S+?)\(", self.answer, re.MULTILINE)


def source() -> str:
    """One call in a hot loop has the target `Real`, and could have `Decoy`. It comes amid sites that each run once."""
    sites = [
        f"static int T{n}(int x) => x * {2 * n + 3} + {n}; Func<int, int> f{n} = T{n};"
        f"{NOT_INLINED} int Site{n}(int x) => f{n}(x);"
        for n in range(SITES)
    ]
    calls = [f"x = Site{n}(x);" for n in range(SITES)]
    calls.insert(SITES // 3, "x = Rest(Hot(x));")
    return "\n".join(
        [
            "public class Many {",
            "static int Real(int x) => x + 1; static int Decoy(int x) => x - 1;",
            "Func<int, int> hot = Decoy; [GlobalSetup] public void SetUp() => hot = Real;",
            f"{NOT_INLINED} int Step(int x) => hot(x);",
            f"{NOT_INLINED} int Hot(int x) {{ for (int i = 0; i < 10000; i++) x = Step(x); return x; }}",
            f"{NOT_INLINED} int Rest(int x) {{ for (int i = 0; i < {OTHER_WORK}; i++) x = x * x + i; return x; }}",
            *sites,
            "[Benchmark] public int Run() { int x = 3;",
            *calls,
            "return x; } }",
        ]
    )


def write_experiment(folder: Path, seed: int) -> None:
    """The baseline has no guards. `clean` guards each cold site, and `planted` also guards the hot one, wrongly."""
    cells = {"baseline": "baseline", "clean": "cells.clean", "planted": "cells.planted"}
    tables = [f"{key} = {{ profile = 'external', profile_file = '{name}.csv' }}" for name, key in cells.items()]
    measurement = f"measurement = {{ seed = {seed}, pairs = 6, long_run_ms = 0, counts = false }}"
    (folder / "experiment.toml").write_text("\n".join(["corpus = 'Many.cs'", *tables, measurement]))


def write_tables(folder: Path) -> None:
    run([PGOC, "candidates", folder / "Many.cs", "-o", folder / "candidates.csv"])
    with (folder / "candidates.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["method"].startswith("Many:")]
    right = {(f"Many:Site{n}", f"Many:T{n}") for n in range(SITES)}
    for cell, guesses in {"baseline": set(), "clean": right, "planted": right | {("Many:Step", "Many:Decoy")}}.items():
        with (folder / f"{cell}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, ["method", "il_offset", "target", "likelihood"], extrasaction="ignore")
            writer.writeheader()
            for row in rows:
                is_guessed = (row["method"].partition("(")[0], row["target"].partition("(")[0]) in guesses
                writer.writerow(row | {"likelihood": 100 * is_guessed})


def bisect(results: Path, head: str) -> Bisection:
    start = time.perf_counter()
    command = [str(PGOLAB), "bisect", str(results), "--head", head, "--benchmark", "Run"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr)
    bisection = Bisection(time.perf_counter() - start, done.stdout)
    print(f"{head}: {bisection.targets()} in {bisection.seconds:.0f} s", flush=True)
    return bisection


def main(folder: Path, runs: int) -> None:
    (folder / "Many.cs").write_text(source())
    write_tables(folder)
    planted, clean = [], []
    for number in range(runs):
        # Each run has layouts and orders of its own.
        write_experiment(folder, 1000 * number)
        run([PGOLAB, "sweep", folder / "experiment.toml", "--out", folder / str(number)])
        planted.append(bisect(folder / str(number), "planted"))
        clean.append(bisect(folder / str(number), "clean"))

    def median(pattern: str) -> float:
        return statistics.median(figure for it in planted if (figure := it.figure(pattern)) is not None)

    suspects, cost = median(r"head's (\d+) suspects"), median(r"base's by ([+-]?[\d.]+)%")
    right = sum(it.targets() == ["Many:Decoy"] for it in planted)
    store(
        "bisect",
        {
            "Decisions that ran and that differ from the base's": f"{suspects:.0f}",
            "What the planted guard costs, as a median": f"{cost:+.1f}%",
            "Runs that named that guard and nothing else": f"{right} of {runs}",
            "Their time, as a median": f"{statistics.median(it.seconds for it in planted):.0f} s",
            "Runs with nothing planted that named a decision": f"{sum(bool(it.targets()) for it in clean)} of {runs}",
        },
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), int(sys.argv[1]) if len(sys.argv) > 1 else 20)
