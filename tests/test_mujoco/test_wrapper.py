"""Saving models, the visualiser's structures, callbacks and quaternions, as dm_control has them."""

import gc
import importlib

import mujoco
import numpy as np
import pytest
from helpers import run_code

from mj_control import mujoco as ours
from mj_control import suite
from mj_control.mujoco import timers, wrapper
from mj_control.utils import io

BALL = '<mujoco model="ball"><worldbody><body><freejoint/><geom size=".1"/></body></worldbody></mujoco>'


@pytest.fixture
def theirs(reference):
    return importlib.import_module("dm_control.mujoco")


def edited_ball(library):
    physics = library.Physics.from_xml_string(BALL)
    physics.model.geom_size[0, 0] = 0.25
    return physics


def test_bytes_are_the_references(theirs):
    assert edited_ball(ours).model.to_bytes() == edited_ball(theirs).model.to_bytes()


def test_a_model_comes_back_from_bytes_and_from_a_file(tmp_path):
    physics = suite.load("cartpole", "balance").physics
    physics.model.opt.gravity[0] = 2
    physics.model.save_binary(tmp_path / "model.mjb")
    twins = type(physics).from_byte_string(physics.model.to_bytes()), physics.from_binary_path(tmp_path / "model.mjb")
    physics.reset()
    physics.step(5)
    for twin in twins:
        twin.step(5)
        assert twin.cart_position() == physics.cart_position() != 0
    with pytest.raises(ValueError, match="failed to load"):
        wrapper.MjModel.from_byte_string(b"no model")
    with pytest.raises(FileNotFoundError):
        physics.model.save_binary(tmp_path / "absent" / "model.mjb")


def test_saved_mjcf_is_the_references(theirs, tmp_path):
    texts = []
    for library in (ours, theirs):
        physics = edited_ball(library)
        library.wrapper.save_last_parsed_model_to_xml(str(tmp_path / "ball.xml"), physics.model)
        texts.append((tmp_path / "ball.xml").read_text())
    assert texts[0] == texts[1]
    assert 'size="0.25"' in texts[0]


def test_the_last_parsed_model_is_the_users_last(tmp_path):
    path, env = tmp_path / "saved.xml", suite.load("cartpole", "balance")
    physics = edited_ball(ours)
    env.reset(seed=1)  # which builds the task again
    mujoco.MjModel.from_xml_string("<mujoco/>")
    with pytest.raises(ValueError, match="not the model that was last loaded"):
        wrapper.save_last_parsed_model_to_xml(path, env.physics.model)
    wrapper.save_last_parsed_model_to_xml(path, physics.model)
    assert 'size="0.25"' in path.read_text()
    del physics
    gc.collect()
    wrapper.save_last_parsed_model_to_xml(path)
    assert 'size="0.1"' in path.read_text()


def test_dm_controls_keywords(tmp_path):
    (tmp_path / "ball.xml").write_text(BALL)
    wrapper.MjModel.from_xml_path(xml_path=tmp_path / "ball.xml").save_binary(tmp_path / "b.mjb")
    ptr = wrapper.MjModel.from_binary_path(binary_path=tmp_path / "b.mjb").ptr
    assert wrapper.MjData(model_or_data=wrapper.MjModel(model_ptr=ptr)).model.name == "ball"


def test_mujocos_data_is_wrapped_with_its_model():
    data = mujoco.MjData(mujoco.MjModel.from_xml_string(BALL))
    ours.Physics(wrapper.MjData(data)).step()
    assert data.time == data.model.opt.timestep


def test_a_scene_is_filled_as_the_references(theirs):
    seen = []
    for library in (ours, theirs):
        physics, core = edited_ball(library), library.wrapper.core
        scene, camera, figure = core.MjvScene(physics.model, 7), core.MjvCamera(), core.MjvFigure()
        camera.type_, camera.trackbodyid, figure.range_[0] = 1, 1, (2, 3)
        pointers = [part.ptr for part in (physics.model, physics.data, core.MjvOption(), core.MjvPerturb(), camera)]
        mujoco.mjv_updateScene(*pointers, mujoco.mjtCatBit.mjCAT_ALL, scene.ptr)
        with scene.override_flags({"wireframe": True, "shadow": False}):
            overridden = scene.flags.tolist()
        arrays = scene.flags, scene.geoms[0].size, scene.camera[0].pos, figure.ptr.range
        seen.append([scene.maxgeom, scene.ngeom, camera.type, overridden, *(array.tolist() for array in arrays)])
        scene.free()
        assert core.MjvScene().maxgeom == 0
        assert isinstance(library.Camera(physics).scene, core.MjvScene)
    assert seen[0] == seen[1]


