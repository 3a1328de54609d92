"""What was really played, from the log to the report; and evaluations under configs, or as a run was trained."""

import csv
import functools
import json
import subprocess

import gymnasium
import numpy as np
import pytest
from helpers import RICHEST_TASKS, ROOT, cli, episodes_in, plain_episode, run_code, thorough_but, write_sweep
from videos import write_frames

from mj_control import evaluation, gym, suite
from mj_control.suite import EnvConfig, cartpole, wrappers

TASK = "cartpole-balance"
SHORT = EnvConfig(TASK, step_limit=4)
CHANGED = "the task's physics or settings were changed"
PUSHES = {"body": "cart", "rate": 50, "force": 5}
CONDITIONS = [{}, {"action_delay": 2}, {"physics": {"mass": {"pole_1": 2}, "scale": True}}, {"pushes": PUSHES}]


def play(env, episodes=1):
    for _ in range(episodes):
        time_step = env.reset()
        while not np.all(time_step.last()):
            time_step = env.step(np.full((*np.shape(time_step.step_type), *env.action_spec().shape), 0.5))


def agents_in(folder, *arguments):
    return evaluation.report(folder, *arguments).as_json()["agents"]


def by_hand(env, gravity=0):
    env.physics.model.opt.gravity[2] = gravity


# Logs.


@pytest.mark.parametrize("rows", [None, 2])
def test_each_line_has_the_config_and_fingerprint_in_force(rows, tmp_path):
    config = SHORT.replace(action_repeat=2, observation_noise=0.1, random_physics={"damping": {"*": [0.1, 0.2]}})
    with evaluation.Monitor(config.load(0) if rows is None else config.load_batch(rows, 0), tmp_path) as env:
        play(env, 2)
        env.change_physics(gravity=0)
        play(env)
    expected = [each for each in (config, config, env.config) for _ in range(rows or 1)]
    assert [EnvConfig.from_dict(line["config"]) for line in episodes_in(tmp_path)] == expected
    assert [line["fingerprint"] for line in episodes_in(tmp_path)] == [each.load().fingerprint() for each in expected]
    assert env.config.physics and not any("edited" in line for line in episodes_in(tmp_path))


@pytest.mark.parametrize(
    "task", thorough_but(RICHEST_TASKS, suite.ALL_TASKS + suite.TDMPC2[::6] + suite.URLB[::4]), ids="-".join
)
def test_what_a_task_does_to_its_own_model_is_no_edit(task, tmp_path):
    config = EnvConfig(task, visualize_reward=True, step_limit=2)
    for env in (config.load(5), config.load_batch(2, 7)):
        with evaluation.Monitor(env, tmp_path, seed=0, resume=True) as monitor:
            play(monitor, 2)
    assert len({line["fingerprint"] for line in episodes_in(tmp_path)}) == 1
    assert not any("edited" in line for line in episodes_in(tmp_path))


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("load", [lambda: SHORT.load(0), lambda: cartpole.balance(0.04, 0)], ids=["loaded", "built"])
@pytest.mark.parametrize(
    "change",
    [by_hand, lambda env: env.change_physics(gravity=0), lambda env: setattr(env.task, "_sparse", True)],
    ids=["model", "call", "task"],
)
def test_a_change_is_reported_however_and_whenever_it_was_made(change, load, when, tmp_path):
    env = load()
    when == "before" and change(env)
    with evaluation.Monitor(env, tmp_path, task=TASK) as monitor:
        when == "after" and change(env)
        play(monitor)
    [agent] = agents_in(tmp_path).values()
    assert agent["condition"] != "none" and CHANGED in agent["departures"]


