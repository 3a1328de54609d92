"""The registry of benchmarks, the scorers, and scoring run folders."""

import json

import numpy as np
import pytest
from helpers import cli, write_run
from hypothesis import given, settings
from hypothesis import strategies as st

from mj_control import evaluation, suite
from mj_control.evaluation import LastEpisodes, WholeTraining, benchmark_spec, register_benchmark

pytestmark = pytest.mark.usefixtures("registry")


def small(scorer, name="small", **trial):
    trials = [{"seeds": 2, "timesteps": 3000, **trial}]
    return register_benchmark(name, scorer=scorer, task_groups={"walker-walk": trials, "cheetah-run": trials})


@pytest.mark.parametrize(
    ("name", "tasks", "observation", "budget", "repeats"),
    [
        ("benchmarking", 28, "state", 1_000_000, {1}),
        ("dmc-100k", 6, "pixels", 100_000, {2, 4, 8}),
        ("dmc-500k", 6, "pixels", 500_000, {2, 4, 8}),
        ("dreamer-state", 18, "state", 500_000, {2}),
        ("dreamer-pixels", 20, "pixels", 1_000_000, {2}),
        ("dreamer-pixels-5m", 20, "pixels", 5_000_000, {2}),
        ("drqv2-easy", 9, "pixels", 1_000_000, {2}),
        ("drqv2-medium", 11, "pixels", 3_000_000, {2}),
        ("drqv2-hard", 3, "pixels", 30_000_000, {2}),
        ("dmc-hard", 7, "state", 1_000_000, {2}),
    ],
)
def test_the_built_in_benchmarks_are_the_papers(name, tasks, observation, budget, repeats):
    spec = benchmark_spec(name.upper())
    assert (len(spec.tasks), spec.observation) == (tasks, observation)
    assert {trial.timesteps for task in spec.tasks for trial in spec.task_spec(task)} == {budget}
    assert {spec.config(task).action_repeat for task in spec.tasks} == repeats
    assert {suite.parse_task(task) for task in spec.tasks} <= set(suite.ALL_TASKS)


def test_unknown_names_have_their_own_errors_and_a_suggestion():
    with pytest.raises(evaluation.UnknownBenchmarkError, match="dmc-100k"):
        benchmark_spec("dmc100k")
    with pytest.raises(evaluation.UnknownTaskError, match="walker-walk"):
        benchmark_spec("dmc-100k").task_spec("walker-wlak")
    with pytest.raises(ValueError, match="exists already"):
        small(WholeTraining(), "DMC-100k")


@pytest.mark.parametrize(
    ("trial", "message"),
    [({"seeds": 0}, "seeds"), ({"timestep": 5}, "timesteps"), ({"reward_floor": 1000}, "below its reward_ceiling")],
)
def test_a_bad_trial_is_refused_and_not_registered(trial, message):
    with pytest.raises(ValueError, match=message):
        small(WholeTraining(), **trial)
    assert "small" not in [spec.id for spec in evaluation.all_benchmarks()]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(1, 1500), st.floats(-200, 1200), st.sampled_from("te")), max_size=12))
def test_the_scorers_agree_with_a_plain_loop(episodes):
    spent, kept = 0, []
    for length, reward, kind in episodes:
        spent += length * (kind == "t")
        if spent > 3000:
            break
        kept.append((min(1, max(0, (reward - 100) / 800)), kind))
    marked = any(kind == "e" for *_, kind in episodes)
    last = [score for score, kind in kept if kind == "e" or not marked][-3:]
    training = [score for score, kind in kept if kind == "t"]

    lengths, rewards, kinds = zip(*episodes, strict=True) if episodes else ([], [], [])
    groups = {"walker-walk": [evaluation.Trial(1, 3000, 100, 900)]}
    for scorer, expected in ((LastEpisodes(3), sum(last) / 3), (WholeTraining(), np.mean(training or [0]))):
        spec = evaluation.Benchmark("trial", scorer, groups, "", None, {})
        result = spec.score_evaluation("walker_walk", lengths, rewards, kinds, range(len(episodes)), 0)
        assert result["scores"] == pytest.approx([expected])


