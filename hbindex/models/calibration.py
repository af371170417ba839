"""A network's calibration, which is stored as JSON in the metadata of its ONNX file."""

import json
from dataclasses import dataclass, field, fields

import numpy as np

from hbindex.models.onnx_network import OnnxNetwork
from hbindex.support.arrays import Floats
from hbindex.support.errors import InputError

CALIBRATION_METADATA_KEY = "calibration"

type LogOddsLine = tuple[float, float]  # the slope and intercept of a linear map on log odds
_IDENTITY_LINE = (1.0, 0.0)


@dataclass(frozen=True)
class Calibration:
    """Corrections to a network's raw outputs, fitted on chains that it was not trained on.

    Each field's ``json_key`` is stored in users' model files, so it must not change.

    Attributes:
        confidence: Maps the log odds of a raw confidence to calibrated log odds.
        confidence_without_homologues: The same for bonds whose search found no homologous bond in the snapshot; their
            accuracy is lower.
        p_value_curve: Ascending raw scores and their calibrated p-values, to interpolate on logarithmic axes.
        outlier_fractions: The fraction of outliers in each held-out chain, sorted.
        odds_scale_factors: For the peptide check, the factor on the odds of each type of peptide unit.
    """

    confidence: LogOddsLine = field(default=_IDENTITY_LINE, metadata={"json_key": "confidence"})
    confidence_without_homologues: LogOddsLine = field(default=_IDENTITY_LINE, metadata={"json_key": "unprecedented"})
    p_value_curve: tuple[list[float], list[float]] | None = field(default=None, metadata={"json_key": "p_values"})
    outlier_fractions: list[float] | None = field(default=None, metadata={"json_key": "outlier_shares"})
    odds_scale_factors: list[float] | None = field(default=None, metadata={"json_key": "leniency"})

    @classmethod
    def from_network(cls, network: OnnxNetwork, model_name: str) -> Calibration:
        """Read the calibration from the metadata of ``network``. ``model_name`` is used in the error message."""
        field_names = {item.metadata["json_key"]: item.name for item in fields(cls)}
        try:
            stored = json.loads(network.metadata[CALIBRATION_METADATA_KEY])
            return cls(**{field_names[key]: value for key, value in stored.items()})
        except AttributeError, KeyError, ValueError:
            raise InputError(f"{model_name}.onnx is not a model of {model_name} that `hbindex.train` wrote") from None

    def to_json(self) -> str:
        """Serialise the fields under their stored keys."""
        return json.dumps({item.metadata["json_key"]: getattr(self, item.name) for item in fields(self)})

    def calibrate_p_values(self, raw_scores: Floats) -> Floats:
        """Map positive ``raw_scores`` to p-values along ``p_value_curve``, or return them if there is no curve."""
        if self.p_value_curve is None:
            return raw_scores
        log_scores, log_p_values = np.log(self.p_value_curve)
        return np.asarray(np.exp(np.interp(np.log(raw_scores), log_scores, log_p_values)))
