"""What a renderer is asked for."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import mujoco
import numpy as np

from mj_control.utils import memory, validation

MAX_SIDE = 8192  # pixels
_SMALL = 1 << 20  # pixels

RENDER_FLAGS = {
    name.removeprefix("mjRND_").lower(): int(flag)
    for name, flag in mujoco.mjtRndFlag.__members__.items()
    if name.startswith("mjRND_")
}
_FONTS = {
    "normal": mujoco.mjtFont.mjFONT_NORMAL,
    "shadow": mujoco.mjtFont.mjFONT_SHADOW,
    "big": mujoco.mjtFont.mjFONT_BIG,
}
_CORNERS = {
    "top left": mujoco.mjtGridPos.mjGRID_TOPLEFT,
    "top right": mujoco.mjtGridPos.mjGRID_TOPRIGHT,
    "bottom left": mujoco.mjtGridPos.mjGRID_BOTTOMLEFT,
    "bottom right": mujoco.mjtGridPos.mjGRID_BOTTOMRIGHT,
}


class RenderError(RuntimeError):
    """A frame cannot be drawn on this machine, or not by the chosen renderer."""


class TextOverlay:
    """Two columns of text in a corner of the frame."""

    def __init__(self, title: str = "", body: str = "", style: str = "normal", position: str = "top left") -> None:
        if style not in _FONTS:
            raise KeyError(validation.unknown("style", style, _FONTS))
        if position not in _CORNERS:
            raise KeyError(validation.unknown("position", position, _CORNERS))
        self.title, self.body, self.style, self.position = title, body, _FONTS[style], _CORNERS[position]

    def draw(self, context: Any, rect: Any) -> None:
        mujoco.mjr_overlay(self.style, self.position, rect, self.title, self.body, context)


@dataclasses.dataclass
class FrameSpec:
    """The size and kind of a frame: colour, unless `depth` or `segmentation` is set."""

    height: int
    width: int
    depth: bool = False
    segmentation: bool = False
    overlays: Sequence[TextOverlay] = ()
    flags: Mapping[str, bool] | None = None  # overrides of RENDER_FLAGS
    renderer: str | None = None

    def __post_init__(self) -> None:
        for name, side in (("height", self.height), ("width", self.width)):
            if not isinstance(side, int | np.integer) or not 1 <= side <= MAX_SIDE:
                raise ValueError(f"{name} must be a whole number of pixels from 1 to {MAX_SIDE}, but it is {side!r}.")
        if (pixels := int(self.height) * int(self.width)) > _SMALL:
            memory.require_room("pixels", pixels, self.frame_type()[1].itemsize * 4, "Ask for a smaller frame")
        if self.depth and self.segmentation:
            raise ValueError("Ask for depth or for segmentation, not both in one call.")
        if (self.depth or self.segmentation) and (self.overlays or self.flags):
            raise ValueError("overlays and render_flag_overrides apply to colour only, not to depth or segmentation.")
        for flag in self.flags or ():
            if flag not in RENDER_FLAGS:
                raise KeyError(validation.unknown("render flag", flag, RENDER_FLAGS))

    def frame_type(self) -> tuple[tuple[int, ...], np.dtype[Any]]:
        """Returns the frame's shape and dtype."""
        channels, dtype = ((), "f4") if self.depth else ((2,), "i4") if self.segmentation else ((3,), "u1")
        return (self.height, self.width, *channels), np.dtype(dtype)
