"""The built-in renderer: against OpenGL, against MuJoCo's own rays, and as users drive it."""

from concurrent import futures

import numpy as np
import pytest
from helpers import FIRST_OF_EACH_DOMAIN, ROOT, random_actions, run_code

from mj_control import mujoco, suite
from mj_control.rendering import RenderError

EVERYTHING = ROOT / "tests" / "data" / "everything.xml"
MIRROR_BOX = (
    '<asset><material name="m" reflectance="1"/></asset><worldbody><geom type="box" size="1 1 1" material="m"/>'
)
CLOTH = '<worldbody><flexcomp name="cloth" count="2 2 1" spacing=".5 .5 .5" dim="2"><edge equality="true"/></flexcomp>'


@pytest.fixture(autouse=True)
def _no_renderer_chosen(monkeypatch):
    monkeypatch.delenv("MJ_CONTROL_RENDERER", raising=False)


def stepped(task):
    env = suite.load(*task, seed=1)
    for action in random_actions(env, 20):
        env.step(action)
    return env.physics


def showing(*flags):
    option = mujoco.wrapper.MjvOption()
    for flag in flags:
        option.flags[getattr(mujoco.mjtVisFlag, f"mjVIS_{flag}")] = True
    return option


def both(physics, *args, **kwargs):
    return [physics.render(*args, **kwargs, renderer=name) for name in ("raycast", "opengl")]


def colour_error(ours, theirs):
    return np.abs(ours.astype(int) - theirs).mean()


def assert_like_opengl(physics, *view):
    assert colour_error(*both(physics, *view)) < 4
    same_id = np.equal(*both(physics, *view, segmentation=True)).all(axis=-1)
    ours, theirs = both(physics, *view, depth=True)
    assert same_id.mean() > 0.98
    assert (np.abs(ours / theirs - 1)[same_id] < 0.01).mean() > 0.99


@pytest.mark.parametrize("task", [*FIRST_OF_EACH_DOMAIN, ("quadruped", "escape"), ("quadruped", "fetch")], ids="-".join)
def test_every_camera_looks_like_opengls(gl, task):
    physics = stepped(task)
    for camera in range(-1, physics.model.ncam):
        assert_like_opengl(physics, 84, 84, camera)


def test_a_wall_has_no_dark_line_at_its_foot(gl):
    """Lit from beyond the wall's edge, under the floor, some 130 pixels along the four walls would be too dark."""
    ours, theirs = both(suite.load("point_mass", "easy", seed=0).physics, 84, 84, 0)
    assert (np.abs(ours.astype(int) - theirs).max(axis=-1) > 10).sum() < 30


@pytest.mark.parametrize("camera", ["low", "high", "beneath", -1])
def test_each_thing_that_it_draws_looks_like_opengls(gl, camera):
    physics = mujoco.Physics.from_xml_path(EVERYTHING)
    assert_like_opengl(physics, 150, 200, camera)
    view = {"height": 300, "width": 400, "camera_id": camera, "scene_option": showing("RANGEFINDER")}
    ours, theirs = both(physics, **view)
    objects = physics.render(**view, segmentation=True)
    for thing in np.unique(objects.reshape(-1, 2), axis=0):
        there = (objects == thing).all(axis=-1)
        assert colour_error(ours[there], theirs[there]) < 12, thing


@pytest.mark.parametrize("flag", ["shadow", "reflection", "skybox", "haze"])
def test_effects_switch_off_as_in_opengl(gl, flag):
    physics = mujoco.Physics.from_xml_path(EVERYTHING)
    (ours_on, theirs_on), (ours, theirs) = (
        both(physics, 120, 160, 0, render_flag_overrides={flag: on}) for on in (1, 0)
    )
    changed = np.abs(theirs_on.astype(int) - theirs).max(axis=-1) > 10
    assert colour_error(ours[changed], theirs[changed]) < colour_error(ours_on[changed], theirs[changed]) / 3


