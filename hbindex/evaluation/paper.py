"""Tables 1, 2, 3 and 5 of arXiv 2111.14459, recomputed on the input structures, with the published values."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa

from hbindex.evaluation import metrics
from hbindex.evaluation.outcomes import evaluate_methods
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.prediction.methods import PredictorOptions
from hbindex.prediction.substitution import DEFAULT_GAP_SCORES
from hbindex.rotations.algebra import BALL_RADII
from hbindex.store.snapshot import Snapshot

# By table and column: the percentage of bonds in each ball but the last, which holds all rotations.
_PUBLISHED_ACCURACY = {
    (1, "M1"): (49.56, 66.49, 72.91, 80.65, 85.33, 89.17, 94.49, 97.48, 98.86),
    (1, "M2"): (52.57, 72.59, 79.63, 87.08, 90.97, 93.92, 97.07, 98.61, 99.35),
    (1, "M3"): (52.62, 72.66, 79.71, 87.16, 91.02, 93.94, 97.04, 98.60, 99.36),
    (1, "M4"): (52.66, 72.70, 79.77, 87.30, 91.14, 94.11, 97.24, 98.84, 99.50),
    (2, "gap -1"): (52.84, 72.82, 79.94, 87.37, 91.24, 94.13, 97.15, 98.82, 99.51),
    (2, "gap -5"): (53.52, 73.69, 80.97, 88.43, 92.26, 95.13, 97.64, 99.04, 99.61),
    (2, "gap 0"): (50.27, 69.01, 75.92, 83.31, 87.71, 91.01, 95.17, 97.68, 99.01),
    (3, "original"): (61.10, 80.72, 86.90, 92.87, 95.67, 97.38, 98.89, 99.69, 99.87),
    (3, "windowed"): (62.74, 82.17, 88.14, 93.80, 96.11, 97.62, 98.95, 99.72, 99.90),
    (3, "tertiary"): (53.16, 74.51, 82.01, 89.70, 93.60, 96.16, 98.16, 99.69, 99.95),
}
# Table 5: the percentage of bonds in the 1% ball, by the DSSP classes of their four residues.
_PUBLISHED_ACCURACY_BY_DSSP = {
    "HHHH": 99.83,
    "EEEE": 79.59,
    "HH-H": 99.36,
    "HTHH": 97.84,
    "T--T": 80.74,
    "TTHH": 96.15,
    "T-HH": 88.79,
    "GG-G": 93.45,
    "TS-T": 87.54,
    "H-HH": 91.25,
}


def build_paper_tables(batches: Iterable[BondBatch], snapshot: Snapshot) -> pa.Table:
    """Evaluate the paper's methods on ``batches`` with ``snapshot``, and return a row per cell of its tables."""
    methods = {"tertiary": PredictorOptions()} if snapshot.parameters.tertiary else _list_backbone_methods()
    outcomes = evaluate_methods(batches, snapshot, {name: (method, True) for name, method in methods.items()})
    accuracy_columns = metrics.build_accuracy_table(outcomes, intervals=False).to_pydict()
    rows: list[dict[str, Any]] = []
    for (table, column), percentages in _PUBLISHED_ACCURACY.items():
        if column not in methods:
            continue
        for volume, computed, published in zip(
            BALL_RADII, accuracy_columns[column], (*percentages, 100.0), strict=True
        ):
            rows.append({"table": table, "column": column, "row": f"{volume:g}%", "ours": computed, "paper": published})
    if "original" in methods:  # the paper analyses DSSP classes before it introduces the windowed score
        errors = outcomes.get_errors()["original"]
        for dssp, published in _PUBLISHED_ACCURACY_BY_DSSP.items():
            is_hit = errors[outcomes.dssp == dssp] < BALL_RADII[1.0]
            computed = round(100 * is_hit.mean(), 2) if len(is_hit) else None
            rows.append({"table": 5, "column": "original", "row": dssp, "ours": computed, "paper": published})
    return pa.Table.from_pylist(rows)


def _list_backbone_methods() -> dict[str, PredictorOptions]:
    """Return the paper's methods that use no tertiary contacts, by column name.

    Alignment searches only the clustered length sequences, as the authors did.
    """
    methods: dict[str, PredictorOptions] = {
        name: PredictorOptions("align", matrix=name, clustered_only=True)
        for name in DEFAULT_GAP_SCORES
        if name != "simple"
    }
    methods |= {f"gap {gap}": PredictorOptions("align", gap=gap, clustered_only=True) for gap in (-1, -5, 0)}
    methods |= {
        "original": PredictorOptions("match", score="original"),
        "windowed": PredictorOptions("match", score="windowed"),
    }
    return methods
