"""Sets pgoc's time and memory beside Roslyn's, and beside its own on further cells and on a larger program."""

import itertools
import json
import tempfile
import tomllib
from pathlib import Path

from commands import PGOC, ROOT, Command, roslyn, run, side_by_side
from figures import store

PROGRAM = ROOT / "corpora/linq/text_search.cs"
COPIES = [4, 40]


def build(assembly: Path, *options: str | Path) -> Command:
    return [PGOC, "build", assembly, "-o", assembly.with_suffix(""), *options]


def cold_build(assembly: Path) -> dict[str, str]:
    compiler, own = side_by_side(roslyn(PROGRAM, assembly), build(assembly))
    share = own.seconds / compiler.seconds
    return {"A cold `pgoc build` of its `.dll`": f"{own}, and {share:.2f} of Roslyn's time on its source"}


def further_cells(assembly: Path) -> dict[str, str]:
    grid = tomllib.loads((ROOT / "corpora/default.toml").read_text())["grid"]
    cells = list(itertools.product(*([f"{knob}={value}" for value in values] for knob, values in grid.items())))

    def batch(count: int) -> Command:
        jobs = [{"settings": cells[index], "folder": str(assembly.parent / str(index))} for index in range(count)]
        plan = assembly.with_name(f"plan-{count}.json")
        plan.write_text(json.dumps(jobs))
        return [PGOC, "batch", assembly, "--plan", plan]

    cold, first, whole = side_by_side(build(assembly), batch(1), batch(len(cells)), rounds=3)
    each = (whole.seconds - first.seconds) / (len(cells) - 1)
    what = "Each further cell of the default grid in `pgoc batch`, with its record and inline XML"
    return {what: f"{each * 1000:.0f} ms, or {each / cold.seconds:.2f} of a cold build"}


def enlarged(copies: int, folder: Path) -> Path:
    """The program several times over. Each copy has its own types, and so its own instantiations of the library."""
    usings, _, body = PROGRAM.read_text().partition("using System.Text;")
    body = body.replace("static void Main()", "public static void Run()")
    parts = [f"namespace Copy{number} {{ using System.Text; {body} }}" for number in range(copies)]
    calls = "".join(f"Copy{number}.TextSearch.Run();" for number in range(copies))
    source = folder / f"Times{copies}.cs"
    source.write_text("\n".join([usings, calls, *parts]))
    run(roslyn(source, source.with_suffix(".dll")))
    return source.with_suffix(".dll")


def scaling(folder: Path) -> dict[str, str]:
    assemblies = [enlarged(copies, folder) for copies in COPIES]
    small, large = side_by_side(*(build(it, "--record", it.with_suffix(".json")) for it in assemblies), rounds=3)
    few, many = (json.loads(it.with_suffix(".json").read_text())["code_bytes"] for it in assemblies)
    time, memory = large.seconds / small.seconds, large.megabytes / small.megabytes
    what = f"{COPIES[1]} copies of the program against {COPIES[0]}, which is {many / few:.1f} times the code"
    return {what: f"{time:.1f} times the time, and {memory:.1f} times the memory"}


def analysis(folder: Path) -> dict[str, str]:
    compiler = next(word for word in map(str, roslyn(PROGRAM, folder / "Unused.dll")) if word.endswith("csc.dll"))
    cost = run([PGOC, "profile", compiler, "--format", "text", "-o", folder / "profile.txt"])
    return {"`pgoc profile` of Roslyn's own `csc.dll`, once": str(cost)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        built = scratch / "Program.dll"
        store("compiler", cold_build(built) | further_cells(built) | scaling(scratch) | analysis(scratch))
