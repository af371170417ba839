"""Convert arrays of backbone coordinates to models, by the same steps as a file's atoms.

Nearly all frames of a trajectory have the same peptide bonds and the same missing atoms. The frames are grouped by
those, one frame of each group is traced, and the other frames reuse its chains with their coordinates substituted.
"""

import re
from collections.abc import Iterable, Sized
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from hbindex.structure.atoms import BACKBONE_NAMES, C_COLUMN, CA_COLUMN, N_COLUMN, O_COLUMN, Atoms, check_atom_count
from hbindex.structure.chain import Chain, Header
from hbindex.structure.chain_tracing.linking import MAX_LINK_ANGSTROMS
from hbindex.structure.chain_tracing.model import TracedModel, trace_model
from hbindex.structure.chain_tracing.residue_table import has_equal_coordinates, is_impossible_bond
from hbindex.structure.ideal_atoms import place_oxygens
from hbindex.structure.periodic_box import convert_unit_cell, is_usable_box
from hbindex.structure.residues import NAMES_BY_LETTER, normalise_sequence
from hbindex.support.arrays import Floats, Ints, Texts, compute_dot_products, mark_run_starts
from hbindex.support.errors import InputError, UsageError
from hbindex.support.parallel import map_in_threads, split_into_slices

_MIN_N_CA_ANGSTROMS = 0.5  # the bond is 0.15 long if the coordinates are in nm
_BATCH_RESIDUE_COUNT = 20_000  # over the frames that one thread classifies in one call
_MAX_CHAIN_ID_LENGTH = 8  # a longer string is taken for one id per residue
_ATOM_NAMES = np.array(BACKBONE_NAMES, "<u8")
_ATOMS_PER_RESIDUE = len(BACKBONE_NAMES)


def trace_frames(
    coordinates: ArrayLike,
    sequence: str | Iterable[str],
    chains: str | Iterable[str],
    numbers: ArrayLike | None,
    box: ArrayLike | None,
    name: str,
) -> list[TracedModel]:
    """Return a model for each frame of ``coordinates``. The parameters are those of ``Structure.from_backbone``."""
    frames = _parse_coordinates(coordinates)
    labelled_atoms = _build_labelled_atoms(frames.shape[1], sequence, chains, numbers)
    periodic_boxes = _parse_periodic_boxes(box, len(frames))

    def trace_frame(frame_index: int) -> TracedModel:
        """Build the chains of the frame at ``frame_index``, as one model."""
        xyz = frames[frame_index].reshape(-1, 3)
        atoms = replace(labelled_atoms, xyz=xyz, periodic_box=periodic_boxes[frame_index], is_simulated=True)
        present_atoms = atoms.select_rows(np.flatnonzero(~np.isnan(xyz).any(axis=1)))
        return trace_model(present_atoms, name, frame_index + 1, Header(), side_chains=False)

    models: dict[int, TracedModel] = {}
    for frame_indices in _group_frames(frames):
        for traced_count, frame_index in enumerate(frame_indices, 1):
            model = trace_frame(frame_index)
            models[frame_index] = model
            if traced_count < len(frame_indices) and _is_reusable(model, has_periodic_box=box is not None):
                models |= _reuse_model(model, frames, frame_indices[traced_count:])
                break
    return [models[frame_index] for frame_index in range(len(frames))]


