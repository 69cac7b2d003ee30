"""No module of the package imports itself through others, even within a function."""

import ast
import graphlib

from support.paths import ROOT

SOURCE = ROOT / "src"


def module_name(path):
    return ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")


def imported_modules(node, modules):
    """The package's modules that are imported at run time."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return set()
    if isinstance(node, ast.ImportFrom):
        submodules = [f"{node.module}.{alias.name}" for alias in node.names]
        return {name if name in modules else node.module for name in submodules} & modules
    imported = set()
    for child in ast.iter_child_nodes(node):
        imported |= imported_modules(child, modules)
    return imported


def test_there_is_no_import_circle():
    paths = {module_name(path): path for path in SOURCE.rglob("*.py")}
    graph = {name: imported_modules(ast.parse(path.read_bytes()), set(paths)) for name, path in paths.items()}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("roomread.tasks.base") < order.index("roomread.runs.run")
