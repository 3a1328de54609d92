"""The same episodes give the same figure: in `score` and `report`, and from run folders and CSV files."""

import csv
import json
import shutil

import numpy as np
import pytest
from helpers import episodes_in, write_run

from mj_control import evaluation, suite
from mj_control.evaluation import LastEpisodes, WholeTraining, register_benchmark
from mj_control.evaluation.reports.series import mean_curve
from mj_control.evaluation.runs.run_folder import read_header, update_header

pytestmark = pytest.mark.usefixtures("registry")

TASK = "cartpole-balance"


def bench(*budgets, seeds=1, scorer=None, **options):
    trials = [{"seeds": seeds, "timesteps": budget} for budget in budgets]
    return register_benchmark("b", scorer or LastEpisodes(10), {TASK: trials}, replace=True, **options)


def both(path, **options):
    """Returns the one agent's figures from `score`, once they are seen to be those from `report`."""
    [scored] = evaluation.score(path, "b", **options).agents.values()
    [reported] = evaluation.report(path, "b", **options).as_json()["agents"].values()
    assert (scored["score"], scored["mean"]) == (reported["score"], pytest.approx(reported["mean"]["value"], abs=1e-15))
    assert scored["departures"] == reported["departures"]
    assert scored["tasks"][TASK]["departures"] == reported["tasks"][TASK]["departures"]
    return scored


def write_episodes(folder, *episodes):
    """Each is (type, env_steps, return)."""
    write_run(folder, TASK, [])
    lines = ({"type": kind, "env_steps": at, "return": value} for kind, at, value in episodes)
    common = {"task": TASK, "seed": 0, "length": 1000, "time": 1}
    (folder / "episodes.jsonl").write_text("".join(json.dumps(common | line) + "\n" for line in lines))


