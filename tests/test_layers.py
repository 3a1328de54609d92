"""A package imports only those before it."""

import ast

from helpers import ROOT

LAYERS = ["utils", "rl", "rendering", "mujoco", "batch", "suite", "gym", "evaluation", "cli"]


def imported_modules(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_packages_import_only_those_before_them():
    source = ROOT / "mj_control"
    assert sorted(path.parent.name for path in source.glob("*/__init__.py")) == sorted(LAYERS)
    for position, layer in enumerate(LAYERS):
        for path in (source / layer).rglob("*.py"):
            for parts in imported_modules(path):
                assert parts[0] != "dm_control", path
                assert parts[0] != "mj_control" or not {*parts[1:2]} & {*LAYERS[position + 1 :]}, (path, parts)
