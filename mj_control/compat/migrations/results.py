"""Classes that the first release's pickles name otherwise."""

from mj_control.evaluation.running.pool import EpisodeFailure
from mj_control.rendering import FrameSpec

Failure, Shot = EpisodeFailure, FrameSpec