def write_csv(path, *rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def training(steps, **evaluations):
    """Episodes that return 0, with ten evaluation episodes wherever `at_N` gives their return."""
    episodes = []
    for at in range(1000, steps + 1, 1000):
        episodes += [
            ("training", at, 0),
            *[("evaluation", at, evaluations.get(f"at_{at}"))] * 10 * (f"at_{at}" in evaluations),
        ]
    return episodes


@pytest.mark.parametrize(
    ("episodes", "expected", "departures"),
    [
        (training(51_000, at_3000=100, at_51000=900), 0.9, []),
        (training(51_000, at_49000=500, at_51000=900), 0.5, []),
        (training(60_000, at_3000=100, at_60000=900), 0.1, ["scored at step 3,000, not 50,000"]),
        (training(20_000, at_20000=300), 0.3, ["scored at step 20,000, not 50,000"]),
        (training(50_000, at_10000=100, at_50000=900)[:-5], 0.5, ["scored from step 10,000 on, not at 50,000"]),
        (training(50_000, at_50000=900)[:-5], 0.45, ["5 of 10 episodes; the others count as the floor"]),
    ],
)
def test_which_evaluation_counts(episodes, expected, departures, tmp_path):
    bench(50_000)
    write_episodes(tmp_path / "run", *episodes)
    header = "agent", "task", "seed", "type", "env_steps", "return"
    sheet = write_csv(tmp_path / "in.csv", header, *(("a", TASK, 0, *episode) for episode in episodes))
    untyped = (("a", TASK, 0, *episode[1:]) for episode in episodes if episode[0] == "evaluation")
    for path in (tmp_path / "run", sheet, write_csv(tmp_path / "untyped.csv", header[:3] + header[4:], *untyped)):
        found = both(path)
        assert (found["score"], found["departures"]) == (pytest.approx(expected), departures), path


@pytest.mark.parametrize("scorer", [LastEpisodes(1), LastEpisodes(10), WholeTraining()], ids=["1", "10", "whole"])
@pytest.mark.parametrize("budgets", [(20_000,), (12_000, 25_000)], ids=str)
def test_a_scorer_and_its_trials_apply_to_a_csv_as_to_a_folder(scorer, budgets, tmp_path):
    bench(*budgets, seeds=2, scorer=scorer)
    returns = np.random.default_rng(0).uniform(0, 1000, (2, 30))
    (tmp_path / "runs").mkdir()
    for seed, each in enumerate(returns.tolist()):
        write_run(tmp_path / f"runs/{seed}", TASK, each)
    rows = [("a", TASK, seed, "train", 1000 * (1 + at), value) for (seed, at), value in np.ndenumerate(returns)]
    sheet = write_csv(tmp_path / "in.csv", ("agent", "task", "seed", "type", "env_steps", "return"), *rows[::-1])
    last = scorer.num_episodes if isinstance(scorer, LastEpisodes) else 100
    expected = np.mean([returns[:, : budget // 1000][:, -last:].mean() for budget in budgets]) / 1000
    assert both(sheet)["score"] == pytest.approx(expected) == both(tmp_path / "runs")["score"]
    reported = (
        evaluation.report(path, env_steps=20_000).comparisons[0].agents[0] for path in (sheet, tmp_path / "runs")
    )
    assert [agent.aggregates["mean"].value for agent in reported] == pytest.approx(
        [returns[:, 10:20].mean() / 1000] * 2
    )


@pytest.mark.parametrize(
    ("kind", "repeated", "expected"),
    [("eval", [], 0.5), ("eval", [(7000, 0)], 0.5), ("eval", [(100_000, 700)], 0.6), ("training", [], 0.4775)],
)
def test_a_dense_curve_counts_with_its_row_at_the_budget_unless_it_is_of_training(kind, repeated, expected, tmp_path):
    bench(100_000)
    points = [(at, at / 200) for at in range(1000, 110_001, 1000)] + repeated
    header = "agent", "task", "seed", "env_steps", "return", "type"
    sheet = write_csv(tmp_path / "in.csv", header, *(("a", TASK, 0, *point, kind) for point in points))
    found, (mean, _) = both(sheet), mean_of(sheet, env_steps=100_000)
    assert (found["score"], mean, found["departures"]) == (pytest.approx(expected), pytest.approx(expected), [])


@pytest.mark.parametrize(("episodes", "of_last_ten"), [(5, 0.497), (20, 0.5145)])
def test_a_curves_point_is_all_of_its_rows_unless_a_scorer_chooses(episodes, of_last_ten, tmp_path):
    bench(50_000)
    rows = (("a", TASK, 0, at, at / 100 + k) for at in range(1000, 50_001, 1000) for k in range(episodes))
    sheet = write_csv(tmp_path / "in.csv", ("agent", "task", "seed", "env_steps", "return"), *rows)
    assert mean_of(sheet)[0] == pytest.approx((500 + (episodes - 1) / 2) / 1000)
    assert both(sheet)["score"] == pytest.approx(of_last_ten)


def test_a_scorer_of_the_whole_training_takes_a_curve_that_gives_no_type(tmp_path):
    bench(20_000, scorer=WholeTraining())
    path = curve(tmp_path, "env_steps")
    assert both(path)["score"] == 0.15 and "training episodes" not in mean_of(path)[1]


def test_a_users_own_scorer_gets_the_episodes_within_each_trials_budget(tmp_path):
    class Best:
        def score_evaluation(self, benchmark, task, lengths, returns, *_):
            return {"scores": [max(returns) / 1000] * 2}

        def score_benchmark(self, benchmark, score_map):
            return np.mean([run["scores"] for run in score_map[TASK]])

    bench(2000, 3000, scorer=Best())
    write_run(tmp_path, TASK, [100, 200, 600, 900])
    assert both(tmp_path)["score"] == pytest.approx(0.4)


def test_missing_seeds_are_named_and_both_figures_are_given(tmp_path):
    bench(1000, seeds=4, scorer=LastEpisodes(1))
    write_run(tmp_path / "0", TASK, [1000]), write_run(tmp_path / "1", TASK, [800])
    found = both(tmp_path)
    assert (found["score"], found["mean"], found["departures"]) == (0.45, 0.9, ["2 of 4 seeds"])


@pytest.mark.parametrize(("episodes", "counted", "also"), [(12, 10, []), (3, 3, ["3 of 10 episodes"])])
def test_a_folder_from_eval_and_a_plain_list_of_its_episodes(episodes, counted, also, tmp_path):
    bench(1000)
    evaluation.evaluate("random", [TASK], episodes, out=tmp_path / "run", workers=1)
    returns = [line["return"] for line in sorted(episodes_in(tmp_path / "run"), key=lambda line: line["seed"])]
    sheet = write_csv(
        tmp_path / "in.csv", ("agent", "task", "seed", "return"), *(("a", TASK, 0, each) for each in returns)
    )
    for found in map(both, (tmp_path / "run", sheet)):
        assert found["score"] == pytest.approx(np.mean(returns[-counted:]) / 1000)
        assert found["departures"] == ["length of training not known", *also]


@pytest.mark.parametrize(
    ("change", "departures"),
    [
        (lambda env: None, []),
        (
            lambda env: env.change_physics(gravity=-1),
            ["the task's physics or settings were changed", "trained with gravity=-1, not without"],
        ),
        (lambda env: setattr(env, "step_limit", 500), ["episodes of 500 steps, not 1,000"]),
        (lambda env: suite.wrappers.action_repeat.Wrapper(env, 4), ["action repeat 4, not 1"]),
    ],
    ids=["nothing", "physics", "length", "repeat"],
)
def test_what_was_changed_is_named(change, departures, tmp_path):
    bench(1000, scorer=LastEpisodes(1), action_repeat=1)
    env = suite.load(*suite.parse_task(TASK), seed=3)
    with evaluation.Monitor(change(env) or env, tmp_path) as monitored:
        while monitored.env_steps < 1000:
            monitored.step(0)
    assert both(tmp_path)["departures"] == departures


def test_runs_that_differ_in_their_renderer_say_which_they_had(tmp_path):
    for name in ("raycast", "opengl"):
        write_run(tmp_path / name, TASK, [1], agent=name)
        header = json.loads((tmp_path / name / "run.json").read_text())
        header["settings"]["observation"], header["renderer"] = "pixels", name
        (tmp_path / name / "run.json").write_text(json.dumps(header))
    agents = evaluation.report(tmp_path).as_json()["agents"]
    assert [agents[name]["departures"] for name in ("raycast", "opengl")] == [["drawn by raycast"], ["drawn by opengl"]]
    assert not evaluation.report(tmp_path / "opengl").as_json()["agents"]["opengl"]["departures"]


def test_evaluations_from_different_starts_say_which_they_had(tmp_path):
    for seed, name in enumerate("ac"):
        evaluation.write_starts(starts := tmp_path / f"{name}.json.gz", [TASK], 1, seed)
        evaluation.evaluate("zero", [TASK], 1, out=tmp_path / name, agent=name, starts=starts, step_limit=2, workers=1)
    for name, changes in {"b": {}, "drawn": {"starts": None}}.items():
        folder = shutil.copytree(tmp_path / "a", tmp_path / name)
        update_header(folder, settings=read_header(folder)["settings"] | {"agent": name} | changes)
    write_run(tmp_path / "trained", TASK, [1], agent="trained")

    def named(*names):
        agents = evaluation.report([tmp_path / name for name in names]).as_json()["agents"]
        return [[phrase for phrase in agents[name]["departures"] if "starts" in phrase] for name in names]

    assert named("a", "b", "trained") == [[], [], []]
    a, b, c, drawn, trained = named("a", "b", "c", "drawn", "trained")
    assert a == b != c and all(phrase.startswith("from the stored starts ") for [phrase] in (a, c))
    assert (drawn, trained) == (["not from stored starts"], [])


def test_links_are_followed_once_and_what_is_no_run_is_named(tmp_path):
    (runs := tmp_path / "runs").mkdir()
    write_run(tmp_path / "elsewhere", TASK, [500]), write_run(runs / "plain", TASK, [100])
    for name, target in {"link": "../elsewhere", "twice": "plain", "circle": ".", "broken": "../gone"}.items():
        (runs / name).symlink_to(target)
    (runs / "half").mkdir(), (runs / "half/run.json").write_text("{}")
    found = evaluation.report(runs)
    assert sorted(found.comparisons[0].agents[0].runs[TASK].returns) == [100, 500]
    assert [sum(name in warning for warning in found.warnings) for name in ("runs/broken", "runs/half")] == [1, 1]


def test_a_table_that_lacks_a_budget_is_not_filled_from_an_earlier_one(tmp_path):
    bench(500_000, seeds=2)
    rows = [(0, 100_000, 200), (0, 500_000, 800), (1, 100_000, 100), (1, 1_000_000, 900)]
    header = "agent", "task", "seed", "env_steps", "return"
    found = both(write_csv(tmp_path / "in.csv", header, *(("a", TASK, *row) for row in rows)))
    assert (found["mean"], found["departures"]) == (0.8, ["1 of 2 seeds"])


def test_without_a_benchmark_a_small_evaluation_is_not_filled_from_earlier_ones(tmp_path):
    episodes = training(50_000, at_10000=100, at_50000=900)[:-5]
    write_episodes(tmp_path / "run", *episodes)
    rows = (("agent", TASK, 0, *episode[1:]) for episode in episodes if episode[0] == "evaluation")
    for path in (
        tmp_path / "run",
        write_csv(tmp_path / "in.csv", ("agent", "task", "seed", "env_steps", "return"), *rows),
    ):
        assert evaluation.report(path).as_json()["agents"]["agent"]["mean"]["value"] == 0.9


def curve(tmp_path, column, axis=(10_000, 20_000, 30_000), **others):
    rows = (("a", TASK, 0, at, value, *others.values()) for at, value in zip(axis, (0, 300, 900), strict=True))
    return write_csv(tmp_path / "in.csv", ("agent", "task", "seed", column, "return", *others), *rows)


def mean_of(path, **options):
    found = evaluation.report(path, **options)
    return found.as_json()["agents"]["a"]["mean"]["value"], " ".join(found.warnings)


@pytest.mark.parametrize("column", ["time/total_timesteps", "timesteps_total", "global_step", "_step", "Step"])
def test_the_usual_names_for_steps_need_no_flag_without_a_budget(column, tmp_path):
    mean, warnings = mean_of(curve(tmp_path, column, note="the same"))
    assert mean == 0.9 and f"in the unit of the column {column!r}" in warnings and "note" not in warnings


def test_a_column_that_may_be_a_curves_axis_is_named_and_can_be_picked(tmp_path):
    path = curve(tmp_path, "Samples seen")
    with pytest.raises(ValueError, match=r"differ in the column 'Samples seen'.*--step-column 'Samples seen'"):
        mean_of(path)
    assert mean_of(path, step_column="samples_seen")[0] == 0.9
    assert mean_of(path, step_column="none")[0] == 0.4
    with pytest.raises(ValueError, match="Did you mean 'Samples seen'"):
        mean_of(path, step_column="samples")


@pytest.mark.parametrize(
    ("column", "axis", "options", "advice"),
    [
        ("episode", (0, 1, 2), {"set": {"type": "evaluation"}}, "--set type=evaluation"),
        ("success", "010", {"ignore": "success"}, "--ignore success"),
        ("length", (7, 8, 9), {}, None),
    ],
)
def test_a_list_of_episodes_is_averaged_once_that_is_plain(column, axis, options, advice, tmp_path):
    assert mean_of(curve(tmp_path, column, axis), **options)[0] == 0.4
    if advice:
        with pytest.raises(ValueError, match=advice):
            mean_of(curve(tmp_path, column, axis))


def test_a_curves_band_is_the_tables_spread(tmp_path):
    rows = [("a", TASK, seed, at, at / 100 + 50 * seed**2) for seed in range(3) for at in (10_000, 20_000)]
    sheet = write_csv(tmp_path / "in.csv", ("agent", "task", "seed", "env_steps", "return"), *rows)
    [agent] = evaluation.report(sheet).comparisons[0].agents
    spread = np.std([0, 50, 200], ddof=1)
    assert mean_curve(agent.series.tasks[TASK].curves()).std[-1] == pytest.approx(spread)
    assert agent.figures()["tasks"][TASK]["std"] == pytest.approx(spread)


def test_an_id_can_be_registered_again_on_request_and_trials_know_their_task():
    bench(1000), bench(2000)
    [trial] = evaluation.benchmark_spec("b").task_spec(TASK)
    assert (trial.timesteps, trial.env_id) == (2000, TASK)
    with pytest.raises(ValueError, match="replace=True"):
        register_benchmark("B", WholeTraining(), {TASK: [trial]})
