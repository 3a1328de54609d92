"""Where rays meet a mesh.

The rays go down its tree together, nearest branch first, and each branch is visited by those that enter its box. One
ray at a time is tested, against all 16 boxes of a node or all 16 triangles of a leaf. So a mesh much finer than the
pixels, where neighbouring rays soon part, costs little more than a coarse one.
"""

import numpy as np

from mj_control.rendering.raycast import simd
from mj_control.rendering.raycast.layout import BRANCHES, ITEM, LANES, LEAF, NODE
from mj_control.rendering.raycast.maths import (
    HUGE,
    MISS,
    ONE,
    TINY,
    ZERO,
    Real,
    Record,
    along,
    dot,
    get,
    greater,
    inlined,
    lesser,
    minus,
    put,
    real,
    stage,
    vector,
)
from mj_control.rendering.raycast.memory import pointer
from mj_control.rendering.raycast.simd import FIRST, NONE, Mask, Row

_ALL_BRANCHES = np.uint64((1 << BRANCHES) - 1)
# Of two surfaces in one place OpenGL shows the later, such as the second of a robot's two geoms with the same mesh.
_JUST_BEYOND, _JUST_BEFORE = real(1 + 2**-19), real(1 - 2**-23)


@stage
def walk_tree(work: Record, index: int) -> None:
    """Writes `work.hit`: for the eye, the first front of a triangle beyond `work.start`; for a light, any triangle."""
    item, walk = pointer(work.addresses.items, ITEM)[index], work.walk
    tree = item.tree
    nodes, leaves = pointer(tree.nodes, NODE), pointer(tree.leaves, LEAF)
    rays = _aim(work, tree)
    if not rays:
        return
    _shear(work)

    level = 0
    _enter_node(walk, level, nodes, 0, rays)
    walk.pending[0] &= _ALL_BRANCHES << np.uint64(tree.lack)
    while level >= 0:
        pending = walk.pending[level]
        if not pending:
            level -= 1
            continue
        entries = simd.load(walk.entries, level)
        entry = simd.least(entries, pending)
        branch = simd.first_lane(pending & (entries <= entry))
        walk.pending[level] = pending ^ (FIRST << branch)
        rays = walk.rays[level] & simd.having(walk.entered, level, branch) & (simd.load_rays(walk.end, 0) >= entry)
        if not rays:
            continue
        child = BRANCHES * walk.node[level] + np.int64(branch) + 1 - tree.lack
        if child < tree.node_count:
            level += 1
            _enter_node(walk, level, nodes, child, rays)
        elif work.from_light:
            _block_rays(work, leaves[child - tree.node_count], rays)
        else:
            _find_fronts(work, item, leaves[child - tree.node_count], rays)

    if not work.from_light:
        for lane in range(LANES):
            hit, limit = work.hit[lane], work.limit[lane]
            work.hit[lane] = lesser(hit, limit * _JUST_BEFORE) if hit < MISS else MISS


@stage
def _aim(work: Record, tree: Record) -> Mask:
    """Returns the rays that enter the mesh's box.

    Each starts anew where it is nearest to that, so that rounding goes by the size of the mesh and not its distance.
    """
    walk, centre, half = work.walk, vector(tree.centre), vector(tree.half)
    from_light = work.from_light != 0
    for lane in range(LANES):
        origin, direction, start = get(work.origin, lane), get(work.direction, lane), work.start[lane]
        shift = dot(minus(centre, origin), direction) / dot(direction, direction)
        origin = along(origin, direction, shift)
        inverse = ONE / (direction[0] + TINY), ONE / (direction[1] + TINY), ONE / (direction[2] + TINY)
        start, end = (ZERO if from_light else start) - shift, work.limit[lane] * _JUST_BEYOND - shift
        put(walk.origin, lane, origin)
        put(walk.inverse, lane, inverse)
        put(walk.slowness, lane, (abs(inverse[0]), abs(inverse[1]), abs(inverse[2])))
        walk.shift[lane], walk.start[lane], walk.end[lane], work.hit[lane] = shift, start, end, MISS
        start, end = _narrowed(start, end, (centre[0] - origin[0]) * inverse[0], half[0] * abs(inverse[0]))
        start, end = _narrowed(start, end, (centre[1] - origin[1]) * inverse[1], half[1] * abs(inverse[1]))
        start, end = _narrowed(start, end, (centre[2] - origin[2]) * inverse[2], half[2] * abs(inverse[2]))
        walk.inside[lane] = end - start
    return simd.load_rays(walk.inside, 0) > ZERO if tree.node_count else NONE


@inlined
def _narrowed(start: Real, end: Real, middle: Real, half: Real) -> tuple[Real, Real]:
    return greater(middle - half, start), lesser(middle + half, end)


