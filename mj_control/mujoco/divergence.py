"""Turning MuJoCo's warnings, which is how it reports a simulation that has diverged, into errors."""

import mujoco
import numpy as np
from absl import logging

from mj_control.rl.control import PhysicsError
from mj_control.utils.arrays import Array

_NO_WARNINGS = np.zeros(mujoco.mjtWarning.mjNWARNING, np.intc).tobytes()


class WarningCheck:
    """A context that raises, or only logs, a PhysicsError if MuJoCo warns of anything within it."""

    def __init__(self, counts: Array, raises: bool = True) -> None:
        self.counts, self._raises = counts, raises

    def __enter__(self) -> None:
        # Watching for a rise would not do: on divergence MuJoCo starts its counters again.
        if self.counts.tobytes() != _NO_WARNINGS:
            self.counts[:] = 0

    def __exit__(self, error_type: object = None, error: object = None, traceback: object = None) -> None:
        if self.counts.tobytes() != _NO_WARNINGS and error is None:
            report(PhysicsError(f"The simulation is invalid: {describe_warnings(self.counts)}"), self._raises)


def report(error: PhysicsError, raises: bool) -> None:
    if raises:
        raise error
    logging.warning("%s", error)


def describe_warnings(counts: Array) -> str:
    """Returns the names of the warnings whose counters are not zero, with advice."""
    names = ", ".join(mujoco.mjtWarning(number).name for number in np.flatnonzero(counts))
    return f"MuJoCo warned of {names}. Look for huge actions, forces or start states, or shorten the time step."
