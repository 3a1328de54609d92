"""Meshes in the ray caster: against OpenGL, against MuJoCo's own rays, and against the shapes that it knows exactly."""

import gc
from concurrent import futures

import numpy as np
import pytest

from mj_control import mujoco, suite
from mj_control.rendering.raycast import meshes
from mj_control.suite import pendulum

# A small shadow map and a coarse floor keep OpenGL quick.
WORLD = """
<mujoco>
  <statistic extent="2"/>
  <visual><quality shadowsize="1024" offsamples="{samples}"/><headlight ambient=".2 .2 .2"/></visual>
  <default><geom contype="0" conaffinity="0"/><mesh inertia="shell"/></default>
  <asset>
    <texture name="flat" type="2d" builtin="flat" width="32" height="32"/>
    <texture name="cube" type="cube" builtin="flat" width="32" height="32"/>
    <material name="mirror" rgba=".3 .3 .4 1" reflectance=".5"/>
    {assets}
  </asset>
  <worldbody>
    <light pos="1 -1 3" dir="-1 1 -3" {light}/>
    <camera pos="0 -2.2 1.6" xyaxes="1 0 0 0 .55 1"/>
    <geom name="floor" type="plane" size="2 2 .25" material="mirror"/>
    {things}
  </worldbody>
</mujoco>"""
POSE = 'pos="0 0 .6" euler="50 20 10"'
THING = f'<geom type="mesh" mesh="m" {POSE}/>'


@pytest.fixture(autouse=True)
def _the_ray_caster_or_nothing(monkeypatch):
    monkeypatch.setenv("MJ_CONTROL_RENDERER", "raycast")


def mesh(vertices, faces, uv=None, name="m", more=""):
    tables = {"vertex": vertices, "face": faces} | ({} if uv is None else {"texcoord": uv})
    columns = (f'{key}="{" ".join(map(str, np.ravel(table).tolist()))}"' for key, table in tables.items())
    return f'<mesh name="{name}" {" ".join(columns)} {more}/>'


