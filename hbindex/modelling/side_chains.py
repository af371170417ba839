"""The rotamer library applied to chains: listing, scoring and building their side chains."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from hbindex.geometry import torsions
from hbindex.geometry.backbone import Backbone
from hbindex.geometry.chirality import D_FORM, L_FORM, find_chirality
from hbindex.geometry.rows import build_chain_columns, build_file_column
from hbindex.modelling.rotamer_library import (
    CHI_WELLS,
    MAX_CHI_COUNT,
    RotamerEstimate,
    RotamerLibrary,
    classify_rotamers,
    get_mirrored_names,
    get_rotamer_names,
)
from hbindex.modelling.side_chain_atoms import BUILDABLE_LETTERS, build_side_chain_atoms
from hbindex.structure.chain import Chain, HeavyAtoms
from hbindex.structure.residues import NAMES_BY_LETTER, STANDARD_SIDE_CHAIN_NAMES
from hbindex.support import arrow
from hbindex.support.arrays import Floats, Ints, Texts
from hbindex.support.errors import InputError

_CHI_TOLERANCE_DEGREES = 40  # the conventional limit within which a predicted χ angle counts as correct
_BACKBONE_ATOM_NAMES = [b"N", b"CA", b"C", b"O", b"OXT"]
# The PDB's names for the D enantiomers of the standard amino acids.
_D_NAMES = np.array(b"DAL DAR DAS DCY DGL DGN DHI DIL DLE DLY DPN DPR DSG DSN DTH DTR DTY DVA MED".split(), "S8")


def _make_angle_fields(name: str) -> list[tuple[str, pa.DataType]]:
    """Return an Arrow field for each χ angle, named ``name`` and the angle's number."""
    return [(f"{name}{number}", pa.float64()) for number in range(1, MAX_CHI_COUNT + 1)]


LISTING_SCHEMA = pa.schema(
    [
        ("entry", pa.string()),
        ("model", pa.int32()),
        ("chain", pa.string()),
        ("residue", pa.string()),
        ("name", pa.string()),
        ("phi", pa.float64()),
        ("psi", pa.float64()),
        ("rank", pa.int64()),
        ("rotamer", pa.string()),
        ("probability", pa.float64()),
        *_make_angle_fields("chi"),
        *_make_angle_fields("spread"),
        ("observed_rotamer", pa.string()),
        *_make_angle_fields("observed_chi"),
        ("file", pa.string()),
    ]
)
ACCURACY_SCHEMA = pa.schema(
    [
        ("name", pa.string()),
        ("residues", pa.int64()),
        ("backbone_dependent", pa.float64()),
        ("backbone_independent", pa.float64()),
    ]
)


@dataclass(frozen=True)
class ResidueTorsions:
    """The types and torsion angles of the residues of several chains. Each array has one row per residue."""

    chains: Sequence[Chain]
    backbone: Backbone
    letters: Texts  # X for a modified residue, which the library does not describe
    names: Texts  # such as LEU
    phi_psi: Floats  # (residues, 2) degrees; NaN where undefined
    chi: Floats  # (residues, 4) degrees; NaN where undefined
    signs: Ints  # -1 for a D residue and else 1: the factor that converts its torsions to its L enantiomer's

    @classmethod
    def from_chains(cls, chains: Sequence[Chain]) -> ResidueTorsions:
        """Measure the torsions and chirality of every residue in ``chains``."""
        backbone = Backbone.from_chains([chains])
        names = np.concatenate([chain.residue_names for chain in chains])
        letters = np.array(list("".join(chain.sequence for chain in chains)))
        letters[~np.isin(names, np.array([*STANDARD_SIDE_CHAIN_NAMES, *_D_NAMES], "S8"))] = "X"
        phi_psi = torsions.compute_backbone_torsions(backbone)[:, :2]
        chi = np.concatenate([torsions.compute_side_chain_torsions(chain) for chain in chains])
        chiralities = np.concatenate([find_chirality(chain) for chain in chains])
        signs = np.where(chiralities == D_FORM, D_FORM, L_FORM)
        return cls(chains, backbone, letters, names, phi_psi, chi, signs)

    def iter_estimates(self, library: RotamerLibrary) -> Iterator[tuple[str, Ints, RotamerEstimate]]:
        """Yield, for each residue type with χ angles, its letter, its residues' indices and their ``library`` estimate.

        A D residue gets the estimate of its L enantiomer.
        """
        phi_psi = self.phi_psi * self.signs[:, None]
        for letter in CHI_WELLS:
            residue_indices = np.flatnonzero(self.letters == letter)
            phi, psi = phi_psi[residue_indices].T
            yield letter, residue_indices, library.estimate_rotamers(letter, phi, psi)