def test_an_unknown_flag_leaves_the_scene_as_it_was():
    scene = wrapper.MjvScene(edited_ball(ours).model)
    before = scene.flags.tolist()
    with pytest.raises(KeyError, match="'shadow'"), scene.override_flags({"wireframe": True, "shadows": False}):
        pass
    assert scene.flags.tolist() == before


def test_callbacks_nest_and_are_put_back():
    physics, calls = edited_ball(ours), []
    with wrapper.callback_context("mjcb_passive", lambda model, data: calls.append("outer")):
        with pytest.raises(ZeroDivisionError), wrapper.callback_context("mjcb_passive"):
            physics.forward()
            raise ZeroDivisionError
        physics.forward()
    physics.forward()
    assert calls == ["outer"]
    with pytest.raises(AttributeError, match="Did you mean 'mjcb_passive'"):
        wrapper.set_callback("mjcb_pasive")


@pytest.mark.skipif(not timers.BINDINGS_CLOCK, reason="the bindings' clock is out of our reach here")
def test_the_timer_goes_on_and_off(monkeypatch):
    monkeypatch.setattr(timers, "unwanted", timers.unwanted)
    for enabled in (True, False):
        wrapper.enable_timer(enabled)
        physics = edited_ball(ours)
        physics.step(10)
        assert (physics.data.timer[mujoco.mjtTimer.mjTIMER_STEP].duration > 0) == enabled


def test_the_schema_names_the_elements():
    assert {"mujoco", "geom", "actuator"} <= set(wrapper.get_schema().split())


@pytest.mark.needs("numpy", "2")
def test_quaternions_are_the_references(theirs):
    reference_math, random = importlib.import_module("dm_control.mujoco.math"), np.random.RandomState(0)
    for q, r in [([1, 0, 0, 0], [0, 1, 0, 0]), *random.randn(20, 2, 4)]:
        calls = {"mj_quatprod": (q, r), "mj_quatneg": (q,), "mj_quatdiff": (q, r), "mj_quat2vel": (q, 0.3)}
        for name, arguments in (calls | {"euler2quat": random.uniform(-400, 400, 3)}).items():
            mine, expected = (getattr(module, name)(*arguments) for module in (ours.math, reference_math))
            np.testing.assert_allclose(mine, expected, rtol=0, atol=1e-14, err_msg=name, strict=True)


def test_resources_are_the_references(reference, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "ball.xml").write_text(BALL)
    seen = []
    for module in (io, importlib.import_module("dm_control.utils.io")):
        with module.GetResourceAsFile(module.GetResourceFilename(str(tmp_path / "folder" / "ball.xml"))) as file:
            seen.append((file.read(), list(module.WalkResources(str(tmp_path)))))
    assert seen[0] == seen[1]


def test_the_gl_context_is_a_class(gl):
    run_code("""
        from mj_control import mujoco

        class Mine(mujoco.GLContext):
            pass

        context = Mine(max_width=8, max_height=8)
        assert isinstance(context, mujoco.GLContext)
        model = mujoco.MjModel.from_xml_string("<mujoco/>")
        with context.as_current():
            mujoco.MjrContext(model, 100).free()
        context.make_current()
        mujoco.MjrContext(model, 100).free()
        context.free()
    """)


def test_models_from_the_same_text_are_apart_and_follow_their_files(tmp_path):
    untouched, edited = (suite.load("cartpole", "balance").physics.model for _ in range(2))  # the later one is a copy
    edited.body_mass[:], edited.tex_data[:] = 7, 7
    third = suite.load("cartpole", "balance").physics.model
    assert untouched.to_bytes() == third.to_bytes() != edited.to_bytes()
    for size in (1, 2):
        (tmp_path / "part.xml").write_text(f'<mujoco><worldbody><geom size="{size}"/></worldbody></mujoco>')
        model = wrapper.MjModel.from_xml_string(f'<mujoco><include file="{tmp_path / "part.xml"}"/></mujoco>')
        assert model.geom_size[0, 0] == size