def test_a_missing_run_scores_zero_and_is_listed():
    spec = small(LastEpisodes(1))
    runs = {"walker-walk": [spec.score_evaluation("walker-walk", [1000], [reward]) for reward in (800, 400)]}
    assert spec.score_benchmark(runs) == pytest.approx((0.8 + 0.4 + 0 + 0) / 4)
    assert spec.missing_runs(runs) == {"cheetah-run": 2}


def test_folders_are_scored_by_agent(tmp_path):
    small(LastEpisodes(2))
    write_run(tmp_path / "a", "walker-walk", [100, 200, 600, 1000], agent="one")  # the fourth is over the budget
    write_run(tmp_path / "b", "cheetah-run", [0, 0, 0], evaluations=[900, 700], agent="one")
    write_run(tmp_path / "c", "cheetah-run", [0, 100, 100], agent="other")
    write_run(tmp_path / "d", "fish-swim", [0], agent="other")
    scores = evaluation.score(tmp_path, "small")
    assert {name: agent["score"] for name, agent in scores.agents.items()} == pytest.approx(
        {"one": (0.4 + 0.8) / 4, "other": 0.1 / 4}
    )
    assert scores.agents["other"]["missing"] == {"walker-walk": 2, "cheetah-run": 1}
    assert any("fish-swim" in warning for warning in scores.warnings)


def test_an_evaluation_that_came_too_late_is_not_replaced_by_training_episodes(tmp_path):
    small(LastEpisodes(1))
    write_run(tmp_path, "walker-walk", [500] * 4, evaluations=[900])
    scores = evaluation.score(tmp_path, "small")
    assert scores.agents["agent"]["score"] == 0
    assert any("evaluate earlier" in warning for warning in scores.warnings)


def test_runs_from_the_state_do_not_count_towards_a_pixel_benchmark(tmp_path):
    write_run(tmp_path, "walker-walk", [1000] * 100)
    with pytest.raises(ValueError, match="is from pixels"):
        evaluation.score(tmp_path, "dmc-100k")


def test_the_commands_list_evaluate_and_score_a_benchmark(tmp_path):
    listed = cli("list", "--benchmarks").stdout
    assert "reach_duplo" in listed
    assert "dmcgb-video-hard" in listed
    options = "--benchmark", "dmc-100k", "--tasks", "cartpole-swingup", "--episodes", 1, "--steps", 16
    assert cli("eval", *options, "--out", tmp_path).returncode == 0
    stored = json.loads((tmp_path / "run.json").read_text())["settings"]
    assert (stored["observation"], stored["action_repeat"]) == ("pixels", {"cartpole-swingup": 8})

    write_run(tmp_path / "trained", "dog-run", [0] * 990 + [420] * 10)
    scored = json.loads(cli("score", tmp_path / "trained", "--benchmark", "dmc-hard", "--json").stdout)
    assert scored["agents"]["agent"]["score"] == pytest.approx(0.42 / 3 / 7)


def test_urlbs_expert_scores_1():
    experts = {"walker-stand": 984, "walker-walk": 971, "walker-run": 796, "urlb_walker-flip": 799}
    experts |= {"quadruped-walk": 866, "quadruped-run": 888, "urlb_quadruped-stand": 920, "urlb_quadruped-jump": 888}
    urlb = benchmark_spec("urlb")
    for share in (1, 0.5):
        runs = {
            task: [urlb.score_evaluation(task, [1000] * 10, [share * top] * 10)] * 10 for task, top in experts.items()
        }
        assert urlb.score_benchmark(runs) == pytest.approx(share)


@pytest.mark.parametrize(("observation", "is_original"), [("pixels", False), ("pixels", True), ("state", False)])
def test_a_dog_of_primitives_from_pixels_is_a_departure(tmp_path, observation, is_original):
    write_run(tmp_path, "dog-run", [100.0])
    header = json.loads((tmp_path / "run.json").read_text()) | {"original_dog": is_original}
    header["settings"]["observation"] = observation
    (tmp_path / "run.json").write_text(json.dumps(header))
    departures = evaluation.report(tmp_path).as_json()["agents"]["agent"]["departures"]
    assert ("primitives" in str(departures)) == (observation == "pixels" and not is_original)
