#!/usr/bin/env python3
"""A `profile_command` that serves the model of learned_likelihoods.ipynb. It needs only Python's own library.

It reads the table of `pgoc candidates` on stdin, and prints likelihoods for the calls that are worth a guard. The model
is a conditional logit: a target's score is a weighted sum of its features, and the likelihoods at a call are the
softmax of its targets' scores.
"""

import csv
import json
import math
import os
import sys
from collections.abc import Iterable
from pathlib import Path

#: A row of the table, by column.
Row = dict[str, str]

MODEL = Path(os.environ.get("PGOLAB_MODEL") or Path(__file__).resolve().with_name("likelihood_model.json"))

# pgoc guards whatever a table makes likely, so the script chooses the calls. It follows these knobs' defaults.
MIN_LIKELIHOOD = 30
MIN_CONFIDENCE = 70
MIN_GUARD_HITS = 100


def log_of_percent(cell: str) -> float:
    """A share of 0 counts as a tenth of a percent, so that it has a logarithm."""
    return math.log(float(cell) + 0.1)


def features(row: Row) -> dict[str, float]:
    """What the model sees of a target. A feature that all of a call's targets share would have no effect."""
    flow_share = log_of_percent(row["flow_share"])
    return {
        "log_flow_share": flow_share,
        "log_flow_share_of_delegate": flow_share * (row["kind"] in ("delegate", "multicast")),
        "log_made_share": log_of_percent(row["made_share"]),
        "can_flow": row["can_flow"] == "true",
        "is_multicast": row["kind"] == "multicast",
        "target_in_application": row["target_in_application"] == "true",
        "log_target_il_bytes": math.log1p(int(row["target_il_bytes"])),
    }


def calls_in(table: Iterable[str]) -> list[list[Row]]:
    """The rows of each indirect call."""
    calls: dict[tuple[str, str], list[Row]] = {}
    for row in csv.DictReader(table):
        calls.setdefault((row["method"], row["il_offset"]), []).append(row)
    return list(calls.values())


def likelihoods(weights: dict[str, float], call: list[Row]) -> list[float]:
    """In percent, for each target of one call."""
    scores = [sum(weights[name] * value for name, value in features(row).items()) for row in call]
    best = max(scores)
    odds = [math.exp(score - best) for score in scores]
    total = sum(odds)
    return [100 * each / total for each in odds]


def is_worth_guarding(site_frequency: float, percentages: list[float]) -> bool:
    confidence = sum(each for each in percentages if each >= MIN_LIKELIHOOD)
    return confidence >= MIN_CONFIDENCE and site_frequency * confidence / 100 >= MIN_GUARD_HITS


def main() -> None:
    weights = json.loads(MODEL.read_text())["weights"]
    output = csv.writer(sys.stdout)
    output.writerow(["method", "il_offset", "target", "likelihood"])
    for call in calls_in(sys.stdin):
        percentages = likelihoods(weights, call)
        if not is_worth_guarding(float(call[0]["site_frequency"]), percentages):
            continue
        for row, likelihood in zip(call, percentages, strict=True):
            output.writerow([row["method"], row["il_offset"], row["target"], f"{likelihood:.4f}"])


if __name__ == "__main__":
    main()
