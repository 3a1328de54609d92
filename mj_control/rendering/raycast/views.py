"""The camera, its mirror image and the lights, as rays and projections; and where an item falls in each."""

import math

from mj_control.rendering.raycast.layout import (
    CAPSULE,
    COLOUR,
    CYLINDER,
    ELLIPSOID,
    HAZE,
    LINE,
    MAX_LIGHTS,
    MESH,
    PLANE,
    SPOT,
    TERRAIN,
)
from mj_control.rendering.raycast.maths import (
    HALF,
    HUGE,
    ONE,
    TWO,
    ZERO,
    Real,
    Record,
    Vector,
    along,
    assign,
    axes_of,
    cross,
    dot,
    greater,
    inlined,
    lesser,
    minus,
    real,
    scaled,
    stage,
    to_local,
    to_world,
    unit,
    vector,
)

HORIZON = real(0.7)  # the distance of the sky, as a share of the far clipping distance
_RADIANS = real(math.pi / 180)
_WIDEST_SHADOW_CONE = real(80)  # degrees from the axis


@stage
def set_camera(work: Record, eyes: Record, view: int, mirror_point: Vector, mirror_normal: Vector) -> None:
    """Sets up one view from MuJoCo's two eyes, reflected in a plane unless its normal is zero."""
    eye, width, height = eyes[0], real(work.settings.width), real(work.settings.height)
    work.near, work.far = eye.frustum_near, eye.frustum_far
    tall = (eye.frustum_top - eye.frustum_bottom) / work.near
    wide = TWO * eye.frustum_width / work.near if eye.frustum_width else tall * width / height
    left = HALF * ((eye.frustum_center + eyes[1].frustum_center) / work.near - wide)
    top = eye.frustum_top / work.near
    work.pixel_angle = tall / height

    origin = scaled(along(vector(eye.pos), vector(eyes[1].pos), ONE), HALF)
    forward = unit(vector(eye.forward))
    right = unit(cross(forward, vector(eye.up)))
    up = cross(right, forward)
    origin = along(origin, mirror_normal, -TWO * dot(minus(origin, mirror_point), mirror_normal))
    forward, right, up = _reflect(forward, mirror_normal), _reflect(right, mirror_normal), _reflect(up, mirror_normal)

    rays, projection = work.views[view], work.projections[view]
    assign(rays.origin, origin)
    assign(rays.corner, along(along(forward, right, left), up, top))
    assign(rays.right, scaled(right, wide / width))
    assign(rays.down, scaled(up, -tall / height))
    assign(projection.origin, origin)
    assign(projection.x, scaled(along(right, forward, -left), width / wide))
    assign(projection.y, scaled(along(up, forward, -top), -height / tall))
    assign(projection.forward, forward)
    projection.perspective = 1


@stage
def set_lights(work: Record, sources: Record) -> None:
    settings = work.settings
    work.light_count = min(settings.light_count, MAX_LIGHTS) if settings.mode == COLOUR else 0
    for index in range(work.light_count):
        light, source = work.lights[index], sources[index]
        direction = unit(vector(source.dir))
        assign(light.position, vector(source.pos))
        assign(light.direction, direction)
        assign(light.ambient, vector(source.ambient))
        assign(light.diffuse, vector(source.diffuse))
        assign(light.specular, vector(source.specular))
        assign(light.attenuation, vector(source.attenuation))
        light.spot = source.type == SPOT
        light.cutoff_cosine, light.exponent = math.cos(float(source.cutoff * _RADIANS)), source.exponent
        light.casts_shadows = source.castshadow != 0 and settings.shadows != 0

        # OpenGL's shadows reach only over a square about the light's axis.
        reach = settings.shadow_reach
        if light.spot:
            reach = real(math.tan(float(lesser(source.cutoff * settings.shadow_cone, _WIDEST_SHADOW_CONE) * _RADIANS)))
        side = cross(direction, (-ONE, ZERO, ZERO))
        side = unit(side if dot(side, side) > real(0.01) else cross(direction, (ZERO, ONE, ZERO)))
        assign(light.projection.origin, vector(source.pos))
        assign(light.projection.x, scaled(side, ONE / reach))
        assign(light.projection.y, scaled(cross(direction, side), ONE / reach))
        assign(light.projection.forward, direction)
        light.projection.perspective = light.spot


