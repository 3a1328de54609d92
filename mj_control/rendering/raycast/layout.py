"""The records that the ray caster works on. Their fixed sizes are what lets its loops vectorise."""

from typing import Any

import mujoco
import numpy as np
from mujoco.introspect import ast_nodes, structs

from mj_control import versions
from mj_control.rendering.frame_spec import MAX_SIDE
from mj_control.utils.arrays import Array

LANES = 64  # rays handled together
BLOCK_PIXELS = 16  # in a colour frame, where each pixel has four of them
CACHE_LINE = 64  # bytes
MAX_LIGHTS = 8  # as in OpenGL
MAX_LEVELS = 16  # of a texture
BRANCHES = 16  # of a node in a mesh's tree, and the triangles in a leaf
MAX_TREE_DEPTH = 8  # which is enough for 2 ** 36 triangles
TILES = 64  # along each side of a height field, at most
BAND_PIXELS = 8 * MAX_SIDE  # drawn at a time: at least one row of the largest blocks, in the widest frame

# A pixel's sum is one integer, with 16 bits for each channel. Integers add up alike in any order.
FRACTION_BITS = 6

COLOUR, DEPTH, SEGMENTATION = range(3)

# Shapes are MuJoCo's geom types, and two more. A sphere is drawn as an ellipsoid, and an SDF as its mesh.
PLANE, TERRAIN, SPHERE, CAPSULE, ELLIPSOID, CYLINDER, BOX, MESH, SDF, LINE = (
    int(getattr(mujoco.mjtGeom, f"mjGEOM_{name}"))
    for name in ("PLANE", "HFIELD", "SPHERE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX", "MESH", "SDF", "LINE")
)
SKY, HAZE = -1, -2
DECORATION = int(mujoco.mjtCatBit.mjCAT_DECOR)
SPOT, DIRECTIONAL, PROJECTS_TEXTURES = versions.SPOT, versions.DIRECTIONAL, versions.PROJECTS_TEXTURES


def _record(**fields: object) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def _record_with_rows(**fields: object) -> np.dtype[np.void]:
    """Like `_record`, but a field that is several whole cache lines starts on one."""
    formats, offsets, size = [np.dtype(kind) for kind in fields.values()], [], 0  # type: ignore[call-overload]
    for kind in formats:
        has_rows = kind.itemsize > CACHE_LINE and kind.itemsize % CACHE_LINE == 0
        size += -size % (CACHE_LINE if has_rows else kind.alignment)
        offsets.append(size)
        size += kind.itemsize
    return np.dtype(
        {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size - size % -CACHE_LINE},
        align=True,
    )


def aligned_zeros(count: int, dtype: Any) -> Array:
    """A vector that lies across two cache lines takes twice as long to load."""
    size = count * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype)


def _mujoco_fields(name: str) -> dict[str, Any]:
    """Returns those of one of MuJoCo's C structures, so that a scene can be read where it lies."""
    codes = {"int": "i4", "float": "f4", "mjtByte": "u1", "mjtBool": "u1", "char": "u1"}
    return {
        field.name: (codes[field.type.inner_type.name], field.type.extents)
        if isinstance(field.type, ast_nodes.ArrayType)
        else codes[field.type.name]
        for field in structs.STRUCTS[name].fields
    }


OWN_GEOM, OWN_LIGHT, SCENE_CAMERA = (_record(**_mujoco_fields(name)) for name in ("mjvGeom", "mjvLight", "mjvGLCamera"))
# These are the same, except on a MuJoCo whose own records lack something.
SCENE_GEOM, SCENE_LIGHT = (
    _record(**_mujoco_fields(name) | {key: kind for key, kind in later.items() if key not in _mujoco_fields(name)})
    for name, later in versions.LATER_SCENE_FIELDS.items()
)

_VECTOR = ("f4", 3)
_ROW = ("f4", LANES)
_VECTOR_ROWS = ("f4", (3, LANES))
_QUEUE = ("f4", 2 * LANES)

# What Python tells the kernel about a frame.
SETTINGS = _record(
    mode="i4",
    width="i4",
    height="i4",
    geom_count="i4",
    light_count="i4",
    shadows="i4",
    reflections="i4",
    sky_texture="i4",  # or -1 for a black sky
    smooth_edges="i4",
    haze="f4",  # the fraction of the distance to the horizon that it covers
    haze_colour=_VECTOR,
    shadow_reach="f4",  # of a directional light, in metres from its axis
    shadow_cone="f4",  # of a spot light, as a fraction of its own cone
    line_width="f4",
)

# Takes a world point to (x, y, depth): in pixels for a camera, and from -1 to 1 across a light's shadow.
PROJECTION = _record(origin=_VECTOR, x=_VECTOR, y=_VECTOR, forward=_VECTOR, perspective="i4")

