"""`physics.contexts`, through which code that was written for dm_control uploads its edits.

An upload needs no OpenGL, since it only tells the renderers what has changed. Any other use opens OpenGL.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import mujoco

from mj_control.rendering import opengl
from mj_control.rendering.painters import Painters

_ID_ARGUMENTS = {
    mujoco.mjr_uploadTexture: "texid",
    mujoco.mjr_uploadMesh: "meshid",
    mujoco.mjr_uploadHField: "hfieldid",
}


def contexts_of(painters: Painters) -> opengl.Contexts:
    context = painters.opengl().contexts.mujoco if painters.has_opengl else UnopenedContext(painters)
    return opengl.Contexts(GraphicsContext(painters), context)


class GraphicsContext:
    """Stands for the process's GL context."""

    def __init__(self, painters: Painters) -> None:
        self._painters = painters

    @contextlib.contextmanager
    def make_current(self) -> Iterator["GraphicsContext"]:
        if not self._painters.has_opengl:
            yield self
            return
        with self._painters.opengl().contexts.gl.make_current():
            yield self
        self._painters.look_for_edited_textures()  # which the block may have uploaded without `call`

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Calls a function that needs the context."""
        if function in _ID_ARGUMENTS:
            names = "m", "con", _ID_ARGUMENTS[function]
            arguments = dict(zip(names, args, strict=False)) | kwargs
            if arguments.keys() == set(names) and self._is_ours(arguments["con"]):
                return self._painters.upload(function, arguments[names[-1]])
        call = self._painters.opengl().contexts.gl.call
        return call(function, *map(_opened, args), **{name: _opened(value) for name, value in kwargs.items()})

    def _is_ours(self, context: Any) -> bool:
        if isinstance(context, UnopenedContext):
            return context.painters is self._painters
        return self._painters.has_opengl and context is self._painters.opengl().contexts.mujoco


class UnopenedContext:
    """Stands for a model's MjrContext until something needs that."""

    def __init__(self, painters: Painters) -> None:
        self.painters = painters

    @property
    def ptr(self) -> Any:
        return _opened(self) if self.painters.has_opengl else self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(_opened(self), name)

    def __repr__(self) -> str:
        """MuJoCo puts this into its error if it is handed this object."""
        return (
            "<no MjrContext, since OpenGL is not in use: write `with physics.contexts.gl.make_current() as context: "
            "context.call(function, ...)`, or set MJ_CONTROL_RENDERER=opengl>"
        )


def _opened(value: Any) -> Any:
    return value.painters.opengl().contexts.mujoco if isinstance(value, UnopenedContext) else value
