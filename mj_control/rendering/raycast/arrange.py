"""Turning MuJoCo's scene into the items of one frame."""

import math

from mj_control.rendering.raycast import terrain, views
from mj_control.rendering.raycast.layout import (
    COLOUR,
    DECORATION,
    DEPTH,
    ELLIPSOID,
    HAZE,
    HEIGHT_FIELD,
    ITEM,
    LINE,
    MESH,
    PLANE,
    PROJECTS_TEXTURES,
    SCENE_CAMERA,
    SCENE_GEOM,
    SCENE_LIGHT,
    SDF,
    SEGMENTATION,
    SKY,
    SPHERE,
    TERRAIN,
    TEXTURE,
    TREE,
)
from mj_control.rendering.raycast.maths import (
    HALF,
    HUGE,
    ONE,
    TWO,
    ZERO,
    Real,
    Record,
    along,
    assign,
    axes_of,
    dot,
    greater,
    lesser,
    minus,
    real,
    scaled,
    stage,
    vector,
)
from mj_control.rendering.raycast.memory import pointer

_OPAQUE = real(0.995)  # an alpha from which OpenGL stops blending
_FROM_BEHIND = real(0.3)  # how much of a plane shows from there
_PLANE_GRID = real(200)  # the most cells along a plane's side
_FINE_GRID = real(0.15)  # cells under this share of their distance from lights and eye look the same as no grid


@stage
def arrange(work: Record, _: int) -> None:
    """Item 0 is the sky. The direct items follow in order of drawing, then the mirrored ones."""
    at = work.addresses
    geoms, eyes, lights = pointer(at.geoms, SCENE_GEOM), pointer(at.eyes, SCENE_CAMERA), pointer(at.lights, SCENE_LIGHT)
    items, fields, textures = pointer(at.items, ITEM), pointer(at.fields, HEIGHT_FIELD), pointer(at.textures, TEXTURE)
    settings = work.settings
    mirror_point = mirror_normal = (ZERO, ZERO, ZERO)
    views.set_lights(work, lights)
    sky = items[0]
    sky.shape, sky.mirrored, sky.queued, sky.geom, sky.opacity = SKY, 0, 0, -1, ONE

    work.mirror, work.item_count, work.flight.field = -1, 1, -1
    for view in range(2):
        views.set_camera(work, eyes, view, mirror_point, mirror_normal)
        first = work.item_count
        for slot in range(first, first + _sort_geoms(work, items, geoms, view)):
            item = items[slot]
            geom = geoms[item.geom]
            item.mirrored = view
            _describe(work, item, geom)
            if item.texture >= 0:
                _map_texture(item, geom, textures[item.texture].cube != 0)
            if item.shape == TERRAIN:
                item.terrain = fields[geom.dataid]
                if work.flight.field < 0:
                    terrain.find_summits(work, item.terrain)
            elif item.shape == MESH:
                item.tree = pointer(at.trees, TREE)[geom.dataid]
            if view == 1:
                assign(item.colour, scaled(vector(item.colour), geoms[items[work.mirror].geom].reflectance))
            elif work.mirror < 0 and item.shape == PLANE and item.opacity == ONE and geom.reflectance > 0:
                work.mirror = slot
            views.place_on_screen(work, item)
            for light in range(work.light_count):
                if view == 0 and item.casts_shadows and work.lights[light].casts_shadows:
                    views.find_bounds(item, work.lights[light].projection, item.shadows[light])
            work.item_count += 1
        if view == 0:
            _add_haze(work, items, geoms)
            work.direct_count = work.item_count
            if work.mirror < 0 or settings.mode != COLOUR or not settings.reflections:
                work.mirror = -1
                return
            mirror_point, mirror_normal = vector(items[work.mirror].centre), axes_of(items[work.mirror])[2]


@stage
def _alpha(work: Record, geom: Record) -> Real:
    if work.settings.mode == SEGMENTATION:
        return ONE if geom.segid >= 0 else ZERO
    offset = minus(vector(work.views[0].origin), vector(geom.pos))
    if geom.type == PLANE and dot(offset, (geom.mat[2], geom.mat[5], geom.mat[8])) < ZERO:
        return geom.rgba[3] * _FROM_BEHIND
    return ONE if geom.rgba[3] >= _OPAQUE else geom.rgba[3]


@stage
def _sort_geoms(work: Record, items: Record, geoms: Record, view: int) -> int:
    """Writes the geoms of a view into the next free items, in order of drawing, and returns their number."""
    first = end = work.item_count
    for index in range(work.settings.geom_count):
        geom = geoms[index]
        alpha = _alpha(work, geom)
        unseen = not alpha > ZERO or (alpha < ONE and work.settings.mode == DEPTH)
        unseen |= geom.type in (MESH, SDF) and (geom.dataid < 0 or not work.addresses.trees)
        if unseen or (view == 1 and index == items[work.mirror].geom):
            continue
        order = -HUGE
        if alpha < ONE:
            offset = minus(vector(geom.pos), vector(work.views[0].origin))
            order = HUGE if geom.type == PLANE else math.sqrt(dot(offset, offset)) - geom.modelrbound
        slot = end
        while slot > first and items[slot - 1].order > order:
            items[slot].order, items[slot].geom = items[slot - 1].order, items[slot - 1].geom
            slot -= 1
        items[slot].order, items[slot].geom = order, index
        end += 1
    return end - first


