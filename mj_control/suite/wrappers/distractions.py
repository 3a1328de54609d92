"""Either benchmark's distractions as one value, for commands, sweeps and Gymnasium to take as an option."""

import dataclasses
import numbers
import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from mj_control.rl.interfaces import Env
from mj_control.suite.wrappers import distracting, generalization
from mj_control.suite.wrappers.visual.video_sets import Location as Videos
from mj_control.utils import validation

Location = str | os.PathLike[str] | None

_NONE = "none"
_MODES = tuple(mode for mode in generalization.MODES if mode != "train")
_MOTIONS, _SPLITS = ("static", "dynamic"), ("train", "val", "all")
_OF_DISTRACTING = ("dynamic", "kinds", "split", "num_videos")


@dataclasses.dataclass(frozen=True)
class Distractions:
    """A setting of the Distracting Control Suite or of DMC-GB. The default is none, and is false.

    Attributes:
        level: "easy", "medium", "hard" or a strength such as 0.05; a mode of DMC-GB, such as "video_hard"; or "none".
        videos: The user's folder, or a list of videos. Without one, generated videos are shown.
        colors: The user's table for "color_easy" or "color_hard". Without one, it is generated.

    The other fields are those of `distracting.Wrapper`.
    """

    level: str | float = _NONE
    dynamic: bool = False
    kinds: tuple[str, ...] = distracting.KINDS
    split: str | tuple[str, ...] | None = None
    num_videos: int | None = None
    videos: Videos = None
    colors: Location = None

    @classmethod
    def of(cls, choice: "Choice", videos: Videos = None, colors: Location = None) -> "Distractions":
        """Reads a name, such as "easy-dynamic" or "video_hard", or a mapping of fields whose `level` is such a name.

        `videos` and `colors` serve where the choice has none of its own.
        """
        if choice is None and (videos is not None or colors is not None):
            raise ValueError(
                f"{'Colours' if videos is None else 'Videos'} were given, but no distractions to show them in. "
                "Name those too, such as easy-dynamic, video_hard or color_hard."
            )
        fields = _fields_of(_NONE if choice is None else choice)
        for name, path in (("videos", videos), ("colors", colors)):
            fields[name] = path if fields.get(name) is None else fields[name]
        return cls(**fields)

    def __post_init__(self) -> None:
        if not isinstance(self.level, str):
            vars(self)["level"] = distracting.canonical_difficulty(self.level)
        elif self.level not in (levels := (*distracting.DIFFICULTIES, *_MODES, _NONE)):
            raise ValueError(validation.unknown("level of distractions", self.level, levels))
        if not isinstance(self.dynamic, bool):
            raise ValueError(f"dynamic must be true or false, but it is {self.dynamic!r}.")
        if self.num_videos is not None:
            validation.check_int("num_videos", self.num_videos, 1)
        tidied = {"kinds": _kinds(self.kinds), "split": _split(self.split)}
        tidied |= {"videos": _absolute("videos", self.videos), "colors": _absolute("colors", self.colors)}
        vars(self).update(tidied)
        for name in _OF_DISTRACTING if not self._is_distracting else ():
            if getattr(self, name) != getattr(Distractions, name):
                raise ValueError(f"{self.level} has no setting {name!r}, which is for easy, medium and hard.")

    def __bool__(self) -> bool:
        return self.level != _NONE

    def __str__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        """Such as "easy-static", "hard-dynamic-camera-only" or "video_hard". It leaves out paths and `num_videos`."""
        if not self._is_distracting:
            return str(self.level)
        words = [
            self.level if isinstance(self.level, str) else np.format_float_positional(self.level, trim="0"),
            _MOTIONS[self.dynamic],
        ]
        if self.split in _SPLITS[1:] and "background" in self.kinds:
            words.append(str(self.split))
        return "-".join(words if self.kinds == Distractions.kinds else [*words, *self.kinds, "only"])

    @property
    def _is_distracting(self) -> bool:
        return self.level not in (*_MODES, _NONE)

    def wrap(self, env: Env, camera_id: Any = None, action_repeat: int | None = None) -> Any:
        """Returns an environment or a batch with these distractions, for action repeat and pixels to go around."""
        if self._is_distracting:
            options: dict[str, Any] = {name: getattr(self, name) for name in _OF_DISTRACTING}
            return distracting.Wrapper(env, self.level, videos=self.videos, camera_id=camera_id, **options)
        if not self:
            return env
        return generalization.Wrapper(
            env, str(self.level), self.videos, colors=self.colors, action_repeat=action_repeat
        )


