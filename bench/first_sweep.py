"""Times the first sweep of a new user, beside its estimate."""

import tempfile
from pathlib import Path

from commands import PGOLAB, run
from figures import store
from sweep_speed import estimate_and_sweep


def main(scratch: Path) -> None:
    run([PGOLAB, "init", scratch / "new"])
    estimate, cost = estimate_and_sweep(scratch / "new/experiment.toml", scratch / "new/results", scratch)
    store("first-sweep", {"The sweep that `pgolab init` writes": f"{cost.seconds:.0f} s, estimated at {estimate}"})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