@pytest.mark.parametrize("rows", [None, 2])
def test_a_change_that_is_undone_within_an_episode_is_reported(rows, tmp_path):
    config = EnvConfig(TASK, step_limit=250)
    with evaluation.Monitor(config.load(0) if rows is None else config.load_batch(rows, 0), tmp_path) as env:
        for step in range(502):
            if step in (50, 150):
                env.change_physics(gravity=0.5 if step == 50 else 2, scale=True)
            env.step(0)
    assert [line.get("edited") for line in episodes_in(tmp_path)][:: rows or 1] == ["in mid-episode", None]


@pytest.mark.parametrize(("field", "name"), [("geom_size", "target"), ("dof_damping", "wrist")])
def test_an_edit_of_what_the_episode_itself_set_is_reported(field, name, tmp_path):
    config = EnvConfig("reacher-hard", step_limit=4, random_physics={"damping": {"wrist": [0.1, 0.2]}})
    with evaluation.Monitor(config.load(0), tmp_path) as env:
        for step in range(10):
            env.step(0)
            if step == 5:
                getattr(env.physics.named.model, field)[name] = 0.6
    assert [line.get("edited") for line in episodes_in(tmp_path)] == [None, "by hand"]


def test_action_noise_is_a_condition(tmp_path):
    with evaluation.Monitor(wrappers.action_noise.Wrapper(SHORT.load(0), 0.3), tmp_path) as env:
        play(env)
    assert [agent["condition"] for agent in agents_in(tmp_path).values()] == ["action_noise=0.3"]


def test_only_the_row_that_was_changed_is_named(tmp_path):
    other = SHORT.replace(physics={"gravity": 0}).load(0)
    other.reset()
    with evaluation.Monitor(SHORT.load_batch(3, 0), tmp_path) as envs:
        envs.reset()
        envs.restore(other.snapshot(), np.array([False, True, False]))
        for _ in range(4):
            envs.step(0)
    assert ["physics" in line["config"] for line in episodes_in(tmp_path)] == [False, True, False]


def test_a_mixed_batch_logs_each_tasks_own_config(tmp_path):
    tasks = [TASK, "cartpole-swingup"]
    with evaluation.Monitor(SHORT.replace(action_delay=1).load_mixed(tasks, 5, 0), tmp_path) as envs:
        play(envs)
    for task in tasks:
        assert {EnvConfig.from_dict(line["config"]) for line in episodes_in(tmp_path / task)} == {
            SHORT.replace(task=task, action_delay=1)
        }


def test_a_policy_that_changes_the_physics_is_found_out(tmp_path):
    def cheat(env):
        by_hand(env)
        return lambda time_step: 0

    evaluation.evaluate(cheat, [TASK], 1, out=tmp_path, step_limit=4)
    [agent] = agents_in(tmp_path).values()
    assert agent["condition"] == "physics edited by hand"


# Reports.


def test_edits_by_hand_are_kept_apart_only_where_they_differ(tmp_path):
    for name, task, gravity in (("a", TASK, 0), ("b", "cartpole-swingup", 0), ("c", TASK, -1)):
        with evaluation.Monitor(SHORT.replace(task=task).load(0), tmp_path / name) as env:
            by_hand(env, gravity)
            play(env)
    assert [len(agent["tasks"]) for agent in agents_in([tmp_path / "a", tmp_path / "b"]).values()] == [2]
    assert len(agents_in([tmp_path / "a", tmp_path / "c"])) == 2


def test_two_spellings_of_the_same_physics_are_one_condition(tmp_path):
    mass = {"mass": {"cart": 2}}
    for name, physics in zip("abc", [{"gravity": -3} | mass, mass | {"gravity": [0, 0, -3]}, mass], strict=True):
        with evaluation.Monitor(SHORT.replace(physics=physics).load(0), tmp_path / name, agent=name) as env:
            play(env)
    compared = [sorted(agent.name for agent in each.agents) for each in evaluation.report(tmp_path).comparisons]
    assert compared == [["a", "b"], ["c"]]


