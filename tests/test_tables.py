"""The keys that docs/reference/tables.md gives for the larger tables, and its example of joining them."""

import re
from pathlib import Path
from typing import Any

import polars as pl
import pytest

from conftest import ROOT, sweep

# Guesses share a target, the fallback names that target too, and the `finally` is copied for each way out.
REPEATS = """
Shape[] shapes = [new Shape(), new Square(), new Circle(), new Line()];
return Shape.Total(shapes, args.Length == 0 ? new Part() : new Half()) > 0 ? 0 : 1;

class Part { public virtual int Size() => 1; }
class Half : Part { public override int Size() => 2; }
class Line : Shape { public override int Area(Part part) => 0; }
class Square : Shape;
class Circle : Shape;
class Shape
{
    public virtual int Area(Part part) => part.Size();

    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    public static int Total(Shape[] shapes, Part part)
    {
        int total = 0;
        foreach (var shape in shapes)
            try { if (total > 9) return total; total += shape.Area(part); }
            finally { total += shape.Area(part); }
        return total;
    }
}
"""

SITE = ["method", "inline_path", "il_offset"]
KEYS = {
    "methods": ["build", "method"],
    "sites": ["build", *SITE],
    "guesses": ["build", *SITE, "rank"],
    "inlines": ["inline_tree", "inline_path", "il_offset", "callee_hash", "copy"],
}


@pytest.fixture(scope="module")
def repeats(tmp_path_factory: pytest.TempPathFactory) -> Path:
    grid = "[grid]\nmax_candidates = 5\nmax_guards = 5\nmin_likelihood = 1\nmax_exact_classes = [0, 4]"
    return sweep(tmp_path_factory.mktemp("repeats"), REPEATS, grid)


def read(results: Path, table: str) -> pl.DataFrame:
    return pl.read_parquet(results / f"{table}.parquet", glob=False)


@pytest.mark.parametrize("folder", ["repeats", "native", "ryujit"])
def test_each_key_is_unique(folder: str, request: pytest.FixtureRequest) -> None:
    for table, key in KEYS.items():
        assert not read(request.getfixturevalue(folder), table).select(key).is_duplicated().any(), table


def test_a_site_lies_in_the_copy_that_its_path_names(repeats: Path) -> None:
    sites = read(repeats, "sites").filter(pl.col("inline_path").str.contains("#"))
    copy = pl.when(pl.col("copy") > 1).then(pl.format("#{}", "copy")).otherwise(pl.lit(""))
    within = pl.format("{}/{}:{}{}", "inline_path", "il_offset", "callee_hash", copy).str.strip_prefix("/")
    inlined = read(repeats, "inlines").filter("inlined").select("inline_tree", inline_path=within)
    assert sites["source_method"].str.starts_with("Shape:Area").any()
    assert sites.join(inlined, on=["inline_tree", "inline_path"]).height == sites.height


def test_the_example_counts_each_guarded_guess_once(repeats: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/reference/tables.md").read_text(), re.DOTALL)
    guarded = read(repeats, "guesses").filter("guarded")
    assert guarded.select("build", *SITE, "target").is_duplicated().any()

    monkeypatch.chdir(repeats)
    names: dict[str, Any] = {}
    exec(example, names)
    assert names["reasons"]["len"].sum() == names["builds"].join(guarded, on="build").height
    own = guarded.filter(pl.col("target").str.starts_with("Shape:"))
    assert own.join(names["attempts"], on=names["attempt"]).height == own.height > 0
