"""Published results, as means by task. Their authors measured them on dm_control."""

import csv
import importlib.resources
from typing import Any

import numpy as np

from mj_control.evaluation.reports.series import normalised
from mj_control.evaluation.scoring.benchmarks import Benchmark

CITATIONS = {
    "dreamerv3": "Hafner, Pasukonis, Ba and Lillicrap (2025). Mastering diverse control tasks through world models. "
    "Nature. Scores of April 2024, from github.com/danijar/dreamerv3.",
    "drq": "Yarats, Kostrikov and Fergus (2021). Image Augmentation Is All You Need: Regularizing Deep Reinforcement "
    "Learning from Pixels. ICLR. Scores from github.com/denisyarats/drq.",
    "drqv2": "Yarats, Fergus, Lazaric and Pinto (2021). Mastering Visual Continuous Control: Improved Data-Augmented "
    "Reinforcement Learning. arXiv:2107.09645. Scores from github.com/facebookresearch/drqv2.",
    "tdmpc2": "Hansen, Su and Wang (2024). TD-MPC2: Scalable, Robust World Models for Continuous Control. ICLR. "
    "Scores from github.com/nicklashansen/tdmpc2.",
}


def published_agents(benchmark: Benchmark, tasks: list[str], observation: str | None) -> dict[str, dict[str, Any]]:
    """Returns the agents that have results on any of these tasks, at the benchmark's budget and observation."""
    if benchmark.distractions or benchmark.training_distractions:  # all were measured without
        return {}
    text = importlib.resources.files(__package__).joinpath("published.csv").read_text(encoding="utf-8")
    agents: dict[str, dict[str, Any]] = {}
    for row in csv.DictReader(text.splitlines()):
        task, mean = row["task"], float(row["mean_return"])
        wanted = task in tasks and int(row["env_steps"]) == benchmark.budget(task)
        if wanted and row["observation"] == observation:
            about = {"agent": row["agent"], "source": row["source"], "citation": CITATIONS[row["source"]]}
            agent = agents.setdefault(f"{row['agent']} [{row['source']}]", {**about, "observation": observation})
            score = float(normalised(task, np.array(mean), benchmark))
            agent.setdefault("tasks", {})[task] = {"seeds": int(row["seeds"]), "mean_return": mean, "score": score}
    for agent in agents.values():
        scores = [figures["score"] for figures in agent["tasks"].values()]
        agent |= {"mean": {"value": float(np.mean(scores))}, "median": {"value": float(np.median(scores))}}
    return dict(sorted(agents.items(), key=lambda item: (-len(item[1]["tasks"]), -item[1]["mean"]["value"])))
