"""The ranges in pyproject.toml agree with what is pinned, and with what `make lowest` installs."""

import runpy

import pytest
import tomllib
from helpers import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
LINES = [line for lines in (PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()) for line in lines]
REQUIREMENTS = [each for each in map(Requirement, LINES) if each.name != PROJECT["name"]]
PINS = [line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#")]
PINNED = {canonicalize_name(name): Version(version) for name, version in PINS}

lowest_versions = runpy.run_path(ROOT / ".ci/lowest_versions.py")["lowest_versions"]


def test_every_requirement_is_pinned_inside_its_range():
    assert not [each for each in REQUIREMENTS if PINNED[canonicalize_name(each.name)] not in each.specifier]


@pytest.mark.parametrize("name", ["mujoco", "numba", "llvmlite"])
def test_the_next_minor_release_is_not_allowed_untried(name):
    [requirement] = [each for each in REQUIREMENTS if each.name == name]
    assert f"{PINNED[name].major}.{PINNED[name].minor + 1}" not in requirement.specifier


def test_the_lowest_versions_are_the_lower_bounds():
    extras = {"more": ["b-c[x]>=2.1; python_version >= '3.12'"], "all": ["us[more]"], "dev": ["tool"]}
    project = {"name": "us", "dependencies": ["a<2,>=1.5"], "optional-dependencies": extras}
    assert list(lowest_versions(project)) == ["a==1.5", "b-c==2.1"]
    with pytest.raises(ValueError, match="no lower bound"):
        list(lowest_versions(project | {"dependencies": ["a<2"]}))
    assert len(list(lowest_versions(PROJECT))) > len(PROJECT["dependencies"])