Choice = Distractions | str | float | Mapping[str, Any] | None


def _fields_of(choice: Any) -> dict[str, Any]:
    if isinstance(choice, Distractions):
        return dict(vars(choice))
    if isinstance(choice, str):
        return _parse(choice)
    if isinstance(choice, numbers.Real):
        return {"level": choice}
    if not isinstance(choice, Mapping):
        raise ValueError(
            f"Distractions are one name, such as 'easy-dynamic', a strength or a mapping, but these are {choice!r}."
        )
    known = [field.name for field in dataclasses.fields(Distractions)]
    for key in choice:
        if key not in known:
            raise ValueError(validation.unknown("setting of distractions", key, known))
    if not isinstance(choice.get("level"), str | numbers.Real):
        raise ValueError("These distractions need a 'level', such as 'easy' or 'video_hard'.")
    named = _fields_of(choice["level"])
    fields = named | {key: value for key, value in choice.items() if key != "level"}
    for key in named:
        if named[key] != fields[key]:
            raise ValueError(f"The level {choice['level']!r} sets {key} already. Give it in one place.")
    return fields


def _parse(name: str) -> dict[str, Any]:
    """Letter case and separators do not count, and a benchmark's id is read too."""
    text = re.sub(r"^(distracting|dmc\W?gb)[\W_]+", "", name.strip().lower().replace("colour", "color"))
    level, *words = re.findall(r"^-?\d*\.\d+|[^\W_]+", text) or [""]
    if (mode := "_".join([level, *words])) in (*generalization.MODES, _NONE):
        return {"level": mode if mode in _MODES else _NONE}
    is_strength = re.fullmatch(r"-?[\d.]+", level)
    if level not in distracting.DIFFICULTIES and not is_strength:
        usual = [f"{level}-{motion}" for level in distracting.DIFFICULTIES for motion in _MOTIONS]
        raise ValueError(validation.unknown("distractions", name, [*usual, *_MODES, _NONE]))
    for word in words:
        if word not in (*_MOTIONS, *_SPLITS, *distracting.KINDS, "only"):
            known = (*_MOTIONS, *_SPLITS, *distracting.KINDS, "only")
            raise ValueError(validation.unknown(f"word in the distractions {name!r}:", word, known))
    motions, splits, kinds = ([w for w in group if w in words] for group in (_MOTIONS, _SPLITS, distracting.KINDS))
    for found in (motions, splits):
        if len(found) > 1:
            raise ValueError(f"The distractions {name!r} are both {found[0]} and {found[1]}. Keep one.")
    if bool(kinds) != ("only" in words):  # or "easy-color" could be meant for DMC-GB's color_easy
        example = "-".join([level, *(kinds or ["camera"]), "only"])
        raise ValueError(f"For some kinds of distraction write such as {example}, and for DMC-GB such as color_easy.")
    fields: dict[str, Any] = {"level": float(level) if is_strength else level} | ({"kinds": kinds} if kinds else {})
    return fields | ({"dynamic": "dynamic" in motions} if motions else {}) | ({"split": splits[0]} if splits else {})


def _kinds(kinds: Any) -> tuple[str, ...]:
    listed = list(kinds) if isinstance(kinds, list | tuple | set | frozenset) else [kinds]
    for kind in listed:
        if kind not in distracting.KINDS:
            raise ValueError(validation.unknown("kind of distraction", kind, distracting.KINDS))
    if not listed:
        raise ValueError(f"kinds is empty. Name some of {', '.join(distracting.KINDS)}, or ask for the level 'none'.")
    return tuple(kind for kind in distracting.KINDS if kind in listed)


def _split(split: Any) -> Any:
    if isinstance(split, list | tuple) and all(isinstance(name, str) for name in split):
        return tuple(split)
    if split not in (None, *_SPLITS):
        raise ValueError(f"{validation.unknown('split', split, _SPLITS)} It may also be a list of the videos' names.")
    return split


def _absolute(name: str, path: Any) -> Any:
    """Workers and agents may have another working folder."""
    if path is None:
        return None
    if name == "videos" and isinstance(path, list | tuple) and None not in path:
        return tuple(_absolute("Each video", each) for each in path)
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ValueError(f"{name} must be a path, but it is {path!r}. For the generated ones, leave it out.")
    return os.path.abspath(os.path.expanduser(path))


UNDISTRACTED = Distractions()  # as a field's default, it also serves objects that 0.1 pickled without that field
