"""Follows the guides as a new user would, and checks the manual's links and its page of results."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from conftest import ROOT

GUIDES = ROOT / "docs/guides"
IN_A_CLONE = GUIDES / "extend-pgolab.md"

# A regression or an inconclusive answer depends on the machine, and is no fault of a guide.
PRELUDE = """set -eu
pgolab() { local code=0; command pgolab "$@" || code=$?; [[ $code == [013] ]]; }
"""


def blocks(guide: Path) -> list[str]:
    return re.findall(r"^```sh\n(.*?)^```", guide.read_text(), re.DOTALL | re.MULTILINE)


def follow(commands: list[str], folder: Path) -> str:
    sdk = subprocess.check_output([ROOT / "scripts/ensure-sdk.sh"], text=True).strip()
    path = f"{Path(os.environ['PGOLAB']).absolute().parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "DOTNET_ROOT": sdk}
    script = PRELUDE + "".join(commands)
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def clone(tmp_path: Path) -> Path:
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path], check=True)
    return tmp_path


@pytest.mark.parametrize(
    ("guide", "expected"),
    [
        ("choose-a-heuristic", ["### pgolab sweep experiment", "Estimated time: about", "Baseline: max_candidates=2"]),
        ("gate-a-jit-change", ["REGRESSED", "Inline decisions that differ:", "Listing:", "PASS"]),
        ("find-a-slowdown", ["Methods that ran and differ", "The flame graph is", "skipped by skip_decisions"]),
    ],
)
def test_a_guide_works_in_an_empty_folder(guide: str, expected: list[str], tmp_path: Path) -> None:
    printed = follow(blocks(GUIDES / f"{guide}.md"), tmp_path)
    assert [text for text in expected if text not in printed] == [], printed


def test_the_patches_of_the_guide_to_extending_apply(clone: Path) -> None:
    follow([block for block in blocks(IN_A_CLONE) if "git apply" in block], clone)
    assert "cold_no_inlining" in (clone / "compiler/opt/src/inline/mod.rs").read_text()


@pytest.mark.builds_a_clone
def test_the_guide_to_extending_works_in_a_fresh_clone(clone: Path) -> None:
    printed = follow(blocks(IN_A_CLONE), clone)
    assert "after cold calls" in printed and "stock is Stock .NET" in printed and "FAILED" not in printed, printed


def test_the_page_of_results_is_that_of_the_committed_tables() -> None:
    generated = subprocess.check_output([sys.executable, ROOT / "bench/results_page.py"], text=True)
    assert (ROOT / "docs/results.md").read_text() == generated, "run `make results-page`"


def anchors(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere() -> None:
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), ROOT / "corpora/README.md"]:
        prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
        for path, anchor in re.findall(r"\]\((?!https:)([^)#\s]*)#?([^)\s]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []
