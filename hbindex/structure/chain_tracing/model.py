"""Trace the protein chains in one model's atoms, using only atom names and distances."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from hbindex.structure import residues
from hbindex.structure.atoms import BACKBONE_NAMES, C_COLUMN, CA_COLUMN, N_COLUMN, O_COLUMN, Atoms, decode_name
from hbindex.structure.chain import Chain, Header, HeavyAtoms
from hbindex.structure.chain_tracing.linking import find_chains, is_cyclic
from hbindex.structure.chain_tracing.residue_table import BLANK_CHAIN_NAME, ResidueTable, build_residue_table
from hbindex.structure.formats.header import is_experimental
from hbindex.structure.ideal_atoms import place_oxygens
from hbindex.support import limits
from hbindex.support.arrays import Bools, Floats, Ints, compute_cross_products, compute_dot_products
from hbindex.support.errors import InputError, format_count

_UNKNOWN_GAP_STEP = 20  # positions across a break whose length the residue numbers do not show
_MAX_SUBSTITUENT_ANGSTROMS = 1.7  # from N
_MAX_BETA_ANGSTROMS = 2.2  # from CA to CB
_MIN_CHIRAL_VOLUME = 1.0  # Å³ spanned by the vectors from CA to N, C and CB. In an L residue it is 2.5
_MAX_PLDDT = 100
_MAX_PLDDT_RATIO = 1.005  # of the mean over a chain's atoms to the mean over their CA atoms


@dataclass
class TracedModel:
    """A model's protein chains, and the omissions and repairs to report. Counts are keyed by chain name."""

    chains: list[Chain] = field(default_factory=list)
    alpha_serials: list[Ints] = field(default_factory=list)  # the serials of each chain's CA atoms
    omission_reasons: dict[str, str] = field(default_factory=dict)  # for each chain id of which nothing is used
    incomplete_residue_counts: dict[str, int] = field(default_factory=dict)  # residues that lack N, CA or C
    dropped_atom_counts: dict[str, int] = field(default_factory=dict)  # with placeholder or impossible coordinates
    placed_oxygen_counts: dict[str, int] = field(default_factory=dict)
    missing_oxygen_counts: dict[str, int] = field(default_factory=dict)
    hidden_break_counts: dict[str, int] = field(default_factory=dict)  # between consecutively numbered residues
    is_unwrapped: bool = False  # whether atoms were moved across the periodic box
    has_periodic_contacts: bool = False  # whether molecules touch only through a unit cell that may be a periodic box
    ends_in_mid_residue: bool = False


def trace_model(atoms: Atoms, entry: str, model_number: int, header: Header, side_chains: bool) -> TracedModel:
    """Group ``atoms`` into residues and link those into chains, labelled with ``entry`` and ``model_number``.

    The chains keep all heavy atoms if ``side_chains`` is true. A repeated chain id gets the suffix ``#2``, ``#3``, …
    """
    table = build_residue_table(atoms, side_chains)
    linked_chains = find_chains(table)
    model = TracedModel(
        dropped_atom_counts=table.dropped_atom_counts,
        is_unwrapped=table.is_unwrapped,
        has_periodic_contacts=table.has_periodic_contacts,
        ends_in_mid_residue=_ends_in_mid_residue(table, header),
    )
    name_counts = Counter[str]()
    for chain_id, segments in linked_chains:
        name = chain_id or decode_name(table.first_atoms.segment_id[segments[0][0]]).strip() or BLANK_CHAIN_NAME
        name_counts[name] += 1
        if name_counts[name] > 1:
            name += f"#{name_counts[name]}"
        _add_chain(model, table, segments, entry, model_number, name, header, side_chains)
    _record_omissions(table, model)
    return model