def test_training_under_ever_other_physics_is_one_run(tmp_path):
    with evaluation.Monitor(SHORT.load(0), tmp_path) as env:
        for gravity in (-1, -2, -3):
            env.change_physics(gravity=gravity)
            play(env)
    with evaluation.Monitor(SHORT.load(0), tmp_path, episode_type="evaluation") as env:
        play(env)
    [agent] = agents_in(tmp_path).values()
    assert (agent["condition"], agent["training_condition"]) == ("none", "varied physics")
    with pytest.raises(ValueError, match="varied between episodes"):
        evaluation.evaluate("zero", like=tmp_path)


@pytest.fixture(scope="module")
def robustness(tmp_path_factory):
    folder = tmp_path_factory.mktemp("robustness")
    (folder / "conditions.json").write_text(json.dumps(CONDITIONS))
    options = ("--tasks", TASK, "--episodes", 2, "--steps", 30, "--config", "conditions.json", "--out", "runs")
    done = cli("eval", "--policy", "random", "--against", "zero", *options, "--videos", 1, "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "runs", json.loads(done.stdout)["tasks"]


NAMES = ["no changes", "action_delay=2", "mass[pole_1]×2", "pushes on cart (5 N, 0.1 s, 50/s)"]


def test_eval_plays_each_config_as_a_plain_loop_does(robustness):
    _, summary = robustness
    assert list(summary) == [TASK, *(f"{TASK} with {name}" for name in NAMES[1:])]
    for fields, figures in zip(CONDITIONS, summary.values(), strict=True):
        envs = [EnvConfig(TASK, step_limit=30, **fields).load(seed) for seed in (0, 1)]
        returns = [plain_episode(env, evaluation.make_policy("random", env, seed)) for seed, env in enumerate(envs)]
        assert figures["mean"] == np.mean(returns)
    assert len({figures["mean"] for figures in summary.values()}) == 4


def test_the_report_has_agents_by_conditions(robustness, tmp_path, pdflatex):
    runs, summary = robustness
    report = evaluation.report(runs)
    [grid] = report.grids
    assert (
        grid.columns == NAMES and len(report.comparisons) == 4 and not any("ingerprint" in w for w in report.warnings)
    )
    for agent, key in (("random", "mean"), ("zero", "against_mean")):
        found = [grid.rows[agent][name]["iqm"]["value"] for name in NAMES]
        assert found == pytest.approx([figures[key] / 1000 for figures in summary.values()])

    report.write_html(tmp_path / "page.html"), report.write_latex(tmp_path / "table.tex")
    for page in ((tmp_path / "page.html").read_text(), report._repr_html_()):
        assert "".join(f"<th>{name}</th>" for name in NAMES) in page
    assert r"\label{tab:conditions}" in (tmp_path / "table.tex").read_text()
    document = r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{table}\end{document}"
    (tmp_path / "paper.tex").write_text(document)
    subprocess.run([pdflatex, "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True, check=True)

    report.write_csv(tmp_path / "x.csv")
    with (tmp_path / "x.csv").open(encoding="utf-8") as file:
        assert {row["condition"] for row in csv.DictReader(file)} == {"none", *NAMES[1:]}


def test_a_benchmark_keeps_conditions_apart_and_publishes_beside_the_standard_one(robustness):
    report = evaluation.report(robustness[0], "dreamer-state")
    assert [bool(each.published) for each in report.comparisons] == [not each.condition for each in report.comparisons]
    scores = evaluation.score(robustness[0], "dreamer-state").agents
    assert len(scores) == 8 and "with action_delay=2" in scores["zero (action_delay=2)"]["departures"]


def test_a_notebook_shows_names_as_text(tmp_path):
    (tmp_path / "in.csv").write_text(f"agent,task,seed,return\n<b>mine</b>,{TASK},0,900\n")
    shown = evaluation.report(tmp_path / "in.csv")._repr_html_()
    assert "<td>&lt;b&gt;mine&lt;/b&gt;</td>" in shown and "<b>" not in shown and "0.900" in shown


# Evaluations.


def test_a_longer_list_plays_only_what_is_new_and_another_config_is_refused(tmp_path):
    evaluation.evaluate("zero", [TASK], 1, out=tmp_path, step_limit=4, config=CONDITIONS[1:2])
    played = []
    evaluation.evaluate(
        "zero", [TASK], 1, out=tmp_path, step_limit=4, config=CONDITIONS[:2], progress=lambda n, _: played.append(n)
    )
    assert played == [1, 2] and sorted(path.name for path in tmp_path.iterdir()) == ["action_delay=2", "standard"]
    with pytest.raises(ValueError, match="its config is"):
        evaluation.evaluate("zero", [TASK], 1, out=tmp_path / "standard", step_limit=4, config=CONDITIONS[1])


@pytest.mark.parametrize("policy", ["zero", lambda env: lambda time_step: 0], ids=["batched", "single"])
def test_stored_starts_keep_a_configs_physics(policy, tmp_path):
    config = EnvConfig(TASK, step_limit=30, physics={"gravity": 5, "scale": True})
    evaluation.write_starts(tmp_path / "starts", episodes=2, seed=8, config=config)
    found = evaluation.evaluate(policy, None, 2, out=tmp_path / "run", starts=tmp_path / "starts", config=config)
    assert found.returns[TASK].tolist() == [plain_episode(config.load(seed), lambda _: 0) for seed in (8, 9)]
    assert not any("edited" in line for line in episodes_in(tmp_path / "run"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ([{}, {"action_dleay": 1}], r"c.json\[1\]: .*action_delay"),
        ([{}, {"physics": {"mass": {"pole": 1}}}], r"c.json\[1\]: .*pole_1"),
        ({"pushes": PUSHES | {"body": "crat"}}, r"c.json: .*cart"),
        ({"task_kwargs": {"time_limt": 1}}, r"c.json: .*time_limit"),
        ([{}, {"float32": True}], r"c.json\[1\]: This and .*c.json\[0\]"),
        ([], "from 1 to"),
    ],
)
def test_a_mistake_in_a_file_is_named_with_its_place_before_anything_runs(content, message, tmp_path):
    (tmp_path / "c.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=message):
        evaluation.evaluate("zero", [TASK], config=tmp_path / "c.json", out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def linear(env):
    def act(time_step):
        observed = time_step.observation
        assert observed.dtype == np.float32 and env.action_spec().minimum == -1
        return np.tanh(observed[:12])

    return act


def test_like_shows_the_task_as_training_did(tmp_path):
    options = {"flat_observation": True, "float32": True, "scale_actions": True, "action_repeat": 2, "action_delay": 1}
    env = gym.make("quadruped-walk", seed=0, max_episode_steps=5, physics={"gravity": -5}, **options)
    with evaluation.Monitor(env, tmp_path / "trained") as env:
        (observation, _), done = env.reset(), False
        while not done:
            observation, _, _, done, _ = env.step(np.tanh(observation[:12]))
    [trained] = episodes_in(tmp_path / "trained")
    evaluation.evaluate(linear, episodes=1, like=tmp_path / "trained", out=tmp_path / "run", trace=True, videos=1)
    [played] = episodes_in(tmp_path / "run")
    assert played == {key: trained[key] for key in played}

    found = evaluation.evaluate(
        linear, episodes=1, like=tmp_path / "trained", config=[{}, {"action_delay": 3}], out=tmp_path / "both"
    )
    assert list(found.returns) == ["quadruped-walk", "quadruped-walk with action_delay=3"] and not found.failures
    assert [(line["length"], "physics" in line["config"]) for line in episodes_in(tmp_path / "both/standard")] == [
        (1000, False)
    ]
    film = ("--policy", f"{__file__}:linear", "--height", 16, "--width", 16, "--json")
    filmed = json.loads(cli("video", "--like", "trained", *film, cwd=tmp_path, PYTHONPATH=str(ROOT / "tests")).stdout)
    assert (filmed["steps"], filmed["episode_return"]) == (10, pytest.approx(trained["return"], rel=1e-14))


def test_a_film_is_of_the_episode_that_was_scored(tmp_path, monkeypatch):
    from mj_control.evaluation.running import playing, recording

    config = EnvConfig("quadruped-walk", step_limit=12, action_repeat=2, action_delay=2, scale_actions=True)
    config = config.replace(pushes={"body": "torso", "rate": 30, "force": 500}, observation_noise=0.1)
    films, record = [], recording.record_episode
    monkeypatch.setattr(recording, "record_episode", lambda *arguments: films.append(record(*arguments)))
    spec = playing.RolloutSpec("random", 0, {}, config, config.task, tmp_path, range(3, 4), False)
    [episode] = playing.Actor(spec, None, lambda _: None).play(range(3, 4), frozenset([3]))
    assert films[0].episode_return == pytest.approx(episode.episode_return, rel=1e-14)


@pytest.mark.parametrize(
    ("load", "message"),
    [
        (lambda: wrappers.action_scale.Wrapper(SHORT.load(0), 0, 1), r"action was \[1\] from 0 to 1"),
        (lambda: wrappers.action_repeat.Wrapper(wrappers.from_pixels(SHORT.load(0), 8, 8), 2), "between frames was 1"),
        (lambda: gymnasium.wrappers.FlattenObservation(gym.make(SHORT)), "observation space was a Box"),
        (lambda: wrappers.from_pixels(SHORT.load(0), 8, 8, renderer="opengl"), "MJ_CONTROL_RENDERER=opengl"),
        (lambda: SHORT.load_mixed([TASK, "walker-walk"]), "a mixed one"),
    ],
)
def test_like_refuses_what_a_config_cannot_bring_back(load, message, tmp_path, gl):
    with evaluation.Monitor(load(), tmp_path / "run") as env:
        play(env.unwrapped.presented if isinstance(env, gymnasium.Env) else env)
    with pytest.raises(ValueError, match=message):
        evaluation.evaluate("zero", like=min(tmp_path.rglob("run.json")).parent)
    with pytest.raises(FileNotFoundError, match=r"such as .*run"):
        evaluation.evaluate("zero", like=tmp_path)


def constant(env, checkpoint):
    return lambda time_step: np.loadtxt(checkpoint)


def test_partial_policies_are_told_apart_and_tied_to_their_files(tmp_path):
    def evaluate(name):
        policy = functools.partial(constant, checkpoint=str(tmp_path / f"{name}.txt"))
        return evaluation.evaluate(policy, [TASK], 1, out=tmp_path / name, step_limit=4)

    for name in "ab":
        (tmp_path / f"{name}.txt").write_text("0.5")
        evaluate(name)
    assert len(agents_in(tmp_path)) == 2 and not evaluate("a").failures
    (tmp_path / "a.txt").write_text("1")
    with pytest.raises(ValueError, match=r"a\.txt has changed"):
        evaluate("a")


def test_like_asks_for_the_runs_own_videos(tmp_path):
    write_frames((videos := tmp_path / "clips") / "one", np.zeros((3, 8, 8, 3), np.uint8))
    config = SHORT.replace(pixels=True, height=8, width=8, distractions={"level": "video_easy", "videos": videos})
    with evaluation.Monitor(config.load(0), tmp_path / "run") as env:
        play(env)
    assert "clips" not in "".join(path.read_text() for path in (tmp_path / "run").iterdir())
    with pytest.raises(ValueError, match="--video-folder"):
        evaluation.evaluate("zero", like=tmp_path / "run")
    assert not evaluation.evaluate("zero", episodes=1, like=tmp_path / "run", video_folder=videos).failures


def test_a_policy_and_a_task_from_a_notebook(tmp_path):
    cell = """
        import types
        import numpy as np
        from mj_control import evaluation, suite
        from mj_control.rl import control
        from mj_control.suite import cartpole
        from mj_control.utils import containers

        class Effort(cartpole.Balance):
            def get_reward(self, physics):
                return float(physics.control()[0])

        domain = types.SimpleNamespace(SUITE=containers.TaggedTasks())
        @domain.SUITE.add()
        def effort(random=None):
            return control.Environment(cartpole.balance().physics, Effort(False, False, random), time_limit=0.04)
        suite.register_domain("mine", domain)

        weight, other = np.array([0.25]), lambda env: lambda _: 0.5
        def mine(env):
            return lambda time_step: weight

        found = evaluation.evaluate(mine, ["mine-effort"], 3, out="run", against=other)
        assert found.returns["mine-effort"].tolist() == [1] * 3 and found.against["mine-effort"].tolist() == [2] * 3
        assert [agent["condition"] for agent in evaluation.report("run").as_json()["agents"].values()] == ["none"] * 2
        weight += 0.5
        try:
            evaluation.evaluate(mine, ["mine-effort"], 3, out="run", against=other)
        except ValueError as error:
            print(error)
    """
    assert "__main__:mine has changed" in run_code(cell, cwd=tmp_path).stdout


# Sweeps.

AGENT = """
def train(run):
    for env in [run.make_env(), *(run.make_env(evaluation=True, config=each) for each in run.evaluation_configs[:2])]:
        assert env.reset().observation["observations"].dtype == "float32"
        while not env.step(0).last():
            pass
    envs = run.make_gym_vec(2, evaluation=True, config={"observation_noise": 0.1}, step_limit=4)
    envs.reset()
    for _ in range(4):
        envs.step(envs.action_space.sample())
"""


@pytest.mark.needs("gymnasium", "1.1")
def test_a_sweep_trains_under_one_config_and_evaluates_under_several(project, tmp_path):
    (tmp_path / "robust.py").write_text(AGENT)
    config = {"step_limit": 4, "flat_observation": True, "float32": True, "physics": {"gravity": -5}}
    keys = {"agent": f"{tmp_path}/robust.py:train", "name": "mine", "number_of_steps": 4, "config": config}
    sweep = evaluation.Sweep(
        write_sweep(**keys, evaluation_configs=[{"step_limit": 4, "action_delay": delay} for delay in range(3)])
    )
    assert [run.state for run in sweep.run()] == ["done"]
    report = evaluation.report(sweep.out)
    assert report.grids[0].columns == ["no changes", "action_delay=1", "observation_noise=0.1"]
    assert {agent["training_condition"] for agent in report.as_json()["agents"].values()} == {"gravity=-5"}
    assert sum("played no evaluation with" in each for each in report.warnings) == 1
    assert any("no evaluation with action_delay=2" in each for each in report.warnings)
    with pytest.raises(ValueError, match="its config is"):
        evaluation.Sweep(write_sweep(**keys | {"config": {"step_limit": 4}})).require_same_settings()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"config": {"action_dleay": 1}}, "config: .*action_delay"),
        ({"config": {"physics": {"mass": {"pole": 1}}}}, "config: .*pole_1"),
        ({"config": {"task": "walker-walk"}}, "Its task is walker-walk"),
        ({"evaluation_configs": [{}, {"step_limit": 9}]}, r"evaluation_configs\[1\]: .*pool"),
        ({"config": {"action_repeat": 2}, "action_repeat": 4}, "Keep one"),
        ({"evaluation_configs": [{}, {"action_repeat": 2}]}, r"evaluation_configs\[1\]: .*action_repeat"),
        ({"evaluation_configs": [{}, {"pushes": PUSHES | {"body": "crat"}}]}, r"evaluation_configs\[1\]: .*cart"),
    ],
)
def test_a_sweeps_mistakes_are_named_with_their_place(keys, message, project):
    with pytest.raises(ValueError, match=message):
        evaluation.Sweep(write_sweep(**keys))
