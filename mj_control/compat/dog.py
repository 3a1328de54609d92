"""The dog with its meshes and its skin, from the files of the dm_control that is installed."""

import functools
import os

from mj_control.utils import standing_in, validation

_VARIABLE, _CHOICES = "MJ_CONTROL_DOG", ("original", "primitives")


def original_files() -> standing_in.ModelFiles | None:
    choice = os.environ.get(_VARIABLE, "").strip().lower() or "original"
    if choice not in _CHOICES:
        raise ValueError(validation.unknown(f"value of {_VARIABLE}:", choice, _CHOICES))
    return _read() if standing_in.is_on() and choice == "original" else None


@functools.cache
def _read() -> standing_in.ModelFiles | None:
    from mj_control.compat import real_package  # which is slow to import

    package = real_package.find().folder
    if package is None or not (package / "suite/dog.xml").is_file():
        return None
    assets = {path.name: path.read_bytes() for path in sorted((package / "suite/dog_assets").iterdir())}
    return (package / "suite/dog.xml").read_bytes(), assets
