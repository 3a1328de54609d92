"""Distractions as an option of evaluations, sweeps and Gymnasium, and what run folders and reports make of them."""

import csv
import json
import shutil
import sys
from pathlib import Path

import av
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import episodes_in, states, write_run, write_sweep
from PIL import Image

from mj_control import cli, evaluation, gym, suite
from mj_control.evaluation.runs.run_folder import read_header
from mj_control.suite import wrappers
from mj_control.suite.wrappers import Distractions

TASK = "cartpole-swingup"
SMALL = {"pixels": True, "height": 24, "width": 24}
EASY = {"benchmark": "distracting", "level": "easy", "dynamic": False, "kinds": ["camera", "color", "background"]}
ON_DAVIS, GENERATED = EASY | {"videos": "DAVIS train, 4, 1a2b3c4d"}, EASY | {"videos": "generated train, 4"}
COLOR_HARD = {"benchmark": "generalization", "level": "color_hard", "colors": "own, 100, 1a2b3c4d"}


def write_videos(folder, shade=0):
    """Each of the four is of one colour."""
    for video in range(4):
        (folder / f"video{video}").mkdir(parents=True, exist_ok=True)
        for frame in range(2):
            Image.new("RGB", (32, 24), (60 * video + 40, shade, 0)).save(folder / f"video{video}/{frame:05}.jpg")
    return folder


def command(monkeypatch, *arguments):
    """Returns the exit status, or the message."""
    monkeypatch.setattr(sys, "argv", ["mj-control", *map(str, arguments)])
    with pytest.raises(SystemExit) as stop:
        cli.main()
    return stop.value.code


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("easy", "easy-static"),
        (" Medium_Dynamic", "medium-dynamic"),
        ("distracting-hard-val-dynamic", "hard-dynamic-val"),
        ("easy, colour + camera only", "easy-static-camera-color-only"),
        ("dmcgb-video-hard", "video_hard"),
        ("train", "none"),
        ({"level": "easy-dynamic", "kinds": "camera"}, "easy-dynamic-camera-only"),
    ],
)
def test_names(typed, name):
    assert Distractions.of(typed).name == name
    assert Distractions.of(name) == Distractions.of(typed)


@pytest.mark.parametrize(
    ("typed", "complaint"),
    [
        ("video_hrad", "Did you mean 'video_hard'"),
        ("easy-dinamic", "Did you mean 'dynamic'"),
        ("easy-static-dynamic", "both static and dynamic"),
        ("easy-color", "easy-color-only.*color_easy"),
        (["easy", "hard"], "one name"),
        ({"level": "easy", "video": "x"}, "Did you mean 'videos'"),
        ({"level": "easy", "dynamic": "false"}, "true or false"),
        ({"level": "easy-static", "dynamic": True}, "sets dynamic already"),
        ({"level": "video_hard", "dynamic": True}, "has no setting 'dynamic'"),
    ],
)
def test_mistakes_in_names(typed, complaint):
    with pytest.raises(ValueError, match=complaint):
        Distractions.of(typed)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
@pytest.mark.parametrize("name", ["easy-dynamic", "color_hard", "video_hard"])
def test_gymnasium(name):
    options = SMALL | {"action_repeat": 2, "flat_observation": True}
    env, envs = gym.make(TASK, distractions=name, **options), gym.make_vec(TASK, 2, distractions=name, **options)
    check_env(env.unwrapped, skip_render_check=True)
    rows, single = envs.reset(seed=4)[0], env.reset(seed=5)[0]
    assert np.array_equal(rows[1], single)
    assert not np.array_equal(single, gym.make(TASK, **options).reset(seed=5)[0])
    assert np.array_equal(envs.step(np.ones((2, 1)))[0][1], env.step(np.ones(1))[0])


@pytest.mark.filterwarnings("ignore")
def test_gymnasium_may_only_render_them(monkeypatch):
    monkeypatch.setattr("mj_control.rendering.window.has_display", lambda: False)
    env, plain = (gym.make(TASK, 0, render_mode="rgb_array", distractions=name) for name in ("easy-color-only", None))
    env.reset(), plain.reset()
    assert not np.array_equal(env.render(), plain.render())
    check_env(env.unwrapped)  # which makes it again in every render mode


