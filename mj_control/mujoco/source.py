"""Compiling MJCF, with its textures or without."""

import contextlib
import contextvars
import copy
import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import mujoco

from mj_control import rendering

_shared_sources: contextvars.ContextVar[dict["Source", "Source"] | None] = contextvars.ContextVar(
    "shared_sources", default=None
)


@dataclasses.dataclass(frozen=True)
class Source:
    """The MJCF of a model: text with its assets, or the path of a file."""

    text: str | None = None
    assets: tuple[tuple[str, bytes], ...] = ()
    path: str | None = None

    def compile(self) -> Any:
        if self.text is None:
            return mujoco.MjModel.from_xml_path(self.path, dict(self.assets))
        return mujoco.MjModel.from_xml_string(self.text, dict(self.assets))

    def spec_without_textures(self) -> Any:
        """Returns the MjSpec with every texture cut to one texel. Ids and physics stay the same."""
        assets = dict(self.assets)
        if self.text is None:
            spec = mujoco.MjSpec.from_file(self.path, assets, assets)
        else:
            spec = mujoco.MjSpec.from_string(self.text, assets, assets)
        for texture in spec.textures:
            texture.builtin, texture.mark = mujoco.mjtBuiltin.mjBUILTIN_FLAT, mujoco.mjtMark.mjMARK_NONE
            texture.file, texture.cubefiles, texture.nchannel = "", [""] * 6, 3
            texture.width = texture.height = 1
        return spec

    @functools.cached_property
    def textured(self) -> Any:
        """The whole model, compiled on first use, from which the rows of a batch take their textures."""
        return self.compile()

    @functools.cached_property
    def renderer(self) -> rendering.Renderer:
        """Draws every model that has left its textures here."""
        return rendering.Renderer(self.textured)

    @functools.cached_property
    def _untextured(self) -> Any:
        return self.spec_without_textures().compile()

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.text, self.assets, self.path)  # without the compiled models

    def __deepcopy__(self, memo: dict[int, Any]) -> "Source":
        return self


@contextlib.contextmanager
def shared_textures() -> Iterator[None]:
    """Models that are loaded in this block leave their textures with their Source.

    Textures are nearly all of a model's 12 MB and of the time that it takes to compile, and a batch needs many models.
    """
    token = _shared_sources.set({})
    try:
        yield
    finally:
        _shared_sources.reset(token)


def load(source: Source) -> tuple[Any, Source, bool]:
    """Returns a new MjModel, its Source, and whether its textures were left with that Source."""
    shared = _shared_sources.get()
    if shared is None:
        return source.compile(), source, False
    source = shared.setdefault(source, source)
    if len(shared) > 16:  # every row has MJCF of its own, so there is nothing to gain from keeping them
        del shared[source]
        return source.spec_without_textures().compile(), source, True
    return copy.copy(source._untextured), source, True
