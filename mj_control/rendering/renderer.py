"""From a model and its data to a frame."""

import threading
from collections.abc import Callable
from typing import Any

from mj_control.rendering import scene as scenes
from mj_control.rendering.opengl import Contexts, OpenGLRenderer
from mj_control.rendering.shot import Shot
from mj_control.utils.vectors import Array


class Renderer:
    """Draws one model, and others that differ from it only in their values. Any thread may call it."""

    def __init__(self, model: Any) -> None:
        """Textures come from `model`."""
        self._model = model
        self._option = scenes.MjvOption()
        self._per_thread = threading.local()
        self._lock = threading.Lock()
        self._opengl: OpenGLRenderer | None = None

    @property
    def contexts(self) -> Contexts | None:
        """The OpenGL contexts, or None until OpenGL has drawn a frame."""
        return self._opengl.contexts if self._opengl else None

    def render(
        self,
        model: Any,
        data: Any,
        camera: Any,
        shot: Shot,
        option: Any = None,
        scene_callback: Callable[[Any], None] | None = None,
        scene: Any = None,
    ) -> Array:
        """Returns what `camera` sees. It runs no forward pass: poses are taken from `data` as they are."""
        if scene is None:
            # A callback may leave its marks on a scene, so it gets one that is not used again.
            scene = scenes.make_scene(model) if scene_callback else self._own_scene()
        scenes.update_scene(scene, model, data, camera, option or self._option)
        if scene_callback:
            scene_callback(scene)
        with self._lock:
            self._opengl = self._opengl or OpenGLRenderer(self._model)
        return self._opengl.draw(model, scene, shot)

    def close(self) -> None:
        if self._opengl:
            self._opengl.close()
        self._opengl = None

    def _own_scene(self) -> Any:
        if not hasattr(self._per_thread, "scene"):
            self._per_thread.scene = scenes.make_scene(self._model)
        return self._per_thread.scene
