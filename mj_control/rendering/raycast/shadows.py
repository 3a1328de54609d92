"""Which fragments a light reaches."""

from mj_control.rendering.raycast import shapes
from mj_control.rendering.raycast.layout import LANES, MESH, TERRAIN
from mj_control.rendering.raycast.maths import (
    ONE,
    ZERO,
    Record,
    along,
    axes_of,
    clamp,
    dot,
    get,
    inlined,
    integer,
    minus,
    put,
    real,
    separately_compiled,
    stage,
    to_local,
    vector,
)

_ALMOST_THERE = real(0.999)  # a ray that is stopped later than this has met the surface itself
_STEPS = real(4096)  # bounds are found on integers, whose least and greatest vectorise
_DEEPEST = real(1e5)
_intersect = separately_compiled(shapes.intersect)


@stage
def find_sunny(work: Record, items: Record, receiver: int, light: int) -> None:
    """Writes `work.sunny[light]`: 0 where an item stands between the light and `work.point`, else 1."""
    projection = work.lights[light].projection
    source, forward, spot = vector(projection.origin), vector(projection.forward), projection.perspective != 0
    x_axis, y_axis = vector(projection.x), vector(projection.y)

    work.samples_of_pixels, work.from_light = False, True
    left = top = integer(_STEPS)
    right = bottom = deepest = integer(-_STEPS)
    for lane in range(LANES):
        offset = minus(get(work.point, lane), source)
        depth = dot(offset, forward)
        shrink = ONE / depth if spot else ONE
        x, y = dot(offset, x_axis) * shrink, dot(offset, y_axis) * shrink
        work.sunny[light, lane] = ONE
        work.limit[lane] = _ALMOST_THERE if (abs(x) < ONE) & (abs(y) < ONE) & (depth > ZERO) else ZERO
        left, right = min(left, _stepped(x, ONE)), max(right, _stepped(x, ONE))
        top, bottom = min(top, _stepped(y, ONE)), max(bottom, _stepped(y, ONE))
        deepest = max(deepest, _stepped(depth, _DEEPEST))
    if left == _STEPS or top == _STEPS or right == -_STEPS or bottom == -_STEPS:
        return  # all are beyond the reach of this light's shadows
    least_x, most_x = real(left - 1) / _STEPS, real(right + 1) / _STEPS
    least_y, most_y, most_depth = real(top - 1) / _STEPS, real(bottom + 1) / _STEPS, real(deepest + 1) / _STEPS

    for index in range(1, work.direct_count):
        item = items[index]
        if not item.casts_shadows or (index == receiver and item.shape not in (TERRAIN, MESH)):  # the rest are convex
            continue
        box = item.shadows[light]
        if box.left > most_x or box.right < least_x or box.top > most_y or box.bottom < least_y:
            continue
        if box.nearest > most_depth * _ALMOST_THERE:
            continue
        axes, centre = axes_of(item), vector(item.centre)
        local_source, local_forward = to_local(axes, minus(source, centre)), to_local(axes, forward)
        for lane in range(LANES):
            point = to_local(axes, minus(get(work.point, lane), centre))
            start = local_source
            if not spot:
                start = along(point, local_forward, dot(minus(local_source, point), local_forward))
            put(work.origin, lane, start)
            put(work.direction, lane, minus(point, start))
        _intersect(work, index)
        for lane in range(LANES):
            blocked = (work.hit[lane] > ZERO) & (work.hit[lane] < work.limit[lane])
            work.sunny[light, lane] *= ZERO if blocked else ONE
            work.limit[lane] *= ZERO if blocked else ONE  # one shadow is enough


@inlined
def _stepped(value: float, most: float) -> int:
    return integer(clamp(value, -most, most) * _STEPS)
