"""Selecting a predictor by name and options. A method's libraries are imported only when it is selected."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa

from hbindex.models.registry import ModelDirectory
from hbindex.patterns.topology import Topology
from hbindex.prediction.substitution import MatrixName
from hbindex.store.snapshot import Snapshot
from hbindex.support.errors import UsageError

type MethodName = Literal["match", "align", "learned"]
type ScoreName = Literal["windowed", "original"]
# Returns a row per bond: predicted_x, predicted_y and predicted_z, followed by the method's other columns.
type Predictor = Callable[[Topology], pa.Table]

_MIN_GAP_SCORE = -1000  # below this, integer alignment scores could overflow
_METHOD_BY_OPTION = {
    "score": "match",
    "matrix": "align",
    "gap": "align",
    "clustered_only": "align",
    "models": "learned",
}


@dataclass(frozen=True)
class PredictorOptions:
    """A prediction method's ``name``, and the options of ``hbindex.query`` that configure it."""

    name: MethodName = "match"
    score: ScoreName = "windowed"
    matrix: MatrixName = "simple"
    gap: float | None = None
    clustered_only: bool = False
    models: ModelDirectory = None

    def __post_init__(self) -> None:
        if self.gap is not None and not _MIN_GAP_SCORE <= self.gap <= 0:
            raise UsageError(f"`gap=` is a score from {_MIN_GAP_SCORE} to 0, such as -5")

    @property
    def reads_sequence(self) -> bool:
        """Whether the method uses the amino-acid sequence."""
        return self.name != "align"

    def create_predictor(self, snapshot: Snapshot) -> Predictor:
        """Create the predictor that these options select, with its data from ``snapshot``."""
        if self.name == "learned":
            from hbindex.prediction.learned import LearnedPredictor

            return LearnedPredictor.load(self.models, snapshot)
        if self.name == "align":
            from hbindex.prediction.align import AlignPredictor

            return AlignPredictor(snapshot, self.matrix, self.gap, self.clustered_only)
        from hbindex.prediction.match import MatchPredictor

        return MatchPredictor(snapshot, self.score == "windowed")


def reject_unused_options(methods: Collection[PredictorOptions]) -> None:
    """Raise ``UsageError`` if an option is set that none of ``methods`` uses, since it would be silently ignored."""
    selected_names = {method.name for method in methods}
    for option, method_name in _METHOD_BY_OPTION.items():
        default = getattr(PredictorOptions, option)
        if method_name not in selected_names and any(getattr(method, option) != default for method in methods):
            raise UsageError(f'`{option}=` applies only to `method="{method_name}"`')
