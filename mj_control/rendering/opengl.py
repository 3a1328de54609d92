"""Drawing a scene with MuJoCo's OpenGL renderer, which gives dm_control's pixels."""

import contextlib
import functools
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control.rendering import gl_platform, pictures
from mj_control.rendering.frame_spec import FrameSpec, RenderError
from mj_control.rendering.scene import overridden_flags
from mj_control.rendering.scenery import Painting
from mj_control.utils import workers
from mj_control.utils.arrays import Array


class SharedContext:
    """The process's one GL context. Threads take turns with it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._context: Any = None
        self._process: int | None = None

    @property
    def inherited(self) -> bool:
        """Whether it was opened before a fork. The driver's threads stay behind, so any use of it would hang."""
        return self._process not in (None, os.getpid())

    @contextlib.contextmanager
    def make_current(self) -> Iterator["SharedContext"]:
        if self.inherited:
            raise RenderError(
                "OpenGL was in use before this process was forked, and drivers do not survive that. "
                "Start workers with multiprocessing's 'spawn' method, or render only after the fork."
            )
        with self._lock:
            if self._context is None:
                self._context = gl_platform.open_context(1, 1)  # frames go to MuJoCo's offscreen buffer
                self._process = os.getpid()
                workers.abandon_in_children(self._context)
            with self._context.as_current():
                yield self

    def call(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Calls a function that needs the context."""
        with self.make_current():
            return function(*args, **kwargs)


_GL = SharedContext()


class MjrContext(mujoco.MjrContext):
    """A model's textures, shapes and buffers on the graphics device."""

    @property
    def ptr(self) -> Any:
        return self


class Contexts(NamedTuple):
    """What code that calls `mjr_` functions needs, in the shape that dm_control gives it."""

    gl: Any  # with `make_current` and `call`
    mujoco: Any  # an MjrContext, or what stands for one


class OpenGLRenderer:
    """Draws scenes of one model."""

    def __init__(self, model: Any) -> None:
        with _GL.make_current():
            self._context = MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_150)
            mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        workers.abandon_in_children(self._context)
        self.contexts = Contexts(_GL, self._context)
        self.close = weakref.finalize(self, _free, self._context)
        self.close.atexit = False  # by then the driver may be gone
        self._model = model
        self._uploaded_terrain = model.hfield_data.copy()
        self._paintings: dict[int, Painting] = {}  # that are on the device in place of the model's textures

    def draw(self, model: Any, scene: Any, spec: FrameSpec, paintings: Mapping[int, Painting] | None = None) -> Array:
        gl_platform.warn_if_software()
        flags = {"segment": True, "idcolor": True} if spec.segmentation else spec.flags or {}
        viewport = mujoco.MjrRect(0, 0, spec.width, spec.height)
        with _GL.make_current(), overridden_flags(scene, flags):
            self._prepare(model, spec)
            self._hang(paintings or {})
            mujoco.mjr_render(viewport, scene, self._context)
            for overlay in spec.overlays:
                overlay.draw(self._context, viewport)
            if spec.depth:
                buffer: Array = np.empty((spec.height, spec.width), np.float32)
                mujoco.mjr_readPixels(None, buffer, viewport, self._context)
            else:
                buffer = np.empty((spec.height, spec.width, 3), np.uint8)
                mujoco.mjr_readPixels(buffer, None, viewport, self._context)

        frame = buffer[::-1].copy()  # OpenGL's first row is the bottom one
        if spec.depth:
            return _metres(frame, model)
        return _objects(frame, scene) if spec.segmentation else frame

    def upload_assets(self, model: Any) -> None:
        with _GL.make_current():
            self._paintings.clear()
            for index in range(model.ntex):
                mujoco.mjr_uploadTexture(model, self._context, index)
            for index in range(model.nmesh):
                mujoco.mjr_uploadMesh(model, self._context, index)

    def upload(self, function: Callable[[Any, Any, int], None], index: int) -> None:
        """Calls one of MuJoCo's `mjr_upload` functions."""
        with _GL.make_current():
            self._hang({})
            function(self._model, self._context, index)

    def _hang(self, paintings: Mapping[int, Painting]) -> None:
        for index in self._paintings.keys() - paintings.keys():
            mujoco.mjr_uploadTexture(self._model, self._context, index)
            del self._paintings[index]
        for index, painting in paintings.items():
            if self._paintings.get(index) != painting:
                carrier = _carrier(index, int(self._model.tex_type[index]), painting.height, painting.width)
                pixels = pictures.prepared(painting.picture, 3 * painting.height * painting.width)
                carrier.tex_data[carrier.tex_adr[index] :][: pixels.size] = pixels.ravel()
                mujoco.mjr_uploadTexture(carrier, self._context, index)
                self._paintings[index] = painting

    def _prepare(self, model: Any, spec: FrameSpec) -> None:
        context = self._context
        if spec.width > context.offWidth or spec.height > context.offHeight:
            mujoco.mjr_resizeOffscreen(max(spec.width, context.offWidth), max(spec.height, context.offHeight), context)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, context)
        if not np.array_equal(model.hfield_data, self._uploaded_terrain):
            for index in range(model.nhfield):
                mujoco.mjr_uploadHField(model, context, index)
            self._uploaded_terrain = model.hfield_data.copy()


@functools.lru_cache(maxsize=8)
def _carrier(index: int, texture_type: int, height: int, width: int) -> Any:
    """MuJoCo uploads only from a model. This one has nothing but room for one texture, under the right id."""
    spec, flat = mujoco.MjSpec(), mujoco.mjtBuiltin.mjBUILTIN_FLAT
    for number, (rows, columns) in enumerate([(1, 1)] * index + [(height, width)]):
        spec.add_texture(
            name=str(number), type=mujoco.mjtTexture.mjTEXTURE_2D, builtin=flat, height=rows, width=columns
        )
    model = spec.compile()
    model.tex_type[index] = texture_type
    return model


def _free(context: MjrContext) -> None:
    if not _GL.inherited:
        _GL.call(context.free)


def _metres(z_buffer: Array, model: Any) -> Array:
    near, far = model.vis.map.znear * model.stat.extent, model.vis.map.zfar * model.stat.extent
    return near / (1 - z_buffer * (1 - near / far))


def _objects(colours: Array, scene: Any) -> Array:
    """Returns (id, object type) for each pixel of a frame whose colours count the scene's segments from 1."""
    table = np.full((scene.ngeom + 1, 2), -1, np.int32)
    for geom in scene.geoms[: scene.ngeom]:
        if geom.segid >= 0:
            table[geom.segid + 1] = geom.objid, geom.objtype
    segments = colours @ np.array([1, 1 << 8, 1 << 16])
    return table[np.where(segments < len(table), segments, 0)]
