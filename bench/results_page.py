"""Prints docs/results.md: results_template.md, with each line `@PART NAME` replaced from the tables in results/."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import geometric_mean, median

from figures import MEASURED, REFERENCE

Row = dict[str, str]

AXES = ["max_candidates", "likelihood_split", "matching"]


def read(table: Path) -> list[Row]:
    with table.open(newline="") as file:
        return list(csv.DictReader(file))


def change(ratio: str | float, decimals: int = 1) -> str:
    text = f"{float(ratio) - 1:+.{decimals}%}"
    return text if re.search("[1-9]", text) else text[1:]


def with_interval(row: Row, column: str = "time_ratio") -> str:
    estimate, low, high = (change(row[column + end]) for end in ["", "_low", "_high"])
    return estimate if low == high else f"{estimate} ({low} to {high})"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """The columns after the first few hold figures."""
    rule = ["---"] * names + ["--:"] * (len(header) - names)
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, rule, *rows])


def release(toolchain: Row) -> str:
    """A compiler with no known commit goes by its hash."""
    mark = f"at commit {toolchain['commit'][:7]}" if "commit" in toolchain else f"(hash {toolchain['hash']})"
    return f"{toolchain['version']} {mark}"


def origin(folder: Path) -> str:
    """Where and when it was measured, and its control if it has one."""
    about = json.loads((folder / "about.json").read_text())
    host, day = about["host"], about["started"][:10]
    releases = map(release, about["toolchains"].values())
    cores = "1 core" if host["cores"] == 1 else f"{host['cores']} cores"
    text = f"Measured on {day} with {' and '.join(releases)}, on {cores} of an {host['cpu']}."
    report = folder / "report.md"
    control = re.search(r"against itself measured (.*?\))", report.read_text()) if report.exists() else None
    return f"*{text}{f' The control gave {control[1]}.' if control else ''}*"


def cells(folder: Path) -> str:
    """In the order of the experiment."""
    order = list(dict.fromkeys(row["cell"] for row in read(folder / "summary.csv")))
    rows = [row for row in read(folder / "cells.csv") if row["baseline"] == "false"]
    has_share = any(row["recovered"] for row in rows) and "holdout" in folder.name
    lines = [
        [f"`{row['cell']}`", with_interval(row), change(row["size_ratio"], 2)]
        + ([f"{float(row['recovered']):.0%}"] if has_share else [])
        for row in sorted(rows, key=lambda row: order.index(row["cell"]))
    ]
    return table(["Cell", "Time", "Code", *(["Recovered"] if has_share else [])], lines)


def recommendation(folder: Path) -> str:
    """The first screen of its Markdown, after the lines on its origin."""
    paragraphs = (folder / "report.md").read_text().partition("<details>")[0].strip().split("\n\n")
    return "\n\n".join(paragraphs[2:-1])


def axes(folder: Path) -> str:
    rows = [row for row in read(folder / "groups.csv") if row["baseline"] == "false"]
    groups = list(dict.fromkeys(row["group"] for row in rows))
    in_order = [row for row in read(folder / "summary.csv") if row["baseline"] == "false"]

    def means(axis: str, value: str, group: str) -> list[str]:
        own = [row for row in rows if row[axis] == value and row["group"] == group]
        time, size = (geometric_mean(float(row[column]) for row in own) for column in ["time_ratio", "size_ratio"])
        return [change(time), change(size, 2)]

    lines = [
        [f"`{axis}`", f"`{value}`", *(figure for group in groups for figure in means(axis, value, group))]
        for axis in AXES
        for value in dict.fromkeys(row[axis] for row in in_order)
    ]
    return table(["Axis", "Value", *(f"{it} {figure}" for it in groups for figure in ["time", "code"])], lines, names=2)


def extremes(folder: Path) -> str:
    """The benchmarks that gained most and least, in the cell `defaults` or else in the last one."""
    rows = read(folder / "summary.csv")
    cell = "defaults" if any(row["cell"] == "defaults" for row in rows) else rows[-1]["cell"]
    own = sorted(
        (row for row in rows if row["cell"] == cell and row["time_ratio"]), key=lambda it: float(it["time_ratio"])
    )
    most, least = (f"`{row['benchmark'].rpartition(':')[2]}`, at {with_interval(row)}" for row in [own[0], own[-1]])
    sizes = [float(row["size_ratio"]) for row in own]
    return (
        f"In `{cell}`, the time of the {len(own)} benchmarks runs from {most}, to {least}. "
        f"Their code runs from {change(min(sizes))} to {change(max(sizes))}."
    )


def tiers(folder: Path) -> str:
    summary = read(folder / "summary.csv")
    means = {row["cell"]: row for row in read(folder / "cells.csv")}

    def line(cell: str) -> list[str]:
        own = [row for row in summary if row["cell"] == cell]
        first = geometric_mean(float(row["first_result_ns"]) for row in own) / 1e6
        counts = [median(float(row[column] or 0) for row in own) for column in ["methods_promoted", "bytes_compiled"]]
        return [f"`{cell}`", f"{first:.1f} ms", with_interval(means[cell]), *(f"{count:,.0f}" for count in counts)]

    header = ["Cell", "First result", "Steady state", "Methods promoted", "Bytes compiled"]
    return table(header, map(line, dict.fromkeys(row["cell"] for row in summary)))


def steps(folder: Path) -> str:
    lines = [
        [row["head"][:7], f"`{row['subject'].rpartition(':')[2]}`", row["metric"], with_interval(row, "ratio")]
        for row in read(folder / "steps.csv")
        if row["ratio"]
    ]
    commits = len({row["commit"] for row in read(folder / "history.csv")})
    return f"Over {commits} commits, it found these steps.\n\n" + table(
        ["Commit", "Of", "Metric", "Change"], lines, names=3
    )


def figures(folder: Path) -> str:
    return table(
        ["What", "Measured"], ([row["what"], row["measured"]] for row in read(folder / "figures.csv")), names=2
    )


def output(folder: Path) -> str:
    return f"```text\n{(folder / 'output.txt').read_text().rstrip()}\n```"


def conclusion(folder: Path) -> str:
    """The last paragraph of a command's answer."""
    return "```text\n" + (folder / "output.txt").read_text().strip().split("\n\n")[-1] + "\n```"


PARTS: dict[str, Callable[[Path], str]] = {
    part.__name__: part
    for part in [origin, cells, recommendation, axes, extremes, tiers, steps, figures, output, conclusion]
}


def fill(line: re.Match[str]) -> str:
    part, name = line.groups()
    return PARTS[part](REFERENCE if name == "reference" else MEASURED / name)


if __name__ == "__main__":
    template = Path(__file__).with_name("results_template.md").read_text()
    print(re.sub(r"^@(\w+) (\S+)$", fill, template, flags=re.MULTILINE), end="")
