"""Edits of textures, uploaded as code for dm_control does it, and the warnings about OpenGL."""

import warnings

import numpy as np
import pytest
from helpers import run_code
from PIL import Image

from mj_control import mujoco, suite
from mj_control.rendering.raycast import atlas


def upload(physics, function=mujoco.mjr_uploadTexture, index=0):
    with physics.contexts.gl.make_current() as context:
        context.call(function, physics.model.ptr, physics.contexts.mujoco.ptr, index)


def test_uploads_need_no_opengl():
    code = """
        import sys
        from mj_control import mujoco, suite
        physics = suite.load("quadruped", "escape", seed=0).physics
        sky = physics.model.texture(0).data
        for colour in ([255, 0, 0], [0, 0, 255]):
            physics.render(32, 32, 2)
            sky[:] = colour
            assert physics.contexts
            with physics.contexts.gl.make_current() as context:
                context.call(mujoco.mjr_uploadTexture, physics.model.ptr, physics.contexts.mujoco.ptr, 0)
                context.call(mujoco.mjr_uploadHField, physics.model.ptr, physics.contexts.mujoco.ptr, hfieldid=0)
            assert physics.render(32, 32, "egocentric")[0, 0].tolist() == colour
        assert "OpenGL" not in sys.modules
    """
    assert run_code(code, MUJOCO_GL="off").stderr == ""


def test_an_upload_reaches_both_renderers_and_only_its_own_model(gl):
    physics, other = (suite.load("cartpole", "balance").physics for _ in range(2))
    texels, before = physics.model.tex_data, other.render(32, 32, 0)
    for renderer in ("raycast", "opengl"):
        physics.render(32, 32, 0, renderer=renderer)
    physics.model.tex_height[0] = 800  # one square for all six faces
    texels[: 3 * 800 * 800] = 200
    upload(physics)
    for renderer in ("raycast", "opengl"):
        assert physics.render(32, 32, 0, renderer=renderer)[0, 0].tolist() == [200] * 3
    np.testing.assert_array_equal(other.render(32, 32, 0), before)

    texels[: 3 * 800 * 800] = 100
    with physics.contexts.gl.make_current():
        mujoco.mjr_uploadTexture(physics.model.ptr, physics.contexts.mujoco.ptr, 0)
    assert physics.render(32, 32, 0)[0, 0].tolist() == [100] * 3


def test_only_the_face_that_changed_is_made_again(monkeypatch):
    physics, painted = suite.load("cartpole", "balance").physics, []
    sky = physics.model.texture("skybox").data
    sky[0] = 1
    physics.render(8, 8, 0)
    sky[0] = 2  # the model has a sky of its own from here on
    upload(physics)
    physics.render(8, 8, 0)
    paint = atlas.Mipmap.paint
    monkeypatch.setattr(
        atlas.Mipmap, "paint", lambda self, face, image: painted.append(face) or paint(self, face, image)
    )
    sky[4000:] = np.random.RandomState(0).randint(256, size=sky[4000:].shape)
    physics.refresh_assets()
    frame = physics.render(64, 64, 0)
    assert painted == [5]
    np.testing.assert_array_equal(physics.copy().render(64, 64, 0), frame)


def test_other_calls_open_opengl(gl):
    physics = suite.load("cartpole", "balance").physics
    with pytest.raises(TypeError, match=r"context\.call\(function"):
        mujoco.mjr_maxViewport(physics.contexts.mujoco.ptr)
    with physics.contexts.gl.make_current() as context:
        viewport = context.call(mujoco.mjr_maxViewport, physics.contexts.mujoco.ptr)
    assert viewport.width == physics.contexts.mujoco.offWidth == physics.model.vis.global_.offwidth


def test_a_wrong_id_or_size_is_named():
    physics = suite.load("cartpole", "balance").physics
    with pytest.raises(ValueError, match=r"id of a texture.*from 0 to 1, but it is 2"):
        upload(physics, index=2)
    physics.model.tex_height[0] = 900
    with pytest.raises(ValueError, match="Texture 0 cannot be 900 high and 800 wide"):
        physics.render(8, 8)


@pytest.mark.needs("mujoco", "4.2")
def test_a_texture_that_the_compiler_left_in_its_file_is_drawn(tmp_path):
    Image.fromarray(np.random.RandomState(0).randint(256, size=(8, 6, 3), dtype=np.uint8)).save(tmp_path / "t.png")
    frames = []
    for policy in ("", 'passthrough="textures"'):
        (tmp_path / "m.xml").write_text(
            f"""<mujoco><compiler {policy}/><asset><texture type="2d" file="t.png"/><material name="m" texture="t"/>
            </asset><worldbody><geom type="plane" size="1 1 1" material="m"/></worldbody></mujoco>"""
        )
        physics = mujoco.Physics.from_xml_path(tmp_path / "m.xml")
        frames.append(physics.render(32, 32))
    assert physics.model.tex_adr[0] == -1 and frames[0].std() > 5
    np.testing.assert_array_equal(*frames)


@pytest.mark.needs("mujoco", "4.2")
def test_going_to_opengl_warns_once_with_the_cause(gl):
    physics = mujoco.Physics.from_xml_string('<mujoco><worldbody><light type="point"/></worldbody></mujoco>')
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        physics.render(8, 8, renderer="opengl")
        caught.clear()  # of the one about software
        for _ in range(3):
            physics.render(8, 8)
    assert len(caught) == 1 and "cannot draw point lights" in str(caught[0].message)


def test_opengl_in_software_warns_once(gl):
    code = """
        from mj_control import suite
        for task in (("cartpole", "balance"), ("reacher", "easy")):
            suite.load(*task).physics.render(8, 8, renderer="opengl")
    """
    assert run_code(code, MUJOCO_GL="osmesa", PYTHONWARNINGS="always").stderr.count("OpenGL runs in software") == 1
