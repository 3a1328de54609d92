"""The Distracting Control Suite (Stone et al., 2021): a wandering camera, drifting colours and a video for a sky."""

import functools
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control.mujoco.wrapper import MjModel
from mj_control.rendering import scene
from mj_control.rendering.footage import Frame
from mj_control.rendering.pictures import Stretched
from mj_control.rendering.scenery import Painting, Scenery, Write
from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers import pixels
from mj_control.suite.wrappers.visual import video_sets
from mj_control.suite.wrappers.visual.base import Memory, Row, SceneryWrapper, sky_of
from mj_control.suite.wrappers.visual.orbit import STRAIGHT_DOWN, Orbit, Sight
from mj_control.utils import validation, warning


class Difficulty(NamedTuple):
    scale: float  # of the camera's swing and the colours' range
    num_videos: int | None  # None for all


DIFFICULTIES = {"easy": Difficulty(0.1, 4), "medium": Difficulty(0.2, 8), "hard": Difficulty(0.3, None)}
KINDS = ("camera", "color", "background")

_SKY_SIDE = 800  # texels
_OPAQUE_FLOORS = ("cheetah", "planar walker")  # the names of models
_ALL_COLOURS = slice(None), slice(3)
_FIXED = int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED)


class _Stage(NamedTuple):
    camera: int
    tracks: bool
    sky: int
    see_through: list[Write]