def test_the_camera_that_moves_is_the_one_that_is_seen():
    frames = [
        gym.make("walker-walk", camera_id=1, distractions=name, **SMALL).reset(seed=0)[0]["pixels"]
        for name in ("hard-camera-only", None)
    ]
    assert not np.array_equal(*frames)


def test_what_would_not_be_seen_is_refused(project, monkeypatch):
    with pytest.raises(ValueError, match="pixels=True"):
        gym.make_vec(TASK, 2, distractions="easy")
    with pytest.raises(ValueError, match="no distractions to show them in"):
        gym.make(TASK, videos="davis", **SMALL)
    with pytest.raises(ValueError, match=r'distractions: .*"observation": "pixels"'):
        evaluation.Sweep(write_sweep(distractions="easy"))
    assert "--pixels" in command(monkeypatch, "eval", "--distractions", "easy")
    assert "--pixels" in command(monkeypatch, "view", TASK, "--distractions", "easy")


def test_eval_shows_records_and_films_them(tmp_path):
    videos, out = write_videos(tmp_path / "videos"), tmp_path / "run"
    options = {"episodes": 2, "seed": 3, "workers": 1, "out": out, "step_limit": 4, "trace": True, "videos": 1}
    options |= {"pixels": True, "size": 24, "distractions": "easy-dynamic"}
    with pytest.raises(FileNotFoundError, match="nowhere"):
        evaluation.evaluate("zero", [TASK], **options, video_folder=tmp_path / "nowhere")
    assert not out.exists()
    assert not evaluation.evaluate("zero", [TASK], **options, video_folder=videos).failures

    def by_hand(seed):
        return wrappers.distracting.Wrapper(suite.load("cartpole", "swingup", seed=seed), "easy", True, videos=videos)

    seen = np.load(out / f"traces/{TASK}-seed4.npz")["observation/pixels"][0]
    assert np.array_equal(seen, wrappers.from_pixels(by_hand(4), 24, 24).reset().observation["pixels"])
    with av.open(out / f"videos/{TASK}-seed3.mp4") as film:
        filmed, env = next(film.decode(video=0)).to_ndarray(format="rgb24"), by_hand(3)
    env.reset()
    assert np.abs(filmed.astype(int) - env.physics.render(240, 320, 0)).mean() < 5
    header = read_header(out)
    assert (header["version"], header["settings"]["distractions"]) == (3, env.describe_distractions())

    evaluation.evaluate("zero", [TASK], **options, video_folder=shutil.move(videos, tmp_path / "moved"))
    for change in ({"distractions": None}, {"video_folder": write_videos(tmp_path / "others", 200)}):
        with pytest.raises(ValueError, match="its distractions are easy-dynamic"):
            evaluation.evaluate("zero", [TASK], **options | change)


def test_the_video_command_films_them(tmp_path, monkeypatch):
    options = "--video-folder", write_videos(tmp_path / "videos"), "--out", tmp_path / "film.gif", "--steps", 2
    assert not command(monkeypatch, "video", TASK, "--distractions", "video_hard", "--height", 48, *options)
    red, _, blue = Image.open(tmp_path / "film.gif").convert("RGB").getpixel((0, 0))
    assert red > blue + 20  # the sky is blue


def play(env):
    env.reset()
    while not env.step([0.0]).last():
        pass


