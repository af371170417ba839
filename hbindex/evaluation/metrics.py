"""The tables of ``hbindex.evaluate``, computed from each bond's prediction error.

A bond is a hit in a ball if its error is below the ball's radius. The 1% ball holds 1% of all rotations. A bond without
a prediction is a miss in every ball.
"""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from hbindex.evaluation.outcomes import BondOutcomes
from hbindex.rotations.algebra import BALL_RADII
from hbindex.support.arrays import Array, Floats, Ints

_BOOTSTRAP_SAMPLE_COUNT = 1000
_RADIUS_BY_COLUMN = {"within_0_1": BALL_RADII[0.1], "within_1": BALL_RADII[1.0]}
_MAX_DSSP_ROWS = 10
_CONFIDENCE_BIN_COUNT = 10


def build_accuracy_table(outcomes: BondOutcomes, intervals: bool) -> pa.Table:
    """Build the paper's Table 3 from ``outcomes``: the percentage of bonds within each ball, for each variant.

    With ``intervals``, add 95% confidence intervals from resampling whole chains.
    """
    columns: dict[str, Any] = {"radius": list(BALL_RADII.values()), "volume": list(BALL_RADII)}
    _, chain_indices = np.unique(outcomes.chain_ids, return_inverse=True)
    bond_counts = np.bincount(chain_indices)
    for name, errors in outcomes.get_errors().items():
        hit_counts = np.stack([np.bincount(chain_indices, errors < radius) for radius in BALL_RADII.values()], axis=1)
        columns[name] = (100 * hit_counts.sum(axis=0) / len(errors)).round(2)
        if intervals:
            lower_bounds, upper_bounds = _bootstrap_intervals(hit_counts, bond_counts)
            columns[f"{name}_low"] = lower_bounds
            columns[f"{name}_high"] = upper_bounds
    return pa.table(columns)


def _bootstrap_intervals(hit_counts: Array, bond_counts: Ints) -> Floats:
    """Return the 95% interval of each ball's hit percentage, with shape (2, balls), by resampling chains.

    ``hit_counts`` has shape (chains, balls), and ``bond_counts`` has a value per chain.
    """
    rng = np.random.default_rng(0)
    chain_count = len(bond_counts)
    percentages = []
    for _ in range(_BOOTSTRAP_SAMPLE_COUNT):
        draw_counts = np.bincount(rng.integers(0, chain_count, chain_count), minlength=chain_count)
        percentages.append(100 * (draw_counts @ hit_counts) / (draw_counts @ bond_counts))
    return np.asarray(np.percentile(percentages, [2.5, 97.5], axis=0).round(2))


def build_dssp_table(outcomes: BondOutcomes) -> pa.Table:
    """Build the paper's Table 5 from ``outcomes``: the percentage of bonds in the 1% ball, by DSSP classes.

    There is a row for each of the most frequent combinations of the classes of a bond's four residues.
    """
    counts = Counter(outcomes.dssp.tolist())
    labels = sorted(counts, key=lambda label: (-counts[label], label))[:_MAX_DSSP_ROWS]
    masks = [outcomes.dssp == label for label in labels]
    columns: dict[str, Any] = {"dssp": labels, "bonds": [counts[label] for label in labels]}
    for name, errors in outcomes.get_errors().items():
        columns[name] = [_compute_mean_percent(errors[mask] < BALL_RADII[1.0]) for mask in masks]
    return pa.table(columns)


def build_settings_table(outcomes: BondOutcomes) -> pa.Table:
    """Tabulate how often each value of each pattern parameter gave the best match in ``outcomes``, and its accuracy."""
    rows = []
    for name, table in outcomes.tables.items():
        if "window_size" not in table.column_names:
            continue
        errors = table["error"].to_numpy()
        for parameter in ("window_size", "remote", "twist", "classes"):
            values = table[parameter].to_numpy().astype(float)
            if parameter == "twist":
                values = np.sign(values)  # a positive twist setting always equals the window size
            for value in np.unique(values[~np.isnan(values)]):
                mask = values == value
                row = {
                    "method": name,
                    "parameter": parameter,
                    "value": "window" if parameter == "twist" and value > 0 else str(int(value)),
                    "bonds": int(mask.sum()),
                    "share": _compute_mean_percent(mask),
                }
                for column, radius in _RADIUS_BY_COLUMN.items():
                    row[column] = _compute_mean_percent(errors[mask] < radius)
                rows.append(row)
    return pa.Table.from_pylist(rows)


def build_calibration_table(outcomes: BondOutcomes) -> pa.Table:
    """Tabulate the mean confidence and the hit rate in ``outcomes``: for all bonds, then by decile of confidence."""
    rows = []
    for name, table in outcomes.tables.items():
        if "confidence" not in table.column_names:
            continue
        errors = table["error"].to_numpy()
        confidence = table["confidence"].to_numpy()
        order = np.argsort(confidence, kind="stable")
        deciles = enumerate(np.array_split(order, _CONFIDENCE_BIN_COUNT), start=1)
        for label, bond_indices in [("all", order), *deciles]:
            if not len(bond_indices):
                continue
            row = {
                "method": name,
                "tenth": str(label),
                "bonds": len(bond_indices),
                "confidence": _compute_mean_percent(confidence[bond_indices]),
                "within_1": _compute_mean_percent(errors[bond_indices] < BALL_RADII[1.0]),
            }
            rows.append(row)
    return pa.Table.from_pylist(rows)


def _compute_mean_percent(values: Array) -> float:
    """Return the mean of ``values``, which are booleans or fractions, as a percentage with two decimals."""
    return round(100 * float(values.mean()), 2)