class Wrapper(SceneryWrapper):
    """Changes what a task looks like, and nothing else. Put the pixel wrapper around it."""

    not_saved = ("_settings", "_scale", "_dynamic", "_kinds", "_videos", "_camera_was_chosen", "_camera_id", "_sources")
    _camera_was_chosen = True
    _camera_id: Any = 0
    _sources: Mapping[str, Any] = MappingProxyType({})

    def __init__(
        self,
        env: Env,
        difficulty: str | float = "easy",
        dynamic: bool = False,
        kinds: Sequence[str] | str = KINDS,
        videos: video_sets.Location = None,
        seed: int | None = None,
        *,
        split: str | Sequence[str] | None = None,
        num_videos: int | None = None,
        camera_id: int | str | Sequence[int | str] | None = None,
        floor_alpha: float | None = None,
    ) -> None:
        """Checks every video that it will show.

        Args:
            env: A single environment or a batch.
            difficulty: "easy", "medium" or "hard", or a strength from 0 to 1. Those three are 0.1, 0.2 and 0.3.
            dynamic: Whether the distractions change at every step, and not only between episodes.
            kinds: Any of "camera", "color" and "background".
            videos: DAVIS's folder, a folder of other videos, or a list of videos. By default they are generated.
            seed: Of the distractions; row i has `seed + i`. By default it is the environment's.
            split: "train", "val", "all" or a list of names. By default "train" for DAVIS and "all" for other videos.
            num_videos: How many of the split are used, in place of the difficulty's number.
            camera_id: The camera that wanders. A mixed batch may have one for each task.
            floor_alpha: How opaque the floor is in front of the videos, in place of the domain's own value.
        """
        super().__init__(env, seed)
        difficulty = canonical_difficulty(difficulty)
        scale, count = DIFFICULTIES[difficulty] if isinstance(difficulty, str) else _of_strength(difficulty)
        if not isinstance(dynamic, bool | np.bool_):
            raise ValueError(f"dynamic must be True or False, but it is {dynamic!r}.")
        kinds = [kinds] if isinstance(kinds, str) else list(kinds)
        if unknown := [kind for kind in kinds if kind not in KINDS]:
            raise ValueError(validation.unknown("kind of distraction", unknown[0], KINDS))
        self._kinds = [kind for kind in KINDS if kind in kinds]
        self._scale, self._dynamic = scale, bool(dynamic)
        self._sources = {"videos": videos, "split": split, "num_videos": num_videos}
        self._settings = {
            "benchmark": "distracting",
            "level": difficulty,
            "dynamic": self._dynamic,
            "kinds": self._kinds,
        }
        if floor_alpha is not None and not 0 <= floor_alpha <= 1:
            raise ValueError(f"floor_alpha must be from 0 to 1, but it is {floor_alpha!r}.")
        self._camera_was_chosen = camera_id is not None
        self._camera_id = pixels.default_camera(env) if camera_id is None else camera_id
        self._set_stages(functools.partial(self._stage, floor_alpha=floor_alpha), self._camera_id)
        if "background" in kinds:
            count = count if num_videos is None else validation.check_int("num_videos", num_videos, 1)
            self._videos, self._settings["videos"] = video_sets.for_distracting(videos, split, count)

    def describe_distractions(self) -> dict[str, Any]:
        return {**self._settings, "kinds": list(self._kinds)}

    def config_fields(self, config: Any) -> dict[str, Any]:
        fields = {"level": self._settings["level"], "dynamic": self._dynamic, "kinds": self._kinds, **self._sources}
        return {"distractions": fields if self._kinds else None, **pixels.camera_field(config, self, self._camera_id)}

    def check_camera(self, camera_id: Any) -> None:
        """The pixel wrapper calls this with its camera. A second view that stays still has to be meant."""
        filming = self._by_row(lambda model, camera: scene.make_camera(model.ptr, camera).fixedcamid, camera_id)
        still = [stage.camera for stage, camera in zip(self._stages, filming, strict=True) if camera != stage.camera]
        if still and "camera" in self._kinds:
            problem = (
                f"The distractions move camera {still[0]}, but the observations are through camera "
                f"{camera_id!r}, which does not wander. Give both wrappers the same camera_id."
            )
            if not self._camera_was_chosen:
                raise ValueError(problem)
            warning.warn(problem)

    def _stage(self, model: MjModel, camera_id: int | str, floor_alpha: float | None) -> _Stage:
        wanders = "camera" in self._kinds
        camera = scene.make_camera(model.ptr, camera_id).fixedcamid if wanders or model.ncam else scene.FREE_CAMERA
        if wanders and (camera < 0 or model.nbody < 2):
            raise ValueError(
                "The camera distraction needs one of the model's own cameras. It cannot move the free camera."
            )
        tracks = wanders and bool(model.cam_mode[camera] != _FIXED or model.cam_bodyid[camera])
        if "background" not in self._kinds:
            return _Stage(camera, tracks, -1, [])

        # A floor would hide all of the sky from above, and much of it from the side.
        is_overhead = camera >= 0 and model.cam_mat0[camera, 8] > STRAIGHT_DOWN
        alpha = 0.0 if is_overhead else 1.0 if model.name in _OPAQUE_FLOORS else 0.3
        if floor_alpha is not None and floor_alpha != alpha:
            self._settings["floor_alpha"] = alpha = float(floor_alpha)
        alphas = {"grid": alpha, "background": 0.0}  # the latter is the wall behind the manipulator and the stacker
        materials = enumerate(model.names_of("material"))
        writes = [Write("mat_rgba", (index, 3), alphas[name]) for index, name in materials if name in alphas]
        return _Stage(camera, tracks, sky_of(model), writes)

    def _settings_of(self, row: int) -> dict[str, Any]:
        return {**self.describe_distractions(), "camera": self._stages[row].camera}

    def _first_memory(self, seed: int) -> Memory:
        return {f"{kind} generator": np.random.RandomState(seed) for kind in self._kinds}

    def _start(self, memory: Memory, row: Row) -> None:
        if random := memory.get("background generator"):
            video = random.randint(len(self._videos))
            memory["playing"] = video, random.randint(self._videos[video].length), 2 * random.randint(2) - 1
        if random := memory.get("camera generator"):
            memory["orbit"] = vars(Orbit.draw(random, _sight(row), self._scale, self._dynamic))
        if random := memory.get("color generator"):
            if "colour range" not in memory:
                colours, scale = row.read("mat_rgba")[_ALL_COLOURS], np.float32(self._scale)
                least, most = np.clip(colours - scale, 0, 1), np.clip(colours + scale, 0, 1)
                memory["colour range"] = tuple(each.astype(float) for each in (least, most, most - least))
            least, _, span = memory["colour range"]
            memory["colours"] = least + random.random_sample(span.shape) * span

    def _advance(self, memory: Memory, steps: int) -> None:
        if self._dynamic and "playing" in memory:
            video, frame, direction = memory["playing"]
            length = self._videos[video].length
            for _ in range(steps):
                frame += direction
                if frame <= 0:
                    frame, direction = 0, 1
                if frame >= length:  # so the last frame shows twice
                    frame, direction = length - 1, -1
            memory["playing"] = video, frame, direction
        if random := memory.get("camera generator"):
            orbit = Orbit(**memory["orbit"])
            orbit.move(random, steps)
            memory["orbit"] = vars(orbit)
        if random := memory.get("color generator"):
            colours, (least, most, _) = memory["colours"], memory["colour range"]
            for change in random.normal(0, 0.03 * self._scale * self._dynamic, (steps, *colours.shape)):
                colours = np.minimum(np.maximum(colours + change, least), most)
            memory["colours"] = colours

    def _scenery(self, memory: Memory, row: Row) -> Scenery:
        writes, textures = [], {}
        if "playing" in memory:
            video, frame, _ = memory["playing"]
            sky = Stretched(Frame(self._videos[video], frame, self._dynamic), _SKY_SIDE, _SKY_SIDE)
            writes, textures = row.stage.see_through.copy(), {row.stage.sky: Painting(sky, _SKY_SIDE, _SKY_SIDE)}
        if "orbit" in memory:
            position, frame = Orbit(**memory["orbit"]).pose(_sight(row))
            writes += Write("cam_xpos", row.stage.camera, position), Write("cam_xmat", row.stage.camera, frame)
        if "colours" in memory:
            writes.append(Write("mat_rgba", _ALL_COLOURS, memory["colours"]))
        return Scenery(writes, textures)


def canonical_difficulty(difficulty: Any) -> str | float:
    """Returns a difficulty's name, or its strength if it has none."""
    if isinstance(difficulty, str):
        if difficulty not in DIFFICULTIES:
            raise ValueError(
                f"{validation.unknown('difficulty', difficulty, DIFFICULTIES)} Or give a number, such as 0.05."
            )
        return difficulty
    strength = validation.check_number("The strength of the distractions", difficulty, most=1)
    return next((name for name, named in DIFFICULTIES.items() if named.scale == strength), strength)


def _of_strength(strength: float) -> Difficulty:
    """The numbers of videos are those of DMC-GB's evaluation, which agree with the named difficulties'."""
    return Difficulty(strength, max(2, round(40 * strength)) if strength < DIFFICULTIES["hard"].scale else None)


def _sight(row: Row) -> Sight:
    position, frame = row.read("cam_xpos")[row.stage.camera], row.read("cam_xmat")[row.stage.camera]
    return Sight(position.tolist(), frame.tolist(), row.read("subtree_com")[1].tolist(), row.stage.tracks)
