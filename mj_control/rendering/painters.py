"""A model's two renderers, each made when it is first needed, and the contexts through which edits are uploaded."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import mujoco

from mj_control.rendering import opengl
from mj_control.rendering.opengl import OpenGLRenderer
from mj_control.rendering.raycast.atlas import Atlas
from mj_control.rendering.raycast.caster import RayCaster
from mj_control.utils import validation, workers

_ID_ARGUMENTS = {
    mujoco.mjr_uploadTexture: "texid",
    mujoco.mjr_uploadMesh: "meshid",
    mujoco.mjr_uploadHField: "hfieldid",
}


class Painters:
    """Any thread may ask for either."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = workers.Lock()
        self._opengl: OpenGLRenderer | None = None
        self._atlas: Atlas | None = None
        self._caster: RayCaster | None = None
        self._suspects: set[int] = set()  # textures that the ray caster has to compare with the model's

    @property
    def has_opengl(self) -> bool:
        return self._opengl is not None

    def opengl(self) -> OpenGLRenderer:
        with self._lock:
            self._opengl = self._opengl or OpenGLRenderer(self._model)
            return self._opengl

    def ray_caster(self) -> RayCaster:
        if self._caster and not self._suspects:
            return self._caster
        with self._lock:
            if self._atlas:
                self._atlas.refresh(self._suspects)
            self._suspects = set()
            self._atlas = self._atlas or Atlas(self._model)
            self._caster = self._caster or RayCaster(self._model, self._atlas)
            return self._caster

    def upload(self, function: Callable[[Any, Any, int], None], index: int) -> None:
        """Does for both renderers what one of MuJoCo's `mjr_upload` functions does for OpenGL."""
        model = self._model
        kind, count = {
            mujoco.mjr_uploadTexture: ("texture", model.ntex),
            mujoco.mjr_uploadMesh: ("mesh", model.nmesh),
            mujoco.mjr_uploadHField: ("height field", model.nhfield),  # which every frame reads anew
        }[function]
        index = validation.check_int(f"The id of a {kind} of this model", index, 0, count - 1)
        with self._lock:
            if kind == "texture":
                self._suspects.add(index)
            elif kind == "mesh":
                self._caster = None
        if self._opengl and kind != "height field":
            self._opengl.upload(function, index)

    def look_for_edited_textures(self) -> None:
        """The ray caster will. OpenGL is left as it is, as in dm_control."""
        with self._lock:
            self._suspects = set(range(self._model.ntex))

    def refresh(self, with_opengl: bool) -> None:
        self.look_for_edited_textures()
        self._caster = None
        if self._opengl and with_opengl:
            self._opengl.upload_assets(self._model)

    def close(self) -> None:
        if self._opengl:
            self._opengl.close()
        self._opengl = self._atlas = self._caster = None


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
