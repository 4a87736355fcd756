"""Runs the commands that the speed comparisons time."""

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "release"
PGOC = RELEASE / "pgoc"
PGOLAB = RELEASE / "pgolab"

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def run(command: Command) -> Cost:
    """Gives its wall time and peak memory. It must succeed."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def answer(command: Command, codes: Sequence[int] = (0,)) -> str:
    """Gives what it prints. It runs in the root of the checkout, and must exit with one of the codes."""
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode not in codes:
        raise subprocess.CalledProcessError(done.returncode, command, done.stdout)
    return done.stdout


def side_by_side(*commands: Command, rounds: int = 5) -> list[Cost]:
    """The commands take turns, so that the machine's drift falls on all alike. Gives each one's medians."""
    turns = [[run(command) for command in commands] for _ in range(rounds)]
    return [
        Cost(statistics.median(it.seconds for it in costs), statistics.median(it.megabytes for it in costs))
        for costs in zip(*turns, strict=True)
    ]


def roslyn(source: Path, output: Path) -> Command:
    """Compiles a program with the options and settings that pgoc would use."""
    found = subprocess.run([ROOT / "scripts/ensure-sdk.sh"], check=True, stdout=subprocess.PIPE, text=True)
    sdk = Path(found.stdout.strip())
    references = max(sdk.glob("packs/Microsoft.NETCore.App.Ref/10.*")).glob("ref/net10.0/*.dll")
    usings = output.with_name("Usings.cs")
    usings.write_text("global using System; global using System.Collections.Generic; global using System.Linq;")
    return [
        *["env", "DOTNET_TieredPGO=0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", f"{sdk}/dotnet", "exec"],
        *[f"{max(sdk.glob('sdk/10.*'))}/Roslyn/bincore/csc.dll", "-nologo", "-noconfig", "-optimize+", "-warn:0"],
        *[f'-reference:"{reference}"' for reference in references],
        *[f'-out:"{output}"', f'"{source}"', f'"{usings}"'],
    ]
