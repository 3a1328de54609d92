"""The DMControl Generalization Benchmark (Hansen and Wang, 2021): other colours, or a video behind a green screen."""

import functools
import math
import os
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import mujoco
import numpy as np
from lxml import etree

from mj_control.mujoco import callbacks
from mj_control.mujoco.wrapper import MjModel
from mj_control.rendering.footage import Frame, Video
from mj_control.rendering.scenery import NO_SCENERY, Painting, Scenery, Write
from mj_control.rl import wrapping
from mj_control.rl.interfaces import Env
from mj_control.suite import common
from mj_control.suite.wrappers.visual import colour_tables, video_sets
from mj_control.suite.wrappers.visual.base import Memory, Row, SceneryWrapper, sky_of
from mj_control.utils import validation
from mj_control.utils.arrays import Array

MODES = ("train", "color_easy", "color_hard", "video_easy", "video_hard")

_GREEN = (0.2, 0.8, 0.2)


class Wrapper(SceneryWrapper):
    """Changes what a task looks like, and nothing else. Put the pixel wrapper around it."""

    not_saved = ("_settings", "_colours", "_videos", "_by_seed", "_declared_repeat", "_repeat", "_sources")
    _sources: Mapping[str, Any] = MappingProxyType({})

    def __init__(
        self,
        env: Env,
        mode: str = "train",
        videos: video_sets.Location = None,
        seed: int | None = None,
        *,
        colors: str | os.PathLike[str] | None = None,
        action_repeat: int | None = None,
        videos_by_seed: bool = True,
    ) -> None:
        """Checks the videos or the colours that the mode needs.

        Args:
            env: A single environment or a batch.
            mode: "train", which changes nothing, "color_easy", "color_hard", "video_easy" or "video_hard".
            videos: The original's folder for the mode, or its parent, or other videos. By default they are generated.
            seed: Of the colours and the first video; row i has `seed + i`. By default it is the environment's.
            colors: The original's table for the mode, or its folder. By default it is generated.
            action_repeat: A video moves on once for each of the agent's actions. Our wrappers say how many steps that
                is; give it if your own code repeats the actions.
            videos_by_seed: Whether episode e shows video `seed + e`. If not, it shows video e whatever the seed, as
                in the original, so all rows of a batch and all seeded episodes show one video.
        """
        super().__init__(env, seed)
        if mode not in MODES:
            raise ValueError(validation.unknown("mode", mode, MODES))
        self._settings = {"benchmark": "generalization", "level": mode}
        self._colours: Array | None = None
        self._videos: tuple[Video, ...] = ()
        self._by_seed, self._sources = videos_by_seed, {"videos": videos, "colors": colors}
        self._declared_repeat = action_repeat is not None and validation.check_int("action_repeat", action_repeat, 1)
        self.hold_actions_for(wrapping.action_repeat_of(env))
        self._set_stages(lambda model, _: _parts_of(model, mode))
        if mode in colour_tables.SPREADS:
            table = colour_tables.generated(mode) if colors is None else colour_tables.read(colors, mode)
            self._colours, self._settings["colors"] = table
        elif mode != "train":
            self._videos, self._settings["videos"] = video_sets.for_generalization(videos, mode)

    def describe_distractions(self) -> dict[str, Any]:
        return dict(self._settings)

    def config_fields(self, config: Any) -> dict[str, Any]:
        return {"distractions": {"level": self._settings["level"], **self._sources}}

    def hold_actions_for(self, steps: int) -> None:
        """`action_repeat.Wrapper` calls this, with the steps from one of the agent's actions to the next."""
        self._repeat = self._declared_repeat or steps

    def _first_memory(self, seed: int) -> Memory:
        if self._colours is not None:
            return {"generator": np.random.RandomState(seed)}
        return {"episode": seed if self._by_seed else 0}

    def _start(self, memory: Memory, row: Row) -> None:
        if self._colours is not None:
            memory["row"] = memory["generator"].randint(len(self._colours))
        else:
            memory["episode"] += 1

    def _scenery(self, memory: Memory, row: Row) -> Scenery:
        if self._videos:
            video = self._videos[memory["episode"] % len(self._videos)]
            frame = Frame(video, math.ceil(memory["steps"] / self._repeat) % video.length, playing=True)
            return Scenery(textures={index: _green(name) for name, index in row.stage.items()}, backdrop=frame)
        if self._colours is None:
            return NO_SCENERY
        ids, (body, dark, light, sky) = row.stage, map(tuple, self._colours[memory["row"]].tolist())
        textures = {"grid": _painting("grid", rgb1=dark, rgb2=light), "skybox": _painting("skybox", rgb1=sky)}
        writes = [Write("mat_rgba", (ids["self"], slice(3)), body)] if "self" in ids else []
        return Scenery(writes, {ids[name]: painting for name, painting in textures.items() if name in ids})


def _parts_of(model: MjModel, mode: str) -> dict[str, int]:
    """Returns the ids of what a mode changes. "background" is the wall behind the manipulator and the stacker."""
    if mode == "train":
        return {}
    textures = list(enumerate(zip(model.names_of("texture"), model.ptr.tex_type.tolist(), strict=True)))
    flat = {name: index for index, (name, kind) in textures if kind == mujoco.mjtTexture.mjTEXTURE_2D}
    floors = {name: flat[name] for name in ("grid", "background") if name in flat}
    if mode not in colour_tables.SPREADS:
        return {"skybox": sky_of(model)} | (floors if mode == "video_hard" else {})
    ids = {name: index for index, name in enumerate(model.names_of("material")) if name == "self"} | floors
    if mujoco.mjtTexture.mjTEXTURE_SKYBOX in model.ptr.tex_type.tolist():
        ids["skybox"] = sky_of(model)
    if not ids.keys() - {"background"}:
        raise ValueError(
            f"The model {model.name!r} has nothing to recolour: no material 'self', no texture 'grid' and no sky. "
            "Include ./common/materials.xml and ./common/skybox.xml in its MJCF."
        )
    return ids


def _green(name: str) -> Painting:
    return _painting("skybox" if name == "skybox" else "grid", rgb1=_GREEN, rgb2=_GREEN, markrgb=_GREEN)


class _Texture(NamedTuple):
    """A `Picture`: what MuJoCo compiles from a texture's MJCF."""

    source: str

    def read(self, most: int) -> Iterator[tuple["_Texture", Array]]:
        with callbacks.without_python():
            model = mujoco.MjModel.from_xml_string(f"<mujoco><asset>{self.source}</asset></mujoco>")
        yield self, model.tex_data.reshape(model.tex_height[0], model.tex_width[0], 3)


@functools.lru_cache(maxsize=1024)
def _painting(name: str, **colours: tuple[float, ...]) -> Painting:
    """Returns one of the suite's own textures in other colours."""
    file = common.ASSETS["./common/skybox.xml" if name == "skybox" else "./common/materials.xml"]
    texture = etree.fromstring(file).find(f".//texture[@name='{name}']")
    texture.attrib.update({attribute: " ".join(map(repr, colour)) for attribute, colour in colours.items()})
    height, width = int(texture.get("height")), int(texture.get("width"))
    return Painting(_Texture(etree.tostring(texture, encoding=str)), 6 * width if name == "skybox" else height, width)
