"""The suite's MJCF files."""

import os
from pathlib import Path

from mj_control import versions

_FOLDER = Path(__file__).parent / "assets"


def read_model(model_filename: str | os.PathLike[str]) -> bytes:
    """Returns the contents of one of the suite's files, such as "walker.xml", or of any file by its absolute path."""
    contents = (_FOLDER / model_filename).read_bytes()
    return versions.with_own_inertials(contents) if model_filename == "cheetah.xml" else contents


# The files that every model includes.
ASSETS = {name: read_model(name) for name in ("./common/materials.xml", "./common/skybox.xml", "./common/visual.xml")}

ModelAndAssets = tuple[bytes, dict[str, bytes]]