def test_a_monitor_records_them_and_keeps_training_to_one(tmp_path):
    def monitor(name, **options):
        env = suite.load("cartpole", "swingup", seed=0)
        env.step_limit = 2
        return evaluation.Monitor(wrappers.from_pixels(Distractions.of(name).wrap(env), 24, 24), tmp_path, **options)

    tester, trainer = monitor("color_hard", episode_type="evaluation"), monitor("easy")
    with pytest.raises(ValueError, match="its distractions are easy-static"):
        tester.episode_type = "training"
    for env in (trainer, tester):
        play(env)
        env.close()
    assert [line["distractions"]["level"] for line in episodes_in(tmp_path)] == ["easy", "color_hard"]
    with pytest.raises(ValueError, match=r"its distractions are easy-static .*, not none"):
        monitor("none", resume=True)
    monitor("easy", resume=True).close()
    departures = evaluation.report(tmp_path).as_json()["agents"]["agent (color_hard)"]["departures"]
    assert "generated colours, not the published ones" in departures
    assert not [phrase for phrase in departures if "physics" in phrase]


AGENT = """
import os

def train(run):
    os.chdir(run.folder)
    view = {"size": 24, "step_limit": 2}
    envs = [run.make_gym(**view)]
    envs += [run.make_gym(evaluation=True, distractions=each, **view) for each in run.evaluation_distractions[:2]]
    for env in envs:
        env.reset()
        env.step([0.0]), env.step([0.0])
    batch = run.make_batch(2, evaluation=True, distractions="video-hard", **view)
    batch.reset()
    batch.step([[0.0]] * 2), batch.step([[0.0]] * 2)
"""


def test_a_sweep_trains_in_one_setting_and_evaluates_in_others(project):
    Path("distracted_agent.py").write_text(AGENT)
    write_videos(Path("data/video_hard"))
    keys = {"agent": "distracted_agent.py:train", "observation": "pixels", "number_of_steps": 2, "videos": "data"}
    keys["evaluation_distractions"] = ["color_hard", "video_hard", "color_easy"]
    with pytest.raises(ValueError, match=r"evaluation_distractions\[1\]: .*nowhere"):
        evaluation.Sweep(write_sweep(**keys | {"videos": "nowhere"}))
    sweep = evaluation.Sweep(write_sweep(**keys))
    sweep.run()
    assert states(sweep) == ["done"], (sweep.jobs[0].folder / "output.log").read_text()
    shown = [line.get("distractions", {}) for line in episodes_in(sweep.jobs[0].folder)]
    assert [each.get("level") for each in shown] == [None, "color_hard", *["video_hard"] * 3]
    assert all(each["videos"].startswith("own, 4") for each in shown[2:])
    report = evaluation.report(sweep.out)
    assert [str(each.condition) for each in report.comparisons] == ["none", "color_hard", "video_hard"]
    assert "4 videos, not 100" in report.comparisons[2].agents[0].departures
    assert any("no evaluation with color_easy" in warning for warning in report.warnings)
    with pytest.raises(ValueError, match="its distractions are none, not easy-static"):
        evaluation.Sweep(write_sweep(**keys, distractions="easy-camera-only")).run()


def test_a_benchmark_gives_a_sweep_its_distractions(project):
    keys = {"environment": None, "task": None, "tasks": [TASK], "number_of_steps": None}
    for benchmark, trained, tested, budget in (
        ("distracting-easy-dynamic", "easy", "easy", 500_000),
        ("dmcgb-color-hard", None, "color_hard", 4_000_000),
    ):
        settings = evaluation.Sweep(write_sweep(**keys, benchmark=benchmark)).jobs[0].settings
        assert (settings["distractions"] or {}).get("level") == trained
        assert ([each["level"] for each in settings["evaluation_distractions"]], settings["budget"]) == (
            [tested],
            budget,
        )


