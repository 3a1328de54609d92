"""The tables from which the DMControl Generalization Benchmark takes each episode's colours."""

import hashlib
import io
import os
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mj_control.utils.arrays import Array

PARTS = "self_rgb", "grid_rgb1", "grid_rgb2", "skybox_rgb"
SPREADS = {"color_easy": 0.1, "color_hard": 0.2}

_USUAL = (0.7, 0.5, 0.3), (0.1, 0.2, 0.3), (0.4, 0.6, 0.8)  # of the body, the floor and the sky
_ROWS = 100
_MAX_BYTES = 16 << 20
_PICKLES_BEFORE_THE_TABLE = 3  # in PyTorch's old format: a magic number, a version and facts about the machine


class ColourTable(NamedTuple):
    """`colours` has the shape (rows, PARTS, 3). The label tells it from any other table."""

    colours: Array
    label: str


def generated(mode: str) -> ColourTable:
    """Returns a table from the original's distribution. Its seed is unknown, so these are other rows."""
    noise = np.random.RandomState([2020, list(SPREADS).index(mode)]).standard_normal((_ROWS, 3, 3))
    body, floor, sky = np.clip(_USUAL + SPREADS[mode] * noise, 0, 1).swapaxes(0, 1)
    return ColourTable(np.stack([body, floor, floor + 0.1, sky], axis=1), "generated")


def read(location: str | os.PathLike[str], mode: str) -> ColourTable:
    """Takes the original's file for the mode, or its folder. Nothing in the file is run."""
    path = Path(location).expanduser()
    if path.is_dir():
        names = f"{mode}.pt", f"data/{mode}.pt", f"src/env/data/{mode}.pt"
        path = next((path / name for name in names if (path / name).exists()), path / names[0])
    if not path.is_file():
        raise FileNotFoundError(
            f"There is no table of colours at {str(path)!r}. Correct the path, or leave it out for generated ones."
        )
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{str(path)!r} is over {_MAX_BYTES >> 20} MB, which is the most for a table of colours.")
    file = io.BytesIO(path.read_bytes())
    try:
        *_, rows = (_Reader(file, encoding="latin1").load() for _ in range(_PICKLES_BEFORE_THE_TABLE + 1))
        colours = np.array([[row[part].numbers for part in PARTS] for row in rows])
        if colours.shape[1:] != (len(PARTS), 3) or not np.isfinite(colours).all():
            raise ValueError("each colour must be three finite numbers")
    except Exception as error:  # a damaged pickle raises nearly anything
        raise ValueError(
            f"{str(path)!r} is not a table of colours ({error}). It should be a copy of the original's {mode}.pt: in "
            f"PyTorch's old format, a list of dicts of NumPy arrays under {', '.join(PARTS)}."
        ) from None
    return ColourTable(colours, f"own, {len(colours)}, {hashlib.sha256(colours.tobytes()).hexdigest()[:8]}")


class _Type:
    """Stands for a NumPy dtype in a pickle."""

    def __init__(self, code: str, *_: Any) -> None:
        self.code = {"f8": "f8", "f4": "f4"}[code]

    def __setstate__(self, state: Any) -> None:
        self.code = {"<": "<", ">": ">"}[state[1]] + self.code


class _Array:
    """Stands for a NumPy array in a pickle, so that not even NumPy's code gets the file's arguments."""

    def __init__(self, *_: Any) -> None:
        self.numbers: list[float] = []

    def __setstate__(self, state: Any) -> None:
        *_, kind, _, data = state
        self.numbers = np.frombuffer(_as_bytes(data), kind.code)[:4].tolist()


def _as_bytes(text: str | bytes, *_: Any) -> bytes:
    return text if isinstance(text, bytes) else text.encode("latin1")


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        known = {
            "numpy.core.multiarray._reconstruct": _Array,
            "numpy._core.multiarray._reconstruct": _Array,
            "numpy.ndarray": None,
            "numpy.dtype": _Type,
            "_codecs.encode": _as_bytes,
        }
        if f"{module}.{name}" not in known:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, which is never run")
        return known[f"{module}.{name}"]
