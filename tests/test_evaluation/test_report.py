"""Reports: their statistics, what they keep apart, and their outputs."""

import base64
import csv
import json

import lxml.etree
import lxml.html
import numpy as np
import pytest
from helpers import cli, write_run

from mj_control import evaluation

TASKS = ["cheetah-run", "finger-spin", "walker-walk"]
RETURNS = np.random.default_rng(0).uniform(0, 1000, (2, 3, 5)).round(-1)  # by agent, task and seed, with some ties


def write_csv(path, rows, header=("agent", "task", "seed", "return")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def two_agents(path, names="ab"):
    return write_csv(path, [(names[a], TASKS[t], seed, value) for (a, t, seed), value in np.ndenumerate(RETURNS)])


def plain_aggregates(scores):
    runs = np.sort(scores, axis=None)
    cut = len(runs) // 4
    return [scores.mean(), np.median(scores.mean(axis=1)), runs[cut:-cut].mean(), 1 - scores.mean()]


def test_the_statistics_equal_plain_numpy(tmp_path):
    found = evaluation.report(two_agents(tmp_path / "in.csv")).as_json()
    agent, (ours, theirs) = found["agents"]["a"], RETURNS / 1000
    draws = np.random.default_rng(1).integers(5, size=(4000, 3, 5))
    resampled = [plain_aggregates(np.take_along_axis(ours, draw, axis=1)) for draw in draws]
    metrics = ("mean", "median", "iqm", "optimality_gap")
    for metric, value, drawn in zip(metrics, plain_aggregates(ours), np.transpose(resampled), strict=True):
        assert agent[metric]["value"] == pytest.approx(value)
        # The median takes few values, so the ends are checked by the share of draws below them, to 3 standard errors.
        for end, share in (("low", 0.025), ("high", 0.975)):
            assert (drawn < agent[metric][end] - 1e-9).mean() < share + 0.009
            assert (drawn < agent[metric][end] + 1e-9).mean() > share - 0.009

    shares = [(ours > threshold).mean() for threshold in found["profile_thresholds"]]
    assert agent["profile"]["value"] == pytest.approx(shares)
    wins = np.mean(np.sign(ours[:, :, None] - theirs[:, None, :]) + 1) / 2
    assert agent["probability_of_improvement"]["b"]["value"] == pytest.approx(wins)
    assert found["agents"]["b"]["probability_of_improvement"]["a"]["value"] == pytest.approx(1 - wins)


def test_the_bootstrap_is_seeded(tmp_path):
    path = two_agents(tmp_path / "in.csv")
    first, again, other = (evaluation.report(path, seed=seed).as_json() for seed in (0, 0, 1))
    assert first == again != other


def test_episodes_are_not_seeds(tmp_path):
    evaluation.evaluate("random", ["cartpole-swingup"], episodes=4, out=tmp_path / "run", step_limit=20, workers=1)
    sheet = write_csv(tmp_path / "in.csv", [("a", "walker-walk", 0, value) for value in (100, 200, 600)])
    found = evaluation.report([tmp_path / "run", sheet]).as_json()
    assert found["agents"]["a"]["iqm"] == {"value": pytest.approx(0.3), "low": None, "high": None}
    assert found["agents"]["random"]["iqm"]["low"] is None
    assert any("One seed gives no interval" in warning for warning in found["warnings"])


def test_budgets_sources_and_observations_are_never_pooled(tmp_path):
    header = ("agent", "source", "observation", "task", "seed", "env_steps", "return")
    rows = [
        ("a", "x", "state", "walker-walk", 0, 100_000, 100),
        ("a", "x", "state", "walker-walk", 0, 500_000, 200),
        ("a", "y", "state", "walker-walk", 0, 500_000, 400),
        ("a", "y", "pixels", "walker-walk", 0, 500_000, 800),
    ]
    path = write_csv(tmp_path / "in.csv", rows, header)

    def means(**options):
        return {
            name: row["mean"]["value"] for name, row in evaluation.report(path, **options).as_json()["agents"].items()
        }

    assert means() == {"a (x, state)": 0.2, "a (y, state)": 0.4, "a (y, pixels)": 0.8}
    assert means(env_steps=100_000) == {"a (x, state)": 0.1}
    assert means(benchmark="dmc-500k") == {"a": 0.8}


def test_different_tasks_and_fingerprints_are_warned_of(tmp_path):
    write_run(tmp_path / "a", "walker-walk", [1], agent="a")
    write_run(tmp_path / "a2", "cheetah-run", [1], agent="a")
    write_run(tmp_path / "b", "walker-walk", [900], agent="b", fingerprint="another")
    found = evaluation.report(tmp_path).as_json()
    assert found["agents"]["b"]["rank"] == 2
    warnings = " ".join(found["warnings"])
    assert "b has 1 of 2" in warnings
    assert "Fingerprints differ" in warnings


def test_what_only_looks_like_another_seed_is_warned_of(tmp_path):
    for name, repeat in (("a", 1), ("b", 2)):
        evaluation.evaluate("zero", ["cartpole-balance"], 1, out=tmp_path / name, step_limit=4, action_repeat=repeat)
    warnings = " ".join(evaluation.report(tmp_path).warnings)
    for part in ("differ in action repeat", "repeat another's seed or policy"):
        assert part in warnings


def test_nearly_equal_budgets_are_compared(tmp_path):
    rows = [(str(steps), "walker-walk", 0, steps / 1000, steps) for steps in (500_000, 496_000, 400_000)]
    path = write_csv(tmp_path / "in.csv", rows, ("agent", "task", "seed", "return", "env_steps"))
    assert [len(comparison.agents) for comparison in evaluation.report(path).comparisons] == [2, 1]


def test_a_name_in_two_spellings_is_warned_of(tmp_path):
    warnings = evaluation.report(two_agents(tmp_path / "in.csv", ["sac", "SAC"])).warnings
    assert warnings == ["These names are nearly the same, and are taken for different agents: 'SAC', 'sac'."]


def test_published_agents_at_the_same_budget_stand_beside(tmp_path):
    path = two_agents(tmp_path / "in.csv")
    early, late = (evaluation.report(path, name).as_json()["published"] for name in ("dmc-100k", "dmc-500k"))
    assert {agent["observation"] for agent in late.values()} == {"pixels"}
    assert "Yarats" in late["DrQ [drq]"]["citation"]
    assert late["DrQ [drq]"]["tasks"]["walker-walk"]["seeds"] == 10
    assert early["DrQ [drq]"]["mean"]["value"] < late["DrQ [drq]"]["mean"]["value"]


def test_published_agents_are_averaged_over_the_tasks_that_were_asked_for(tmp_path):
    found = evaluation.report(two_agents(tmp_path / "in.csv"), "dmc-500k", tasks=["walker_walk"]).as_json()
    agent = found["published"]["DrQ [drq]"]
    assert list(agent["tasks"]) == ["walker-walk"]
    assert agent["mean"]["value"] == pytest.approx(agent["tasks"]["walker-walk"]["mean_return"] / 1000)


def test_names_stay_text_and_the_page_needs_no_other_file(tmp_path):
    names = ["<script>alert(1)</script> $x^$", '=HYPERLINK("x")']
    write_run(tmp_path / "run", "walker-walk", range(0, 500, 50), agent=names[0] + "2")
    (tmp_path / "run/videos").mkdir()
    (tmp_path / "run/videos/<b>.mp4").write_bytes(b"film")
    outputs = "--html", tmp_path / "out.html", "--csv", tmp_path / "out.csv", "--json"
    result = cli("report", two_agents(tmp_path / "in.csv", names), tmp_path / "run", *outputs)
    assert json.loads(result.stdout)["agents"].keys() == {*names, names[0] + "2"}

    page = lxml.html.parse(tmp_path / "out.html")
    assert not page.xpath("//script | //b")
    assert {*names} <= {cell.text_content().strip() for cell in page.xpath("//th")}
    assert all(address.startswith("data:") for address in page.xpath("//@src | //@href"))
    assert "Learning curves" in page.xpath("//h3/text()")
    assert base64.b64decode(page.xpath("//video/@src")[0].partition(",")[2]) == b"film"
    for picture in page.xpath("//img/@src"):
        assert not lxml.etree.fromstring(base64.b64decode(picture.partition(",")[2])).findall(".//{*}script")
    with (tmp_path / "out.csv").open(encoding="utf-8") as file:
        assert "'" + names[1] in {row["agent"] for row in csv.DictReader(file)}


CLEAN = "agent,task,seed,env_steps,return\nsac,walker-walk,0,500000,912.5\nsac,ball_in_cup-catch,1,500000,80.25\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("agent,task,seed,env_steps,return", "Agent,TASK,Seed,Env Steps,Episode Return"),
        "Results for the paper,,,,\n,,,,\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("walker-walk", "Walker_Walk").replace("ball_in_cup", "cup"),
        CLEAN.replace("task", "domain,task").replace("-", ","),
        CLEAN.replace("500000", '"500,000"'),
        CLEAN.replace("500000", "500k"),
    ],
)
def test_a_spreadsheet_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    clean, saved = (evaluation.report(tmp_path / name).as_json() for name in ("clean.csv", "saved.csv"))
    assert saved == clean
    assert clean["agents"]["sac"]["mean"]["value"] == pytest.approx((912.5 + 80.25) / 2000)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("80.25", "#DIV/0!"), "row 3: the return '#DIV/0!' is not a number"),
        (CLEAN.replace("80.25", "nan"), "row 3.*not a number"),
        (CLEAN.replace("walker-walk", "walker-wlak"), "row 2.*walker-walk"),
        (CLEAN.replace("912.5", "912,5"), "row 2: it has more cells"),
        (CLEAN.replace("seed", "run"), "no column 'seed'"),
        ("agent;task;seed;return\na;walker-walk;0;1.000\n", "row 2.*fraction or thousands"),
        (CLEAN.replace("env_steps", "Frames"), "row 1: the column 'Frames'.*--step-column Frames"),
        (CLEAN.partition("\n")[0], "no rows"),
        ("", "no column"),
    ],
)
def test_a_bad_spreadsheet_is_refused_with_its_row_and_the_cause(tmp_path, text, message):
    (tmp_path / "in.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        evaluation.report(tmp_path / "in.csv")
