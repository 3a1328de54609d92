"""A task's rewards and observations at stored states.

`reading` notes what a hook reads, `dependence` decides from that whether the states are enough, and `computing` runs
the hooks over them.
"""

from mj_control.batch.relabelling.computing import Relabelled, relabel
from mj_control.batch.relabelling.dependence import NotRelabellableError

__all__ = ["NotRelabellableError", "Relabelled", "relabel"]
