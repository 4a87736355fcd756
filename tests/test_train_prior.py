"""The arithmetic of scripts/train_prior.py, and the programs that it trains on."""

import tomllib

import pytest

from conftest import ROOT
from train_prior import prior, probabilities


def table(*rows: str) -> str:
    return "\n".join(["key,method,branch,target,runs", *rows])


def test_an_arm_that_never_ran_stays_possible_and_less_so_with_more_programs():
    always = {2: 1.0, 9: 0.0}
    assert probabilities([always]) == pytest.approx({2: 1.05 / 1.1, 9: 0.05 / 1.1})
    assert probabilities([always, always])[9] == pytest.approx(0.025 / 2.05)


def test_each_program_has_one_vote_however_long_it_runs():
    busy, brief = table("0a,L:F,1,2,1000000", "0a,L:F,1,9,0"), table("0a,L:F,1,2,0", "0a,L:F,1,9,3")
    assert prior([busy, brief]) == "0a\tL:F\t1>2=0.5 1>9=0.5\n"


def test_a_line_has_a_methods_branches_in_order_without_those_that_never_ran():
    rows = ["01,L:G,10,12,3", "01,L:G,10,100,1", "01,L:G,4,6,5", "01,L:G,4,8,5", "01,L:G,20,22,0", "ff,L:F,1,2,7"]
    assert prior([table(*rows)]) == "ff\tL:F\t1>2=1\n01\tL:G\t4>6=0.5 4>8=0.5 10>12=0.727 10>100=0.273\n"


def test_training_takes_only_families_that_are_not_held_out():
    training, full = (tomllib.loads((ROOT / f"corpora/{name}.toml").read_text()) for name in ("training", "full"))
    assert set(training["corpus"]) <= set(full["corpus"])
    assert not [pattern for pattern in training["corpus"] if pattern.startswith(("heldout", "*"))]
