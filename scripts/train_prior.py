"""Trains the library prior: how likely each arm of each branch in the class library is.

It runs `pgoc branches` on every program of an experiment. `make prior` runs it on corpora/training.toml, and writes
compiler/estimate/prior.tsv, whose form compiler/estimate/src/prior.rs describes.
"""

import argparse
import csv
import io
import os
import subprocess
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent

#: The weight of an even split, in programs, for a branch that one program ran. It keeps every arm possible.
SMOOTHING = 0.1


class Branch(NamedTuple):
    method: str
    #: The hash of the method's name and IL.
    key: str
    il_offset: int


#: A fraction for each arm of a branch, by the IL offset that the arm goes to.
Shares = dict[int, float]


def programs_of(experiment: Path) -> list[Path]:
    """The files that the patterns of an experiment's corpus match. Each pattern is relative to the experiment."""
    corpus = tomllib.loads(experiment.read_text())["corpus"]
    programs = []
    for pattern in [corpus] if isinstance(corpus, str) else corpus:
        matches = sorted(experiment.parent.glob(pattern))
        if not matches:
            sys.exit(f"{experiment}: `{pattern}` matches no file")
        programs += matches
    return programs


def measure(pgoc: str, program: Path) -> str:
    done = subprocess.run([pgoc, "branches", program], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"`pgoc branches` failed on {program}")
    return done.stdout


def shares_in(table: str) -> dict[Branch, Shares]:
    """The share of its branch's runs that each arm had, in one program's table, for each branch that ran."""
    runs: dict[Branch, dict[int, int]] = defaultdict(dict)
    for row in csv.DictReader(io.StringIO(table)):
        runs[Branch(row["method"], row["key"], int(row["branch"]))][int(row["target"])] = int(row["runs"])
    shares = {}
    for branch, arms in runs.items():
        if total := sum(arms.values()):
            shares[branch] = {target: count / total for target, count in arms.items()}
    return shares


def probabilities(votes: list[Shares]) -> Shares:
    """The mean of some programs' shares of one branch, drawn a little towards an even split.

    Each program has one vote, however often it ran the branch. With more votes, the even split weighs less.
    """
    targets = sorted({target for shares in votes for target in shares})
    smoothing = SMOOTHING / len(votes)
    totals = {target: sum(shares.get(target, 0) for shares in votes) for target in targets}
    return {target: (total + smoothing / len(targets)) / (len(votes) + smoothing) for target, total in totals.items()}


def prior(tables: Iterable[str]) -> str:
    """The text of the prior, from what `pgoc branches` printed for each program."""
    votes: dict[Branch, list[Shares]] = defaultdict(list)
    for table in tables:
        for branch, shares in shares_in(table).items():
            votes[branch].append(shares)
    arms: dict[tuple[str, str], list[str]] = defaultdict(list)
    for branch in sorted(votes):
        for target, probability in probabilities(votes[branch]).items():
            arms[branch.key, branch.method].append(f"{branch.il_offset}>{target}={probability:.3g}")
    return "".join(f"{key}\t{method}\t{' '.join(words)}\n" for (key, method), words in arms.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pgoc", default=str(ROOT / "target/release/pgoc"))
    parser.add_argument("--experiment", type=Path, default=ROOT / "corpora/training.toml")
    parser.add_argument("--output", type=Path, default=ROOT / "compiler/estimate/prior.tsv")
    options = parser.parse_args()

    programs = programs_of(options.experiment)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        text = prior(pool.map(lambda program: measure(options.pgoc, program), programs))
    options.output.write_text(text)
    print(f"{options.output}: {len(text.splitlines())} methods, from {len(programs)} programs")


if __name__ == "__main__":
    main()
