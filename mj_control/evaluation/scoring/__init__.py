"""Scoring: benchmarks say what counts, run folders are read as logs, and a scorer turns those into numbers."""

from mj_control.evaluation.scoring.scores import Inputs, Scores, as_paths, score, scored

__all__ = ["Inputs", "Scores", "as_paths", "score", "scored"]
