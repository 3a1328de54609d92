"""The report as one web page."""

import base64
from collections.abc import Iterator
from pathlib import Path

import jinja2

import mj_control
from mj_control.evaluation.reports import plots
from mj_control.evaluation.reports.findings import Findings
from mj_control.evaluation.reports.plot_points import plots_of

_MOST_VIDEO_BYTES = 50_000_000
_MOST_COLUMNS = 12  # of the user's agents, in the table by task


def render(report: Findings) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters["base64"] = lambda content: base64.b64encode(content).decode()
    videos, room, unshown = [], _MOST_VIDEO_BYTES, 0
    captions: dict[Path, str] = {}
    for caption, path in _videos(report):  # a run is there once for each of its conditions
        captions.setdefault(path, caption)
    for path, caption in captions.items():
        if (size := path.stat().st_size) > room:
            unshown += 1
        else:
            videos.append((caption, path.read_bytes()))
            room -= size
    return templates.get_template("page.html").render(
        report=report,
        plots=plots,
        plots_of=plots_of,
        most_columns=_MOST_COLUMNS,
        videos=videos,
        unshown_videos=unshown,
        version=mj_control.__version__,
    )


def _videos(report: Findings) -> Iterator[tuple[str, Path]]:
    for agent in (agent for comparison in report.comparisons for agent in comparison.agents):
        for log in (log for runs in agent.series.tasks.values() for log in runs.logs):
            prefix = "" if log.is_training_run else f"{log.task}-seed"
            about = f"{log.task}, seed {log.setting('seed')}, " if log.is_training_run else ""
            for path in sorted(log.folder.glob("videos/*.mp4")):
                if path.name.startswith(prefix):
                    yield f"{agent.name}: {about}{path.stem}", path