def ring(steps=24, turns=1.0, uv=False, **options):
    """A torus with an oval hole, or an open piece of one."""
    around, across = np.meshgrid(np.linspace(0, 1, steps + 1), np.linspace(0, 1, steps // 2 + 1))
    tube = 0.18 * np.exp(2j * np.pi * (across % 1))
    spoke = (0.45 + tube.real) * np.exp(2j * np.pi * (turns * around % 1))
    grid = np.arange(around.size).reshape(around.shape)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    vertices, faces = np.stack([spoke.real, 0.8 * spoke.imag, tube.imag], -1), np.stack([a, b, c, a, c, d], -1)
    return mesh(vertices, faces, np.stack([around, across], -1) if uv else None, **options)


def brick(size=(0.2, 0.3, 0.5), more_faces=(), **options):
    corners = (np.array(list(np.ndindex(2, 2, 2))) * 2 - 1) * size
    sides = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)
    return mesh(corners, [*(face for a, b, c, d in sides for face in ((a, b, c), (a, c, d))), *more_faces], **options)


def scene(assets, things=THING, light="", samples=4):
    physics = mujoco.Physics.from_xml_string(WORLD.format(assets=assets, things=things, light=light, samples=samples))
    texels = physics.model.tex_data.reshape(-1, 32, 32, 3)  # no two places look alike, nor any mirror image
    texels[..., 0], texels[..., 1] = 8 * np.arange(32), 8 * np.arange(32)[:, np.newaxis]
    return physics


def textured(assets, material, things=THING):
    return f'{assets}<material name="paint" {material}/>', things.replace("/>", ' material="paint"/>')


def errors(ours, theirs):
    return np.abs(ours.astype(int) - theirs).mean(axis=-1)


def both(physics, *view, **options):
    return [physics.render(*view, **options, renderer=name) for name in ("raycast", "opengl")]


def on_things(physics, *view, **options):
    ids = physics.render(*view, **options, segmentation=True, renderer="opengl")
    return (ids[..., 0] > 0) | (ids[..., 1] == mujoco.mjtObj.mjOBJ_SITE)


SCENES = {
    "smooth": (ring(), THING),
    "fine": (ring(90), THING),
    "sharp corners": (ring(6), THING),
    "sharp corners that keep their normals": (ring(8, uv=True, more='smoothnormal="true"'), THING),
    "large shiny faces": textured(brick(), 'specular="1" shininess=".2"'),
    "open": (ring(turns=0.6), THING),
    "mirrored": (ring(turns=0.6, more='scale="-1.2 1 .7"'), THING),
    "through the floor": (ring(), THING.replace("0 0 .6", "0 0 .1")),
    "in a ball's shadow": (ring(), THING + '<geom size=".15" pos=".5 -.3 1.2"/>'),
    "directional light": (ring(), THING, 'directional="true"'),
    "transparent": (ring(), '<geom type="mesh" mesh="m" pos="0 0 .6" euler="-20 0 0" rgba="1 .5 0 .3"/>'),
    "site": (ring(), THING.replace("<geom", '<site rgba="0 1 0 1"')),
    "signed distance field": (ring(8), THING.replace('"mesh"', '"sdf"')),
    "faces of no area": (brick(more_faces=[(0, 0, 1), (2, 2, 2), (0, 7, 0)]), THING),
    "camera in the hole": (ring(more='scale="4 4 4"'), '<geom type="mesh" mesh="m" pos="0 -2 1.2"/>'),
    "camera inside": (ring(more='scale="4 4 4"'), '<geom type="mesh" mesh="m" pos="0 -.8 1.2"/>'),
    "coordinates": textured(ring(uv=True), 'texture="flat" texrepeat="3 2"'),
    "uniform coordinates": textured(ring(uv=True), 'texture="flat" texrepeat="9 4" texuniform="true"'),
    "projected": textured(ring(), 'texture="flat" texrepeat="1 2"'),
    "uniformly projected": textured(ring(), 'texture="flat" texrepeat="3 2" texuniform="true"'),
    "cube": textured(ring(), 'texture="cube"'),
    "uniform cube": textured(ring(), 'texture="cube" texuniform="true"'),
}


@pytest.mark.parametrize("name", SCENES)
@pytest.mark.needs("mujoco", "3.12")
def test_meshes_look_like_opengls(gl, name):
    physics, view = scene(*SCENES[name]), (96, 128, 0)
    error, there = errors(*both(physics, *view)), on_things(physics, *view)
    assert there.mean() > 0.05
    assert error[there].mean() < 2 and error[~there].mean() < 0.3  # where its shadow and its reflection are
    assert np.equal(*both(physics, *view, segmentation=True)).mean() > 0.999
    assert np.isclose(*both(physics, *view, depth=True), rtol=1e-3).mean() > 0.99


def test_a_mesh_shades_itself_as_in_opengl(gl):
    physics, view = scene(ring(), THING.replace("50 20 10", "0 -60 0")), (192, 256, 0)
    (ours, theirs), (_, unshaded) = (both(physics, *view, render_flag_overrides={"shadow": on}) for on in (1, 0))
    shaded = on_things(physics, *view) & (errors(theirs, unshaded) > 30)
    assert shaded.sum() > 50 and (errors(ours, theirs)[shaded] < 2).mean() > 0.8


@pytest.mark.parametrize("uv", [False, True])
def test_convex_hulls_show_as_in_opengl(gl, uv):
    physics = scene(*textured(ring(uv=uv), 'texture="flat"', THING.replace("<geom", '<geom contype="1"')))
    hulls = mujoco.wrapper.MjvOption()
    hulls.flags[mujoco.mjtVisFlag.mjVIS_CONVEXHULL] = True
    plain, (ours, theirs) = physics.render(96, 128, 0), both(physics, 96, 128, 0, scene_option=hulls)
    assert errors(ours, theirs).mean() < 0.3 and errors(ours, plain).mean() > 3


@pytest.mark.parametrize("uniform", ["false", "true"])
@pytest.mark.parametrize("repeat", ["-3 2", "0 -1.5"])
@pytest.mark.needs("mujoco", "3.12")
def test_a_texrepeat_of_zero_or_less_is_taken_as_in_opengl(gl, repeat, uniform):
    assets = ring(12) + ring(12, uv=True, name="uv") + '<hfield name="hill" nrow="2" ncol="2" size=".3 .3 .1 .1"/>'
    things = """
        <geom type="plane" size=".4 .3 .1" pos="-.9 -.5 .1"/>
        <geom type="box" size=".3 .2 .2" pos="0 -.5 .2"/>
        <geom type="hfield" hfield="hill" pos=".9 -.5 .1"/>
        <geom type="mesh" mesh="m" pos="-.7 .4 .5"/>
        <geom type="mesh" mesh="uv" pos=".7 .4 .5"/>"""
    material = f'texture="flat" texrepeat="{repeat}" texuniform="{uniform}"'
    physics = scene(*textured(assets, material, things), light='directional="true" castshadow="false"', samples=0)
    error, ids = errors(*both(physics, 96, 128, 0)), physics.render(96, 128, 0, segmentation=True)[..., 0]
    assert max(error[ids == geom].mean() for geom in range(1, 6)) < 2


def test_of_two_meshes_in_one_place_the_later_shows_as_in_opengl(gl):
    ours, theirs = both(scene(ring(), THING * 3), 48, 64, 0, segmentation=True)
    assert set(ours[..., 0].flat) == set(theirs[..., 0].flat) == {-1, 0, 3}


def test_a_cube_texture_needs_no_coordinates():
    with_uv, without = (scene(*textured(ring(uv=uv), 'texture="cube"')).render(48, 64, 0) for uv in (True, False))
    assert errors(with_uv, without).mean() < 0.3


@pytest.mark.parametrize("steps", [3, 4, 6, 16, 24, 100])  # from one leaf to three levels above the leaves
def test_depths_agree_with_mujocos_own_rays(steps):
    physics = scene(ring(steps) if steps > 3 else brick(), samples=0)
    lens = mujoco.Camera(physics, 45, 61, 0)
    ids, depths = lens.render(segmentation=True)[..., 0], lens.render(depth=True)
    eye, to_world, expected = physics.data.cam_xpos[0], np.linalg.inv(lens.matrix[:, :3]), np.zeros((45, 61))
    for row, column in np.ndindex(45, 61):
        ray = -to_world @ [column, row, 1]  # of unit depth
        expected[row, column] = mujoco.mj_rayMesh(physics.model.ptr, physics.data.ptr, 1, eye, ray)
    np.testing.assert_array_equal(ids == 1, expected > 0)
    np.testing.assert_allclose(depths[ids == 1], expected[ids == 1], rtol=1e-4)
    assert (ids == 1).sum() > 100


def test_a_brick_of_triangles_looks_like_a_box():
    as_mesh, as_box = (
        scene(*textured(brick(), 'specular="0"', things), light='directional="true"', samples=0)
        for things in (THING, f'<geom type="box" size=".2 .3 .5" {POSE}/>')
    )
    assert (errors(as_mesh.render(96, 128, 0), as_box.render(96, 128, 0)) > 1).sum() <= 3


@pytest.mark.parametrize("height", [0.5, 3, 200])
def test_no_ray_slips_between_triangles(height):
    """Each ray of the eye, and of the light beside it, aims at a corner or an edge of a flat sheet."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, 33)] * 2)
    grid = np.arange(x.size).reshape(x.shape)
    a, b, c, d = grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]
    sheet = mesh(np.stack([x, y, 0 * x], -1), np.stack([a, b, c, a, c, d], -1))
    physics = mujoco.Physics.from_xml_string(f"""
        <mujoco>
          <statistic extent="10"/>
          <visual><quality offsamples="0"/><headlight active="0"/></visual>
          <asset>{sheet.replace("/>", ' inertia="shell"/>')}</asset>
          <worldbody>
            <light pos="0 0 9" directional="true"/>
            <camera pos="0 0 {height}" fovy="{np.degrees(2 * np.arctan(63 / 64 / height))}"/>
            <geom type="mesh" mesh="m" contype="0" conaffinity="0"/>
            <geom type="plane" size="9 9 1" pos="0 0 -.25"/>
          </worldbody>
        </mujoco>""")
    assert (physics.render(63, 63, 0, segmentation=True)[..., 0] == 0).all()
    physics.data.cam_xpos[0, 2] -= 0.25
    physics.data.geom_xpos[0, 2] = height  # behind the eye, where it shades all that the eye sees of the floor
    physics.data.light_xpos[0, 2] = height + 9
    assert not physics.render(63, 63, 0).any()
    assert physics.render(63, 63, 0, render_flag_overrides={"shadow": False}).all()


def test_edited_vertices_show_after_a_refresh_and_only_in_their_own_model():
    physics, other, doubled = scene(ring()), scene(ring()), scene(ring(more='scale="2 2 2"'))
    before, _ = physics.render(48, 64, 0), other.render(48, 64, 0)
    physics.model.mesh_vert[:] *= 2  # beyond the geom's size, which stays as it was
    physics.refresh_assets()
    assert errors(physics.render(48, 64, 0), doubled.render(48, 64, 0)).mean() < 0.1
    assert errors(physics.render(48, 64, 0), before).mean() > 5
    np.testing.assert_array_equal(other.render(48, 64, 0), before)


@pytest.fixture
def built(monkeypatch):
    """The number of triangles in each tree that is built."""
    counts, build = [], meshes.Tree
    monkeypatch.setattr(meshes, "Tree", lambda triangles: counts.append(len(triangles)) or build(triangles))
    return counts


def test_a_tree_is_built_once_for_all_who_show_it_and_goes_with_the_last(built):
    hidden = '<geom type="mesh" mesh="unseen" group="4"/>'
    first, second = scene(ring(10) + brick(name="unseen"), THING + hidden), scene(brick(name="a") + ring(10))
    first.render(8, 8, 0), first.refresh_assets(), first.render(8, 8, 0), second.render(8, 8, 0)
    assert built == [100]
    del first, second
    gc.collect()
    scene(ring(10)).render(8, 8, 0)
    assert built == [100, 100]


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_share_a_tree_and_have_the_single_environments_frames(monkeypatch, built, threads):
    text, assets = pendulum.get_model_and_assets()
    text = text.decode().replace("<worldbody>", f"<asset>{ring(12 + 2 * threads)}</asset><worldbody>")
    text = text.replace("<joint ", '<geom type="mesh" mesh="m" mass="0" pos="0 0 .5" euler="70 0 0"/><joint ')
    monkeypatch.setattr(pendulum, "get_model_and_assets", lambda: (text, assets))
    envs = suite.load_batch("pendulum", "swingup", 6, 0, threads)
    singles = [suite.load("pendulum", "swingup", seed=row) for row in range(6)]
    for env in (envs, *singles):
        env.reset()
    np.testing.assert_array_equal(envs.render(48, 48, 0), [env.physics.render(48, 48, 0) for env in singles])
    assert len(built) == 1


def test_the_same_bytes_from_any_thread_whatever_was_drawn_before():
    names = ["fine", "transparent", "coordinates"]
    expected = [scene(*SCENES[name]).render(60, 60, 0) for name in names]
    simulations = [scene(*SCENES[name]) for name in names]
    with futures.ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda physics: physics.render(60, 60, 0), simulations * 10))
    np.testing.assert_array_equal(frames, expected * 10)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38, 0.0])
def test_vertices_and_poses_that_are_not_finite_draw_without_harm(value):
    physics, random = scene(*SCENES["coordinates"]), np.random.RandomState(0)
    before = physics.render(40, 40, 0)
    for share in (0.05, 0.3, 1):
        for names in (["mesh_vert"], ["mesh_normal", "mesh_texcoord"], ["geom_xpos"], ["geom_xmat"]):
            broken = physics.copy()
            for field in (getattr(broken.model if "mesh" in name else broken.data, name) for name in names):
                field[random.rand(*field.shape) < share] = value
            broken.render(40, 40, 0)
    np.testing.assert_array_equal(physics.render(40, 40, 0), before)


def test_a_scene_that_names_a_mesh_the_model_lacks_is_refused():
    physics, shapes, numbers = scene(brick()), bytes([int(mujoco.mjtGeom.mjGEOM_MESH)]), bytes([2])
    with pytest.raises(ValueError, match="mesh 1, but the model has 1"):
        meshes.Meshes(physics.model.ptr).address_for(memoryview(shapes), memoryview(numbers))