def _group_frames(frames: Floats) -> list[list[int]]:
    """Group the indices of the ``frames`` that have equal keys. A frame without a key is a group by itself."""
    batches = split_into_slices(len(frames), max(_BATCH_RESIDUE_COUNT // frames.shape[1], 1))
    keys: list[bytes | None] = []
    for batch_keys in map_in_threads(lambda batch: _compute_frame_keys(frames[batch]), batches):
        keys += batch_keys
    groups: dict[bytes | int, list[int]] = {}
    for frame_index, key in enumerate(keys):
        groups.setdefault(frame_index if key is None else key, []).append(frame_index)
    return list(groups.values())


def _compute_frame_keys(frames: Floats) -> list[bytes | None]:
    """Return keys that are equal for ``frames`` with the same peptide bonds and the same missing atoms.

    The key is None for a frame that may be wrapped into a periodic box, or may have placeholder coordinates.
    """
    is_missing = np.isnan(frames[..., 0] + frames[..., 1] + frames[..., 2])
    bond_vectors = frames[:, :, 1:] - frames[:, :, :-1]
    link_vectors = np.roll(frames[:, :, N_COLUMN], -1, axis=1) - frames[:, :, C_COLUMN]  # the last closes a ring
    is_linked = compute_dot_products(link_vectors, link_vectors) <= MAX_LINK_ANGSTROMS**2
    keys = np.packbits(np.hstack([is_missing.reshape(len(frames), -1), is_linked]), axis=1)

    has_impossible_bond = is_impossible_bond(compute_dot_products(bond_vectors, bond_vectors)).any(axis=(1, 2))
    has_placeholder = has_equal_coordinates(frames).any(axis=(1, 2))
    irregular_flags = np.asarray(has_impossible_bond | has_placeholder).tolist()
    return [None if is_irregular else key.tobytes() for key, is_irregular in zip(keys, irregular_flags, strict=True)]


def _is_reusable(model: TracedModel, has_periodic_box: bool) -> bool:
    """Return whether the chains of ``model`` are also correct for every other frame with the same key."""
    if model.is_unwrapped:
        return False
    if has_periodic_box and _count_segments(model) > 1:  # each may lie in another periodic image
        return False
    return all((np.diff(serials) > 0).all() for serials in model.alpha_serials)


def _count_segments(model: TracedModel) -> int:
    """Count the runs of linked residues in ``model``."""
    return sum(1 + int(np.count_nonzero(np.diff(chain.positions) != 1)) for chain in model.chains)


def _reuse_model(model: TracedModel, frames: Floats, frame_indices: list[int]) -> dict[int, TracedModel]:
    """Return, for each of ``frame_indices``, the chains of ``model`` with that frame's coordinates."""
    copies_by_chain = [
        _copy_chain_to_frames(chain, serials, frames, frame_indices)
        for chain, serials in zip(model.chains, model.alpha_serials, strict=True)
    ]
    models = {}
    for copy_index, frame_index in enumerate(frame_indices):
        models[frame_index] = TracedModel([copies[copy_index] for copies in copies_by_chain])
    return models


def _copy_chain_to_frames(chain: Chain, alpha_serials: Ints, frames: Floats, frame_indices: list[int]) -> list[Chain]:
    """Copy ``chain`` for each of ``frame_indices``. ``alpha_serials`` are the rows of its CA atoms in a frame."""
    backbones = frames[np.array(frame_indices)[:, None], alpha_serials // _ATOMS_PER_RESIDUE]
    has_placed_oxygen = np.isnan(backbones[0, :, O_COLUMN, 0]) & ~np.isnan(chain.backbone[:, O_COLUMN, 0])
    place_oxygens(backbones, np.flatnonzero(has_placed_oxygen))
    shared_fields = {name: value for name, value in vars(chain).items() if name not in ("model", "backbone")}
    return [
        Chain(**shared_fields, model=frame_index + 1, backbone=backbone)
        for frame_index, backbone in zip(frame_indices, backbones, strict=True)
    ]


def _to_float_array(values: ArrayLike, keyword: str) -> Floats:
    """Convert ``values`` to float64, or raise a ``UsageError`` that names the argument ``keyword``."""
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError, RuntimeError) as error:  # PyTorch raises the last for a tensor with a gradient
        raise UsageError(f"`{keyword}=` takes an array of numbers: {error}") from None


def _check_item_count(items: Sized, residue_count: int, keyword: str) -> None:
    """Raise a ``UsageError`` unless ``items``, the argument ``keyword``, has the length ``residue_count``."""
    if len(items) != residue_count:
        raise UsageError(f"`{keyword}=` has {len(items):,} items, but the coordinates have {residue_count:,} residues")


def _parse_coordinates(coordinates: ArrayLike) -> Floats:
    """Validate ``coordinates``, and return them with the shape (frames, residues, 4, 3). An absent O is NaN."""
    array = _to_float_array(coordinates, "coordinates")
    if array.ndim not in (3, 4) or array.shape[-2:] not in ((4, 3), (3, 3)) or not array.size:
        raise UsageError(
            f"`coordinates=` has the shape (residues, 4, 3) or (frames, residues, 4, 3), not {array.shape}"
        )
    frames = array.reshape(-1, *array.shape[-3:])
    check_atom_count(_ATOMS_PER_RESIDUE * frames.shape[1])
    if frames.shape[2] < _ATOMS_PER_RESIDUE:
        frames = np.pad(frames, ((0, 0), (0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    bond_lengths = np.linalg.norm(frames[0, :, CA_COLUMN] - frames[0, :, N_COLUMN], axis=1)
    bond_lengths = bond_lengths[bond_lengths > 0]
    if len(bond_lengths) and np.median(bond_lengths) < _MIN_N_CA_ANGSTROMS:
        raise InputError("the coordinates seem to be in nm; multiply them, and any box, by 10 to get Å")
    return frames


def _build_labelled_atoms(
    residue_count: int, sequence: str | Iterable[str], chains: str | Iterable[str], numbers: ArrayLike | None
) -> Atoms:
    """Return N, CA, C and O of ``residue_count`` residues, with names, numbers and chain ids but no coordinates."""
    residue_names = _parse_sequence(sequence, residue_count)
    chain_ids = _parse_chain_ids(chains, residue_count)
    residue_numbers = _parse_residue_numbers(numbers, chain_ids)
    return Atoms.from_required_columns(
        name=np.tile(_ATOM_NAMES, residue_count),
        residue_name=np.repeat(np.array(residue_names, "S8").view("<u8"), _ATOMS_PER_RESIDUE),
        residue_number=np.repeat(residue_numbers, _ATOMS_PER_RESIDUE),
        chain_id=np.repeat(np.strings.strip(chain_ids.astype(str)), _ATOMS_PER_RESIDUE),
        xyz=np.zeros((0, 3)),
    )


def _parse_sequence(sequence: str | Iterable[str], residue_count: int) -> list[str]:
    """Return the residue name for each letter or name in ``sequence``, which must have ``residue_count`` items."""
    items = [str(item).strip() for item in sequence] if isinstance(sequence, Iterable) else []
    _check_item_count(items, residue_count, "sequence")
    for item in items:
        if not re.fullmatch(r"[A-Za-z]|[A-Za-z0-9]{2,8}", item):
            raise UsageError(f"`sequence=` takes letters or residue names, not {item!r}")
    return [NAMES_BY_LETTER[normalise_sequence(item)] if len(item) == 1 else item.upper() for item in items]


def _parse_chain_ids(chains: str | Iterable[str], residue_count: int) -> Texts:
    """Return the chain id of each of ``residue_count`` residues. ``chains`` is one id for all, or one for each."""
    is_single_id = not isinstance(chains, Iterable) or (isinstance(chains, str) and len(chains) != residue_count)
    if is_single_id:
        if len(str(chains)) > _MAX_CHAIN_ID_LENGTH:
            _check_item_count(str(chains), residue_count, "chains")
        return np.array([str(chains)] * residue_count)
    chain_ids = list(map(str, chains))
    _check_item_count(chain_ids, residue_count, "chains")
    return np.array(chain_ids)


def _parse_residue_numbers(numbers: ArrayLike | None, chain_ids: Texts) -> Ints:
    """Validate ``numbers``. If it is None, number the residues from 1 in each run of equal ``chain_ids``."""
    if numbers is None:
        indices = np.arange(len(chain_ids))
        chain_starts = np.maximum.accumulate(np.where(mark_run_starts(chain_ids), indices, 0))
        return np.asarray(indices - chain_starts + 1, np.int32)
    values = _to_float_array(numbers, "numbers").ravel()
    _check_item_count(values, len(chain_ids), "numbers")
    is_int32 = (values == np.round(values)) & (np.abs(values) < 1 << 31)
    if not is_int32.all():
        raise UsageError(f"`numbers=` takes 32-bit integers, not {values[~is_int32][0]}")
    return values.astype(np.int32)


def _parse_periodic_boxes(box: ArrayLike | None, frame_count: int) -> list[Floats | None]:
    """Return the three box vectors, as rows in Å, of each of ``frame_count`` frames; None if ``box`` is None."""
    if box is None:
        return [None] * frame_count
    array = _to_float_array(box, "box")
    # Three frames' lengths have the shape of one box's vectors, but vectors always hold a zero or a negative number.
    are_lengths_of_three_frames = array.ndim == 2 and frame_count == 3 and (array > 0).all()
    if array.shape[-2:] == (3, 3) and not are_lengths_of_three_frames:
        boxes = list(array.reshape(-1, 3, 3))
    elif array.ndim in (1, 2) and array.shape[-1] in (3, 6):
        omitted_angles = [90, 90, 90] if array.shape[-1] == 3 else []
        boxes = [convert_unit_cell(*row, *omitted_angles) for row in np.atleast_2d(array).tolist()]
    else:
        boxes = []
    if len(boxes) not in (1, frame_count):
        raise UsageError(f"`box=` has the shape (3,), (6,) or (3, 3), or one such for each frame, not {array.shape}")
    if not all(map(is_usable_box, boxes)):
        raise UsageError("`box=` is too small to hold a protein; is it in Å?")
    return [*boxes] * (frame_count // len(boxes))
