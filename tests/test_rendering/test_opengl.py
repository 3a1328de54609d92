"""OpenGL gives dm_control's pixels, on whatever platform the machine has."""

from concurrent import futures

import numpy as np
import pytest
from helpers import FIRST_OF_EACH_DOMAIN, random_actions, run, run_code, thorough_but

from mj_control import mujoco, suite

NO_EGL = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nowhere"}
RENDER = """
from mj_control import suite
physics = suite.load("cartpole", "balance").physics
assert physics.render(32, 32, 0, renderer="opengl").std() > 10
from mj_control.rendering import gl_platform
print(gl_platform.chosen_platform())
"""


@pytest.fixture(autouse=True)
def _through_opengl(gl, monkeypatch):
    monkeypatch.setenv("MJ_CONTROL_RENDERER", "opengl")


def stepped_pair(reference, task):
    envs = [library.load(*task, {"random": 0}) for library in (suite, reference)]
    for action in random_actions(envs[0], 10):
        for env in envs:
            env.step(action)
    return envs


ALL_BUT_THE_DOG = [task for task in FIRST_OF_EACH_DOMAIN if task[0] != "dog"]


@pytest.mark.parametrize("task", thorough_but(ALL_BUT_THE_DOG[::3], ALL_BUT_THE_DOG), ids="-".join)
def test_frames_equal_the_reference(reference, task):
    ours, theirs = (env.physics for env in stepped_pair(reference, task))
    for arguments in [{"camera_id": 0}, {"camera_id": -1}, {"camera_id": 1, "depth": True}, {"segmentation": True}]:
        expected = theirs.render(60, 84, **arguments)
        frame = ours.render(60, 84, **arguments)
        np.testing.assert_array_equal(frame, expected, strict=True)
        assert frame.flags.c_contiguous


def test_each_episodes_terrain_shows(reference):
    ours, theirs = stepped_pair(reference, ("quadruped", "escape"))
    for _ in range(2):
        np.testing.assert_array_equal(ours.physics.render(64, 64, 0), theirs.physics.render(64, 64, 0))
        ours.reset(), theirs.reset()


def test_the_other_arguments_equal_the_reference(reference):
    from dm_control import mujoco as their_mujoco

    def add_ball(physics, scene):
        scene.ngeom += 1
        ball, position = scene.geoms[scene.ngeom - 1], physics.named.data.xpos["torso"]
        mujoco.mjv_initGeom(ball, mujoco.mjtGeom.mjGEOM_SPHERE, [0.3] * 3, position, np.eye(3).ravel(), [1, 0, 0, 1])
        ball.category, ball.segid = mujoco.mjtCatBit.mjCAT_DYNAMIC, -1

    def frames(engine, physics):
        option = engine.wrapper.MjvOption()
        option.flags[mujoco.mjtVisFlag.mjVIS_JOINT] = True
        yield physics.render(96, 128, "side")
        yield physics.render(96, 128, "side", overlays=[engine.TextOverlay("a", "b", "big", "bottom right")])
        yield physics.render(96, 128, "side", scene_option=option)
        yield physics.render(96, 128, "side", render_flag_overrides={"wireframe": True, "shadow": False})
        yield physics.render(96, 128, "side", scene_callback=add_ball)
        camera = engine.MovableCamera(physics, 96, 128)
        camera.set_pose([0, 0, 1], 2.5, 30, -20)
        yield camera.render()
        physics.named.data.cam_xpos["side", "z"] += 0.3
        physics.named.model.mat_rgba["self"] = 0, 1, 0, 1
        yield physics.render(96, 128, "side")

    ours, theirs = stepped_pair(reference, ("walker", "walk"))
    mine = list(frames(mujoco, ours.physics))
    np.testing.assert_array_equal(mine, list(frames(their_mujoco, theirs.physics)))
    assert len({frame.tobytes() for frame in mine}) == len(mine)


@pytest.mark.parametrize("camera_id", [-1, "side"])
def test_camera_matrix_and_selection_agree_with_the_frame(reference, camera_id):
    from dm_control import mujoco as their_mujoco

    ours, theirs = (env.physics for env in stepped_pair(reference, ("walker", "walk")))
    camera = mujoco.Camera(ours, 120, 160, camera_id)
    np.testing.assert_allclose(camera.matrix, their_mujoco.Camera(theirs, 120, 160, camera_id).matrix, atol=1e-4)
    column, row, scale = camera.matrix @ [*ours.named.data.geom_xpos["torso"], 1]
    torso = ours.model.name2id("torso", "geom")
    assert camera.render(segmentation=True)[round(row / scale), round(column / scale), 0] == torso
    assert camera.select((column / scale / 160, 1 - row / scale / 120)).geom == torso


def test_any_size_at_any_time_from_any_thread():
    physics = suite.load("cartpole", "balance").physics
    small = physics.render(31, 33, 0)
    large = physics.render(900, 1201, 0)
    assert large.shape == (900, 1201, 3) and large[:50].std() > 5 and large[:, -50:].std() > 5
    with futures.ThreadPoolExecutor(3) as pool:
        for frame in pool.map(lambda _: physics.render(31, 33, 0), range(6)):
            np.testing.assert_array_equal(frame, small)


def test_contexts_let_users_upload_textures():
    physics = suite.load("cartpole", "balance").physics
    before = physics.render(32, 32, 0)
    physics.model.tex_data[:] = 255
    with physics.contexts.gl.make_current() as context:
        context.call(mujoco.mjr_uploadTexture, physics.model.ptr, physics.contexts.mujoco.ptr, 0)
    assert physics.render(32, 32, 0).mean() > before.mean() + 50


@pytest.mark.parametrize(
    ("variables", "platform"), [({}, "egl"), (NO_EGL, "osmesa"), ({"MUJOCO_GL": "OSMesa"}, "osmesa")], ids=str
)
def test_the_platform_is_found_and_exit_is_silent(variables, platform):
    result = run_code(RENDER, PYTHONWARNINGS="ignore:OpenGL runs in software", **variables)
    assert (result.stdout, result.stderr) == (f"{platform}\n", "")


def test_mujoco_gl_may_be_set_after_the_import():
    assert run_code(f"import os, mj_control.suite; os.environ['MUJOCO_GL'] = 'osmesa'{RENDER}").stdout == "osmesa\n"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"MUJOCO_GL": "egl", **NO_EGL}, "apt install libegl1"),
        ({"MUJOCO_GL": "glfw"}, "unset it to try every platform"),
        ({"MUJOCO_GL": "off"}, "switched off"),
        ({"MUJOCO_GL": "eg"}, "Did you mean 'egl'"),
    ],
    ids=str,
)
def test_without_opengl_the_error_says_what_to_do(variables, message):
    assert message in run("-c", RENDER, **variables).stderr


def test_mujocos_own_renderer_still_works():
    code = """
        from mj_control import suite
        import mujoco
        physics = suite.load("cartpole", "balance").physics
        with mujoco.Renderer(physics.model.ptr, 32, 32) as renderer:
            renderer.update_scene(physics.data.ptr, 0)
            assert (renderer.render() == physics.render(32, 32, 0, renderer="opengl")).all()
    """
    run_code(code)


def test_a_forked_child_gets_an_error_and_not_a_hang():
    fork = "import os\nif os.fork():\n    os.wait()\nelse:\n    physics.render(8, 8, renderer='opengl')"
    assert "'spawn'" in run_code(RENDER + fork).stderr