def write_distracted(folder, trained, *tested, agent="a"):
    """Writes version 2 by hand: 500 episodes of training that return 100, then 100 for each (distractions, return)."""
    write_run(folder, "finger-spin", [100] * 500, [value for _, value in tested for _ in range(100)], agent)
    header = read_header(folder) | {"version": 2}
    header["settings"] |= {"observation": "pixels", "distractions": trained}
    (folder / "run.json").write_text(json.dumps(header))
    shown = [trained] * 500 + [each for each, _ in tested for _ in range(100)]
    lines = (
        line | ({"distractions": each} if each else {}) for line, each in zip(episodes_in(folder), shown, strict=True)
    )
    (folder / "episodes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture
def runs(tmp_path):
    (folder := tmp_path / "runs").mkdir()
    write_distracted(folder / "plain", None, (None, 900), (COLOR_HARD, 500), (ON_DAVIS, 200))
    write_distracted(folder / "davis", ON_DAVIS, (ON_DAVIS, 700))
    write_distracted(folder / "generated", GENERATED, (GENERATED, 800))
    return folder


def test_scores_count_only_the_benchmarks_distractions(runs):
    def means(benchmark):
        return {round(agent["mean"], 3): agent for agent in evaluation.score(runs, benchmark).agents.values()}

    assert list(means("dmc-500k")) == [0.9]
    assert list(means("dmcgb-color-hard")) == [0.5]
    easy = means("distracting-easy-static")
    assert list(easy) == [0.8, 0.7, 0.2]
    assert "generated videos, not the published ones" in easy[0.8]["departures"]
    assert "trained with no distractions, not with easy-static" in easy[0.2]["departures"]
    assert not [phrase for phrase in easy[0.7]["departures"] if "generated" in phrase or "trained" in phrase]
    assert easy[0.7]["distractions"] == "easy-static (videos: DAVIS train, 4, 1a2b3c4d)"
    with pytest.raises(ValueError, match=r"tested with video_hard and these are not: .*\(easy-static\)"):
        evaluation.score(runs, "dmcgb-video-hard")
    assert evaluation.report(runs, "dmc-500k").as_json()["published"]
    assert not evaluation.report(runs, "distracting-easy-static").as_json()["published"]


def test_reports_keep_them_apart_and_name_them(runs, tmp_path):
    report = evaluation.report(runs)
    found = {
        str(each.condition): [a.runs["finger-spin"].returns.tolist() for a in each.agents]
        for each in report.comparisons
    }
    assert found == {"none": [[900]], "color_hard": [[500]], "easy-static": [[800], [700], [200]]}
    assert len(report.as_json()["agents"]) == 5
    [colored] = (each for each in report.comparisons if each.condition.name == "color_hard")
    assert not colored.agents[0].series.tasks["finger-spin"].curves()  # training had other distractions
    for _ in range(2):  # the second replaces the first
        report.write_csv(tmp_path / "x.csv")
    rows = {row["mean_return"]: row for row in csv.DictReader((tmp_path / "x.csv").read_text().splitlines())}
    assert (rows["500.0"]["distractions"], rows["500.0"]["training_distractions"]) == (
        "color_hard (colors: own, 100, 1a2b3c4d)",
        "none",
    )
    report.write_latex(tmp_path / "x.tex")
    assert r"trained with no distractions and tested with color\_hard" in (tmp_path / "x.tex").read_text()


def test_plots_name_them(runs):
    from mj_control.evaluation.reports import plot_points, plots

    [comparison] = evaluation.report(runs / "davis").comparisons
    assert b"With easy-static" in plots.as_svg(plot_points.plots_of(comparison), plots.SCREEN)["aggregates"]


def test_a_csv_file_may_name_them(tmp_path):
    rows = ["a,finger-spin,0,900,", "a,finger-spin,0,400,Video Hard", "a,finger-spin,1,600,video_hard"]
    rows.append("a,finger-spin,1,0,fog")
    (tmp_path / "a.csv").write_text("\n".join(["agent,task,seed,return,distractions", *rows]))
    (tmp_path / "b.csv").write_text("agent,task,seed,return\nb,finger-spin,0,300")
    scores = evaluation.score([tmp_path / "a.csv", tmp_path / "b.csv"], "dmcgb-video-hard")
    agents = scores.agents
    assert any("not known here" in warning and "'fog'" in warning for warning in scores.warnings)
    assert agents["a"]["mean"] == pytest.approx(0.5)
    assert "not known to be with video_hard" in agents["b"]["departures"]
    assert evaluation.score(tmp_path / "a.csv", "dmc-500k").agents["a"]["mean"] == pytest.approx(0.9)
