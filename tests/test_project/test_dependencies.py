"""The ranges in pyproject.toml hold what is pinned, and what labs have installed."""

import pytest
from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

tomllib = pytest.importorskip("tomllib")

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LINES = [line for lines in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()) for line in lines]
REQUIREMENTS = [each for each in map(Requirement, LINES) if each.name != PROJECT["name"]]
PINS = [line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
PINNED = {canonicalize_name(name): Version(version) for name, version in PINS}

IN_LABS = {"numpy": "1.24.0", "gymnasium": "0.29.0", "mujoco": "3.3.0", "rich": "11.2.0", "submitit": "1.5.1"}


def test_every_requirement_is_pinned_inside_its_range():
    assert not [each for each in REQUIREMENTS if PINNED[canonicalize_name(each.name)] not in each.specifier]


def test_what_a_lab_has_is_neither_too_old_nor_too_new():
    needed = [
        *PROJECT["dependencies"],
        *PROJECT["optional-dependencies"]["report"],
        *PROJECT["optional-dependencies"]["slurm"],
    ]
    ranges = {each.name: each.specifier for each in map(Requirement, needed)}
    assert all(version in ranges[name] for name, version in IN_LABS.items())
    assert all([bound.operator for bound in bounds] == [">="] for bounds in ranges.values())
