"""The ray caster, as Python sees it."""

import ctypes
import itertools
import struct
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np

from mj_control import versions
from mj_control.rendering.frame_spec import RENDER_FLAGS, FrameSpec
from mj_control.rendering.raycast import layout, loader
from mj_control.rendering.raycast.atlas import Atlas
from mj_control.rendering.raycast.meshes import Meshes
from mj_control.rendering.scenery import Painting
from mj_control.utils.arrays import Array

_FLAGS = [(name, RENDER_FLAGS[name]) for name in ("shadow", "reflection", "skybox", "haze")]

# What the WORK record begins with. Assigning to it through NumPy would take a tenth of a small frame's time.
_HEADER = struct.Struct(
    "".join(
        f"{field.itemsize // field.base.itemsize}{field.base.char}"
        for record in (layout.ADDRESSES, layout.SETTINGS)
        for field in map(record.__getitem__, record.names or ())
    )
)
_IS_INCOMPLETE = (layout.OWN_GEOM, layout.OWN_LIGHT) != (layout.SCENE_GEOM, layout.SCENE_LIGHT)


class SceneArrays:
    """The geoms, lights and cameras of an MjvScene, as arrays over MuJoCo's own memory."""

    def __init__(self, scene: Any) -> None:
        self.scene = scene  # which keeps that memory alive
        count, scene.ngeom = scene.ngeom, 1
        self.geoms = self._own_geoms = _array_from(scene.geoms[0], layout.OWN_GEOM, scene.maxgeom)
        scene.ngeom = count
        self._lights = self._own_lights = _array_from(scene.lights[0], layout.OWN_LIGHT, len(scene.lights))
        if _IS_INCOMPLETE:
            self.geoms = np.zeros(scene.maxgeom, layout.SCENE_GEOM)
            self._lights = np.zeros(len(scene.lights), layout.SCENE_LIGHT)
        eyes = _array_from(scene.camera[0], layout.SCENE_CAMERA, 2)
        self.addresses = tuple(array.ctypes.data for array in (self.geoms, eyes, self._lights))
        # What is looked at before every frame. A memoryview is quicker to read a few values from than an array.
        self.shapes, self.reflectances = self.geoms["type"].data, self.geoms["reflectance"].data
        self.data_ids = self.geoms["dataid"].data
        self.light_types, self.flags = self._lights["type"].data, scene.flags.data
        self.lens = (
            eyes[:1].view(np.uint8)[_offset(layout.SCENE_CAMERA, "orthographic") :].data
        )  # all zeros for a pinhole
        self._eyes = eyes.view(np.uint8)
        self._frustum = [eyes[f"frustum_{side}"].data for side in ("top", "bottom", "near")]
        self._visuals: tuple[Any, tuple[Any, ...]] = None, ()

    def follow_scene(self, model: Any) -> None:
        """Is due after the scene has changed, since on an older MuJoCo the arrays are copies."""
        if _IS_INCOMPLETE:
            geoms, lights = slice(self.scene.ngeom), slice(self.scene.nlight)
            own = self._own_geoms[geoms], self._own_lights[lights]
            versions.complete_scene(model, *own, self.geoms[geoms], self._lights[lights])

    def forget_camera(self) -> None:
        """MuJoCo centres endless planes on the scene's last camera, which would let one frame change the next."""
        self._eyes.fill(0)

    def pixel_angle(self, height: int) -> float:
        """Returns what a pixel in the middle of a frame spans, in radians."""
        top, bottom, near = self._frustum
        return (top[0] - bottom[0]) / near[0] / height if near[0] else 0.0

    def visuals_of(self, model: Any) -> tuple[Any, ...]:
        """Returns live parts of the model's settings. Those of the last model are kept, since each is slow to get."""
        if self._visuals[0] is not model:
            visual = model.vis
            self._visuals = model, (visual.map, visual.quality, visual.global_, visual.rgba.haze[:3], model.stat)
        return self._visuals[1]


