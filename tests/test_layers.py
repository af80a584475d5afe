"""Imports point down the layers, so there is no cycle between directories."""

import ast
import re
from graphlib import CycleError, TopologicalSorter

import pytest
from helpers import ROOT

# From the top down. Modules at the package's root are below all of these.
PYTHON_LAYERS = [
    "_evaluation",
    "_audit",
    "_functions",
    "_splitters",
    "_folds",
    "_sklearn",
    "_inputs",
    "_containers",
    "_columns",
]


def find_python_imports(source, package):
    """Return the children of `foldwise` that a module in `package` imports, lazily or not."""
    paths = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            paths += [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = list(package[: len(package) + 1 - node.level]) if node.level else []
            module = node.module.split(".") if node.module else []
            paths += [[*parent, *module, alias.name] for alias in node.names]
    return {path[1] for path in paths if path[0] == "foldwise" and len(path) > 1}


def find_rust_imports(source):
    """Return the first segment of each path in a `use crate::`, outside the test module."""
    source = re.split(r"#\[cfg\(test\)\]\s*mod \w+ \{", source)[0]
    names = set()
    for tree in re.findall(r"(?m)^\s*(?:pub\S* )?use crate::([^;]+);", source):
        tree = tree.removeprefix("{")
        while (flattened := re.sub(r"\{[^{}]*\}", "", tree)) != tree:
            tree = flattened
        names.update(re.findall(r"(?:^|,)\s*(\w+)", tree))
    return names


def test_python_modules_import_only_lower_layers():
    root = ROOT / "python/foldwise"
    paths = [path for path in root.rglob("*.py") if path != root / "__init__.py"]
    assert {path.parent.name for path in paths if path.parent.parent == root} == set(PYTHON_LAYERS)
    violations = []
    for path in paths:
        parts = path.relative_to(root).parts
        depth = PYTHON_LAYERS.index(parts[0]) if len(parts) > 1 else len(PYTHON_LAYERS)
        imports = find_python_imports(path.read_text("utf-8"), ("foldwise", *parts[:-1]))
        violations += [("/".join(parts), name) for name in PYTHON_LAYERS[:depth] if name in imports]
    assert violations == []


def test_evaluation_directories_have_no_import_cycle():
    root, graph = ROOT / "python/foldwise/_evaluation", {}
    for path in root.rglob("*.py"):
        directory = path.parent.name if path.parent != root else "."
        pattern = r"from foldwise\._evaluation(?:\.| import )(\w+)"
        names = re.findall(pattern, path.read_text("utf-8"))
        imports = {name if (root / name).is_dir() else "." for name in names}
        graph.setdefault(directory, set()).update(imports - {directory})
    assert "loop" in graph["searches"]
    TopologicalSorter(graph).prepare()


def test_rust_modules_have_no_import_cycle():
    graph = {}
    for path in (ROOT / "src").rglob("*.rs"):
        module = path.relative_to(ROOT / "src").parts[0].removesuffix(".rs")
        if path.stem not in ("lib", "testing", "tests"):
            imports = find_rust_imports(path.read_text("utf-8"))
            # The crate root re-exports these from `error`.
            imports = {"error" if name in ("Error", "Result") else name for name in imports}
            graph.setdefault(module, set()).update(imports - {module})
    assert "plan" in graph["schemes"]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        pytest.fail(f"Import cycle: {' <- '.join(error.args[1])}")


def test_python_parser_finds_every_form_of_import():
    source = "import foldwise._a.x\nfrom foldwise import _b\ndef f():\n    from .._c import x"
    assert find_python_imports(source, ("foldwise", "_d")) == {"_a", "_b", "_c"}


def test_rust_parser_reads_nested_imports_and_skips_tests():
    source = "use crate::a::{X, Y};\nuse crate::{b::{X, Y}, c};\n"
    source += "#[cfg(test)]\nmod tests {\n    use crate::d;\n}"
    assert find_rust_imports(source) == {"a", "b", "c"}
