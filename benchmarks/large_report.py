"""Time and memory of a report on a million episodes, and of planning a sweep of 10,000 runs."""

import json
import tempfile
from pathlib import Path

import numpy as np
from timing import in_new_process, print_header, print_machine, print_row

from mj_control import evaluation

TASKS = evaluation.benchmark_spec("dreamer-pixels").tasks
AGENTS, SEEDS, EPISODES = 5, 10, 1000  # on 20 tasks


def write_inputs(folder: Path) -> None:
    """Writes the same noisy learning curves as one CSV file and as run folders."""
    generator, steps = np.random.default_rng(0), np.arange(1, EPISODES + 1) * 1000
    with (folder / "episodes.csv").open("w") as sheet:
        print("agent,task,seed,type,env_steps,return", file=sheet)
        for agent, task, seed in np.ndindex(AGENTS, len(TASKS), SEEDS):
            returns = 800 * np.tanh(steps / generator.uniform(1e5, 4e5 * (agent + 1))) + generator.uniform(
                0, 200, EPISODES
            )
            points = list(zip(steps.tolist(), returns.tolist(), strict=True))
            sheet.writelines(f"agent{agent},{TASKS[task]},{seed},training,{at},{value}\n" for at, value in points)
            write_run(folder / f"runs/{agent}-{task}-{seed}", f"agent{agent}", TASKS[task], seed, points)


def write_run(folder: Path, agent: str, task: str, seed: int, points: list[tuple[int, float]]) -> None:
    folder.mkdir(parents=True)
    settings = {"agent": agent, "task": task, "seed": seed, "observation": "pixels", "action_repeat": 2, "params": {}}
    header = {"format": "mj_control run", "version": 1, "kind": "training", "settings": settings, "started": 0}
    (folder / "run.json").write_text(json.dumps(header | {"fingerprints": {}}))
    common = {"task": task, "seed": seed, "length": 1000, "type": "training"}
    lines = (json.dumps(common | {"return": value, "env_steps": at, "time": at}) + "\n" for at, value in points)
    (folder / "episodes.jsonl").write_text("".join(lines))


def main(folder: Path) -> None:
    write_inputs(folder)
    sweep = {"agent": "builtins:id", "tasks": TASKS, "number_of_runs": 5, "meta_parameters": {"a": list(range(100))}}
    (folder / "sweep.json").write_text(json.dumps(sweep))
    report = "evaluation.report({!r}, 'dreamer-pixels').write_html({!r})"
    cases = {
        "Report with its page, from one CSV file": report.format(f"{folder}/episodes.csv", f"{folder}/a.html"),
        "The same from 1,000 run folders": report.format(f"{folder}/runs", f"{folder}/b.html"),
        "Planning a sweep of 10,000 runs": f"evaluation.Sweep('{folder}/sweep.json', '{folder}/out').status()",
    }
    print_machine()
    print_header("Case", "Seconds", "Peak memory (MB)")
    for name, code in cases.items():
        seconds, peak_bytes = in_new_process(f"from mj_control import evaluation\n{code}")
        print_row(name, f"{seconds:.1f}", f"{peak_bytes / 1e6:.0f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
