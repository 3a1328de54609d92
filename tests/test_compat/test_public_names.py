"""Every public name of dm_control's four packages is here, or in the manual's table of those that are not."""

import fnmatch
import importlib
import inspect
import pkgutil
import re
import types

import mujoco
import pytest
from helpers import ROOT

PACKAGES = ("suite", "rl", "mujoco", "utils")
ABSENT = object()
P = inspect.Parameter


def public(thing):
    return [name for name in dir(thing) if not name.startswith("_")]


def takes_the_same_calls(theirs, ours):
    """Returns whether each call that binds to their parameters binds to ours, each argument under the same name."""
    try:
        wanted = inspect.signature(theirs).parameters
    except ValueError:  # one of MuJoCo's own, which must then be ours too
        return getattr(theirs, "__doc__", None) == getattr(ours, "__doc__", None)
    given = inspect.signature(ours).parameters
    for position, parameter in enumerate(wanted.values()):
        if parameter.kind in (P.VAR_POSITIONAL, P.VAR_KEYWORD):
            if parameter.kind not in [other.kind for other in given.values()]:
                return False
            continue
        other = given.get(parameter.name)
        if other is None or other.kind not in (parameter.kind, P.POSITIONAL_OR_KEYWORD):
            return False
        if parameter.kind != P.KEYWORD_ONLY and list(given).index(other.name) != position:
            return False
        if parameter.default is not P.empty and other.default is P.empty:
            return False
    added = [other for other in given.values() if other.name not in wanted]
    return all(other.default is not P.empty or other.kind in (P.VAR_POSITIONAL, P.VAR_KEYWORD) for other in added)


def gaps_in_members(path, theirs, ours):
    """Yields what a class or an object lacks, and with brackets what takes other parameters."""
    for name in public(theirs):
        is_method = isinstance(
            inspect.getattr_static(theirs, name, None), types.FunctionType | classmethod | staticmethod
        )
        if not hasattr(ours, name):
            yield f"{path}.{name}"
        elif is_method and not takes_the_same_calls(getattr(theirs, name), getattr(ours, name)):
            yield f"{path}.{name}()"


def gaps_in_class(path, theirs, ours, instances):
    constructor = "__new__" if issubclass(theirs, tuple) else "__init__"
    if not takes_the_same_calls(getattr(theirs, constructor), getattr(ours, constructor)):
        yield f"{path}()"
    # Many of their properties are plain attributes here, which only an object has.
    yield from gaps_in_members(path, *instances.get(theirs, (theirs, ours)))


def is_its_own(module, name):
    """Returns whether a module defines a name, or as a package offers it, and has not just imported it."""
    value = getattr(module, name)
    if isinstance(value, types.ModuleType):
        return name == "mjlib" and "mjbindings" in module.__name__
    if name == "TYPE_CHECKING":
        return False
    home = getattr(value, "__module__", None) if callable(value) or type(value).__module__ == "typing" else None
    renamed = getattr(value, "__name__", name) != name
    return home in (None, module.__name__) or renamed or (hasattr(module, "__path__") and "mujoco" in home)


def gaps_in_module(path, instances):
    try:
        ours = importlib.import_module(f"mj_control.{path}")
    except ModuleNotFoundError:
        yield path
        return
    theirs = importlib.import_module(f"dm_control.{path}")
    for name in public(theirs):
        wanted, given = getattr(theirs, name), getattr(ours, name, ABSENT)
        if given is wanted or not is_its_own(theirs, name):
            continue
        if given is ABSENT:
            yield f"{path}.{name}"
        elif inspect.isclass(wanted) and wanted.__module__ == theirs.__name__:
            yield from gaps_in_class(f"{path}.{name}", wanted, given, instances)
        elif inspect.isfunction(wanted) and not takes_the_same_calls(wanted, given):
            yield f"{path}.{name}()"
        elif isinstance(wanted, tuple) and hasattr(wanted, "_fields"):  # an enum
            yield from (f"{path}.{name}.{field}" for field in wanted._fields if not hasattr(given, field))
    for child in pkgutil.iter_modules(getattr(theirs, "__path__", ())):
        if not child.name.endswith("_test") and not child.name.startswith("_"):
            yield from gaps_in_module(f"{path}.{child.name}", instances)


def live_objects(library):
    suite, engine = (importlib.import_module(f"{library}.{name}") for name in ("suite", "mujoco"))
    env = suite.load("cartpole", "balance")
    physics = engine.Physics.from_model(env.physics.model)
    objects = [physics, physics.model, physics.data, physics.named, physics.named.data.xpos, env, env.task]
    objects += [engine.Camera(physics), engine.MovableCamera(physics), engine.TextOverlay()]
    return objects + [getattr(suite, domain).Physics.from_model(physics.model) for domain in suite.TASKS_BY_DOMAIN]


@pytest.fixture(scope="module")
def gaps(reference):
    pairs = zip(live_objects("dm_control"), live_objects("mj_control"), strict=True)
    instances = {type(theirs): (theirs, ours) for theirs, ours in pairs}
    found = {gap for package in PACKAGES for gap in gaps_in_module(package, instances)}
    theirs, ours = instances[importlib.import_module("dm_control.mujoco").Physics]
    for name in ("model", "data"):
        fields = getattr(theirs.named, name), getattr(ours.named, name)
        found.update(gaps_in_members(f"physics.named.{name}", *fields))
    return found


@pytest.fixture(scope="module")
def listed():
    text = (ROOT / "docs/moving.md").read_text(encoding="utf-8")
    section = text.partition("## Names that are not here")[2].partition("\n## ")[0]
    return [
        name for cell in re.findall(r"^\| (`.*?) \|", section, re.MULTILINE) for name in re.findall("`(.*?)`", cell)
    ]


@pytest.mark.needs("mujoco", "4.2")
def test_each_name_is_here_or_listed(gaps, listed):
    assert not sorted(gap for gap in gaps if not any(fnmatch.fnmatchcase(gap, name) for name in listed))


def test_each_listed_name_is_theirs_and_not_here(gaps, listed):
    assert not [name for name in listed if not any(fnmatch.fnmatchcase(gap, name) for gap in gaps)]
    for module, _, pattern in (name.rpartition(".") for name in listed if "*" in name):
        assert not fnmatch.filter(dir(importlib.import_module(f"mj_control.{module}")), pattern)


@pytest.mark.parametrize(
    ("ours", "same"),
    [
        (lambda a, b=1: 0, True),
        (lambda a=0, b=1, c=2, **others: 0, True),
        (lambda a, b: 0, False),
        (lambda a, c=1: 0, False),
        (lambda b=1, a=0: 0, False),
        (lambda a, /, b=1: 0, False),
        (lambda a, *, b=1: 0, False),
        (lambda a, b=1, *, c: 0, False),
    ],
)
def test_parameters_are_compared_by_name_order_and_default(ours, same):
    assert takes_the_same_calls(lambda a, b=1: 0, ours) == same


def test_constants_and_enums_have_the_references_values(reference):
    from dm_control.mujoco.wrapper import mjbindings as theirs

    from mj_control.mujoco.wrapper import mjbindings as ours

    assert ours.mjlib is mujoco
    for name in set(public(theirs.constants)) & set(public(ours.constants)):
        assert getattr(ours.constants, name) == getattr(theirs.constants, name), name
    for name in fnmatch.filter(public(theirs.enums), "mjt*"):
        for member, value in getattr(theirs.enums, name)._asdict().items():
            assert getattr(getattr(ours.enums, name), member) == value, member
