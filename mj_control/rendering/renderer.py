"""From a model and its data to a frame, by whichever renderer is called for."""

import os
import threading
from collections.abc import Callable
from typing import Any

from mj_control.rendering import scene as scenes
from mj_control.rendering.frame_spec import FrameSpec, RenderError
from mj_control.rendering.opengl import Contexts, OpenGLRenderer
from mj_control.rendering.raycast import limits
from mj_control.rendering.raycast.caster import RayCaster, SceneArrays
from mj_control.utils import forks, spelling
from mj_control.utils.vectors import Array

RAYCAST, OPENGL = RENDERERS = "raycast", "opengl"
_VARIABLE = "MJ_CONTROL_RENDERER"


class Renderer:
    """Draws one model, and others that differ from it only in their values. Any thread may call it."""

    def __init__(self, model: Any) -> None:
        """Textures come from `model`."""
        self._model = model
        self._option = scenes.MjvOption()
        self._per_thread = threading.local()
        self._lock = forks.Lock()
        self._opengl: OpenGLRenderer | None = None
        self._caster: RayCaster | None = None

    @property
    def contexts(self) -> Contexts | None:
        """The OpenGL contexts, or None until OpenGL has drawn a frame."""
        return self._opengl.contexts if self._opengl else None

    def render(
        self,
        model: Any,
        data: Any,
        camera: Any,
        shot: FrameSpec,
        option: Any = None,
        scene_callback: Callable[[Any], None] | None = None,
        scene: Any = None,
    ) -> Array:
        """Returns what `camera` sees. It runs no forward pass: poses are taken from `data` as they are."""
        arrays, name, obstacle = self._prepare(model, data, camera, shot, option, scene_callback, scene)
        if name == RAYCAST:
            self._caster = caster = self._caster or RayCaster(self._model)
            return caster.draw(model, arrays, shot)

        if scene_callback:
            scene_callback(arrays.scene)
        try:
            with self._lock:
                self._opengl = opengl = self._opengl or OpenGLRenderer(self._model)
        except RenderError as error:
            raise RenderError(f"Only OpenGL can draw {obstacle}. {error}") if obstacle else error from None
        return opengl.draw(model, arrays.scene, shot)

    def choose(self, model: Any, data: Any, camera: Any, shot: FrameSpec, option: Any, scene_callback: Any) -> str:
        """Returns the name of the renderer that `render` would use."""
        return self._prepare(model, data, camera, shot, option, scene_callback, None)[1]

    def refresh_assets(self, with_opengl: bool = True) -> None:
        """Takes up the model's textures and meshes as they are now."""
        self._caster = None
        if self._opengl and with_opengl:
            self._opengl.upload_assets(self._model)

    def close(self) -> None:
        if self._opengl:
            self._opengl.close()
        self._opengl = self._caster = None

    def _prepare(
        self, model: Any, data: Any, camera: Any, spec: FrameSpec, option: Any, scene_callback: Any, scene: Any
    ) -> tuple[SceneArrays, str, str | None]:
        """Returns the scene, the renderer for it, and what in it the ray caster cannot draw, if that decided."""
        wanted = _wanted(spec)
        customised = option is not None or scene is not None
        if scene is None and scene_callback:  # which may leave its marks on a scene, so that is not used again
            scene = scenes.make_scene(model)
        arrays = self._own_scene() if scene is None else SceneArrays(scene)
        scenes.update_scene(arrays.scene, model, data, camera, option or self._option)
        if wanted == OPENGL:
            return arrays, OPENGL, None
        obstacle = "what a scene callback adds" if scene_callback else limits.obstacle(arrays, spec, customised)
        if obstacle and wanted == RAYCAST:
            raise RenderError(f"The ray caster cannot draw {obstacle}. Pass renderer='opengl', or name no renderer.")
        return arrays, OPENGL if obstacle else RAYCAST, obstacle

    def _own_scene(self) -> SceneArrays:
        if not hasattr(self._per_thread, "scene"):
            self._per_thread.scene = SceneArrays(scenes.make_scene(self._model))
        self._per_thread.scene.forget_camera()
        return self._per_thread.scene


def _wanted(spec: FrameSpec) -> str | None:
    name = spec.renderer or os.environ.get(_VARIABLE, "").strip()
    if name and str(name).lower() not in RENDERERS:
        raise ValueError(
            spelling.unknown("renderer" if spec.renderer else f"renderer in {_VARIABLE}:", name, RENDERERS)
        )
    return name.lower() or None
