"""A model's textures, laid out for the ray caster."""

import itertools
import math
import weakref
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from mj_control import versions
from mj_control.rendering import pictures
from mj_control.rendering.raycast import images
from mj_control.rendering.raycast.layout import MAX_LEVELS, TEXTURE
from mj_control.rendering.scenery import Painting
from mj_control.utils import workers
from mj_control.utils.arrays import Array

_UNSEEN_SHARE = 1 / 8  # a level is left out if the middle of the frame blends in no more of it
_CODED = np.arange(256) / 255
_LINEAR = np.rint(255 * np.where(_CODED <= 0.04045, _CODED / 12.92, ((_CODED + 0.055) / 1.055) ** 2.4)).astype(np.uint8)


class Mipmap:
    """A texture at its own size, at half that, and so on down to one texel.

    Attributes:
        record: The bytes of its TEXTURE record, whose starts count texels from address 0.
        nbytes: The memory that it takes.
    """

    def __init__(self, cube: bool, faces: int, height: int, width: int) -> None:
        sizes = [(height, width)]
        while sizes[-1] != (1, 1) and len(sizes) < MAX_LEVELS:
            sizes.append((max(1, sizes[-1][0] // 2), max(1, sizes[-1][1] // 2)))
        self._cube = cube
        self._levels = [np.empty((faces, rows + 2, columns + 2), np.uint32) for rows, columns in sizes]
        starts = [level.ctypes.data // level.itemsize for level in self._levels] + [0] * (MAX_LEVELS - len(sizes))
        self.record = np.array((cube, faces, width, height, len(sizes), starts), TEXTURE).tobytes()
        self.nbytes = sum(level.nbytes for level in self._levels)

    @classmethod
    def of(cls, pixels: Array, cube: bool, skipped_levels: int) -> "Mipmap":
        """Takes pixels as MuJoCo has them: a cube's faces lie one below the other, or one serves for all six."""
        height, width = pixels.shape[1] if cube else pixels.shape[0], pixels.shape[1]
        faces = pixels.reshape(-1, height, width, 3)
        mipmap = cls(cube, len(faces), max(1, height >> skipped_levels), max(1, width >> skipped_levels))
        for index, face in enumerate(faces):
            mipmap.paint(index, face)
        return mipmap

    def paint(self, face: int, image: Array) -> None:
        """The image may be larger than the first level, by any number of halvings."""
        skipped, (height, width) = [], image.shape[:2]
        while (height + 2, width + 2) != self._levels[0].shape[1:]:
            skipped.append(np.empty((height, width), np.uint32))
            height, width = max(1, height // 2), max(1, width // 2)
        levels = [*skipped, *(level[face, 1:-1, 1:-1] for level in self._levels)]
        images.pack(image, levels[0])
        for larger, smaller in itertools.pairwise(levels):
            images.halve(larger, smaller)
        first, last = (1, -2) if self._cube else (-2, 1)  # the border repeats the edge, or wraps around
        for level in self._levels:
            texels = level[face]
            texels[0], texels[-1] = texels[first], texels[last]
            texels[:, 0], texels[:, -1] = texels[:, first], texels[:, last]


class _Format(NamedTuple):
    cube: bool
    faces: int
    height: int
    width: int
    channels: int
    srgb: bool


class _Texture:
    """A mipmap, with the bytes that each face was made from."""

    def __init__(self, form: _Format, faces: Array) -> None:
        self.form, self.mipmap, self.shared = form, Mipmap(*form[:4]), False
        self._made_from = [bytearray() for _ in faces]
        self.update(faces)

    def changed(self, faces: Array) -> list[int]:
        return [index for index, face in enumerate(faces) if self._made_from[index] != face.data]

    def update(self, faces: Array) -> None:
        for index in self.changed(faces):
            self._made_from[index][:] = faces[index].data
            image = faces[index].reshape(self.form.height, self.form.width, -1)
            image = image[..., :3] if self.form.channels >= 3 else image[..., [0, 0, 0]]
            self.mipmap.paint(index, _LINEAR[image] if self.form.srgb else image)


_in_use: "weakref.WeakValueDictionary[Any, _Texture]" = weakref.WeakValueDictionary()
_lock = workers.Lock()


class Atlas:
    """All of a model's textures. Those that models have in common, as nearly all of the suite's do, are kept once.

    Attributes:
        sky: The first skybox, or -1.
    """

    def __init__(self, model: Any) -> None:
        self.sky = next(iter(np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX).tolist()), -1)
        self._model = model
        self._is_cube = (model.tex_type != mujoco.mjtTexture.mjTEXTURE_2D).tolist()
        self._textures = [_shared(*_read(model, index)) for index in range(model.ntex)]
        self._table = Table([texture.mipmap for texture in self._textures])

    def table(self, paintings: Mapping[int, Painting] | None = None, pixel_angle: float = 0.0) -> "Table":
        """Of a painted sky, only the levels that a frame with pixels of this size can tell apart are kept."""
        if not paintings:
            return self._table
        mipmaps = self._table.mipmaps.copy()
        for index, (picture, height, width) in paintings.items():
            texels_in_pixel = pixel_angle * width / 2 if index == self.sky else 0.0
            skipped = int(math.log2(texels_in_pixel) + _UNSEEN_SHARE) if 1 < texels_in_pixel < math.inf else 0
            nbytes = 6 * height * width >> 2 * skipped
            mipmaps[index] = pictures.prepared(picture, max(nbytes, 1), Mipmap.of, self._is_cube[index], skipped)
        return Table(mipmaps)

    def refresh(self, indices: Iterable[int]) -> None:
        """Takes up these textures as the model has them now. Only a face that has changed is made again."""
        with _lock:
            for index in indices:
                texture, (form, faces) = self._textures[index], _read(self._model, index)
                if form != texture.form or (texture.shared and texture.changed(faces)):
                    self._textures[index] = _Texture(form, faces)
                elif not texture.shared:
                    texture.update(faces)
            self._table = Table([texture.mipmap for texture in self._textures])


class Table:
    """The TEXTURE records for one frame. It keeps their texels alive."""

    def __init__(self, mipmaps: list[Mipmap]) -> None:
        self.mipmaps = mipmaps
        self._records = np.frombuffer(b"".join([mipmap.record for mipmap in mipmaps]), np.uint8)
        self.address = self._records.ctypes.data


def _shared(form: _Format, faces: Array) -> _Texture:
    key = form, zlib.crc32(faces.data)
    with _lock:
        texture = _in_use.get(key)
        if texture is None or texture.changed(faces):
            texture = _in_use[key] = _Texture(form, faces)
            texture.shared = True
    return texture


def _read(model: Any, index: int) -> tuple[_Format, Array]:
    """Returns a texture's format, and a row of bytes for each face. A square cube has one, which serves for all six."""
    if model.tex_adr[index] < 0:  # the compiler has left it in its file
        texels, colour_space = mujoco.mj_loadTexture(model, index)
        (height, width, channels), texels = texels.shape, texels.ravel()
        srgb = int(colour_space) == int(mujoco.mjtColorSpace.mjCOLORSPACE_SRGB)
    else:
        width, height, channels = (int(each[index]) for each in (model.tex_width, model.tex_height, model.tex_nchannel))
        texels = model.tex_data[model.tex_adr[index] :][: width * height * channels]
        srgb = versions.is_srgb(model, index)
    cube = int(model.tex_type[index]) != int(mujoco.mjtTexture.mjTEXTURE_2D)
    if min(width, height) < 1 or texels.size < width * height * channels or (cube and height not in (width, 6 * width)):
        raise ValueError(
            f"Texture {index} cannot be {height} high and {width} wide. It must fit into tex_data, and a cube or a "
            "skybox must be one square or six, one below the other."
        )
    form = _Format(cube, height // width if cube else 1, width if cube else height, width, channels, srgb and not cube)
    return form, texels.reshape(form.faces, -1)
