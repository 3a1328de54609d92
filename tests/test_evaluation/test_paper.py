"""What goes into a paper: LaTeX, figures and CSV files, each of which names the departures from the protocol."""

import base64
import csv
import re
import subprocess
from pathlib import Path

import lxml.etree
import lxml.html
import numpy as np
import pytest
from helpers import states, write_run, write_sweep
from typer.testing import CliRunner

from mj_control import evaluation, suite
from mj_control.cli import app
from mj_control.evaluation.reports import plots
from mj_control.evaluation.reports.latex_text import escape
from mj_control.evaluation.reports.plot_points import plots_of
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.sweeps.resuming import UNDECLARED

TASKS = ("ball_in_cup-catch", "walker-walk")
BENCHMARK = "dmc-500k"
MEANS = {"ours": (900, 500), "_base": (300, 600)}
DEPARTURES = [UNDECLARED, "3 of 4 seeds"]
RESTARTED = """
def train(run):
    env = run.make_env()
    env.reset()
    while not env.step([0.0]).last():
        pass
    if not (run.folder / "weights").exists():
        (run.folder / "weights").touch()
        raise RuntimeError("preempted")
"""


def write_results(path, means, tasks=TASKS, steps=(5000, 10000)):
    """Each agent's three seeds end 10 apart, around its mean."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [("agent", "task", "seed", "env_steps", "return")]
            + [
                (name, task, seed, step, (mean + 10 * (seed - 1)) * step / steps[-1])
                for name, by_task in means.items()
                for task, mean in zip(tasks, by_task, strict=False)
                for seed in range(3)
                for step in steps
            ]
        )
    return path


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def latex_of(report, folder):
    report.write_latex(folder / "table.tex")
    return (folder / "table.tex").read_text(encoding="ascii")


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Run folders whose three seeds end 10 apart. On the walker, `_base` has one marked and a fourth cut short."""
    top = tmp_path_factory.mktemp("paper")
    for name, means in MEANS.items():
        for task, mean in zip(TASKS, means, strict=True):
            for seed in range(3):
                last = mean + 10 * (seed - 1)
                write_run(top / f"{name}-{task}-{seed}", task, np.linspace(0, last, 10).tolist(), [last], name)
    run_folder.update_header(top / "_base-walker-walk-1", marks=[UNDECLARED])
    write_run(top / "cut", "walker-walk", [0, 1], agent="_base")
    return top


@pytest.fixture(scope="module")
def report(results):
    return evaluation.report(results)


def test_the_table_has_means_spreads_intervals_and_marks(report, tmp_path):
    text = latex_of(report, tmp_path).replace(r"\,$\pm$\,", "±")
    lines, marks = text.splitlines(), r"\textsuperscript{a,b}"
    assert r"Task & ours & \_base \\" in lines
    assert r"ball\_in\_cup-catch & \textbf{900}±10 & 300±10 \\" in lines
    assert rf"walker-walk & 500±10 & \textbf{{600}}±10{marks} \\" in lines
    assert rf"Optimality gap & \textbf{{0.300}} & 0.550{marks} \\" in lines
    below_mean = lines[lines.index(rf"Mean & \textbf{{0.700}} & 0.450{marks} \\") + 1]
    assert "[{low:.3f}, {high:.3f}]".format(**report.as_json()["agents"]["ours"]["mean"]) in below_mean
    assert rf"\textsuperscript{{a}}\,{UNDECLARED}" in text and r"\textsuperscript{b}\,3 of 4 seeds" in text


def test_ties_share_the_bold_and_leaving_out_a_task_wins_no_aggregate(tmp_path):
    means = {"a": (700.2, 100), "b": (699.9, 50), "picky": (690,)}
    text = latex_of(evaluation.report(write_results(tmp_path / "in.csv", means)), tmp_path)
    assert text.count(r"\textbf{700}") == 2 and r"Tasks covered & 2 & 2 & 1 \\" in text
    assert r"Mean & \textbf{0.400} & 0.375 & 0.690 \\" in text


@pytest.mark.parametrize(
    ("name", "escaped"),
    [
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("50% & #1", r"50\% \& \#1"),
        ("a--b\nc", "a-{}-b c"),
        ("TD(λ) é", r"TD(\ensuremath{\lambda}) \'{e}"),
        ("中", r"\texttt{<U+4E2D>}"),
    ],
)
def test_names_stay_text(name, escaped):
    assert escape(name) == escaped