@stage
def _describe(work: Record, item: Record, geom: Record) -> None:
    item.shape, item.queued = ELLIPSOID if geom.type == SPHERE else MESH if geom.type == SDF else geom.type, 0
    assign(item.centre, vector(geom.pos))
    assign(item.size, vector(geom.size))
    for row in range(3):
        for column in range(3):
            item.axes[row, column] = geom.mat[3 * column + row]

    clear = ONE - _alpha(work, geom)
    item.opacity = ONE - clear * clear  # OpenGL draws what is transparent twice
    assign(item.colour, vector(geom.rgba))
    item.emission, item.specular, item.shininess = geom.emission, geom.specular, geom.shininess * real(128)
    item.casts_shadows = geom.castshadow != 0 and geom.category != DECORATION and geom.type != LINE
    item.texture = geom.texid
    item.cell[0] = item.cell[1] = ZERO
    if item.shape == LINE:
        item.size[0] *= work.settings.line_width
    elif item.shape == PLANE:
        _lay_grid(work, item)


@stage
def _map_texture(item: Record, geom: Record, cube: bool) -> None:
    mesh = item.shape == MESH
    item.has_uv = mesh and geom.texcoord != 0 and not cube
    for axis in range(3):
        size = geom.size[axis]
        if mesh and cube:
            item.texture_scale[axis] = size if geom.texuniform else ONE
        else:
            as_it_is = (cube and geom.texuniform) or item.has_uv or not size > ZERO
            item.texture_scale[axis] = ONE if as_it_is else ONE / size

    # On terrain, and on a mesh that has no coordinates for it, a 2D texture is projected along z.
    projected = not item.has_uv if mesh else (item.shape == TERRAIN or PROJECTS_TEXTURES)
    # It starts at a corner, but lies about the middle of those and of what is endless.
    off_centre = projected or not (geom.size[0] > ZERO and geom.size[1] > ZERO)
    for axis in range(2):
        bounded = geom.size[axis] > ZERO
        repeat = geom.texrepeat[axis] if projected or geom.texrepeat[axis] > ZERO else ONE  # as in OpenGL
        repeat *= geom.size[axis] if geom.texuniform and bounded else ONE
        if item.has_uv:
            item.texture_map[axis], item.texture_map[2 + axis] = repeat, ZERO
        else:
            half = HALF * repeat
            item.texture_map[axis] = -half if axis else half
            item.texture_map[2 + axis] = (half if bounded and not projected else ZERO) - (HALF if off_centre else ZERO)


@stage
def _lay_grid(work: Record, item: Record) -> None:
    """OpenGL lights a plane only at the corners of a grid. Where that is coarse, it shapes the pool of light."""
    for axis in range(2):
        if item.size[axis] > ZERO:
            item.cell[axis] = TWO * greater(item.size[2], item.size[axis] / (_PLANE_GRID - TWO))
        else:  # endless, which means reaching past the sky
            item.size[axis] = real(1.05) * work.far
            item.cell[axis] = TWO * item.size[axis] / _PLANE_GRID
    normal, centre = axes_of(item)[2], vector(item.centre)
    distance = abs(dot(minus(vector(work.views[0].origin), centre), normal)) * TWO
    for light in range(work.light_count):
        if work.lights[light].spot:
            distance = lesser(distance, abs(dot(minus(vector(work.lights[light].position), centre), normal)))
    if greater(item.cell[0], item.cell[1]) < _FINE_GRID * distance:
        item.cell[0] = item.cell[1] = ZERO


@stage
def _add_haze(work: Record, items: Record, geoms: Record) -> None:
    """Haze hides the line where the first endless plane meets the sky."""
    settings, eye = work.settings, vector(work.views[0].origin)
    if settings.mode == SEGMENTATION or settings.sky_texture < 0 or not settings.haze > ZERO:
        return
    for index in range(settings.geom_count):
        floor = geoms[index]
        if floor.type == PLANE and floor.size[0] == 0 and floor.size[1] == 0:
            up = (floor.mat[2], floor.mat[5], floor.mat[8])
            height = dot(minus(eye, vector(floor.pos)), up)
            if height > ZERO:
                haze = items[work.item_count]
                haze.mirrored = 0
                _describe(work, haze, floor)
                haze.shape, haze.texture, haze.casts_shadows = HAZE, -1, 0
                haze.opacity = ONE if settings.mode == DEPTH else HALF  # OpenGL gives it a depth
                assign(haze.centre, along(eye, up, -height))
                assign(haze.size, (views.HORIZON * work.far, settings.haze, height))
                assign(haze.colour, vector(settings.haze_colour))
                views.place_on_screen(work, haze)
                work.item_count += 1
            return