@pytest.mark.parametrize("camera", ["low", "high"])
def test_ids_and_depths_agree_with_mujocos_own_rays(camera):
    text = EVERYTHING.read_text().replace("<visual>", '<visual><quality offsamples="0"/>')
    physics = mujoco.Physics.from_xml_string(text)
    geoms_only = showing()
    geoms_only.sitegroup[:] = geoms_only.tendongroup[:] = 0
    lens = mujoco.Camera(physics, 45, 61, camera)
    ids, depths = (lens.render(scene_option=geoms_only, **{kind: True}) for kind in ("segmentation", "depth"))
    assert (ids.dtype, depths.dtype) == (np.int32, np.float32)

    eye, to_world, agreeing = physics.named.data.cam_xpos[camera], np.linalg.inv(lens.matrix[:, :3]), []
    for row, column in np.ndindex(45, 61):
        found = np.zeros(1, np.int32)
        ray = -to_world @ [column, row, 1]  # of unit depth
        depth = mujoco.mj_ray(physics.model.ptr, physics.data.ptr, eye, ray, None, 1, -1, found)
        if depth < 0:
            agreeing.append(tuple(ids[row, column]) == (-1, -1))
        elif depth < 100:
            agreeing.append(ids[row, column, 0] == found[0] and abs(depths[row, column] / depth - 1) < 1e-3)
    assert np.mean(agreeing) > 0.97  # MuJoCo's rays pass through the back of a plane


def test_a_lit_face_has_the_colour_that_the_formula_gives():
    physics = mujoco.Physics.from_xml_string("""
        <mujoco>
          <visual><headlight ambient=".1 .1 .1" diffuse="0 0 0" specular="0 0 0"/></visual>
          <worldbody>
            <light directional="true" pos="-3 0 4" dir="3 0 -4" diffuse=".5 .5 .5" specular="0 0 0"/>
            <camera pos="0 0 5"/>
            <geom type="box" size="4 4 .1" rgba="1 .5 .2 1"/>
            <geom size=".3" pos="-1.5 0 2.1"/>
          </worldbody>
        </mujoco>""")
    frame = physics.render(41, 41, 0)
    np.testing.assert_allclose(frame[20, 35], 255 * (0.1 + 0.5 * 0.8) * np.array([1, 0.5, 0.2]), atol=0.6)
    np.testing.assert_allclose(frame[20, 20], 255 * 0.1 * np.array([1, 0.5, 0.2]), atol=0.6)  # in the ball's shadow


@pytest.mark.parametrize("size", [(1, 1), (3, 5), (2, 8192), (8192, 1), (301, 517)], ids=str)
def test_any_size(size):
    physics = stepped(("cartpole", "balance"))
    for kind, shape in (({}, (3,)), ({"depth": True}, ()), ({"segmentation": True}, (2,))):
        frame = physics.render(*size, 0, **kind)
        assert frame.shape == size + shape and frame.flags.c_contiguous


def test_a_frame_of_many_bands_has_no_seams(gl):
    ours, theirs = both(stepped(("walker", "walk")), 481, 643, 0)
    assert np.abs(ours.astype(int) - theirs).mean(axis=(1, 2)).max() < 4  # in every row


@pytest.mark.parametrize(
    "edit",
    [
        lambda physics: physics.named.model.mat_rgba["self"].put(1, 0),
        lambda physics: physics.named.model.geom_size["torso"].fill(0.6),
        lambda physics: physics.model.hfield_data.fill(0),
        lambda physics: physics.data.cam_xpos[2].put(2, 3),
        lambda physics: physics.model.light_diffuse.fill(0),
        lambda physics: physics.model.vis.headlight.ambient.fill(1),
    ],
)
def test_edits_show_at_once(edit):
    physics = stepped(("quadruped", "escape"))
    before = physics.render(64, 64, 2)
    edit(physics)
    assert colour_error(physics.render(64, 64, 2), before) > 0.3


@pytest.mark.parametrize("renderer", ["raycast", "opengl"])
def test_edited_textures_show_after_a_refresh_and_only_in_their_own_model(request, renderer):
    if renderer == "opengl":
        request.getfixturevalue("gl")
    physics, other = (suite.load("cartpole", "balance").physics for _ in range(2))
    before, _ = (each.render(32, 32, 0, renderer=renderer) for each in (physics, other))
    physics.model.tex_data.reshape(-1, 3)[:] = 0, 255, 0
    physics.refresh_assets()
    assert physics.render(32, 32, 0, renderer=renderer)[0, 0].tolist() == [0, 255, 0]
    np.testing.assert_array_equal(other.render(32, 32, 0, renderer=renderer), before)


