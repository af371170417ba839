"""A backbone-dependent rotamer library: counts on a 10° grid of φ and ψ, smoothed where they are sparse.

The range of each χ angle is divided into wells, and a rotamer is a choice of one well for every χ of a side chain.
"""

from dataclasses import dataclass
from functools import cache
from itertools import product
from math import prod

import numpy as np
import pyarrow as pa

from hbindex.geometry.torsions import CHI_ATOMS
from hbindex.store.lookups import fetch_rotamer_counts
from hbindex.store.snapshot import Snapshot
from hbindex.structure.residues import STANDARD_SIDE_CHAIN_NAMES
from hbindex.support.arrays import Floats, Ints
from hbindex.support.errors import SnapshotError

MAX_CHI_COUNT = 4
_BIN_WIDTH_DEGREES = 10
_BIN_COUNT = 360 // _BIN_WIDTH_DEGREES  # for each of φ and ψ
# Each kernel's von Mises concentration, and the weight, in residues, of the previous and wider estimate as its prior.
_KERNELS = ((8.0, 10.0), (60.0, 5.0))
_MOMENT_PRIOR_WEIGHT = 5.0  # the same weight, for the means and variances of the χ angles
_ROTAMER_PSEUDOCOUNT = 0.1
_UNSEEN_SPREAD_DEGREES = 15.0  # the standard deviation of each χ in a rotamer with no observations


@dataclass(frozen=True)
class ChiWells:
    """The range of one χ angle, from ``start`` to ``start + period`` degrees, divided into equal, named wells."""

    period: int  # 180 for an end group with twofold symmetry, and otherwise 360
    start: int
    names: tuple[str, ...]

    def compute_centres(self) -> Floats:
        """Compute the angle at the centre of each well, in degrees."""
        return self.start + (np.arange(len(self.names)) + 0.5) * self.period / len(self.names)

    def mirror_name(self, name: str) -> str:
        """Return the name of the well at minus the angle of the well ``name``. Proline's puckers keep their names."""
        opposite = _OPPOSITE_WELLS.get(name)
        return opposite if opposite in self.names else name


_OPPOSITE_WELLS = {"p": "m", "m": "p", "(60)": "(-60)", "(-60)": "(60)", "(90)": "(-90)", "(-90)": "(90)"}
_STAGGERED_WELLS = ChiWells(period=360, start=0, names=("p", "t", "m"))  # near +60°, 180° and -60°
# A planar end group has no staggered wells, so its ranges are named by their centres.
_CARBOXYL_WELLS = ChiWells(period=180, start=-90, names=("(-60)", "(0)", "(60)"))
_PHENYL_WELLS = ChiWells(period=180, start=-45, names=("(0)", "(90)"))
_ASYMMETRIC_PLANAR_WELLS = ChiWells(period=360, start=-135, names=("(-90)", "(0)", "(90)", "(180)"))
_LAST_CHI_WELLS = (
    dict.fromkeys("DE", _CARBOXYL_WELLS)
    | dict.fromkeys("FY", _PHENYL_WELLS)
    | dict.fromkeys("HNQW", _ASYMMETRIC_PLANAR_WELLS)
)
# The wells of each χ angle, by the residue's one-letter name.
CHI_WELLS = {
    letter: [_STAGGERED_WELLS] * (len(atoms.split()) - 1) + [_LAST_CHI_WELLS.get(letter, _STAGGERED_WELLS)]
    for letter, atoms in CHI_ATOMS.items()
}
CHI_WELLS["P"] = [
    ChiWells(period=360, start=-180, names=("exo", "endo")),
    ChiWells(period=360, start=-180, names=("",)),
]


@cache
def get_rotamer_names(letter: str) -> list[str]:
    """Return the names of the rotamers of the residue type ``letter``, such as ``mt``, by rotamer index."""
    return ["".join(well_names) for well_names in product(*(wells.names for wells in CHI_WELLS[letter]))]


def get_mirrored_names(letter: str) -> list[str]:
    """Return ``get_rotamer_names(letter)`` for the D enantiomer, whose χ angles have the opposite signs."""
    names_by_chi = [map(wells.mirror_name, wells.names) for wells in CHI_WELLS[letter]]
    return ["".join(well_names) for well_names in product(*names_by_chi)]


def classify_rotamers(letter: str, chi: Floats) -> Ints:
    """Return the rotamer index for each row of ``chi`` (shape (residues, 4), degrees), or -1 if an angle is missing.

    All rows are residues of the type ``letter``.
    """
    rotamer_indices = np.zeros(len(chi))
    for wells, angles in zip(CHI_WELLS[letter], chi.T, strict=False):
        well_count = len(wells.names)
        well_indices = (angles - wells.start) % wells.period // (wells.period / well_count)
        rotamer_indices = rotamer_indices * well_count + well_indices
    return np.nan_to_num(rotamer_indices, nan=-1).astype(np.int64)


