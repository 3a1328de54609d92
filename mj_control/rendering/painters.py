"""A model's two renderers, each made when it is first needed, and told of edits of the model's assets."""

from collections.abc import Callable
from typing import Any

import mujoco

from mj_control.rendering.opengl import OpenGLRenderer
from mj_control.rendering.raycast.atlas import Atlas
from mj_control.rendering.raycast.caster import RayCaster
from mj_control.utils import forks, validation


class Painters:
    """Any thread may ask for either."""

    def __init__(self, model: Any) -> None:
        self._model = model
        self._lock = forks.Lock()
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
