"""A model's meshes, as OpenGL would draw them, and the sharing of their trees."""

import hashlib
import weakref
from typing import Any, NamedTuple

import numpy as np

from mj_control.rendering.raycast.layout import MESH, SDF, TREE, TRIANGLE
from mj_control.rendering.raycast.mesh_trees import Tree
from mj_control.utils import workers
from mj_control.utils.arrays import Array

_SMOOTH = 0.8  # the cosine between a corner's normal and its face's, below which OpenGL takes the face's

_in_use: "weakref.WeakValueDictionary[bytes, Tree]" = weakref.WeakValueDictionary()
# A model holds on to its trees from one refresh to the next, so that only those of edited meshes are built again.
_held: "weakref.WeakKeyDictionary[Any, dict[int, Tree]]" = weakref.WeakKeyDictionary()
_lock = workers.Lock()


class Meshes:
    """The trees of one model. Each is built when it is first seen: a robot's meshes for collisions seldom are.

    As in a scene's `dataid`, mesh i has the number 2 * i, and its convex hull the next.
    """

    def __init__(self, model: Any) -> None:
        self._model = model
        self._trees: dict[int, Tree] = {}
        self._records = np.zeros(2 * model.nmesh, TREE)
        self._address = self._records.ctypes.data

    def address_for(self, shapes: memoryview, numbers: memoryview) -> int:
        """Returns where the TREE records are, having made those that a scene's geoms need."""
        for shape, number in zip(shapes.tolist(), numbers[: len(shapes)].tolist(), strict=True):
            if number >= 0 and number not in self._trees and shape in (MESH, SDF):
                self._add(number)
        return self._address

    def _add(self, number: int) -> None:
        if number >= len(self._records):
            raise ValueError(f"A geom of the scene shows mesh {number // 2}, but the model has {self._model.nmesh}.")
        with _lock:
            if number in self._trees:
                return
            surface = _surface(self._model, *divmod(number, 2))
            key = surface.digest()
            tree = _in_use.get(key)
            if tree is None:
                tree = _in_use[key] = Tree(surface.triangles())
            self._records[number] = tree.record
            self._trees[number] = _held.setdefault(self._model, {})[number] = tree


class _Surface(NamedTuple):
    """Three tables, each with its rows for the corners of every face. A table may be empty."""

    vertices: Array
    faces: Array
    normals: Array
    face_normals: Array
    uv: Array
    face_uv: Array

    def digest(self) -> bytes:
        digest = hashlib.sha256(repr([len(array) for array in self]).encode())
        for array in self:
            digest.update(array.data)
        return digest.digest()

    @np.errstate(all="ignore")  # a face may have no area, and an edited vertex any value
    def triangles(self) -> Array:
        triangles = np.zeros(len(self.faces), TRIANGLE)
        triangles["corners"] = corners = self.vertices[self.faces]
        flat = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]).astype(float)[:, np.newaxis]
        flat = np.nan_to_num(flat / np.sqrt(_dot(flat, flat))).astype(np.float32)
        normals = self.normals[self.face_normals] if len(self.normals) else flat
        if len(self.uv):
            triangles["normals"], triangles["uv"] = normals, self.uv.take(self.face_uv, axis=0, mode="clip")
        else:
            triangles["normals"] = np.where(_dot(normals, flat) < _SMOOTH, flat, normals)
        return triangles


def _dot(a: Array, b: Array) -> Array:
    return a[..., :1] * b[..., :1] + a[..., 1:2] * b[..., 1:2] + a[..., 2:] * b[..., 2:]


def _surface(model: Any, mesh: int, hull: int) -> _Surface:
    def rows(table: str, kind: str) -> Array:
        start, count = (getattr(model, f"mesh_{kind}{column}")[mesh] for column in ("adr", "num"))
        return getattr(model, f"mesh_{table}")[start:][:count]

    vertices, normals, uv = (rows(table, table) for table in ("vert", "normal", "texcoord"))
    if not hull:
        return _Surface(
            vertices, rows("face", "face"), normals, rows("facenormal", "face"), uv, rows("facetexcoord", "face")
        )
    faces = _hull_faces(model, mesh)
    return _Surface(vertices, faces, normals[:0], faces, uv, faces)


def _hull_faces(model: Any, mesh: int) -> Array:
    if model.mesh_graphadr[mesh] < 0:
        return np.zeros((0, 3), np.int32)
    graph = model.mesh_graph[model.mesh_graphadr[mesh] :]
    vertex_count, face_count = graph[:2]
    return graph[2 + 3 * vertex_count + 3 * face_count :][: 3 * face_count].reshape(-1, 3)
