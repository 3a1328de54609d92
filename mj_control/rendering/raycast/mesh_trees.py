"""Sorting a mesh's triangles into a tree of boxes, in which a ray need test only a few of them.

The triangles are halved again and again, until each part fits a leaf. A node holds the 16 boxes of four halvings.
All leaves are equally deep, so no node needs to say where its children are. Nodes and then leaves are numbered from
the root down. The root alone may lack children, in its first lanes, and the child in lane i of node n has the number
16 * n + i + 1, less that lack.
"""

import math

import numpy as np

from mj_control.rendering.raycast.layout import BRANCHES, LEAF, NODE, TREE, aligned_zeros
from mj_control.utils.arrays import Array

_MARGIN = np.float32(1e-5)  # of the mesh's size, around each box, so that rounding loses no ray that meets a triangle
_KEY_STEPS = 2**24


class Tree:
    """One mesh, as the kernel reads it.

    Attributes:
        record: Its TREE record, which is good for as long as this object lives.
    """

    @np.errstate(over="ignore", invalid="ignore")  # an edited vertex may be as large as a float can be
    def __init__(self, triangles: Array) -> None:
        """`triangles` are TRIANGLE records. Those that are not finite are left out."""
        self.record = np.zeros((), TREE)
        finite = np.isfinite(triangles["corners"]).all(axis=(1, 2))
        self._triangles = triangles = triangles if finite.all() else triangles[finite]
        if not len(triangles):
            return
        corners = np.ascontiguousarray(triangles["corners"].transpose(1, 2, 0))  # corner, axis, triangle
        low, high = corners.min(axis=0), corners.max(axis=0)
        groups = _group(low, high)
        margin = _MARGIN * np.abs(corners).max()
        low, high = low[:, groups.T].min(axis=1) - margin, high[:, groups.T].max(axis=1) + margin

        self._leaves, (self._nodes, levels) = _leaves(corners, groups), _nodes(low, high)
        record = self.record
        record["nodes"], record["leaves"] = self._nodes.ctypes.data, self._leaves.ctypes.data
        record["triangles"], record["node_count"] = triangles.ctypes.data, len(self._nodes)
        record["lack"] = BRANCHES - len(groups) // BRANCHES ** (levels - 1)
        record["centre"], record["half"] = _centred(low.min(axis=1), high.max(axis=1))


def _group(low: Array, high: Array) -> Array:
    """Returns the triangles of each leaf, from their boxes. To make the leaves equal, a few triangles stand twice."""
    count = low.shape[1]
    halvings = ((count - 1) // BRANCHES).bit_length()
    places = math.ceil(count / 2**halvings) * 2**halvings
    groups = (np.arange(places) * count // places)[np.newaxis]

    # Each triangle is sorted by a side of its box, rather than its middle, which also parts long ones from short ones.
    sides = np.concatenate([low, high]).astype(float)
    sides -= sides.min()
    sides = (sides * (_KEY_STEPS / (sides.max() or 1))).astype(np.int32)
    for _ in range(halvings):
        values = sides.take(groups, axis=1)
        widest = np.ptp(values, axis=2).argmax(axis=0)
        # With the triangle's number in the key there are no ties, which each processor's sort would break its own way.
        keys = values[widest, np.arange(len(groups))].astype(np.int64) << 32 | groups
        keys.partition(groups.shape[1] // 2, axis=1)
        groups = (keys & 0xFFFFFFFF).reshape(2 * len(groups), -1)
    return np.sort(groups, axis=1)


def _leaves(corners: Array, groups: Array) -> Array:
    leaves, filled = aligned_zeros(len(groups), LEAF), groups.shape[1]
    leaves["corners"] = np.nan  # which no ray meets
    leaves["corners"][..., :filled] = corners[:, :, groups].reshape(9, -1, filled).transpose(1, 0, 2)
    leaves["triangles"][:, :filled] = groups
    return leaves


def _nodes(low: Array, high: Array) -> tuple[Array, int]:
    """Returns the nodes above leaves with these boxes, and how many levels they make."""
    levels: list[Array] = []
    while not levels or low.shape[1] > 1:
        children = min(low.shape[1], BRANCHES)
        low, high = low.reshape(3, -1, children), high.reshape(3, -1, children)
        level = np.zeros(low.shape[1], NODE)
        level["centre"][..., -children:], level["half"][..., -children:] = _centred(
            low.swapaxes(0, 1), high.swapaxes(0, 1)
        )
        levels.insert(0, level)
        low, high = low.min(axis=2), high.max(axis=2)
    return np.concatenate(levels, out=aligned_zeros(sum(map(len, levels)), NODE)), len(levels)


def _centred(low: Array, high: Array) -> tuple[Array, Array]:
    return low / 2 + high / 2, high / 2 - low / 2
