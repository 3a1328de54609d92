"""One reading of task names, wherever they come in."""

import json
import types

import pytest
from helpers import cli, episodes_in, write_sweep

from mj_control import evaluation, gym, suite
from mj_control.suite import cartpole
from mj_control.utils import containers


def add_domain(name, task):
    def factory(random=None):
        return cartpole.balance(random=random)

    factory.__name__, tasks = task, containers.TaggedTasks()
    tasks.add()(factory)
    suite.register_domain(name, types.SimpleNamespace(SUITE=tasks))


@pytest.mark.parametrize(
    "form",
    ["{}-{}", "{}_{}", " {} {} ", "{}{}", "{}/{}", "dmc:{}-{}", "dmc_{}_{}", "dmc-{}-{}", "dmc:dm_control/{}-{}-v0"],
)
@pytest.mark.parametrize("case", [str, str.upper, str.lower])
def test_every_task_is_found_in_every_spelling(form, case):
    assert tuple(suite.parse_task(case(form.format(*task))) for task in suite.ALL_TASKS) == suite.ALL_TASKS


def test_the_cup_has_a_short_name():
    assert suite.canonical_task("cup_catch") == "ball_in_cup-catch"
    assert suite.canonical_domain(" Cup") == "ball_in_cup"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mj_control/walker-wlak-v0", "Did you mean 'walker-walk'"),
        ("walker", "Unknown task 'walker'"),
        ("", "Unknown task ''"),
        ("dmc:manipulation-reach_duplo", "not part of the Control Suite"),
    ],
)
def test_unknown_names_are_refused(name, message):
    with pytest.raises(evaluation.UnknownTaskError, match=message):
        suite.parse_task(name)


def test_a_name_that_fits_two_tasks_is_refused_with_both(registry, tmp_path):
    add_domain("point", "mass_easy")
    assert suite.parse_task("dmc:point-mass_easy") == ("point", "mass_easy")
    assert suite.parse_task("point_mass-easy") == ("point_mass", "easy")
    (tmp_path / "in.csv").write_text("agent,task,seed,return\nsac,point_mass_easy,0,1\n")
    both = "could be 'point-mass_easy' or 'point_mass-easy'"
    for read in (suite.parse_task, gym.make, evaluation.benchmark_spec("benchmarking").task_spec):
        with pytest.raises(suite.AmbiguousTaskError, match=both):
            read("point_mass_easy")
    with pytest.raises(ValueError, match=f"row 2: .*{both}"):
        evaluation.report(tmp_path / "in.csv")


def test_a_users_domain_may_be_named_like_a_prefix_or_a_short_name(registry):
    add_domain("dmc_walker", "walk")
    add_domain("cup", "catch")
    assert suite.parse_task("dmc:dmc_walker-walk") == ("dmc_walker", "walk")
    assert suite.parse_task("cup-catch") == ("cup", "catch")
    assert suite.canonical_domain("cup") == "cup"
    with pytest.raises(suite.AmbiguousTaskError, match="'ball_in_cup' or 'cup'"):
        suite.canonical_domain("CUP")


def test_what_is_stored_and_shown_is_canonical(project, tmp_path):
    found = evaluation.evaluate("zero", ["Cup Catch", "dmc:ball_in_cup-catch"], 1, out=tmp_path / "run", step_limit=2)
    assert (
        list(found.returns) == [episode["task"] for episode in episodes_in(tmp_path / "run")] == ["ball_in_cup-catch"]
    )
    assert gym.make("cup_catch").spec.id == "mj_control/ball_in_cup-catch-v0"
    assert evaluation.Sweep(write_sweep(environment="Cup", task="Catch")).status()[0].task == "ball_in_cup-catch"
    filmed = cli("video", "cup_catch", "--steps", 1, "--height", 32, "--width", 32, "--json")
    assert json.loads(filmed.stdout)["file"] == "ball_in_cup-catch.mp4"


def test_a_monitor_stores_the_canonical_name_unless_its_run_began_with_another(tmp_path):
    def stored_after_opening(folder, task):
        evaluation.Monitor(cartpole.balance(), tmp_path / folder, task=task, resume=True).close()
        return json.loads((tmp_path / folder / "run.json").read_text())["settings"]["task"]

    assert stored_after_opening("own", "My own task") == "My own task"
    assert stored_after_opening("run", "cartpole_balance") == "cartpole-balance"
    assert stored_after_opening("run", "Cartpole Balance") == "cartpole-balance"
    header = tmp_path / "run/run.json"
    header.write_text(header.read_text().replace("cartpole-balance", "cartpole_balance"))
    assert stored_after_opening("run", "cartpole_balance") == "cartpole_balance"
