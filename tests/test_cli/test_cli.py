import json
from unittest import mock

import av
import pytest
from helpers import cli
from typer.testing import CliRunner

from mj_control import evaluation, suite
from mj_control.cli import app
from mj_control.rendering import window

DOMAIN = '''
import sys
from mj_control import suite
from mj_control.suite import pendulum
from mj_control.utils import containers

SUITE = containers.TaggedTasks()

@SUITE.add("mine")
def quick(random=None):
    """A short [bold]swing."""
    return pendulum.swingup(1, random)

suite.register_domain("short", sys.modules[__name__])
'''


def test_list():
    assert [line.split()[0] for line in cli("list").stdout.splitlines()] == list(map("-".join, suite.ALL_TASKS))
    easy = json.loads(cli("list", "--tag", "easy", "--json").stdout)
    assert [entry["task"] for entry in easy] == ["ball_in_cup-catch", "point_mass-easy", "reacher-easy"]


def test_info():
    text = cli("info", "walker-walk").stdout
    assert (
        "1000 steps of 0.025 s" in text
        and "orientations (14,)  The cosine" in text
        and "left_foot.sin" in text
        and "right_hip    [-1, 1]" in text
    )
    facts = json.loads(cli("info", "lqr-lqr_2_1", "--json").stdout)
    assert (facts["episode_steps"], facts["cameras"]) == (None, ["cam0", "cam1"])


def test_video_plays_at_true_speed(tmp_path):
    size = ("--height", 48, "--width", 64)
    result = cli("video", "cartpole-balance", "--policy", "zero", "--steps", 60, "--camera", -1, *size, cwd=tmp_path)
    assert "60 steps, 0.6 s" in result.stdout
    with av.open(str(tmp_path / "cartpole-balance.mp4")) as file:
        assert file.duration == 600_000
        assert [(frame.height, frame.width) for frame in file.decode(video=0)] == [(48, 64)] * 30


BATCHED = """
import numpy as np

class Policy:
    def __init__(self, env):
        self.env = env

    def reset_rows(self, seeds):
        self.gain = np.array(seeds)[:, None] / 10

    def __call__(self, time_step):
        seen = time_step.observation["velocity"][:, :1] + time_step.reward[:, None]
        return self.gain * seen + self.env.snapshot().rows[0].step_count / 50

class Declared(Policy):
    batched = True

def declared_late(env):
    return Declared(env)
"""


@pytest.mark.parametrize("factory", ["Declared", "declared_late"])
def test_video_and_view_play_a_batched_policy_as_eval_does(tmp_path, monkeypatch, factory):
    (file := tmp_path / f"batched_{factory}.py").write_text(BATCHED)
    policy, task = f"{file}:{factory}", "cartpole-balance"
    options = ("--seed", 3, "--steps", 20, "--action-repeat", 2, "--height", 16, "--width", 16, "--json")
    arguments = ("video", task, "--policy", policy, "--out", tmp_path / "film.gif", *options)
    filmed = json.loads(CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout)
    played = evaluation.evaluate(policy, [task], 1, 3, action_repeat=2, step_limit=20)
    assert filmed["episode_return"] == pytest.approx(played.returns[task][0], rel=1e-14)

    monkeypatch.setattr(window, "has_display", lambda: True)
    monkeypatch.setattr(window, "Window", lambda _: mock.MagicMock(is_closed=False))
    options = ("--seed", "3", "--steps", "20", "--action-repeat", "2", "--episodes", "1", "--json")
    viewed = CliRunner().invoke(app, ["view", task, "--policy", policy, *options], catch_exceptions=False)
    assert json.loads(viewed.stdout)["returns"] == [filmed["episode_return"]]


def test_a_users_domain_is_imported_first(tmp_path):
    (tmp_path / "my_domain.py").write_text(DOMAIN)
    assert cli("list", "--import", "my_domain.py", "--tag", "mine", cwd=tmp_path).stdout.split(None, 2) == [
        "short-quick",
        "mine",
        "A short [bold]swing.\n",
    ]
    arguments = ("--import", "my_domain", "video", "short-quick", "--height", 16, "--width", 16, "--json", "--seed", 3)
    first, second = (json.loads(cli(*arguments, "--out", name, cwd=tmp_path).stdout) for name in ("a.gif", "b.gif"))
    assert first["steps"] == second["steps"] == 50
    assert (tmp_path / "a.gif").read_bytes() == (tmp_path / "b.gif").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("info walker-wlak", "Did you mean 'walker-walk'"),
        ("list --tag hardd", "Did you mean 'hard'"),
        ("list --import nothing.py", "no Python file 'nothing.py'"),
        ("list --tags easy", "--tag"),
        ("vidoe", "No such command"),
        ("video walker-walk --policy randum", "Did you mean 'random'"),
        ("video walker-walk --camera sid", "Did you mean 'side'"),
        ("video walker-walk --width 0", "width must be"),
        ("video walker-walk --width wide", "--width"),
        ("video walker-walk --out clip.txt", ".mp4 or .gif"),
        ("video walker-walk --seed -1", "A seed is"),
    ],
)
def test_a_mistake_gives_one_line(tmp_path, arguments, message):
    result = cli(*arguments.split(), cwd=tmp_path)
    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert message in line
    assert list(tmp_path.iterdir()) == []


def test_an_error_in_the_users_own_code_shows_where_it_is(tmp_path):
    (tmp_path / "mine.py").write_text("def make(env):\n    return lambda time_step: int('x')\n")
    lines = cli("video", "cartpole-balance", "--policy", "mine.py:make", cwd=tmp_path).stderr.splitlines()
    assert 'mine.py", line 2' in lines[1]
    assert lines[-1].startswith("ValueError")