def _add_chain(
    model: TracedModel,
    table: ResidueTable,
    segments: list[Ints],
    entry: str,
    model_number: int,
    name: str,
    header: Header,
    side_chains: bool,
) -> None:
    """Add the chain ``name`` and its counts to ``model``. ``segments`` are its linked runs, as rows of ``table``."""
    rows = np.concatenate(segments)
    atoms = table.atoms
    backbone_rows = table.backbone_rows[rows]
    numbers = table.first_atoms.residue_number[rows]

    gap_indices = np.cumsum([len(segment) for segment in segments[:-1]], dtype=np.int64)  # of the next residues
    number_jumps = numbers[gap_indices].astype(np.int64) - numbers[gap_indices - 1]
    position_steps = np.ones(len(rows), np.int64)
    position_steps[0] = 0
    position_steps[gap_indices] = np.where(number_jumps >= 2, number_jumps, _UNKNOWN_GAP_STEP)
    positions = np.cumsum(position_steps)
    if positions[-1] >= limits.MAX_CHAIN_POSITIONS:
        raise InputError(
            f"chain {name} spans {positions[-1] + 1:,} positions, past the limit of {limits.MAX_CHAIN_POSITIONS:,}"
        )
    model.hidden_break_counts[name] = int(np.count_nonzero(number_jumps == 1))

    backbone = atoms.xyz.take(backbone_rows, axis=0)
    lacks_oxygen = backbone_rows[:, O_COLUMN] < 0
    backbone[lacks_oxygen, O_COLUMN] = np.nan
    is_ring = len(segments) == 1 and is_cyclic(backbone[0, N_COLUMN], backbone[-1, C_COLUMN], len(rows))
    is_linked_to_next = np.append(position_steps[1:] == 1, is_ring)
    missing_indices = np.flatnonzero(is_linked_to_next & lacks_oxygen)
    link_count = len(rows) - len(segments)
    if 2 * len(missing_indices) > link_count:  # O atoms are placed only if most are missing
        placed_indices = missing_indices
        place_oxygens(backbone, placed_indices)
        model.placed_oxygen_counts[name] = len(placed_indices)
    else:
        placed_indices = missing_indices[:0]
        model.missing_oxygen_counts[name] = len(missing_indices)

    sequence, has_hydrogen = _classify_residues(table, rows, header)
    insertion_codes = table.first_atoms.insertion_code[rows]
    insertion_codes[insertion_codes <= ord(" ")] = 0
    heavy_atoms = None
    if side_chains:
        heavy_atoms = _insert_oxygens(_extract_heavy_atoms(table, rows), placed_indices, backbone)
    chain = Chain(
        entry=entry,
        model=model_number,
        name=name,
        sequence=sequence,
        residue_names=table.first_atoms.residue_name[rows].view("S8"),
        numbers=numbers,
        insertion_codes=insertion_codes.view("S1"),
        positions=positions,
        backbone=backbone,
        has_hydrogen=has_hydrogen,
        b_factors=atoms.b_factor[backbone_rows[:, CA_COLUMN]],
        has_plddt=not is_experimental(header) and _may_hold_plddt(table, rows),
        all_d=_is_all_d(table, rows, backbone),
        atom_count=int((table.atom_offsets[rows + 1] - table.atom_offsets[rows]).sum()),
        side_chain_checksum=int(table.side_chain_checksums[rows].sum()),
        atoms=heavy_atoms,
    )
    model.chains.append(chain)
    model.alpha_serials.append(atoms.serial[backbone_rows[:, CA_COLUMN]])


def _is_all_d(table: ResidueTable, rows: Ints, backbone: Floats) -> bool:
    """Return whether the chiral residues at ``rows`` are all D: by their CB atoms or, if none has one, by name."""
    beta_rows = table.beta_rows[rows]
    if beta_rows.max() < 0:
        encoded_names = np.unique(table.first_atoms.residue_name[rows]).tolist()
        chiralities = {residues.get_chirality(decode_name(encoded_name)) for encoded_name in encoded_names}
        return chiralities - {""} == {"D"}
    has_beta = beta_rows >= 0
    n, ca, c, _ = backbone[has_beta].transpose(1, 0, 2)
    beta_vectors = table.atoms.xyz.take(beta_rows[has_beta], axis=0) - ca
    is_bonded = compute_dot_products(beta_vectors, beta_vectors) < _MAX_BETA_ANGSTROMS**2
    volumes = compute_dot_products(compute_cross_products(n - ca, c - ca), beta_vectors)[is_bonded]
    return bool((volumes < -_MIN_CHIRAL_VOLUME).any() and not (volumes > _MIN_CHIRAL_VOLUME).any())


def _classify_residues(table: ResidueTable, rows: Ints, header: Header) -> tuple[str, Bools]:
    """Return the sequence of the residues at ``rows`` of ``table``, and whether each has a hydrogen on its N."""
    encoded_names = table.first_atoms.residue_name[rows]
    residue_types = np.unique(encoded_names)
    type_indices = np.searchsorted(residue_types, encoded_names)
    names = [decode_name(residue_type) for residue_type in residue_types.tolist()]
    letters = [residues.get_residue_letter(name, header.parent_names.get(name, "")) for name in names]
    sequence = np.array(letters, "S1")[type_indices].tobytes().decode()

    type_lacks_hydrogen = np.array(list(map(residues.lacks_amide_hydrogen, names, letters, strict=True)))
    has_hydrogen = ~type_lacks_hydrogen[type_indices]
    is_modified_type = np.array([name not in residues.LETTERS_BY_NAME for name in names])
    modified_indices = np.flatnonzero(is_modified_type[type_indices])
    if len(modified_indices):
        atoms = _extract_heavy_atoms(table, rows[modified_indices])
        from_nitrogen = atoms.xyz - table.get_coordinates(rows[modified_indices], N_COLUMN)[atoms.residue_index]
        is_near_nitrogen = compute_dot_products(from_nitrogen, from_nitrogen) < _MAX_SUBSTITUENT_ANGSTROMS**2
        has_hydrogen[modified_indices] &= np.bincount(atoms.residue_index, is_near_nitrogen) <= 2  # N itself and CA
    return sequence, has_hydrogen


