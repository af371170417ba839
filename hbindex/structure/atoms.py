"""One model's atoms as flat arrays, which is the representation that every file format is converted to."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import gemmi
import numpy as np

from hbindex.support import limits
from hbindex.support.arrays import Bools, Floats, Ints, Texts
from hbindex.support.errors import InputError, format_truncated_list

type ModelChoice = int | Literal["all"] | None  # a model number, every model, or the first

_MODEL_FIELDS = ("periodic_box", "is_simulated", "may_be_simulated")  # of ``Atoms``; the others have a row per atom
_MAX_FLAT_CHAIN_ID_LENGTH = 7  # characters that ``gemmi.FlatStructure`` can store


def encode_name(name: str) -> int:
    """Pack a ``name`` of up to 8 bytes into a little-endian integer, which compares faster than text."""
    return int.from_bytes(name.encode(), "little")


@lru_cache(maxsize=4096)
def decode_name(encoded_name: int) -> str:
    """Return the name that ``encode_name`` packed into ``encoded_name``."""
    return int(encoded_name).to_bytes(8, "little").rstrip(b"\0").decode("ascii", "replace")


def encode_name_fields(fields: Texts) -> Ints:
    """Strip the padding from the byte strings ``fields``, and pack each as ``encode_name`` does."""
    return np.strings.strip(fields.astype(np.bytes_)).astype("S8").view("<u8")


BACKBONE_NAMES = [encode_name(name) for name in ("N", "CA", "C", "O")]
N_COLUMN, CA_COLUMN, C_COLUMN, O_COLUMN = range(len(BACKBONE_NAMES))  # in arrays with a column per backbone atom


@dataclass
class Atoms:
    """The atoms of one model, with a row per atom. Names and segment ids are integers from ``encode_name``."""

    serial: Ints  # increases in file order
    name: Ints
    altloc: Ints  # character code; 0 for none
    residue_name: Ints
    residue_number: Ints
    insertion_code: Ints  # character code; a space for none
    chain_id: Texts  # str, not bytes
    segment_id: Ints  # PDB columns 73-76
    ter_count: Ints  # TER records before the atom
    is_hetero: Bools
    occupancy: Floats
    b_factor: Floats
    xyz: Floats  # (atoms, 3) Å
    periodic_box: Floats | None = None  # of the whole model: three vectors as rows, in Å
    is_simulated: bool = False  # whether ``periodic_box`` is known to be a simulation's, not a crystal's unit cell
    may_be_simulated: bool = False  # whether it is a P 1 unit cell that is not known to be a crystal's

    @classmethod
    def from_required_columns(
        cls, name: Ints, residue_name: Ints, residue_number: Ints, chain_id: Texts, xyz: Floats
    ) -> Atoms:
        """Create atoms from the columns that every format has, with default values in the others."""
        atom_count = len(name)
        return cls(
            serial=np.arange(atom_count),
            name=name,
            altloc=np.zeros(atom_count, np.int8),
            residue_name=residue_name,
            residue_number=residue_number,
            insertion_code=np.full(atom_count, ord(" "), np.int8),
            chain_id=chain_id,
            segment_id=np.zeros(atom_count, np.uint64),
            ter_count=np.zeros(atom_count, np.int32),
            is_hetero=np.zeros(atom_count, bool),
            occupancy=np.ones(atom_count, np.float32),
            b_factor=np.zeros(atom_count, np.float32),
            xyz=xyz,
        )

    @classmethod
    def from_gemmi(cls, structure: gemmi.Structure) -> Atoms:
        """Copy the atoms of ``structure``, which has one model. Long chain ids are erased from ``structure``."""
        model = structure[0]
        atom_counts = [chain.count_atom_sites() for chain in model]
        check_atom_count(sum(atom_counts))
        chain_ids = np.repeat(np.array([chain.name for chain in model]), atom_counts)
        for chain in model:
            if len(chain.name) > _MAX_FLAT_CHAIN_ID_LENGTH:
                chain.name = ""
                for residue in chain:
                    residue.subchain = ""
                    residue.entity_id = ""
        flat = gemmi.FlatStructure(structure)
        return cls(
            serial=flat.serials.copy(),
            name=flat.atom_names.view("<u8")[:, 0],
            altloc=flat.altlocs.copy(),
            residue_name=flat.residue_names.view("<u8")[:, 0],
            residue_number=flat.resnums.copy(),
            insertion_code=np.maximum(flat.icodes, ord(" ")),
            chain_id=chain_ids,
            segment_id=np.zeros(len(chain_ids), np.uint64),
            ter_count=np.zeros(len(chain_ids), np.int32),
            is_hetero=flat.het_flags == ord("H"),
            occupancy=flat.occ.copy(),
            b_factor=flat.b_iso.copy(),
            xyz=flat.pos.copy(),
        )

    def select_rows(self, rows: Ints) -> Atoms:
        """Return a copy that has only the atoms at ``rows``, in that order."""
        columns = {name: column.take(rows, axis=0) for name, column in vars(self).items() if name not in _MODEL_FIELDS}
        model_fields = {name: getattr(self, name) for name in _MODEL_FIELDS}
        return Atoms(**columns, **model_fields)


def check_atom_count(atom_count: int) -> None:
    """Raise an ``InputError`` if ``atom_count`` exceeds the limit for one model."""
    if atom_count > limits.MAX_MODEL_ATOMS:
        raise InputError(f"{atom_count:,} atoms in one model, past the limit of {limits.MAX_MODEL_ATOMS:,}")


def select_models(model_numbers: list[int], model_choice: ModelChoice) -> list[int]:
    """Return the ``model_numbers`` that ``model_choice`` requests. Raises an ``InputError`` if it is not among them."""
    if model_choice is None:
        return model_numbers[:1]
    if model_choice == "all":
        return model_numbers
    if model_choice not in model_numbers:
        raise InputError(
            f"no model {model_choice}; the file has {format_truncated_list([str(number) for number in model_numbers])}"
        )
    return [model_choice]
