"""Runs the experiments whose figures are in docs/results.md, and stores their tables.

Usage: experiments.py [NAME...]. Each one's whole results folder replaces its earlier one in results/runs.
"""

import shutil
import sys
from collections.abc import Callable
from functools import partial

from commands import PGOC, PGOLAB, RELEASE, ROOT, answer
from figures import MEASURED, new_folder, store_output

RUNS = ROOT / "results/runs"

# The commits that brought in today's synthesis.
HISTORY = "f4dee88..0695c22"


def sweep(name: str) -> None:
    answer([PGOLAB, "sweep", f"corpora/{name}.toml", "--out", RUNS / name])
    shutil.rmtree(MEASURED / name, ignore_errors=True)
    answer([PGOLAB, "report", RUNS / name, "--export", MEASURED / name])


def versus(name: str, *arguments: str) -> None:
    store_output(name, answer([PGOLAB, "versus", *arguments, "--out", RUNS / name]))


def tune() -> None:
    printed = answer([PGOLAB, "tune", "corpora/tune.toml", "--out", RUNS / "tune"])
    store_output("tune", "\n\n".join(part for part in printed.split("\n\n") if str(RUNS) not in part) + "\n")


def history() -> None:
    answer([PGOLAB, "history", "bench/history.toml", "--revs", HISTORY, "--out", RUNS / "history"])
    folder = new_folder("history")
    for table in ["history.csv", "steps.csv"]:
        shutil.copy(RUNS / "history" / table, folder)


def agreement() -> None:
    store_output("agreement", answer([PGOLAB, "agreement", "corpora/full.toml"]))


def calibration() -> None:
    # It exits with 3 if the gate errs too often, which is a result too.
    store_output("calibration", answer([PGOLAB, "calibrate", ".ci/quick-calls.toml", "--gates", "20"], codes=[0, 3]))


def fuzzing() -> None:
    printed = answer([RELEASE / "pgoc-fuzz", "--seed", "0", "--count", "1000", "--out", RUNS / "fuzzing"])
    store_output("fuzzing", printed.splitlines()[-1] + "\n")


def transitions() -> None:
    knobs = ["mode=tiered", "tier_threshold=1000000", "tier_sync=true", "profile=none"]
    store_output("transitions", answer([PGOC, "run", "bench/Transitions.cs", *(f"--set={knob}" for knob in knobs)]))


SWEEPS = [
    "holdout",
    "holdout-ryujit",
    "ryujit-guards",
    "cold-structs",
    "observation-weights",
    "unknown-class",
    "tiering",
]
EXPERIMENTS: dict[str, Callable[[], None]] = {
    **{name: partial(sweep, name) for name in SWEEPS},
    "versus": partial(versus, "versus", "corpora/holdout.toml"),
    "mono": partial(versus, "mono", "corpora/mono.toml", "--set", "mode=interp", "--against", "mono-interpreter"),
    **{take.__name__: take for take in [tune, history, agreement, calibration, fuzzing, transitions]},
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(EXPERIMENTS):
        sys.exit(f"There is no experiment {', '.join(unknown)}. The experiments are: {', '.join(EXPERIMENTS)}")
    for wanted in sys.argv[1:] or EXPERIMENTS:
        shutil.rmtree(RUNS / wanted, ignore_errors=True)
        EXPERIMENTS[wanted]()
