"""Filling in an `EnvConfig` from files and flags, for evaluations, films and sweeps alike."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mj_control.mujoco.source import shared_textures
from mj_control.rendering.frame_spec import MAX_SIDE
from mj_control.suite import EnvConfig
from mj_control.suite.config import given_fields
from mj_control.utils import json_files, validation

OBSERVATIONS = ("state", "pixels")
MAX_CONFIGS = 1000  # in one list

Fields = dict[str, Any]
OneConfig = EnvConfig | Mapping[str, Any]
Configs = OneConfig | Sequence[OneConfig] | str | os.PathLike[str]


def read(configs: Configs, name: str = "config") -> tuple[dict[str, Fields], bool]:
    """Returns the fields that each config gives, by its place for errors to name, and whether they came as a list."""
    content: Any = configs
    if isinstance(configs, str | os.PathLike):
        name, content = os.fspath(configs), json_files.read(Path(configs).expanduser(), "config file")
    is_list = isinstance(content, list | tuple)
    if is_list and not 1 <= len(content) <= MAX_CONFIGS:
        raise ValueError(f"{name}: the list has {len(content):,} configs, and must have from 1 to {MAX_CONFIGS:,}.")
    by_place = {f"{name}[{index}]": each for index, each in enumerate(content)} if is_list else {name: content}
    for place, each in by_place.items():
        with validation.at(place):
            by_place[place] = given_fields(each)
    return by_place, is_list


def of_flags(size: int | None = None, camera: Any = None, **others: Any) -> Fields:
    """Returns the fields for those flags that were given."""
    size = size if size is None else validation.check_int("size", size, 1, MAX_SIDE)
    fields = {"height": size, "width": size, "camera_id": camera, **others}
    return {name: value for name, value in fields.items() if value is not None}


def shortened(config: EnvConfig, steps: int | None) -> EnvConfig:
    """Returns a config whose episodes have at most so many environment steps."""
    if steps is None:
        return config
    validation.check_int("step_limit", steps, 1)
    own = example_of(config).step_limit
    return config.replace(step_limit=steps) if own is None or steps < own else config


def example_of(config: EnvConfig) -> Any:
    """Returns the bare environment, to be looked at and not played."""
    with shared_textures():
        return config.load_bare(0 if config.takes_seed else None)


def observation_of(config: EnvConfig) -> str:
    return "pixels" if config.pixels else "state"