def _offset(record: Any, field: str) -> int:
    return record.fields[field][1]


def _array_from(first: Any, record: Any, count: int) -> Array:
    address = first.pos.ctypes.data - _offset(record, "pos")
    return np.frombuffer((ctypes.c_char * (count * record.itemsize)).from_address(address), record)


class _Workspace(threading.local):
    """The kernel's scratch memory. Each thread has its own, which serves all models."""

    def __init__(self) -> None:
        work = layout.aligned_zeros(1, layout.WORK)
        self.work, self.address = work.view(np.uint8).data, work.ctypes.data
        self.reserve(0)

    def reserve(self, geom_count: int) -> None:
        self.capacity = geom_count
        item_count = 2 * geom_count + 2  # each twice, the sky and the haze
        sizes = (item_count, layout.ITEM), (2 * item_count, np.int32), (layout.BAND_PIXELS, np.uint64)
        self._buffers = [layout.aligned_zeros(count, dtype) for count, dtype in sizes]
        self.buffer_addresses = tuple(buffer.ctypes.data for buffer in self._buffers)


_workspace = _Workspace()


class RayCaster:
    """Draws scenes of one model. Any number of threads may do so at once."""

    def __init__(self, model: Any, atlas: Atlas | None = None) -> None:
        self._atlas = atlas or Atlas(model)
        self._kernel = loader.kernel()
        self._meshes = Meshes(model) if model.nmesh else None

    def draw(
        self, model: Any, arrays: SceneArrays, spec: FrameSpec, paintings: Mapping[int, Painting] | None = None
    ) -> Array:
        scene, space, frame = arrays.scene, _workspace, np.empty(*spec.frame_type())
        mode = layout.DEPTH if spec.depth else layout.SEGMENTATION if spec.segmentation else layout.COLOUR

        geom_count, overrides = scene.ngeom, spec.flags or {}
        if geom_count > space.capacity:
            space.reserve(geom_count)
        shadow, reflection, skybox, haze = [bool(overrides.get(name, arrays.flags[index])) for name, index in _FLAGS]
        mapping, quality, general, haze_colour, statistics = arrays.visuals_of(model)
        fields = _height_fields(model) if layout.TERRAIN in arrays.shapes[:geom_count].tolist() else None
        textures = self._atlas.table(paintings, arrays.pixel_angle(spec.height) if paintings else 0.0)
        _HEADER.pack_into(
            space.work,
            0,
            # The fields of ADDRESSES.
            *space.buffer_addresses,
            *arrays.addresses,
            self._meshes.address_for(arrays.shapes[:geom_count], arrays.data_ids) if self._meshes else 0,
            *((0, 0) if fields is None else (fields.ctypes.data, model.hfield_data.ctypes.data)),
            textures.address,
            0,  # from which texels are counted
            ctypes.addressof(ctypes.c_char.from_buffer(frame.data)),
            # The fields of SETTINGS.
            mode,
            spec.width,
            spec.height,
            geom_count,
            scene.nlight,
            shadow and quality.shadowsize > 0,
            reflection,
            self._atlas.sky if skybox else -1,
            quality.offsamples > 0,
            mapping.haze if haze else 0,
            *haze_colour.tolist(),
            mapping.shadowclip * statistics.extent,
            mapping.shadowscale,
            general.linewidth,
        )
        self._kernel(space.address, 0)
        return frame


def _height_fields(model: Any) -> Array:
    fields = np.zeros(model.nhfield, layout.HEIGHT_FIELD)
    fields["start"], fields["rows"], fields["columns"] = model.hfield_adr, model.hfield_nrow, model.hfield_ncol
    heights, ends = model.hfield_data, [*fields["start"].tolist(), None]
    fields["size"] = model.hfield_size
    fields["peak"] = np.array([heights[start:end].max() for start, end in itertools.pairwise(ends)]) + 1e-3
    return fields
