"""Watching: the viewer, and a film in a notebook."""

import base64
import json
import time

import lxml.html
import pytest
from helpers import cli, plain_episode

from mj_control import evaluation, suite


@pytest.mark.thorough
def test_the_viewer_plays_the_same_episodes_no_faster_than_real_time(display):
    started = time.monotonic()
    result = cli("view", "cartpole-balance", "--episodes", 2, "--steps", 200, "--seed", 3, "--json", DISPLAY=display)
    assert result.returncode == 0, result.stderr
    assert time.monotonic() - started > 2 * 200 * 0.01 - 0.1
    env = suite.load("cartpole", "balance", seed=3, environment_kwargs={"step_limit": 200})
    policy = evaluation.make_policy("random", env, seed=3)
    expected = [plain_episode(env, policy) for _ in range(2)]
    assert json.loads(result.stdout)["returns"] == expected


@pytest.mark.parametrize("variables", [{}, {"DISPLAY": ":987"}], ids=["none", "dead"])
def test_without_a_display_it_points_to_video(variables):
    result = cli("view", "walker-walk", **variables)
    assert result.returncode == 1
    assert "mj-control video" in result.stderr


@pytest.mark.parametrize(("name", "tag"), [("a.mp4", "video"), ("a.GIF", "img")])
def test_a_recording_displays_inline(tmp_path, name, tag):
    env = suite.load("cartpole", "swingup", seed=0)
    recording = evaluation.record_episode(env, lambda _: [0], tmp_path / name, 32, 32, max_steps=4)
    element = lxml.html.fromstring(recording._repr_html_())
    assert element.tag == tag
    assert base64.b64decode(element.get("src").partition(",")[2]) == (tmp_path / name).read_bytes()
    assert recording[:2] == (4, 0.04)
