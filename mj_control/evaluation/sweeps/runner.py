"""The main program of one run of a sweep. Its argument is the run's folder."""

import os
import sys
from pathlib import Path

from mj_control.evaluation import user_code
from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.sweeps.jobs import ATTEMPT, Job
from mj_control.evaluation.sweeps.run import Run
from mj_control.utils import files, subprocesses


def carry_out(job: Job) -> None:
    os.chdir(job.working_folder)
    for name in job.imports:
        user_code.import_user_module(name)
    function = user_code.find_function(job.function)
    subprocesses.finish_importing()
    if not (job.has_results() or run_folder.marks_of(job.folder)):  # then its settings are free to change
        (job.folder / run_folder.HEADER).unlink(missing_ok=True)
    run = Run(job.folder, job.settings, job.plan)
    run_folder.update_header(job.folder, function=job.function)
    function(run)
    run.mark_done()


if __name__ == "__main__":
    subprocesses.die_with_parent()
    folder = Path(sys.argv[1])
    own_job = Job(**run_folder.read_note(folder / ATTEMPT, "job") | {"folder": folder})
    try:
        carry_out(own_job)
    except Exception as error:
        if files.as_no_room(error):
            own_job.note_no_room()
        if isinstance(error, files.NoRoomError):  # which names its file, as one from the agent's own code may not
            sys.exit(f"Error: {error}")
        sys.exit(user_code.format_traceback(error))
