"""Result files with the columns, folders and habits of real agents' logs. The figures in them are made up."""

import json
import re
import shlex

import pytest
from helpers import ROOT
from typer.testing import CliRunner

from mj_control import evaluation
from mj_control.cli import app

STEPS = range(0, 1_000_001, 100_000)
SEEDS = (1, 2)
MONITOR_TITLE = '#{{"t_start": {}, "env_id": "dm_control/walker-walk-v0"}}\nr,l,t'


def curve(seed, steps):
    """Its mean over the two seeds is 0.85 of 1000 at a million steps, and 0.425 at half of that."""
    return steps / 1_000_000 * (700 + 100 * seed)


def save(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    points = [(seed, steps, curve(seed, steps)) for seed in SEEDS for steps in STEPS]
    rows = [
        (steps // 100_000, "drqv2", "walker_walk", seed, steps, value, steps / 4e5) for seed, steps, value in points
    ]
    save(tmp_path / "curves/dmc_walker_walk.csv", ",agent,task,seed,frame,episode_reward,hour", rows)
    save(
        tmp_path / "results/tdmpc2/cup-spin.csv", "step,reward,seed", [(at, value, seed) for seed, at, value in points]
    )
    rows = [
        ("sac_simba", task, seed, metric, float(steps), curve(seed, steps) * share)
        for task in ("dog_run", "h1_pole_v0")
        for seed in SEEDS
        for metric, share in (("avg_return", 1), ("avg_success", 0))
        for steps in STEPS
    ]
    save(
        tmp_path / "sac_simba.csv",
        ",exp_name,env_name,seed,metric,env_step,value",
        [(at, *row) for at, row in enumerate(rows)],
    )
    for seed in SEEDS:
        rows = [(at / 1000, 1000.0, curve(seed, at), at, at / 2, at / 90) for at in STEPS]
        save(
            tmp_path / f"exp/walker_walk/{seed}/eval.csv",
            "episode,episode_length,episode_reward,frame,step,total_time",
            rows,
        )
        rows = [(at / 2, curve(seed, at)) for at in STEPS]
        save(tmp_path / f"logs/walker-walk/{seed}/default/eval.csv", "step,episode_reward", rows)
        rows = [
            row
            for at in STEPS[1:]
            for row in ((at // 2 - 2048, 5.0, 300 + at % 7, ""), (at // 2, "", "", curve(seed, at)))
        ]
        header = "time/total_timesteps,rollout/ep_rew_mean,time/fps,eval/mean_reward"
        save(tmp_path / f"ppo/walker-walk_{seed}/progress.csv", header, rows)
        for env in range(2):  # the last five episodes of each are the last ten of the run
            rows = [(curve(seed, 1_000_000) * (episode >= 495), 500, episode + env / 2) for episode in range(500)]
            save(tmp_path / f"ppo/walker-walk_{seed}/{env}.monitor.csv", MONITOR_TITLE.format(1e9), rows)
    return tmp_path


def report(command):
    done = CliRunner().invoke(app, ["report", *shlex.split(command), "--json"], catch_exceptions=False)
    return json.loads(done.stdout)


def mean_of(found):
    [agent] = (each for each in found["agents"].values() if not each.get("published"))
    return round(agent["mean"]["value"], 9)


def manuals_commands():
    section = (ROOT / "docs/csv-files.md").read_text(encoding="utf-8").partition("## Files of other agents")[2]
    return re.findall(r"`mj-control report (.*?)`", section.partition("\n#")[0])


def test_the_manual_has_a_command_for_each_file():
    assert len(manuals_commands()) == 7


@pytest.mark.parametrize("command", manuals_commands())
def test_the_manuals_commands_read_the_files_as_they_were_saved(command, lab):
    assert mean_of(report(command)) == 0.85
    if "--benchmark" not in command:
        assert mean_of(report(f"{command} --env-steps 500000")) == (0 if "monitor" in command else 0.425)


SIMBA = "sac_simba.csv --column agent=exp_name --column return=value"
SB3 = "ppo --set agent=ppo --path-pattern '{task}_{seed}/progress.csv'"
MONITOR = "ppo --set agent=ppo --path-pattern '{task}_{seed}/*.monitor.csv'"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{SIMBA} --benchmark dmc-hard", r"'metric' \(avg_return, avg_success\).*--where metric=avg_return"),
        (f"{SIMBA} --where metric=avg_return", "h1_pole.*--tasks"),
        (f"{SIMBA} --where metric=return --tasks dog-run", "--where lets none"),
        (f"{SIMBA} --where kind=avg_return --ignore metric --tasks dog-run", "No file has a column 'kind'"),
        ("sac_simba.csv --set agent=simba", "--column return=NAME.*env_step, value"),
        ("exp --set agent=a --path-pattern '{task}/{seed}/eval.csv'", "--step-column frame or --step-column step"),
        ("exp --set agent=a --path-pattern '{task}/{seed}/test.csv'", "No file's path ends like"),
        ("exp --set agent=a --set seed=0 --path-pattern '{task}/*/eval.csv' --step-column frame", "both have a on"),
        ("exp", "give --path-pattern"),
        (f"{SB3} --env-steps 500000", "--action-repeat N.*--step-column time/total_timesteps"),
        (f"{SB3} --benchmark dmc-500k", "--action-repeat benchmark"),
        (MONITOR, "--set type=training"),
        (f"{MONITOR} --set type=training --env-steps 1000", "--action-repeat N"),
        (f"{MONITOR} --set type=learning", "training or evaluation"),
        ("curves/dmc_walker_walk.csv --step-column frame --set agent=mine", "Every file gives the agent"),
        ("curves/dmc_walker_walk.csv --column reward=hour", "Unknown column in --column"),
        ("curves/dmc_walker_walk.csv --column return", "equals sign"),
        ("curves --path-pattern '{task.csv'", "Write --path-pattern like"),
        ("results --path-pattern '{agent}{source}/{task}.csv'", "Spell out more"),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_option_that_settles_it(command, message, lab):
    with pytest.raises(ValueError, match=message):
        report(command)


def test_python_has_the_same_options_and_other_suites_tasks_are_named(lab):
    options = {"column": {"agent": "exp_name", "return": "value"}, "where": {"metric": "AVG_return"}}
    scores = evaluation.score("sac_simba.csv", "dmc-hard", **options)
    assert scores.agents["sac_simba"]["mean"] == pytest.approx(0.85)
    assert any("does not have these tasks: h1_pole_v0" in line for line in scores.warnings)
    assert mean_of(evaluation.report("sac_simba.csv", tasks=["dog_run"], **options).as_json()) == 0.85
    with pytest.raises((TypeError, ValueError), match="column"):
        evaluation.report("sac_simba.csv", columns={})


def test_options_leave_a_clean_table_beside_the_logs_alone(lab):
    save(lab / "baselines.csv", "agent,task,seed,env_steps,return", [("theirs", "walker-walk", 0, 1_000_000, 600)])
    agents = report(f"baselines.csv {SB3} --action-repeat 2 --env-steps 1000000")["agents"]
    assert {name: round(agent["mean"]["value"], 9) for name, agent in agents.items()} == {"ppo": 0.85, "theirs": 0.6}


def test_the_benchmarks_action_repeat_differs_by_task(tmp_path):
    repeats = {"cartpole-swingup": 8, "finger-spin": 2}
    rows = [
        ("a", task, 0, at // repeat, at / 1000) for task, repeat in repeats.items() for at in range(0, 800_001, 20_000)
    ]
    path = save(tmp_path / "r.csv", "agent,task,seed,global_step,return", rows)
    assert evaluation.score(path, "dmc-100k", action_repeat="benchmark").agents["a"]["mean"] == pytest.approx(0.1)
    departures = evaluation.score(path, "dmc-100k", action_repeat=2).agents["a"]["departures"]
    assert "action repeat 2, not 8" in departures


def test_a_path_is_split_where_a_task_fits_and_other_fields_are_parameters(tmp_path):
    for lr, value in (("0.1", 100), ("0.01", 900)):
        save(tmp_path / f"lr{lr}/my_sac_ball_in_cup_catch_3.csv", "return", [[value]])
    agents = evaluation.report(tmp_path, path_pattern="lr{lr}/my_{agent}_{task}_{seed}.csv").as_json()["agents"]
    assert {name: agent["mean"]["value"] for name, agent in agents.items()} == {
        'sac lr="0.1"': 0.1,
        'sac lr="0.01"': 0.9,
    }
    assert list(agents['sac lr="0.1"']["tasks"]) == ["ball_in_cup-catch"]


@pytest.mark.parametrize("order", ["curve after curve", "by step"])
@pytest.mark.parametrize(
    ("labels", "offset"), [((0.1, 0.01), 0), (("train", "held-out"), 0), (("train", "held-out"), 16)]
)
def test_a_column_that_splits_a_run_is_refused_in_any_order_of_rows(labels, offset, order, tmp_path):
    rows = [
        ("a", "walker-walk", 0, label, at + n * offset, 100 + 700 * n) for n, label in enumerate(labels) for at in STEPS
    ]
    rows.sort(key=lambda row: row[4] * (order == "by step"))
    path = save(tmp_path / "r.csv", "agent,task,seed,kind,env_steps,return", rows)
    with pytest.raises(ValueError, match="--where kind="):
        evaluation.report(path)
    assert mean_of(evaluation.report(path, where={"kind": labels[1]}).as_json()) == 0.8
    assert len(evaluation.report(path, column={"source": "kind"}).as_json()["agents"]) == 2


def test_what_is_measured_beside_each_episode_splits_nothing(tmp_path):
    rows = [("a", "walker-walk", 0, at, n, n % 2, f"day {at + n}", 100 * n) for at in STEPS for n in range(5)]
    path = save(tmp_path / "r.csv", "agent,task,seed,env_steps,episode,success,time,return", rows)
    assert mean_of(evaluation.report(path).as_json()) == 0.2
    with pytest.raises(ValueError, match=r"give --ignore success\.$"):
        evaluation.report(path, ignore="episode")


@pytest.mark.parametrize("every", [1000, 2000, 4000])
def test_a_dense_log_needs_its_type(every, tmp_path):
    rows = [("a", "ball_in_cup-catch", 0, every * (n + 1), 1000 * (n % 2)) for n in range(100)]
    path = save(tmp_path / "r.csv", "agent,task,seed,env_steps,return", rows)
    with pytest.raises(ValueError, match="--set type=training"):
        evaluation.report(path)
    assert [mean_of(evaluation.report(path, set={"type": kind}).as_json()) for kind in ("training", "evaluation")] == [
        0.5,
        1,
    ]


def test_the_default_budget_is_where_the_runs_end(tmp_path):
    ends = {"walker-walk": (40, 39), "cheetah-run": (40, 40), "dog-run": (60, 60), "hopper-hop": (41, 42)}
    rows = [
        ("a", task, seed, n * 100_000, n)
        for task in ends
        for seed, end in enumerate(ends[task])
        for n in range(end + 1)
    ]
    agent = evaluation.report(save(tmp_path / "r.csv", "agent,task,seed,env_steps,return", rows)).as_json()["agents"][
        "a"
    ]
    assert (agent["env_steps"], agent["departures"]) == (4_000_000, [])


def test_a_name_that_both_papers_use_is_settled_by_the_benchmark_or_refused(tmp_path):
    path = save(
        tmp_path / "r.csv", "agent,task,seed,return", [("a", "hopper-flip", 0, 300), ("a", "cheetah-flip", 0, 500)]
    )
    found = evaluation.report(path, tasks=["urlb_cheetah-flip", "urlb_hopper-flip"]).as_json()
    assert mean_of(found) == 0.4
    with pytest.raises(ValueError, match="could be"):
        evaluation.report(path)
