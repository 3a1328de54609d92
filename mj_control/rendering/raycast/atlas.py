"""A model's textures, laid out for the ray caster."""

import weakref
import zlib
from typing import Any

import mujoco
import numpy as np

from mj_control.rendering.raycast.layout import MAX_LEVELS, TEXTURE
from mj_control.utils import forks
from mj_control.utils.vectors import Array


class Atlas:
    """Every level of detail of every texture.

    Attributes:
        textures: A TEXTURE record for each.
        texels: Their red, green and blue bytes, packed into 32 bits.
        sky: The first skybox, or -1.
    """

    def __init__(self, model: Any) -> None:
        self.textures = np.zeros(model.ntex, TEXTURE)
        self.sky = next(iter(np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX).tolist()), -1)
        pieces, size = [np.zeros(0, np.uint32)], 0
        for index, record in enumerate(self.textures):
            cube = model.tex_type[index] != mujoco.mjtTexture.mjTEXTURE_2D
            faces = _faces(model, index, cube)
            record["cube"], (record["faces"], record["height"], record["width"]) = cube, faces.shape[:3]
            for level, packed in enumerate(zip(*map(_levels, faces), strict=True)):
                pieces.append(np.pad(packed, ((0, 0), (1, 1), (1, 1)), "edge" if cube else "wrap").ravel())
                record["start"][level], record["levels"] = size, level + 1
                size += pieces[-1].size
        self.texels = np.concatenate(pieces)


_in_use: "weakref.WeakValueDictionary[Any, Atlas]" = weakref.WeakValueDictionary()
_lock = forks.Lock()


def atlas_of(model: Any) -> Atlas:
    """Models whose textures are the same, as nearly all of the suite's are, share one atlas of 20 MB."""
    shapes = model.tex_type, model.tex_width, model.tex_height, model.tex_nchannel, model.tex_colorspace
    key = zlib.crc32(model.tex_data), zlib.adler32(model.tex_data), *(column.tobytes() for column in shapes)
    with _lock:
        atlas = _in_use.get(key)
        if atlas is None:
            atlas = _in_use[key] = Atlas(model)
    return atlas


def _faces(model: Any, index: int, cube: bool) -> Array:
    """Returns (faces, height, width, 3). A square cube texture has one face, which serves for all six."""
    width, height, channels = model.tex_width[index], model.tex_height[index], model.tex_nchannel[index]
    texels = model.tex_data[model.tex_adr[index] :][: int(width) * int(height) * int(channels)]
    faces = texels.reshape(-1, width if cube else height, width, channels)
    faces = faces[..., :3] if channels >= 3 else faces[..., [0, 0, 0]]
    if not cube and model.tex_colorspace[index] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB:
        coded = np.arange(256) / 255
        linear = np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        faces = np.rint(255 * linear).astype(np.uint8)[faces]
    return faces


def _levels(face: Array) -> list[Array]:
    """Returns the face at its own size, at half that, and so on down to one texel."""
    from PIL import Image

    images = [Image.fromarray(face)]
    while images[-1].size != (1, 1) and len(images) < MAX_LEVELS:
        width, height = images[-1].size
        images.append(images[-1].resize((max(1, width // 2), max(1, height // 2)), Image.Resampling.BOX))
    return [np.frombuffer(image.tobytes("raw", "RGBX"), "<u4").reshape(image.size[::-1]) for image in images]