def _may_hold_plddt(table: ResidueTable, rows: Ints) -> bool:
    """Return whether the B factor column of the residues at ``rows`` can hold pLDDT values.

    A pLDDT is at most 100, and is constant or decreases from CA outwards, whereas a B factor increases. A PQR file has
    radii there, and is recognised by the negative charges in its occupancy column.
    """
    atom_rows, atom_counts = table.get_atom_rows(rows)
    atoms = table.atoms
    alpha_values = atoms.b_factor[table.backbone_rows[rows, CA_COLUMN]]
    if _is_mask(alpha_values):
        return False
    max_mean = _MAX_PLDDT_RATIO * np.average(alpha_values, weights=atom_counts)
    return bool(
        atoms.b_factor[atom_rows].mean() <= max_mean
        and alpha_values.min() >= 0
        and 0 < alpha_values.max() <= _MAX_PLDDT
        and atoms.occupancy[atom_rows].min() >= 0
    )


def _is_mask(b_factors: Floats) -> bool:
    """Return whether ``b_factors`` only flag residues, as RFdiffusion flags its motif with 1 and the rest with 0."""
    flags = b_factors[b_factors != 0]
    has_zeros = len(flags) < len(b_factors)
    return bool((flags == 1).all() or (has_zeros and (flags == 100).all()))


def _extract_heavy_atoms(table: ResidueTable, rows: Ints) -> HeavyAtoms:
    """Return the atoms of the residues at ``rows`` of ``table``. Their residue indices refer to ``rows``."""
    atom_rows, atom_counts = table.get_atom_rows(rows)
    residue_indices = np.repeat(np.arange(len(rows)), atom_counts)
    names = table.atoms.name[atom_rows].view("S8")
    return HeavyAtoms(residue_indices, names, table.atoms.xyz.take(atom_rows, axis=0))


def _insert_oxygens(atoms: HeavyAtoms, residue_indices: Ints, backbone: Floats) -> HeavyAtoms:
    """Return ``atoms`` with the O atom from ``backbone`` appended to each residue at ``residue_indices``."""
    if not len(residue_indices):
        return atoms
    insertion_rows = np.searchsorted(atoms.residue_index, residue_indices, "right")
    return HeavyAtoms(
        np.insert(atoms.residue_index, insertion_rows, residue_indices),
        np.insert(atoms.name, insertion_rows, b"O"),
        np.insert(atoms.xyz, insertion_rows, backbone[residue_indices, O_COLUMN], axis=0),
    )


def _ends_in_mid_residue(table: ResidueTable, header: Header) -> bool:
    """Return whether the last residue of ``table`` is an amino acid with fewer atoms than any other of its type.

    If it is the only one of its type, it must have fewer atoms than any other residue and than a backbone.
    """
    names = table.first_atoms.residue_name
    last_row = len(names) - 1
    if len(names) < 2 or decode_name(names[last_row]) not in residues.LETTERS_BY_NAME:
        return False
    if table.has_terminal_oxygen(last_row) or _has_trimmed_side_chain(table, last_row, header):
        return False
    atom_counts = np.diff(table.atom_offsets)
    same_type_counts = atom_counts[:-1][names[:-1] == names[last_row]]
    if len(same_type_counts):
        return bool(atom_counts[last_row] < same_type_counts.min())
    return bool(atom_counts[last_row] < min(atom_counts[:-1].min(), len(BACKBONE_NAMES)))


def _has_trimmed_side_chain(table: ResidueTable, row: int, header: Header) -> bool:
    """Return whether residue ``row`` lacks only side-chain atoms: any in an experimental entry, else all past CB."""
    if table.backbone_rows[row].min() < 0:
        return False
    atom_count = table.atom_offsets[row + 1] - table.atom_offsets[row]
    return is_experimental(header) or bool(table.beta_rows[row] >= 0 and atom_count == len(BACKBONE_NAMES) + 1)


def _record_omissions(table: ResidueTable, model: TracedModel) -> None:
    """Record in ``model`` the chains and amino acids of ``table`` that are unused because they lack N, CA or C."""
    rows = np.flatnonzero(~table.is_complete)
    if not len(rows):
        return
    chain_ids = table.first_atoms.chain_id
    protein_chain_ids = set(chain_ids[table.is_complete].tolist())
    type_counts = Counter(zip(chain_ids[rows].tolist(), table.first_atoms.residue_name[rows].tolist(), strict=True))
    incomplete_counts = Counter[str]()
    for (chain_id, encoded_name), count in type_counts.items():
        residue_name = decode_name(encoded_name)
        if residues.is_nucleotide(residue_name) and chain_id not in protein_chain_ids:
            model.omission_reasons[chain_id or BLANK_CHAIN_NAME] = "nucleic acid"
        elif residues.get_residue_letter(residue_name) != "X" or residue_name == "UNK":
            incomplete_counts[chain_id] += count
    for chain_id in sorted(incomplete_counts.keys() - protein_chain_ids):
        residue_count = incomplete_counts.pop(chain_id)
        if table.backbone_rows[chain_ids == chain_id][:, [N_COLUMN, C_COLUMN]].max() < 0:
            reason = "only CA atoms"
        else:
            reason = f"none of its {format_count(residue_count, 'residue')} has N, CA and C"
        model.omission_reasons[chain_id or BLANK_CHAIN_NAME] = reason
    for chain_id, count in incomplete_counts.items():
        model.incomplete_residue_counts[chain_id or BLANK_CHAIN_NAME] = count
