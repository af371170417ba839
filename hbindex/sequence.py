"""Secondary structure from sequence, and the statistics behind it."""

from hbindex.api.sequence import evaluate, predict, propensities, turns

__all__ = ["evaluate", "predict", "propensities", "turns"]
