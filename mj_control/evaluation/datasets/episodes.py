"""The file of each episode of a data set, and the actions that go into it."""

import dataclasses
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import dm_env
import numpy as np
from isal import isal_zlib

from mj_control.evaluation.policies import Policy
from mj_control.evaluation.runs.run_folder import Record
from mj_control.mujoco import actions
from mj_control.rl.interfaces import Env, is_batch
from mj_control.utils import files
from mj_control.utils.arrays import Array

FORMATS = EXORL, MINARI = "exorl", "minari"
VERSION = 1
PATTERN = "episode_*_*.npz"

_OBSERVATION = "observation/"
_NOISE_STREAM = 0x6E6F697365  # keeps it apart from the draws of a policy that has the same seed
_DRAWN_AHEAD = 100  # steps


@dataclasses.dataclass(frozen=True)
class EpisodeFiles:
    """In ExORL's format they are the data set. For Minari they are traces, which wait to be joined."""

    format: str
    noise: float
    first_seed: int

    def settings(self) -> Record:
        return {"version": VERSION, "format": self.format, "noise": self.noise}

    def condition(self) -> Record:
        return {"action_noise": self.noise / 2} if self.noise else {}  # as a fraction of the range

    def acting(self, policy: Policy, env: Env, seeds: range) -> Policy:
        """Actions are rounded to float32 before they are taken, so that they replay exactly from either format."""
        spec: Any = env.action_spec()
        shape = (len(seeds), *spec.shape) if is_batch(env) else spec.shape
        low, high = _float32_bounds(spec)
        noises = _noises(seeds, self.noise * np.diff(actions.usable_bounds(spec), axis=0)[0] / 2)

        def act(time_step: dm_env.TimeStep) -> Array:
            action = policy(time_step)
            if self.noise:
                action = action + next(noises).reshape(shape)
            return np.clip(np.asarray(action, np.float32), low, high).astype(spec.dtype)

        return act

    def save(self, folder: Path, seed: int, trace: dict[str, Array]) -> None:
        arrays = _as_exorl(trace) if self.format == EXORL else trace
        path = folder / f"episode_{seed - self.first_seed:06}_{len(trace['reward'])}.npz"
        with files.replacing(path) as draft:
            _write_npz(draft, arrays)


def _write_npz(path: Path, arrays: Mapping[str, Array]) -> None:
    """As `np.savez_compressed` does, but only frames are compressed, since floats hardly shrink."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            are_frames = array.dtype == np.uint8
            archive.compression = zipfile.ZIP_DEFLATED if are_frames else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as entry:
                if are_frames:  # ISA-L writes zlib's format in a seventh of the time, and zipfile has no option for it
                    vars(entry)["_compressor"] = isal_zlib.compressobj(2, wbits=-zlib.MAX_WBITS)
                np.save(entry, np.ascontiguousarray(array), allow_pickle=False)


def observations_in(trace: Mapping[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(_OBSERVATION): trace[name] for name in trace if name.startswith(_OBSERVATION)}


def _as_exorl(trace: dict[str, Array]) -> dict[str, Array]:
    """Row 0 is the first time step, which no action led to."""
    parts = list(observations_in(trace).values())
    if parts[0].dtype == np.uint8 and len(parts) == 1:
        observation = parts[0]
    else:
        observation = np.concatenate([part.reshape(len(part), -1) for part in parts], axis=1, dtype=np.float32)
    return {
        "observation": observation,
        "action": np.insert(trace["action"], 0, 0, axis=0).astype(np.float32),
        "reward": np.insert(trace["reward"], 0, 0).astype(np.float32)[:, None],
        "discount": np.insert(trace["discount"], 0, 1).astype(np.float32)[:, None],
        "physics": trace["physics"],
    }


def _noises(seeds: range, std: Array) -> Iterator[Array]:
    """Yields a step's noise for all rows. Each row's follows from its own seed alone."""
    generators = [np.random.default_rng([_NOISE_STREAM, seed]) for seed in seeds]
    while True:
        yield from np.stack([each.normal(0, std, (_DRAWN_AHEAD, *std.shape)) for each in generators], axis=1)


def _float32_bounds(spec: Any) -> tuple[Array, Array]:
    """Returns the widest ones that lie within the spec's."""
    low, high = np.asarray(spec.minimum, np.float32), np.asarray(spec.maximum, np.float32)
    low = np.where(low < spec.minimum, np.nextafter(low, high), low)
    return low, np.where(high > spec.maximum, np.nextafter(high, low), high)