def _build_angle_columns(prefix: str, angles: Floats) -> dict[str, pa.Array]:
    """Build the columns ``prefix``1 to ``prefix``4 from ``angles``, shape (rows, 4 or fewer); the rest are null."""
    padded_angles = np.pad(angles, ((0, 0), (0, MAX_CHI_COUNT - angles.shape[1])), constant_values=np.nan).round(1)
    return {f"{prefix}{index + 1}": arrow.to_float_column(padded_angles[:, index]) for index in range(MAX_CHI_COUNT)}


def _name_rotamers(letter: str, rotamer_indices: Ints, signs: Ints) -> Texts:
    """Return the name of each of ``rotamer_indices``, mirrored where ``signs`` is -1, or None for the index -1."""
    l_names = np.array([*get_rotamer_names(letter), None])
    d_names = np.array([*get_mirrored_names(letter), None])
    return np.where(signs == D_FORM, d_names[rotamer_indices], l_names[rotamer_indices])


def rank_rotamers(letter: str, estimate: RotamerEstimate, top: int | None, signs: Ints) -> pa.Table:
    """List the ``top`` most probable rotamers of each residue in ``estimate``, or all if ``top`` is None.

    The residues are of the type ``letter``. Rows are ordered by residue and then rank, and mirrored where the
    residue's value in ``signs`` is -1.
    """
    top_rotamers = np.argsort(-estimate.probabilities, axis=1, kind="stable")[:, :top]
    residue_indices, ranks = np.indices(top_rotamers.shape).reshape(2, -1)
    rotamer_indices = top_rotamers.ravel()
    columns = {
        "rank": ranks + 1,
        "rotamer": pa.array(_name_rotamers(letter, rotamer_indices, signs[residue_indices]), pa.string()),
        "probability": estimate.probabilities[residue_indices, rotamer_indices].round(4),
    }
    chi_means = estimate.chi_means[residue_indices, rotamer_indices] * signs[residue_indices, None]
    columns |= _build_angle_columns("chi", chi_means)
    columns |= _build_angle_columns("spread", estimate.chi_spreads[residue_indices, rotamer_indices])
    return pa.table(columns)


def list_rotamers(residues: ResidueTorsions, library: RotamerLibrary, top: int) -> pa.Table:
    """List the ``top`` most probable rotamers of each of ``residues``, beside its observed one, in residue order."""
    tables_by_type = []
    residue_indices_by_type = []  # for each row of those tables
    observed_rotamers = np.full(len(residues.letters), None)
    for letter, indices, estimate in residues.iter_estimates(library):
        signs = residues.signs[indices]
        tables_by_type.append(rank_rotamers(letter, estimate, top, signs))
        residue_indices_by_type.append(np.repeat(indices, min(top, len(get_rotamer_names(letter)))))
        observed_indices = classify_rotamers(letter, residues.chi[indices] * signs[:, None])
        observed_rotamers[indices] = _name_rotamers(letter, observed_indices, signs)

    residue_indices = np.concatenate(residue_indices_by_type)
    sort_order = np.argsort(residue_indices, kind="stable")
    residue_indices = residue_indices[sort_order]
    predictions = pa.concat_tables(tables_by_type).take(sort_order)
    chain_indices = residues.backbone.chain_index[residue_indices]
    residue_labels = np.concatenate([chain.format_labels() for chain in residues.chains])
    columns = {
        **build_chain_columns(residues.chains, chain_indices),
        "residue": arrow.to_string_column(residue_labels[residue_indices]),
        "name": arrow.to_string_column(residues.names[residue_indices]),
        "phi": arrow.to_float_column(residues.phi_psi[residue_indices, 0].round(1)),
        "psi": arrow.to_float_column(residues.phi_psi[residue_indices, 1].round(1)),
        **dict(zip(predictions.column_names, predictions.columns, strict=True)),
        "observed_rotamer": pa.array(observed_rotamers[residue_indices], pa.string()),
        **_build_angle_columns("observed_chi", residues.chi[residue_indices]),
        "file": build_file_column(residues.chains, chain_indices),
    }
    return pa.table(columns, LISTING_SCHEMA)


def _select_most_probable_chi(estimate: RotamerEstimate) -> Floats:
    """Return the mean χ angles of each residue's most probable rotamer: shape (residues, χ angles), in degrees."""
    rotamer_indices = estimate.probabilities.argmax(axis=1)
    return np.asarray(estimate.chi_means[np.arange(len(rotamer_indices)), rotamer_indices])