@stage
def place_on_screen(work: Record, item: Record) -> None:
    """Finds the camera's rays in the item's frame, and a box and edges outside which they cannot meet it."""
    axes, view, rays = axes_of(item), work.views[item.mirrored], item.rays
    origin = to_local(axes, minus(vector(view.origin), vector(item.centre)))
    assign(rays.origin, origin)
    assign(rays.corner, to_local(axes, vector(view.corner)))
    assign(rays.right, to_local(axes, vector(view.right)))
    assign(rays.down, to_local(axes, vector(view.down)))
    find_bounds(item, work.projections[item.mirrored], item.bounds)
    if item.shape == LINE:
        box, width = item.bounds, item.size[0]
        box.left, box.right, box.top, box.bottom = (
            box.left - width,
            box.right + width,
            box.top - width,
            box.bottom + width,
        )

    item.edge_count = 0
    x, y, z = origin
    if item.shape == PLANE:  # the four planes through the eye and one of its sides
        facing, half_x, half_y = math.copysign(ONE, z), item.size[0], item.size[1]
        for sign in (-ONE, ONE):
            _add_edge(item, scaled((-sign * z, ZERO, sign * x - half_x), facing))
            _add_edge(item, scaled((ZERO, -sign * z, sign * y - half_y), facing))
    elif item.shape == CAPSULE or item.shape == CYLINDER or item.shape == ELLIPSOID:  # two that graze its tube
        radius = greater(item.size[0], item.size[1])
        if x * x + y * y > radius * radius:
            tangent = math.sqrt(x * x + y * y - radius * radius)
            for sign in (-ONE, ONE):
                _add_edge(item, (sign * tangent * y - radius * x, -sign * tangent * x - radius * y, ZERO))


@stage
def find_bounds(item: Record, projection: Record, bounds: Record) -> None:
    """Writes the least and greatest x and y of the box around the item, and its least depth."""
    axes, offset = axes_of(item), minus(vector(item.centre), vector(projection.origin))
    half_x, half_y, top = vector(item.size)
    if item.shape == CAPSULE:
        top += half_x
    elif item.shape == PLANE:
        top = ZERO
    bottom = -top
    if item.shape == LINE:
        half_x = half_y = bottom = ZERO
    elif item.shape == TERRAIN:
        top, bottom = item.terrain.peak * item.terrain.size[2], -item.terrain.size[3]
    elif item.shape == MESH:
        offset = along(offset, to_world(axes, vector(item.tree.centre)), ONE)
        half_x, half_y, top = vector(item.tree.half)
        bottom = -top

    left = upper = nearest = HUGE
    right = lower = farthest = -HUGE
    for corner in range(8):
        point = along(offset, axes[0], half_x if corner & 1 else -half_x)
        point = along(along(point, axes[1], half_y if corner & 2 else -half_y), axes[2], top if corner & 4 else bottom)
        x, y, depth = project(projection, point)
        left, right, upper, lower = lesser(x, left), greater(x, right), lesser(y, upper), greater(y, lower)
        nearest, farthest = lesser(depth, nearest), greater(depth, farthest)
    if not farthest > ZERO:  # behind the eye, or NaN
        left, right = HUGE, -HUGE
    elif item.shape == HAZE or (projection.perspective and nearest <= ZERO):
        left, right, upper, lower = -HUGE, HUGE, -HUGE, HUGE
    bounds.left, bounds.right, bounds.top, bounds.bottom, bounds.nearest = left, right, upper, lower, nearest


@inlined
def project(projection: Record, offset: Vector) -> Vector:
    """Returns (x, y, depth) for a point at this offset from the projection's origin."""
    depth = dot(offset, vector(projection.forward))
    shrink = ONE / depth if projection.perspective else ONE
    return dot(offset, vector(projection.x)) * shrink, dot(offset, vector(projection.y)) * shrink, depth


@inlined
def ray_at(rays: Record, x: Real, y: Real) -> Vector:
    return along(along(vector(rays.corner), vector(rays.right), x), vector(rays.down), y)


@inlined
def _reflect(direction: Vector, normal: Vector) -> Vector:
    return along(direction, normal, -TWO * dot(direction, normal))


@stage
def _add_edge(item: Record, normal: Vector) -> None:
    """Says that the item lies only along the rays that have a positive product with `normal`."""
    edge, rays = item.edge_count, item.rays
    item.edges[edge, 0], item.edges[edge, 1] = dot(normal, vector(rays.right)), dot(normal, vector(rays.down))
    item.edges[edge, 2] = dot(normal, vector(rays.corner))
    item.edge_count += 1
