"""Looks that are laid over a simulation without being part of its state."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from mj_control.rendering.pictures import Picture


class Write(NamedTuple):
    """Values for some entries of a field of the model, or of the data's `cam_xpos` or `cam_xmat`."""

    field: str
    index: Any
    values: Any


class Painting(NamedTuple):
    """A picture for a texture, laid out as in `tex_data`, and its size. The texture keeps its type."""

    picture: Picture
    height: int
    width: int


@dataclasses.dataclass(frozen=True)
class Scenery:
    """What `Physics.show` takes.

    Attributes:
        writes: Cameras' poses and materials' colours.
        textures: What is drawn in place of the model's textures, by their ids.
        backdrop: What is stretched over a colour frame and shows wherever that is green.
    """

    writes: Sequence[Write] = ()
    textures: Mapping[int, Painting] = dataclasses.field(default_factory=dict)
    backdrop: Picture | None = None


NO_SCENERY = Scenery()


def write_into(writes: Sequence[Write], model: Any, data: Any) -> list[Write]:
    """Returns the writes that undo these."""
    undo = []
    for field, index, values in writes:
        array = getattr(data if field.startswith("cam_x") else model, field)
        undo.append(Write(field, index, array[index].copy()))
        array[index] = values
    return undo[::-1]