@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_tables_compile_whatever_the_names(tmp_path, pdflatex, packages):
    names = ["$x^2_{~}\\end{table} %", "a" * 13 + " [b] " + "c" * 13 + " *d", '"<|>`# &', "αβγδεζηθικλμνξπρστυφχψω"]
    names += ["ΓΔΘΛΞΠΣΦΨΩ 中🙂", "àáâãāăȧäåőǎç", "ßæÆøØłŁ±²³µ…—", "_base"]
    means = {name: (100 * place, -5) for place, name in enumerate(names)}
    text = latex_of(evaluation.report(write_results(tmp_path / "in.csv", means)), tmp_path)
    assert text.count(r"\toprule") == 2 and text.count(r"\textbf{700}") == 1 and r"\textbf{300}" not in text
    document = rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}\input{{table}}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document)
    command = [pdflatex, "-interaction=nonstopmode", "-no-shell-escape", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")
    assert "graphicx" not in packages or "Overfull" not in done.stdout


def test_figures_fit_a_column_and_come_with_their_points(report, tmp_path):
    written = report.write_figures(tmp_path)
    kinds = ("aggregates", "profiles", "improvement", "curves")
    expected = {tmp_path / f"{kind}.{extension}" for kind in kinds for extension in ("pdf", "svg", "png", "csv")}
    assert set(written) == set(tmp_path.iterdir()) == expected
    for kind in kinds:
        pdf = (tmp_path / f"{kind}.pdf").read_bytes()
        assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/MediaBox [ 0 0 234 " in pdf
        assert not lxml.etree.parse(tmp_path / f"{kind}.svg").findall(".//{*}text")  # outlines need no font
        assert "; ".join(DEPARTURES) in (tmp_path / f"{kind}.csv").read_text()

    ends = [row for row in rows_of(tmp_path / "curves.csv") if float(row["env_steps"]) == 10000]
    assert {(row["agent"], row["task"]): (float(row["mean_return"]), bool(row["departures"])) for row in ends} == {
        (name, task): (mean, (name, task) == ("_base", "walker-walk"))
        for name, means in MEANS.items()
        for task, mean in zip(TASKS, means, strict=True)
    }
    shares = {(row["agent"], row["threshold"]): float(row["share"]) for row in rows_of(tmp_path / "profiles.csv")}
    assert (shares["ours", "0.8"], shares["_base", "0.8"]) == (0.5, 0)


def test_legends_are_inside_and_mark_who_departs(report):
    for plot in plots_of(report.comparisons[0]).values():
        svg = lxml.etree.fromstring(plots.draw(plot, plots.PHONE, ["svg"])["svg"])
        texts = [element.text.strip() for element in svg.findall(".//{*}text")]
        assert {"ours", "_base†"} <= set(texts) and "; ".join(DEPARTURES) in " ".join(texts)


def test_figures_of_many_tasks_and_budgets_do_not_collide(tmp_path, monkeypatch):
    monkeypatch.setattr(plots, "draw", lambda *_: {})
    tasks = list(map("-".join, suite.BENCHMARKING))[:11]
    many = write_results(tmp_path / "many.csv", {"long": np.full(11, 500)}, tasks)
    few = write_results(tmp_path / "few.csv", {"short": (1, 2)}, steps=(50_000, 100_000))
    evaluation.report([many, few]).write_figures(tmp_path / "figures")
    curves = {path.name: {row["task"] for row in rows_of(path)} for path in tmp_path.glob("figures/*curves*")}
    counts = {name: len(found) for name, found in curves.items()}
    assert counts == {"2-10000-curves-1.csv": 10, "2-10000-curves-2.csv": 1, "1-100000-curves.csv": 2}


def test_the_aggregates_are_in_a_second_file(report, tmp_path):
    for _ in range(2):
        report.write_csv(tmp_path / "out.csv")
    by_task, by_agent = rows_of(tmp_path / "out.csv"), rows_of(tmp_path / "out.aggregates.csv")
    assert ",".join(by_task[0]) == "agent,published,observation,env_steps,task,seeds,mean_return,std,score,departures"
    assert [row["departures"] for row in by_task] == ["", "", "", "; ".join(DEPARTURES)]
    assert [(row["rank"], row["departures"]) for row in by_agent] == [("1", ""), ("2", "; ".join(DEPARTURES))]
    iqm = [float(by_agent[0][column]) for column in ("iqm", "iqm_low", "iqm_high")]
    assert iqm == list(report.as_json()["agents"]["ours"]["iqm"].values())


@pytest.mark.parametrize(("name", "flag", "output"), [("curves", "--figures", ""), ("x.aggregates", "--csv", "x.csv")])
def test_a_file_of_the_users_is_not_replaced_by_one_that_we_name(tmp_path, name, flag, output):
    before = (theirs := write_results(tmp_path / f"{name}.csv", MEANS)).read_bytes()
    done = CliRunner().invoke(app, ["report", str(theirs), flag, str(tmp_path / output)])
    assert "is not from a report" in str(done.exception)
    assert list(tmp_path.iterdir()) == [theirs] and theirs.read_bytes() == before


def test_the_page_names_departures_and_has_plots_for_a_phone(report, tmp_path):
    report.write_html(tmp_path / "page.html")
    page = lxml.html.parse(tmp_path / "page.html")
    marked = [" ".join(cell.text_content().split()) for cell in page.xpath("//*[small[@class='departures']]")]
    assert marked == [f"{figure}† {'; '.join(DEPARTURES)}" for figure in ("_base", "600 ± 10 (3)")]
    narrow = page.xpath("//picture/source[contains(@media, 'max-width')]/@srcset")
    assert len(narrow) == len(page.xpath("//img")) == 4
    for address in narrow:
        svg = base64.b64decode(address.partition(",")[2]).decode()
        scale = 360 / float(lxml.etree.fromstring(svg.encode()).get("viewBox").split()[2])  # 390 px less the margins
        assert min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) * scale >= 11


def test_the_terminal_names_departures_beside_the_figure(results, tmp_path):
    lines = CliRunner().invoke(app, ["report", str(results), "--latex", str(tmp_path / "t.tex")]).stdout.splitlines()
    assert lines[1].endswith("departures") and lines[2].endswith("]") and lines[3].endswith("; ".join(DEPARTURES))
    assert r"\toprule" in (tmp_path / "t.tex").read_text()


@pytest.mark.needs("typer", "0.20")
def test_score_names_departures_and_gives_the_mean_if_runs_are_missing(results, registry):
    groups = {task: [{"seeds": 3, "timesteps": 10_000}] for task in TASKS}
    evaluation.register_benchmark("b", evaluation.LastEpisodes(1), groups)
    folders = [str(path) for path in results.glob("*-[01]")] + [str(path) for path in results.glob("ours*-2")]
    lines = CliRunner().invoke(app, ["score", *folders, "--benchmark", "b"]).stdout.splitlines()
    assert (lines[0], lines[4]) == ("ours: 0.7000 on b", f"_base: 0.2967 on b (2 of 3 seeds; {UNDECLARED})")
    assert [UNDECLARED in line for line in lines[6:8]] == [False, True]
    assert lines[8:] == ["  A missing run scores 0. Without those, the mean is 0.4450."]


@pytest.mark.needs("typer", "0.20")
def test_score_takes_the_step_column(tmp_path):
    path = write_results(tmp_path / "in.csv", {"ours": (900,)}, TASKS[1:], steps=(100_000, 500_000))
    path.write_text(path.read_text().replace("env_steps", "seen"))
    done = CliRunner().invoke(app, ["score", str(path), "--benchmark", BENCHMARK, "--step-column", "seen"])
    assert done.stdout.endswith("the mean is 0.9000.\n")


def test_an_undeclared_resume_is_named_in_every_output(tmp_path, monkeypatch, registry):
    monkeypatch.chdir(tmp_path)
    Path("restarted.py").write_text(RESTARTED)
    sweep = evaluation.Sweep(write_sweep(agent="restarted.py:train", number_of_steps=2000))
    assert [states(sweep) for _ in range(2) if sweep.run()] == [["failed"], ["done"]]
    evaluation.register_benchmark(
        "b", evaluation.LastEpisodes(1), {"cartpole-balance": [{"seeds": 1, "timesteps": 2000}]}
    )
    for command in (["score"], ["report", "--latex", "out/t.tex", "--csv", "out/x.csv"]):
        assert UNDECLARED in CliRunner().invoke(app, [*command, "Results", "--benchmark", "b"]).stdout
    assert rf"\textsuperscript{{a}}\,{UNDECLARED}" in Path("out/t.tex").read_text()
    for name in ("x.csv", "x.aggregates.csv"):
        assert [row["departures"] for row in rows_of(Path("out", name))] == [UNDECLARED]
    found = plots_of(evaluation.report("Results", "b").comparisons[0])
    assert [list(plot.departures().values()) for plot in found.values()] == [[[UNDECLARED]]] * 3


def test_the_terminal_gives_the_same_score_in_both_commands(tmp_path):
    benchmark = evaluation.benchmark_spec(BENCHMARK)
    path = write_results(tmp_path / "in.csv", {"ours": (900,)}, TASKS[1:], steps=(benchmark.budget(TASKS[1]),))
    scored, reported = (
        CliRunner().invoke(app, [command, str(path), "--benchmark", BENCHMARK]).stdout
        for command in ("score", "report")
    )
    row = next(line for line in reported.splitlines() if line.startswith("ours"))
    assert float(scored.split()[1]) > 0 and scored.split()[1] in row.split()
