"""The harness's files import each other in no circle."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

CRATES = sorted((Path(__file__).parent.parent / "harness").glob("*/src"))


def module_of(file, root):
    return tuple(part for part in file.relative_to(root).with_suffix("").parts if part not in ("lib", "main", "mod"))


def paths_in(code):
    """Each `a::b` path, with a group such as `a::{b, c::d}` spelled out."""
    group = re.compile(r"([\w:]+)::\{([^{}]*)\}")
    while group.search(code):
        code = group.sub(lambda found: ", ".join(f"{found[1]}::{it.strip()}" for it in found[2].split(",")), code)
    return [tuple(path.split("::")) for path in re.findall(r"\w+(?:::[\w*]+)+", code)]


def imports(sources):
    """The modules whose own items each module names. A re-export counts for the module that defines the item."""
    code = {module: re.sub(r"//.*", "", text.split("#[cfg(test)]\nmod tests {")[0]) for module, text in sources.items()}
    export = re.compile(r"^pub(?:\(\w+\))? use [^;]*;", re.MULTILINE)

    def absolute(module, path):
        starts = {"crate": (), "super": module[:-1], "self": module}
        if path[0] in starts:
            return starts[path[0]] + path[1:]
        return module + path if module + path[:1] in code else None

    def definer(path):
        module = max((path[:length] for length in range(len(path) + 1) if path[:length] in code), key=len)
        name = path[len(module) :][:1]
        for exported in paths_in(" ".join(export.findall(code[module]))):
            target = absolute(module, exported)
            is_in_glob = target and name and target[-1] == "*" and re.search(rf"\b{name[0]}\b", code[target[:-1]])
            if target and (target[-1:] == name or is_in_glob):
                return definer(target[:-1] + name)
        return module

    used = {
        module: [absolute(module, path) for path in paths_in(export.sub("", text))] for module, text in code.items()
    }
    return {module: {definer(path) for path in paths if path} - {module} for module, paths in used.items()}


@pytest.mark.parametrize("root", CRATES, ids=lambda root: root.parent.name)
def test_a_crate_has_no_circle(root):
    graph = imports({module_of(file, root): file.read_text() for file in root.rglob("*.rs")})
    assert any(graph.values())
    TopologicalSorter(graph).prepare()


def test_a_circle_is_found_through_a_re_export():
    sources = {(): "pub use a::A;", ("a",): "use crate::{b::B, c};", ("b",): "fn f() { crate::A::new() }", ("c",): ""}
    with pytest.raises(CycleError):
        TopologicalSorter(imports(sources)).prepare()