def evaluate_chi1_accuracy(residues: ResidueTorsions, library: RotamerLibrary) -> pa.Table:
    """Compute the percentage of ``residues`` whose χ1 is within 40° of that of the most probable rotamer.

    There is a row for all residues and one for each type, with the result of ``library`` with and without φ and ψ.
    """
    is_correct_by_name = {}  # each of shape (residues, 2): backbone-dependent, then backbone-independent
    for letter, indices, dependent_estimate in residues.iter_estimates(library):
        independent_estimate = library.estimate_rotamers(letter, phi=np.array([np.nan]), psi=np.array([np.nan]))
        observed_chi1 = residues.chi[indices, 0] * residues.signs[indices]
        dependent_errors = _select_most_probable_chi(dependent_estimate)[:, 0] - observed_chi1
        independent_errors = _select_most_probable_chi(independent_estimate)[:, 0] - observed_chi1
        errors = np.stack([dependent_errors, independent_errors], axis=1)[~np.isnan(observed_chi1)]
        is_correct_by_name[NAMES_BY_LETTER[letter]] = np.abs((errors + 180) % 360 - 180) <= _CHI_TOLERANCE_DEGREES
    is_correct_by_name = {"all": np.concatenate(list(is_correct_by_name.values()))} | is_correct_by_name
    if not len(is_correct_by_name["all"]):
        raise InputError("these structures have no side chains to compare with")

    rows = []
    for name, is_correct in is_correct_by_name.items():
        if len(is_correct):
            dependent_percent, independent_percent = (100 * is_correct.mean(axis=0)).round(2).tolist()
            rows.append(
                {
                    "name": name,
                    "residues": len(is_correct),
                    "backbone_dependent": dependent_percent,
                    "backbone_independent": independent_percent,
                }
            )
    return pa.Table.from_pylist(rows, ACCURACY_SCHEMA)


def rebuild_side_chains(residues: ResidueTorsions, library: RotamerLibrary) -> list[Chain]:
    """Return copies of the chains of ``residues`` with each side chain built as its most probable rotamer.

    The backbones are unchanged, and a modified residue keeps all of its atoms.
    """
    chi = np.zeros((len(residues.letters), MAX_CHI_COUNT))
    for letter, indices, estimate in residues.iter_estimates(library):
        chi[indices, : len(CHI_WELLS[letter])] = _select_most_probable_chi(estimate)
    chains = []
    for chain, start in zip(residues.chains, residues.backbone.chain_bounds[:-1], strict=True):
        chain_slice = slice(start, start + len(chain.sequence))
        chains.append(
            _rebuild_chain(chain, residues.letters[chain_slice], chi[chain_slice], residues.signs[chain_slice])
        )
    return chains


def _rebuild_chain(chain: Chain, letters: Texts, chi: Floats, signs: Ints) -> Chain:
    """Return a copy of ``chain`` with side chains built from ``chi``, the χ angles of each residue's L enantiomer.

    ``letters``, ``chi`` and ``signs`` have one row per residue of ``chain``, as in ``ResidueTorsions``.
    """
    original_atoms = chain.get_heavy_atoms()
    is_kept = (letters[original_atoms.residue_index] == "X") | np.isin(original_atoms.name, _BACKBONE_ATOM_NAMES)
    # Each group is the residue indices, names and coordinates of some atoms.
    atom_groups = [(original_atoms.residue_index[is_kept], original_atoms.name[is_kept], original_atoms.xyz[is_kept])]
    residue_names = chain.residue_names.copy()
    has_d_name = np.isin(residue_names, _D_NAMES)
    for letter in BUILDABLE_LETTERS:
        indices = np.flatnonzero(letters == letter)
        residue_names[indices[~has_d_name[indices]]] = NAMES_BY_LETTER[letter]
        # A D residue is inverted through the origin, built as L, and inverted again.
        inversions = signs[indices, None]
        atoms = build_side_chain_atoms(letter, chain.backbone[indices] * inversions[:, None], chi[indices])
        for atom_name, atom_coordinates in atoms.items():
            atom_groups.append((indices, np.full(len(indices), atom_name, "S8"), atom_coordinates * inversions))
    residue_indices, atom_names, coordinates = (np.concatenate(column) for column in zip(*atom_groups, strict=True))
    sort_order = np.argsort(residue_indices, kind="stable")
    heavy_atoms = HeavyAtoms(residue_indices[sort_order], atom_names[sort_order], coordinates[sort_order])
    return replace(chain, residue_names=residue_names, atoms=heavy_atoms)
