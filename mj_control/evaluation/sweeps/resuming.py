"""Where the log of a restarted run goes on: from the checkpoint that its agent declares, or else with a mark."""

from pathlib import Path

from mj_control.evaluation.runs import run_folder
from mj_control.evaluation.runs.training_log import TrainingLog

UNDECLARED = "steps may be uncounted: it was restarted and declared no resume"
AFTER_UNLOGGED = "steps may be uncounted: an earlier attempt logged nothing"

SEEDS = ".seeds.json"
_TRAINED = ".trained.json"


class Resumption:
    """One attempt's start. Until its first step of training, the agent may declare which checkpoint it has loaded.

    Unless it does, the log is kept whole, since the agent may have kept what it learnt anywhere.
    """

    def __init__(self, folder: Path, log: TrainingLog) -> None:
        self._folder, self._log = folder, log
        self._follows_training = bool(log.size) or _has_trained(folder)
        self._earlier_marks = run_folder.marks_of(folder)
        if not self._follows_training and (folder / run_folder.DONE).exists():
            self._earlier_marks.append(AFTER_UNLOGGED)
            run_folder.update_header(folder, marks=self._earlier_marks)
        (folder / run_folder.DONE).unlink(missing_ok=True)
        run_folder.write_json(folder / _TRAINED, {"version": 1, "trained": self._follows_training})

        self._starts_over = self._has_warned = False
        self._opened_at = log.env_steps
        log.before_training = self._begin_training

    @property
    def goes_on(self) -> bool:
        """Whether this attempt adds to the training of earlier ones."""
        return self._follows_training if self._log.resumed_at is None else self._log.resumed_at > 0

    def declare(self, env_steps: int, size: float) -> None:
        """Takes the log to a checkpoint, at which it had at most this size. In mid-run it only ever adds steps."""
        if not self._log.has_trained:
            self._log.resume(env_steps, size)
            self._starts_over = False
        elif (missing := env_steps - self._log.env_steps) > 0:
            self._log.count(missing)
            self._log.skip(missing)

    def declare_start(self) -> None:
        """Is for an agent that has loaded nothing."""
        if not self._log.has_trained:
            self._log.resume(0, 0)
            self._starts_over = True

    def settle(self) -> None:
        """Writes the marks, before the agent does anything that rests on where the log stands."""
        is_undeclared = self._follows_training and self._log.resumed_at is None
        inherited = [] if self._starts_over else self._earlier_marks
        marks = list(dict.fromkeys([*inherited, UNDECLARED] if is_undeclared else inherited))
        if marks != run_folder.marks_of(self._folder):
            run_folder.update_header(self._folder, marks=marks)
        if is_undeclared and not self._has_warned:
            self._has_warned = True
            print(
                f"--- The log goes on from step {self._opened_at:,}, and the run is marked: {UNDECLARED}. Before "
                "training, call run.load_checkpoint(), run.resume(env_steps), or run.resume(0) to start over.",
                flush=True,
            )

    def _begin_training(self) -> None:
        self._log.drop_later_lines()
        self.settle()
        run_folder.write_json(self._folder / _TRAINED, {"version": 1, "trained": True})


def seeds_taken(folder: Path) -> int:
    """Returns how many seeds the earlier attempts' training environments took."""
    return run_folder.read_note(folder / SEEDS, "taken", 0)


def _has_trained(folder: Path) -> bool:
    """Steps count even if no episode has ended. Version 0.1 noted only that an environment was made."""
    return run_folder.read_note(folder / _TRAINED, "trained", seeds_taken(folder) > 0)