BOUNDS = _record(left="f4", right="f4", top="f4", bottom="f4", nearest="f4")

# The ray through pixel (x, y) runs along corner + x * right + y * down, and is at depth t after t times that.
RAYS = _record(origin=_VECTOR, corner=_VECTOR, right=_VECTOR, down=_VECTOR)

LIGHT = _record(
    position=_VECTOR,
    direction=_VECTOR,
    ambient=_VECTOR,
    diffuse=_VECTOR,
    specular=_VECTOR,
    attenuation=_VECTOR,
    spot="i4",
    cutoff_cosine="f4",
    exponent="f4",
    casts_shadows="i4",
    projection=PROJECTION,
)

# The texels of all textures lie in one array. Every face of every level has a border of one texel.
TEXTURE = _record(cube="i4", faces="i4", width="i4", height="i4", levels="i4", start=("i8", MAX_LEVELS))

HEIGHT_FIELD = _record(start="i8", rows="i8", columns="i8", size=("f4", 4), peak="f4")

# A mesh, which `mesh_trees` explains. The first three are addresses of the records below.
TREE = _record(nodes="u8", leaves="u8", triangles="u8", node_count="i8", lack="i8", centre=_VECTOR, half=_VECTOR)
NODE = _record(centre=("f4", (3, BRANCHES)), half=("f4", (3, BRANCHES)))  # its children's boxes
LEAF = _record(corners=("f4", (9, BRANCHES)), triangles=("i4", BRANCHES))  # x, y and z of each corner in turn
TRIANGLE = _record(corners=("f4", (3, 3)), normals=("f4", (3, 3)), uv=("f4", (3, 2)))

ITEM = _record_with_rows(
    shape="i4",
    geom="i4",  # its place in the scene
    mirrored="i4",  # 0 or 1, which is also the number of its view
    order="f4",  # for sorting: opaque items first, then the transparent ones from near to far
    centre=_VECTOR,
    axes=("f4", (3, 3)),  # a row for each
    size=_VECTOR,
    terrain=HEIGHT_FIELD,
    tree=TREE,
    # Where it is on the screen.
    rays=RAYS,  # in its own frame
    bounds=BOUNDS,
    edge_count="i4",
    edges=("f4", (4, 3)),  # it lies where a * x + b * y + c >= 0 for each of these
    # How it looks.
    colour=_VECTOR,
    opacity="f4",
    emission="f4",
    specular="f4",
    shininess="f4",
    texture="i4",
    texture_scale=_VECTOR,  # from its own frame to that of a cube texture, or to unit size for a 2D one
    texture_map=("f4", 4),  # from there to a 2D texture: factors for x and y, then shifts
    has_uv="i4",  # whether it is a mesh that gives its own places on a 2D texture
    cell=("f4", 2),  # of a plane that is lit at the corners of a grid; else zeros
    casts_shadows="i4",
    shadows=(BOUNDS, MAX_LIGHTS),
    # Fragments that wait to be shaded.
    queued="i4",
    x=_QUEUE,
    y=_QUEUE,
    depth=_QUEUE,
    weight=_QUEUE,
    # Of a mesh: the triangle of each of those, and the one that each sample of the block met.
    triangle=("i4", 2 * LANES),
    met=("i4", LANES),
)

# Where the arrays of a frame are in memory.
_SCRATCH, _SCENE = ("items", "lists", "sums"), ("geoms", "eyes", "lights")
_ASSETS = "trees", "fields", "heights", "textures", "texels"
ADDRESSES = _record(**dict.fromkeys((*_SCRATCH, *_SCENE, *_ASSETS, "frame"), "u8"))

# Rays on their way through a mesh's tree.
_WALK = _record_with_rows(
    shift=_ROW,  # how far along each ray its origin has been moved. The distances below count from there
    start=_ROW,
    end=_ROW,
    inside=_ROW,  # how much of the way between them is in the mesh's box
    origin=_VECTOR_ROWS,
    inverse=_VECTOR_ROWS,  # of the direction
    slowness=_VECTOR_ROWS,  # and that without its signs
    # Each ray's own frame.
    axes=("u4", (3, LANES)),
    slope=_VECTOR_ROWS,
    offset=_VECTOR_ROWS,
    # For each level, from the root to where the rays are.
    node=("i8", MAX_TREE_DEPTH),
    rays=("u8", MAX_TREE_DEPTH),  # a mask of those that came to it
    entered=("u2", (MAX_TREE_DEPTH, LANES)),  # for each ray, a mask of the branches whose boxes it enters
    entries=("f4", (MAX_TREE_DEPTH, BRANCHES)),  # no ray enters a branch's box sooner
    pending=("u8", MAX_TREE_DEPTH),  # a mask of the branches still to be visited
)