def count_rotamers(snapshot: Snapshot) -> pa.Table:
    """Count the residues of ``snapshot`` by type, rotamer and bin of φ and ψ: the table behind ``RotamerLibrary``."""
    well_rows = []
    for letter, wells_by_chi in CHI_WELLS.items():
        for chi_number, wells in enumerate(wells_by_chi, 1):
            well_rows.append(
                {
                    "letter": letter,
                    "chi": chi_number,
                    "period": wells.period,
                    "start": wells.start,
                    "wells": len(wells.names),
                    "stride": prod(len(later_wells.names) for later_wells in wells_by_chi[chi_number:]),
                }
            )
    counts = fetch_rotamer_counts(snapshot, sorted(STANDARD_SIDE_CHAIN_NAMES), pa.Table.from_pylist(well_rows))
    if not len(counts):
        raise SnapshotError(f"{snapshot.path.name} has no side chains, which a rotamer library needs")
    return counts


@dataclass(frozen=True)
class RotamerEstimate:
    """The rotamer distributions of several residues of one type."""

    probabilities: Floats  # (residues, rotamers)
    chi_means: Floats  # (residues, rotamers, χ angles), degrees
    chi_spreads: Floats  # standard deviations, with the same shape and unit


class RotamerLibrary:
    """Estimates rotamer probabilities and χ angles from φ and ψ, by smoothing the result of ``count_rotamers``."""

    def __init__(self, counts: pa.Table) -> None:
        self._letters = np.array(counts["letter"].to_pylist())
        self._grid_indices = np.stack([counts[name].to_numpy() for name in ("phi_cell", "psi_cell", "rotamer")])
        # The residue count, then sums of each χ's deviation from the centre of its well, then sums of its square.
        chi_numbers = range(1, MAX_CHI_COUNT + 1)
        column_names = ["occurrences"]
        column_names += [f"sum_{number}" for number in chi_numbers]
        column_names += [f"square_{number}" for number in chi_numbers]
        self._sums = np.stack([counts[name].to_numpy() for name in column_names], axis=1)

    def estimate_rotamers(self, letter: str, phi: Floats, psi: Floats) -> RotamerEstimate:
        """Estimate the rotamers of residues of the type ``letter``, with the torsions ``phi`` and ``psi`` in degrees.

        Where one is NaN, the estimate is averaged over that angle. Where both are, it is backbone-independent.
        """
        chi_count = len(CHI_WELLS[letter])
        has_letter = self._letters == letter
        grid_sums = np.zeros((_BIN_COUNT, _BIN_COUNT, len(get_rotamer_names(letter)), self._sums.shape[1]))
        grid_sums[tuple(self._grid_indices[:, has_letter])] = self._sums[has_letter]

        # The backbone-independent estimate is the first prior.
        totals = grid_sums.sum(axis=(0, 1))
        smoothed_counts = totals[:, 0] + _ROTAMER_PSEUDOCOUNT
        probabilities = smoothed_counts / smoothed_counts.sum()
        prior_moments = np.repeat([0, _UNSEEN_SPREAD_DEGREES**2], MAX_CHI_COUNT)
        moments = (totals[:, 1:] + prior_moments) / (totals[:, :1] + 1)

        residue_bins = np.stack([_find_bins(phi), _find_bins(psi)])
        (phi_bins, psi_bins), unique_indices = np.unique(residue_bins, axis=1, return_inverse=True)
        bin_differences = 2 * np.pi / _BIN_COUNT * (np.arange(_BIN_COUNT)[:, None] - np.arange(_BIN_COUNT))  # radians
        for concentration, prior_weight in _KERNELS:
            # The last row, for a missing angle, weights all bins equally.
            kernel = np.vstack([np.exp(concentration * (np.cos(bin_differences) - 1)), np.ones(_BIN_COUNT)])
            psi_smoothed_sums = np.tensordot(kernel, grid_sums, (1, 1))
            local_sums = np.tensordot(kernel, psi_smoothed_sums, (1, 1))[phi_bins, psi_bins]
            counts = local_sums[..., 0]
            probabilities = (counts + prior_weight * probabilities) / (counts.sum(axis=1, keepdims=True) + prior_weight)
            moment_sums = local_sums[..., 1:] + _MOMENT_PRIOR_WEIGHT * moments
            moments = moment_sums / (counts[..., None] + _MOMENT_PRIOR_WEIGHT)

        mean_deviations = moments[..., :chi_count]
        mean_squared_deviations = moments[..., MAX_CHI_COUNT : MAX_CHI_COUNT + chi_count]
        well_centres = np.array(list(product(*(wells.compute_centres() for wells in CHI_WELLS[letter]))))
        chi_means = (well_centres + mean_deviations + 180) % 360 - 180
        chi_spreads = np.sqrt(np.maximum(mean_squared_deviations - mean_deviations**2, 0))
        return RotamerEstimate(probabilities[unique_indices], chi_means[unique_indices], chi_spreads[unique_indices])


def _find_bins(angles: Floats) -> Ints:
    """Return the grid bin of each of ``angles`` (degrees), with bin 0 centred on -180°, or ``_BIN_COUNT`` for NaN."""
    bins = (np.floor(angles / _BIN_WIDTH_DEGREES + 0.5) + _BIN_COUNT // 2) % _BIN_COUNT
    return np.asarray(np.nan_to_num(bins, nan=_BIN_COUNT), int)