@stage
def _shear(work: Record) -> None:
    """Gives each ray a frame in which it is the z axis: the mesh's axes in another order, and sheared."""
    walk = work.walk
    for lane in range(LANES):
        (x, y, z), (dx, dy, dz) = get(walk.origin, lane), get(work.direction, lane)
        axis_x, axis_y, axis_z = 0, 1, 2
        if (abs(dx) > abs(dy)) & (abs(dx) > abs(dz)):
            x, y, z, dx, dy, dz, axis_x, axis_y, axis_z = y, z, x, dy, dz, dx, 1, 2, 0
        elif abs(dy) > abs(dz):
            x, y, z, dx, dy, dz, axis_x, axis_y, axis_z = z, x, y, dz, dx, dy, 2, 0, 1
        if dz > ZERO:  # so that a triangle's front is always anticlockwise
            x, y, dx, dy, axis_x, axis_y = y, x, dy, dx, axis_y, axis_x
        per_z = ONE / dz
        put(walk.axes, lane, (axis_x, axis_y, axis_z))
        put(walk.slope, lane, (dx * per_z, dy * per_z, per_z))
        put(walk.offset, lane, (x - dx * per_z * z, y - dy * per_z * z, z))


@inlined
def _enter_node(walk: Record, level: int, nodes: Record, number: int, rays: Mask) -> None:
    """Notes which of the node's boxes each ray enters, and how soon the first ray enters each."""
    node = nodes[number]
    centre = simd.load(node.centre, 0), simd.load(node.centre, 1), simd.load(node.centre, 2)
    half = simd.load(node.half, 0), simd.load(node.half, 1), simd.load(node.half, 2)
    walk.node[level], walk.rays[level] = number, rays
    soonest, pending = half[0] + HUGE, NONE
    while rays:
        lane, rays = simd.first_lane(rays), simd.without_first(rays)
        enter_x, leave_x = _cross_slabs(walk, 0, lane, centre[0], half[0])
        enter_y, leave_y = _cross_slabs(walk, 1, lane, centre[1], half[1])
        enter_z, leave_z = _cross_slabs(walk, 2, lane, centre[2], half[2])
        enter, leave = (
            simd.greater(simd.greater(enter_x, enter_y), enter_z),
            simd.lesser(simd.lesser(leave_x, leave_y), leave_z),
        )
        entered = (enter <= leave) & (enter <= walk.end[lane]) & (leave >= walk.start[lane])
        walk.entered[level, lane] = entered
        soonest, pending = simd.lesser(enter, soonest), pending | entered
    simd.store(walk.entries, level, soonest)
    walk.pending[level] = pending & (soonest <= HUGE)


@inlined
def _cross_slabs(walk: Record, axis: int, lane: int, centre: Row, half: Row) -> tuple[Row, Row]:
    middle, half = (centre - walk.origin[axis, lane]) * walk.inverse[axis, lane], half * walk.slowness[axis, lane]
    return middle - half, middle + half


@inlined
def _seen_along(walk: Record, lane: int, leaf: Record, corner: int) -> tuple[Row, Row, Row]:
    """Returns one corner of each triangle: how far it is to either side of the ray, and its z."""
    x = simd.load(leaf.corners, 3 * corner + walk.axes[0, lane])
    y = simd.load(leaf.corners, 3 * corner + walk.axes[1, lane])
    z = simd.load(leaf.corners, 3 * corner + walk.axes[2, lane])
    return x - z * walk.slope[0, lane] - walk.offset[0, lane], y - z * walk.slope[1, lane] - walk.offset[1, lane], z


@inlined
def _cross_triangles(walk: Record, lane: int, leaf: Record) -> tuple[Mask, Mask, Row, Row]:
    """Returns those whose fronts the ray's line meets, those whose backs, and the z of that as a fraction.

    This is the test of Woop, Benthin and Wald. The two triangles on an edge compute the same number for it, with
    opposite signs, so no ray slips between them.
    """
    a, b, c = _seen_along(walk, lane, leaf, 0), _seen_along(walk, lane, leaf, 1), _seen_along(walk, lane, leaf, 2)
    u, v, w = b[0] * c[1] - b[1] * c[0], c[0] * a[1] - c[1] * a[0], a[0] * b[1] - a[1] * b[0]
    fronts, backs = simd.lesser(simd.lesser(u, v), w) >= ZERO, simd.greater(simd.greater(u, v), w) <= ZERO
    return fronts, backs, u * a[2] + v * b[2] + w * c[2], u + v + w


@inlined
def _find_fronts(work: Record, item: Record, leaf: Record, rays: Mask) -> None:
    walk = work.walk
    while rays:
        lane, rays = simd.first_lane(rays), simd.without_first(rays)
        met, _, z, area = _cross_triangles(walk, lane, leaf)
        if met:
            distance = (z / area - walk.offset[2, lane]) * walk.slope[2, lane]
            met &= (distance > walk.start[lane]) & (distance <= walk.end[lane])
            if met:
                place = simd.first_lane(met)
                nearest = simd.least(distance, met)
                if simd.without_first(met):
                    place = simd.first_lane(met & (distance <= nearest))
                walk.end[lane], work.hit[lane] = nearest, nearest + walk.shift[lane]
                item.met[lane] = leaf.triangles[place]


@inlined
def _block_rays(work: Record, leaf: Record, rays: Mask) -> None:
    """As in OpenGL, the backs of triangles cast shadows too."""
    walk = work.walk
    while rays:
        lane, rays = simd.first_lane(rays), simd.without_first(rays)
        fronts, backs, z, area = _cross_triangles(walk, lane, leaf)
        if fronts | backs:
            distance = (z / area - walk.offset[2, lane]) * walk.slope[2, lane]
            if (fronts | backs) & (distance > walk.start[lane]) & (distance <= walk.end[lane]):
                walk.end[lane], work.hit[lane] = -HUGE, TINY
