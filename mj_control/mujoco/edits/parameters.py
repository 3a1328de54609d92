"""The physical parameters that users change by name, and where each is in the model."""

import dataclasses
import fnmatch
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control import versions
from mj_control.mujoco.fields import read_field
from mj_control.mujoco.wrapper import MjModel
from mj_control.rl.interfaces import ChangeRequest
from mj_control.utils import validation
from mj_control.utils.arrays import Array


class Parameter(NamedTuple):
    kind: str  # of the elements that have it
    field: str
    least: float  # the lowest value that makes sense


PARAMETERS = {
    "mass": Parameter("body", "body_mass", 1e-12),
    "size": Parameter("geom", "geom_size", 1e-12),
    "friction": Parameter("geom", "geom_friction", 0),
    "damping": Parameter("joint", "dof_damping", 0),
    "stiffness": Parameter("joint", "jnt_stiffness", 0),
    "armature": Parameter("joint", "dof_armature", 0),
    "gear": Parameter("actuator", "actuator_gear", -np.inf),
    "gravity": Parameter("", "opt.gravity", -np.inf),
}
_SIZES_OF_SHAPE = {"PLANE": 3, "SPHERE": 1, "CAPSULE": 2, "ELLIPSOID": 3, "CYLINDER": 2, "BOX": 3}


@dataclasses.dataclass(frozen=True)
class Edit:
    """What is to become of one parameter of one element.

    Attributes:
        parameter: A key of `PARAMETERS`.
        element: The name of a body, geom, joint or actuator; "" for gravity.
        scale: Whether the numbers are factors.
        numbers: For the parameter's first entries; or, in a range to draw from, the least and the greatest.
    """

    parameter: str
    element: str
    scale: bool
    numbers: tuple[float, ...]

    @property
    def field(self) -> str:
        return PARAMETERS[self.parameter].field

    def with_number(self, number: float) -> "Edit":
        return Edit(self.parameter, self.element, self.scale, (number,))

    def __str__(self) -> str:
        return f"{self.parameter} of {self.element or 'the world'!r}"


def parse(model: MjModel, change: ChangeRequest) -> tuple[Edit, ...]:
    """Checks the keywords of `change_physics`, or of `randomize_physics`, and returns an Edit for each element."""
    requests, scale, ranges = change
    allowed = [name for name in PARAMETERS if not (ranges and name == "size")]
    edits = []
    for parameter, request in requests.items():
        if parameter not in allowed:
            why = " Sizes need a new compilation, so they cannot be drawn." if parameter == "size" else ""
            raise TypeError(validation.unknown("parameter", parameter, allowed) + why)
        for element, value in _elements(model, parameter, request):
            numbers = checked_numbers(
                f"The {parameter} of {element or 'the world'!r}", value, PARAMETERS[parameter].least
            )
            if ranges and (len(numbers) != 2 or numbers[0] > numbers[1]):
                raise ValueError(f"A range for {parameter} is (low, high), but this is {value!r}.")
            edits.append(Edit(parameter, element, bool(scale), numbers))
            positions(model, edits[-1].with_number(0) if ranges else edits[-1])
    return tuple(edits)


def as_keywords(model: MjModel, edits: Sequence[Edit]) -> list[dict[str, Any]]:
    """Returns the keywords of calls that `parse` turns into these edits, in their order."""
    calls: list[dict[str, Any]] = []
    for (parameter, scale), alike in itertools.groupby(edits, lambda edit: (edit.parameter, edit.scale)):
        values = [(edit.element, edit.numbers if len(edit.numbers) > 1 else edit.numbers[0]) for edit in alike]
        if len(dict(values)) < len(values):  # each sets some of the entries of one element
            requests = [dict([pair]) for pair in values]
        elif len(values) > 1 and values == list(_elements(model, parameter, {"*": values[0][1]})):
            requests = [{"*": values[0][1]}]
        else:
            requests = [dict(values)]
        for request in requests:
            if not calls or parameter in calls[-1] or calls[-1].get("scale", False) != scale:
                calls.append({"scale": True} if scale else {})
            calls[-1][parameter] = request.get("", request)
    return calls


def positions(model: MjModel, edit: Edit) -> Array:
    """Returns the entries of the flattened field that an edit writes.

    Several numbers go to the first entries. One factor scales all, and one value is the first, or gravity's z.
    """
    parameter, element, scale, numbers = edit.parameter, edit.element, edit.scale, edit.numbers
    kind, field, _ = PARAMETERS[parameter]
    index = model.name2id(element, kind) if kind else 0
    if field.startswith("dof_"):
        return np.flatnonzero(model.dof_jntid == index) if len(numbers) == 1 else _too_many(edit, 1)
    width = 3 if parameter == "gravity" else read_field(model, field)[:1].size
    row = versions.run_starts(model.ptr, "actuator_outadr")[index] if parameter == "gear" else index
    own = np.arange(width) + width * int(row)
    if parameter == "size":
        own = own[: _SIZES_OF_SHAPE.get(mujoco.mjtGeom(model.geom_type[index]).name.removeprefix("mjGEOM_"), 0)]
    if len(numbers) > len(own) or (parameter == "gravity" and len(numbers) == 2):
        _too_many(edit, len(own))
    if len(numbers) == 1 and scale:
        return own
    return own[2:] if parameter == "gravity" and len(numbers) == 1 else own[: len(numbers)]


def _elements(model: MjModel, parameter: str, request: Any) -> Iterator[tuple[str, Any]]:
    kind = PARAMETERS[parameter].kind
    if not kind:
        yield "", request
        return
    if not isinstance(request, Mapping):
        raise TypeError(
            f"{parameter} takes {{{kind} name: value}}, with '*' for every {kind}, but this is {request!r}."
        )
    names = [name for name in model.names_of(kind) if name]
    for pattern, value in request.items():
        matches = [name for name in names if name == pattern or fnmatch.fnmatchcase(name, str(pattern))]
        if not matches:
            raise ValueError(validation.unknown(kind, pattern, names))
        if parameter == "mass":
            matches = [name for name in matches if name != "world" and model.body(name).mass[0] > 0]
            if not matches:
                raise ValueError(f"{pattern!r} has no mass to change. Give it some in the MJCF.")
        yield from ((name, value) for name in matches)


def checked_numbers(what: str, value: Any, least: float) -> tuple[float, ...]:
    numbers = np.atleast_1d(value)
    if numbers.dtype.kind not in "fiu" or numbers.ndim != 1 or not numbers.size or not np.isfinite(numbers).all():
        raise ValueError(f"{what} must be one or more finite numbers, but it is {value!r}.")
    if numbers.min() < least:
        raise ValueError(f"{what} must {'be positive' if least else 'not be negative'}, but it is {value!r}.")
    return tuple(numbers.astype(float).tolist())


def _too_many(edit: Edit, most: int) -> Any:
    raise ValueError(f"The {edit} has {most} number(s), but {len(edit.numbers)} were given.")
