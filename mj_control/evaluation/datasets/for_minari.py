"""Joining the episodes' files into a data set of Minari's, through its own writer."""

import errno
import importlib.util
import os
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
import tree

from mj_control import versions
from mj_control.evaluation.datasets.episodes import observations_in
from mj_control.suite import EnvConfig
from mj_control.utils import files

DATA = "data"  # the folder that Minari reads, within the data set's

_ARRAYS = ("observations", "actions", "rewards", "terminations", "truncations", "infos")
_HDF5_GROWTH, _HDF5_BYTES_AN_ARRAY = 1.2, 4000


def require_installed() -> None:
    if not all(map(importlib.util.find_spec, ("minari", "h5py"))):
        raise ValueError("Minari is not installed. In mj_control's clone: pip install '.[minari]'. Or choose exorl.")
    versions.require("minari", "0.5.3", "Writing a data set for Minari")


def dataset_id(task: str, name: str) -> str:
    """Returns such as "cheetah-run/expert-v0"."""
    name = re.sub(r"[^\w-]+", "_", name, flags=re.ASCII).strip("_-") or "policy"
    return f"{task}/{name}" if re.search(r"-v\d+$", name) else f"{task}/{name}-v0"


def join(folder: Path, paths: Sequence[Path], seeds: range, config: EnvConfig, about: dict[str, Any]) -> None:
    """Writes `folder / DATA`, whole or not at all, with one episode in memory at a time."""
    import minari
    from minari.dataset.minari_storage import MinariStorage

    from mj_control import gym

    env = gym.make(config)
    with files.naming(folder / DATA), files.draft_folder(folder.absolute()) as draft:  # Minari needs that
        spaces = env.observation_space, env.action_space
        storage = MinariStorage.new(draft / DATA, *spaces, env.unwrapped.spec, jpeg_encoding=False)  # JPEG is lossy
        # HDF5 swallows some errors of a full disk. So ask for the room first, and read all of it back afterwards.
        files.require_room(draft, sum(map(_unpacked_size, paths)))
        checksums: list[int] = []
        try:
            storage.update_episodes(_noted(_buffers(paths, seeds, *spaces), checksums))
            is_whole = list(map(_checksum, storage.get_episodes(range(len(paths))))) == checksums
        except RuntimeError:
            is_whole = False
        if not is_whole:
            raise OSError(errno.ENOSPC, "HDF5 could not write all of it")
        requirements = [f"mujoco=={mujoco.__version__}"]  # only there do the actions replay exactly
        storage.update_metadata(about | {"minari_version": minari.__version__, "requirements": requirements})
        for path in (draft / DATA).iterdir():
            files.sync(path)
        os.replace(draft / DATA, folder / DATA)


def _buffers(paths: Sequence[Path], seeds: range, observation_space: Any, action_space: Any) -> Iterator[Any]:
    from minari.data_collector import EpisodeBuffer

    for number, (path, seed) in enumerate(zip(paths, seeds, strict=True)):
        with np.load(path) as stored:
            trace: Any = dict(stored)
        is_last, has_ended = np.arange(len(trace["reward"])) == len(trace["reward"]) - 1, trace["discount"][-1] < 1
        yield EpisodeBuffer(
            id=number,
            seed=seed,
            observations=_as_in_space(observations_in(trace), observation_space),
            actions=trace["action"].astype(action_space.dtype),
            rewards=trace["reward"],
            terminations=is_last & has_ended,
            truncations=is_last & ~has_ended,
            infos={"physics": trace["physics"]},
        )


def _unpacked_size(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(int(_HDF5_GROWTH * entry.file_size) + _HDF5_BYTES_AN_ARRAY for entry in archive.infolist())


def _noted(buffers: Iterator[Any], checksums: list[int]) -> Iterator[Any]:
    for buffer in buffers:
        checksums.append(_checksum(vars(buffer)))
        yield buffer


def _checksum(episode: dict[str, Any]) -> int:
    arrays = tree.flatten([episode[name] for name in _ARRAYS])
    return sum(zlib.crc32(np.ascontiguousarray(array).data) for array in arrays)


def _as_in_space(observations: dict[str, Any], space: Any) -> Any:
    """The policy saw them as its config says, and Gymnasium gives single numbers an axis."""
    if space.shape is None:
        return {key: observations[key].reshape(-1, *entry.shape) for key, entry in space.items()}
    [only] = observations.values()
    return only.reshape(-1, *space.shape)
