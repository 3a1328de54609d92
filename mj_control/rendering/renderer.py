"""From a model and its data to a frame, by whichever renderer is called for."""

import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from mj_control.rendering import pictures
from mj_control.rendering import scene as scenes
from mj_control.rendering.frame_spec import FrameSpec, RenderError
from mj_control.rendering.opengl import Contexts, OpenGLRenderer
from mj_control.rendering.painters import Painters, contexts_of
from mj_control.rendering.raycast import images, limits
from mj_control.rendering.raycast.caster import SceneArrays
from mj_control.rendering.scenery import NO_SCENERY, Scenery
from mj_control.utils import standing_in, validation, warning
from mj_control.utils.arrays import Array

RAYCAST, OPENGL = RENDERERS = "raycast", "opengl"
_VARIABLE = "MJ_CONTROL_RENDERER"
_unannounced = True


class Renderer:
    """Draws one model, and others that differ from it only in their values. Any thread may call it."""

    def __init__(self, model: Any) -> None:
        """Textures come from `model`."""
        self._model = model
        self._option = scenes.MjvOption()
        self._per_thread = threading.local()
        self._painters = Painters(model)
        self._obstacles_met: set[str] = set()

    @property
    def contexts(self) -> Contexts:
        """What uploads go through, whichever renderer draws."""
        if _wanted(None) == OPENGL:
            self._painters.opengl()
        return contexts_of(self._painters)

    def render(
        self,
        model: Any,
        data: Any,
        camera: Any,
        frame_spec: FrameSpec,
        option: Any = None,
        scene_callback: Callable[[Any], None] | None = None,
        scene: Any = None,
        scenery: Scenery = NO_SCENERY,
    ) -> Array:
        """Returns what `camera` sees. It runs no forward pass: poses are taken from `data` as they are.

        Of the scenery it shows the textures and the backdrop. The writes are the caller's to make.
        """
        arrays, name, obstacle = self._prepare(model, data, camera, frame_spec, option, scene_callback, scene)
        if _unannounced and standing_in.is_on():
            _announce(name)
        if frame_spec.depth or frame_spec.segmentation:
            scenery = NO_SCENERY
        if name == RAYCAST:
            frame = self._painters.ray_caster().draw(model, arrays, frame_spec, scenery.textures)
        else:
            if scene_callback:
                scene_callback(arrays.scene)
            frame = self._opengl_because_of(obstacle).draw(model, arrays.scene, frame_spec, scenery.textures)
        if scenery.backdrop is not None:
            backdrop = pictures.Stretched(scenery.backdrop, frame_spec.height, frame_spec.width)
            images.replace_green(frame, pictures.prepared(backdrop, frame.nbytes))
        return frame

    def choose(
        self, model: Any, data: Any, camera: Any, frame_spec: FrameSpec, option: Any, scene_callback: Any
    ) -> str:
        """Returns the name of the renderer that `render` would use."""
        return self._prepare(model, data, camera, frame_spec, option, scene_callback, None)[1]

    def refresh_assets(self, with_opengl: bool = True) -> None:
        """Takes up the model's textures and meshes as they are now."""
        self._painters.refresh(with_opengl)

    def look_for_edited_textures(self) -> None:
        """Makes the ray caster take them up."""
        self._painters.look_for_edited_textures()

    def close(self) -> None:
        self._painters.close()

    def _opengl_because_of(self, obstacle: str | None) -> OpenGLRenderer:
        try:
            opengl = self._painters.opengl()
        except RenderError as error:
            raise RenderError(f"Only OpenGL can draw {obstacle}. {error}") if obstacle else error from None
        if obstacle and obstacle not in self._obstacles_met:
            self._obstacles_met.add(obstacle)
            warning.warn(
                f"Frames go to OpenGL, because the ray caster cannot draw {obstacle}. They look a little different, "
                "and take far longer without a graphics card. Pass renderer='opengl' if that is as you want it."
            )
        return opengl

    def _prepare(
        self, model: Any, data: Any, camera: Any, spec: FrameSpec, option: Any, scene_callback: Any, scene: Any
    ) -> tuple[SceneArrays, str, str | None]:
        """Returns the scene, the renderer for it, and what in it the ray caster cannot draw, if that decided."""
        wanted = _wanted(spec.renderer)
        customised = option is not None or scene is not None
        if scene is None and scene_callback:  # which may leave its marks on a scene, so that is not used again
            scene = scenes.make_scene(model)
        arrays = self._own_scene() if scene is None else SceneArrays(scene)
        scenes.update_scene(arrays.scene, model, data, camera, option or self._option)
        if wanted == OPENGL:
            return arrays, OPENGL, None
        arrays.follow_scene(model)
        obstacle = "what a scene callback adds" if scene_callback else limits.obstacle(arrays, spec, customised)
        if obstacle and wanted == RAYCAST:
            raise RenderError(f"The ray caster cannot draw {obstacle}. Pass renderer='opengl', or name no renderer.")
        return arrays, OPENGL if obstacle else RAYCAST, obstacle

    def _own_scene(self) -> SceneArrays:
        if not hasattr(self._per_thread, "scene"):
            self._per_thread.scene = SceneArrays(scenes.make_scene(self._model))
        self._per_thread.scene.forget_camera()
        return self._per_thread.scene


def _announce(name: str) -> None:
    """A program that runs unedited has never been told that there is a choice."""
    global _unannounced
    _unannounced = False
    how = f"its ray caster, whose pixels are close to dm_control's. For the same ones, set {_VARIABLE}=opengl"
    print(
        f"mj_control draws the frames with {how if name == RAYCAST else 'OpenGL, as dm_control does'}.", file=sys.stderr
    )


def _wanted(argument: str | None) -> str | None:
    name = argument or os.environ.get(_VARIABLE, "").strip()
    if name and str(name).lower() not in RENDERERS:
        raise ValueError(validation.unknown("renderer" if argument else f"renderer in {_VARIABLE}:", name, RENDERERS))
    return name.lower() or None