def test_poses_that_are_not_finite_draw_without_harm():
    physics = mujoco.Physics.from_xml_path(EVERYTHING)
    before, random = physics.render(40, 40, 0), np.random.RandomState(0)
    for value in [np.nan, np.inf, 1e30, 0.0] * 10:
        broken = physics.copy()
        for field in (broken.data.geom_xpos, broken.data.geom_xmat, broken.data.light_xdir, broken.model.geom_size):
            field[random.rand(*field.shape) < 0.1] = value
        broken.render(40, 40, 0)
    np.testing.assert_array_equal(physics.render(40, 40, 0), before)


@pytest.mark.parametrize(
    ("world", "arguments", "obstacle"),
    [
        (CLOTH, {}, "flex geoms"),
        ('<worldbody><camera projection="orthographic"/>', {"camera_id": 0}, "orthographic"),
        ('<worldbody><light type="point"/>', {}, "point lights"),
        (
            MIRROR_BOX,
            {},
            "boxes",
        ),
        ("<worldbody>", {"overlays": [mujoco.TextOverlay("a")]}, "text overlays"),
        ("<worldbody>", {"scene_callback": lambda physics, scene: None}, "scene callback"),
        ("<worldbody>", {"render_flag_overrides": {"wireframe": True}}, "'wireframe'"),
        ("<worldbody>", {"scene_option": showing("JOINT")}, "arrow1 geoms"),
        ("<worldbody>", {"scene_option": showing("COM")}, "decorations"),
    ],
    ids=lambda value: value if isinstance(value, str) and "<" not in value else "",
)
@pytest.mark.needs("mujoco", "4.2")
def test_what_it_cannot_draw_goes_to_opengl_or_is_refused(gl, world, arguments, obstacle):
    physics = mujoco.Physics.from_xml_string(
        f'<mujoco>{world}<body><joint/><geom size=".3"/></body></worldbody></mujoco>'
    )
    assert physics.which_renderer(**arguments) == "opengl"
    np.testing.assert_array_equal(
        physics.render(32, 32, **arguments), physics.render(32, 32, **arguments, renderer="opengl")
    )
    with pytest.raises(RenderError, match=obstacle):
        physics.render(**arguments, renderer="raycast")


def test_without_opengl_the_error_names_what_needed_it():
    code = f"""
        from mj_control import mujoco, rendering
        try:
            mujoco.Physics.from_xml_string('<mujoco>{CLOTH}</worldbody></mujoco>').render()
        except rendering.RenderError as error:
            print(error)
    """
    assert run_code(code, MUJOCO_GL="off").stdout.startswith("Only OpenGL can draw flex geoms.")


def test_choosing_the_renderer(monkeypatch):
    physics = suite.load("cartpole", "balance").physics
    monkeypatch.setenv("MUJOCO_GL", "egl")
    assert physics.which_renderer() == physics.which_renderer(scene_option=showing("RANGEFINDER")) == "raycast"
    physics.render(8, 8)
    assert not isinstance(physics.contexts.mujoco, mujoco.MjrContext)
    monkeypatch.setenv("MJ_CONTROL_RENDERER", "OpenGL")
    assert (physics.which_renderer(), physics.which_renderer(renderer="raycast")) == ("opengl", "raycast")
    monkeypatch.setenv("MJ_CONTROL_RENDERER", "gl")
    with pytest.raises(ValueError, match=r"MJ_CONTROL_RENDERER.*Did you mean 'opengl'"):
        physics.render()


def test_the_same_bytes_from_any_thread_whatever_was_drawn_before():
    simulations = [stepped(task) for task in [("dog", "fetch"), ("reacher", "easy"), ("quadruped", "escape")]]
    jobs = [(physics, size) for physics in simulations for size in (21, 84)]
    expected = [physics.render(size, size, 0) for physics, size in jobs]
    order = np.random.RandomState(0).randint(len(jobs), size=60)
    with futures.ThreadPoolExecutor(4) as pool:
        frames = list(pool.map(lambda job: jobs[job][0].render(jobs[job][1], jobs[job][1], 0), order))
    for job, frame in zip(order, frames, strict=True):
        np.testing.assert_array_equal(frame, expected[job])