# Rays on their way over a height field's tiles, in units of cells across and of the field's full height.
_PIXEL_ROW, _PIXEL_PAIRS, _PIXEL_VECTORS = ("f4", BLOCK_PIXELS), ("f4", (2, BLOCK_PIXELS)), ("f4", (3, BLOCK_PIXELS))
_FLIGHT = _record_with_rows(
    field="i8",  # the `start` of the one whose tiles these are, or -1
    side="i8",  # of a tile, in cells
    origin=_PIXEL_VECTORS,
    direction=_PIXEL_VECTORS,
    slowness=_PIXEL_PAIRS,
    hit=_PIXEL_ROW,
    cell=_PIXEL_PAIRS,  # its column and row
    within=_PIXEL_PAIRS,  # where in its first cell a ray begins to walk
    crossing=_PIXEL_PAIRS,  # when it comes to the next column, and to the next row
    corners=("f4", (4, BLOCK_PIXELS)),  # the cell's heights
    now=_PIXEL_ROW,
    end=_PIXEL_ROW,
    leave=_PIXEL_ROW,
    place=("u4", BLOCK_PIXELS),  # of a tile's summit, or of a cell's first corner
    lane=("u4", BLOCK_PIXELS),  # of the block
    summit=_PIXEL_ROW,
    summits=("f4", TILES * TILES),
)
# The TRIANGLE of each fragment being shaded.
_TRIANGLE_ROWS = _record_with_rows(
    corners=("f4", (9, LANES)),
    normals=("f4", (9, LANES)),
    uv=("f4", (6, LANES)),
    shares=_VECTOR_ROWS,  # of each corner in the fragment
    towards_second=_VECTOR_ROWS,  # the gradient of the second share
    towards_third=_VECTOR_ROWS,
)

# All else that is needed while a frame is drawn.
WORK = _record_with_rows(
    addresses=ADDRESSES,
    settings=SETTINGS,
    near="f4",
    far="f4",
    pixel_angle="f4",
    views=(RAYS, 2),
    projections=(PROJECTION, 2),
    lights=(LIGHT, MAX_LIGHTS),
    light_count="i4",
    direct_count="i4",  # of items; the mirrored ones follow them
    item_count="i4",
    mirror="i4",  # the item that reflects, or -1
    band_top="i4",
    band_pitch="i4",
    # Rays in some item's frame, and where they meet it.
    origin=_VECTOR_ROWS,
    direction=_VECTOR_ROWS,
    limit=_ROW,  # beyond which a hit is of no interest
    samples_of_pixels="i4",  # whether the rays are four each of 16 pixels
    from_light="i4",  # whether they only look for shadows
    hit=_ROW,
    # The samples of a block.
    sample_x=_ROW,
    sample_y=_ROW,
    nearest=_ROW,
    start=_ROW,
    owner=("i4", LANES),
    clear=_ROW,  # the share of each sample that no nearer item has taken
    cover=_ROW,
    fragment=("f4", (4, BLOCK_PIXELS)),
    # The fragments being shaded.
    local=_VECTOR_ROWS,
    local_normal=_VECTOR_ROWS,
    point=_VECTOR_ROWS,
    normal=_VECTOR_ROWS,
    lit_point=_VECTOR_ROWS,
    lit_share=_ROW,
    to_eye=_VECTOR_ROWS,
    strength=_VECTOR_ROWS,  # of one light: ambient, diffuse and specular
    passes=("f4", (MAX_LIGHTS + 1, 3, LANES)),  # the colour from each light that casts shadows, and from all others
    grid_cell=("i4", (2, LANES)),  # of a plane
    first_cell=("i4", 2),
    cell_count=("i4", 2),
    within_cell=("f4", (2, LANES)),
    lit_lane=("u4", LANES),  # the one that has lit a fragment's corner
    fetched=_VECTOR_ROWS,
    sunny=("f4", (MAX_LIGHTS, LANES)),
    rgb=_VECTOR_ROWS,
    u=_ROW,
    v=_ROW,
    level=_ROW,
    face=("i4", LANES),
    address=("i4", (3, LANES)),
    blend=_VECTOR_ROWS,
    taps=("u4", (4, LANES)),
    texel=_VECTOR_ROWS,
    packed=("u8", LANES),
    place=("u4", LANES),
    flight=_FLIGHT,
    # For meshes.
    first_start=_ROW,  # `start`, before it is moved past a transparent layer
    walk=_WALK,
    triangle=_TRIANGLE_ROWS,
)
