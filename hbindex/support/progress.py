"""Callbacks through which long jobs report their progress."""

from collections.abc import Callable

type Progress = Callable[[str, float], None]  # the stage's name, and the completed fraction of the whole job


def ignore_progress(stage: str, fraction: float) -> None:
    """Discard a progress report. This is the default ``Progress`` callback."""


def make_stage_reporter(progress: Progress, stage: str, start: float, stop: float) -> Callable[[float], None]:
    """Report to ``progress`` that ``stage`` has begun, and return a callback for the stage's completed fraction.

    The callback maps that fraction onto the range from ``start`` to ``stop`` of the whole job.
    """
    progress(stage, start)
    return lambda fraction: progress(stage, start + fraction * (stop - start))
