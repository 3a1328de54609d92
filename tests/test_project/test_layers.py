"""A package imports only those before it, and nothing imports in a circle."""

import ast
import graphlib
import importlib.util

import pytest
from helpers import ROOT

from mj_control.compat.moved import MOVED

LAYERS = [
    "versions",
    "utils",
    "rl",
    "rendering",
    "mujoco",
    "batch",
    "suite",
    "jax",
    "gym",
    "evaluation",
    "compat",
    "cli",
]
EVALUATION_LAYERS = ["user_code", "configs", "policies", "runs", "scoring", "running", "datasets", "reports", "sweeps"]


def import_graph(source):
    """Returns what each module of a package imports, be it at the top, in a function or only for type checkers.

    `from package import module` needs only that module, so an `__init__` that passes on its children's names is no
    circle, unless a child takes a name from it.
    """
    files = {path: path.relative_to(source.parent).with_suffix("").parts for path in source.rglob("*.py")}
    modules = {path: ".".join(parts).removesuffix(".__init__") for path, parts in files.items()}
    graph = {module: set() for module in modules.values()}
    for path, module in modules.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                origin = importlib.util.resolve_name("." * node.level + (node.module or ""), ".".join(files[path][:-1]))
                names = (f"{origin}.{alias.name}" for alias in node.names)
                graph[module] |= {name if name in graph or name in MOVED else origin for name in names}
    return graph


def circle_in(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return []


def child_of(package, module):
    """Returns the name of the package's child that holds a module, or None if none does."""
    return module.removeprefix(f"{package}.").partition(".")[0] if module.startswith(f"{package}.") else None


@pytest.fixture(scope="module")
def graph():
    return import_graph(ROOT / "mj_control")


@pytest.mark.parametrize(("package", "layers"), [("mj_control", LAYERS), ("mj_control.evaluation", EVALUATION_LAYERS)])
def test_packages_import_only_those_before_them(graph, package, layers):
    children = {child_of(package, module) for module in graph} - {None, "__main__", "_startup"}
    assert sorted(children) == sorted(layers)
    for position, layer in enumerate(layers):
        for module in (module for module in graph if child_of(package, module) == layer):
            assert not [name for name in graph[module] if child_of(package, name) in layers[position + 1 :]], module


def test_only_compat_imports_dm_control(graph):
    importers = [module for module, names in graph.items() if any(n.split(".")[0] == "dm_control" for n in names)]
    assert not [module for module in importers if child_of("mj_control", module) != "compat"]


def test_no_module_is_imported_by_an_old_path(graph):
    """Those are only for stored pickles."""
    assert not {module: names & MOVED.keys() for module, names in graph.items() if names & MOVED.keys()}


def test_nothing_imports_in_a_circle(graph):
    assert not circle_in(graph)


@pytest.mark.parametrize(
    ("second", "circle"),
    [
        ("from shop import third", set()),
        ("def later():\n    from shop.first import NAME", {"shop.first", "shop.second"}),
        ("if TYPE_CHECKING:\n    import shop.first", {"shop.first", "shop.second"}),
        ("from . import first", {"shop.first", "shop.second"}),
        ("from shop import NAME", {"shop", "shop.first", "shop.second"}),
    ],
)
def test_circles_are_found_however_they_are_written(tmp_path, second, circle):
    sources = {"__init__": "from shop.first import NAME", "first": "from shop import second", "second": second}
    (tmp_path / "shop").mkdir()
    for name, text in (sources | {"third": ""}).items():
        (tmp_path / "shop" / f"{name}.py").write_text(text)
    assert set(circle_in(import_graph(tmp_path / "shop"))) == circle
