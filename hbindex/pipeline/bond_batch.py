"""A batch of chains: the topology that a predictor receives and, separately, the observed geometry of each bond."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pyarrow as pa

from hbindex.geometry.bonds import Bonds
from hbindex.geometry.plddt import get_confident_bond_mask
from hbindex.geometry.rows import MEASURED_BOND_SCHEMA, build_bond_table, build_file_column, compute_signed_length
from hbindex.geometry.torsions import compute_turn_torsions
from hbindex.patterns.motifs import assign_motif_names
from hbindex.patterns.topology import INTERCHAIN_OFFSET, UNKNOWN_TWIST, Topology, build_topology
from hbindex.patterns.topology_file import LabelledTopology
from hbindex.rotations.algebra import compute_rotation_distances, mirror_rotations
from hbindex.structure.chain import Chain
from hbindex.structure.residues import NAMES_BY_LETTER
from hbindex.structure.sequence_identity import TrainingChains
from hbindex.support import arrow
from hbindex.support.arrays import Bools, Floats, Ints
from hbindex.support.files import replace_invalid_utf8

BOND_SCHEMA = pa.schema(
    [*MEASURED_BOND_SCHEMA, ("motif", pa.string()), ("file", pa.string())]
)  # the columns of ``hbindex.bonds``
_ERROR_COLUMN_INDEX = 3  # directly after predicted_x, predicted_y and predicted_z
_ERROR_DECIMALS = 6


@dataclass(frozen=True)
class InputChain:
    """One chain of a batch, and the input that it came from."""

    name: str
    is_selected: bool  # False for a context chain, which is present only because it affects the selected chains
    path: str
    chain: Chain | None = None  # the coordinates; None for a topology


@dataclass(frozen=True)
class BondBatch:
    """Several chains with their hydrogen bonds.

    ``input_chains`` has one item per chain of ``topology``. ``rows`` and ``output_mask`` have one per bond.
    """

    input_chains: list[InputChain]
    topology: Topology  # sequences and bonds without coordinates: all that a predictor receives
    rows: pa.Table  # with the columns of ``hbindex.bonds``
    output_mask: Bools  # False if neither end of the bond is in a selected chain, or a residue's pLDDT is too low

    @classmethod
    def from_bonds(cls, bonds: Bonds, min_plddt: float | None) -> BondBatch:
        """Create a batch from computed ``bonds``. Those with a residue below ``min_plddt`` are masked from output."""
        paths = (structure.path for structure in bonds.structures for _ in structure.all_chains)
        input_chains = [
            InputChain(chain.name, is_selected, path, chain)
            for chain, is_selected, path in zip(bonds.chains, bonds.is_selected.tolist(), paths, strict=True)
        ]
        output_mask = get_confident_bond_mask(bonds, min_plddt) if min_plddt else np.ones(len(bonds.twisted), bool)
        topology = build_topology(bonds)
        motifs = assign_motif_names(
            topology, lambda turns: compute_turn_torsions(bonds.backbone, bonds.pairs.acceptor[turns])
        )
        files = build_file_column(bonds.chains, bonds.backbone.chain_index[bonds.pairs.donor])
        rows = build_bond_table(bonds).append_column("motif", motifs).append_column("file", files)
        return cls(input_chains, topology, rows, output_mask)._restrict_to_selection()

    @classmethod
    def from_topology(cls, labelled_topology: LabelledTopology, entry: str, path: str) -> BondBatch:
        """Create a batch from a topology that was read from ``path``. Columns that need coordinates are NULL."""
        topology = labelled_topology.topology
        chain_names = labelled_topology.names
        bond_count = len(topology.donors)
        columns: dict[str, object] = dict.fromkeys(BOND_SCHEMA.names, [None] * bond_count)
        columns["entry"] = [entry] * bond_count
        columns["model"] = [1] * bond_count
        columns["file"] = [replace_invalid_utf8(path) or None] * bond_count
        for role, chain_column, positions in (
            ("donor", "chain", topology.donors),
            ("acceptor", "acceptor_chain", topology.acceptors),
        ):
            columns[chain_column] = [
                chain_names[chain_index] for chain_index in topology.chain_index[positions].tolist()
            ]
            columns[role] = [str(position + 1) for position in topology.to_chain_positions(positions).tolist()]
            columns[f"{role}_name"] = [NAMES_BY_LETTER[topology.sequence[position]] for position in positions.tolist()]
        columns["length"] = pa.array(
            compute_signed_length(topology.offsets), mask=topology.offsets == INTERCHAIN_OFFSET
        )
        columns["twisted"] = pa.array(topology.twists == 1, mask=topology.twists == UNKNOWN_TWIST)
        columns["motif"] = assign_motif_names(topology)
        input_chains = [
            InputChain(name, is_selected, path)
            for name, is_selected in zip(chain_names, labelled_topology.is_selected, strict=True)
        ]
        rows = pa.table(columns, schema=BOND_SCHEMA)
        return cls(input_chains, topology, rows, np.ones(bond_count, bool))._restrict_to_selection()

    @classmethod
    def from_batches(cls, batches: Sequence[BondBatch]) -> BondBatch:
        """Concatenate ``batches`` into one, in order."""
        return cls(
            [input_chain for batch in batches for input_chain in batch.input_chains],
            Topology.concatenate([batch.topology for batch in batches]),
            pa.concat_tables(batch.rows for batch in batches),
            np.concatenate([batch.output_mask for batch in batches]),
        )

    def _restrict_to_selection(self) -> BondBatch:
        """Mask the bonds with no end in a selected chain, and drop the chains that cannot affect a prediction.

        Those are the chains that no path of bonds connects to a selected chain.
        """
        is_selected = self.get_selection_mask()
        if is_selected.all():
            return self
        topology = self.topology
        donor_chain_indices = self.get_donor_chain_indices()
        has_selected_end = is_selected[donor_chain_indices] | is_selected[topology.chain_index[topology.acceptors]]
        chain_mask = topology.find_connected_chains(is_selected)
        bond_mask = chain_mask[donor_chain_indices]
        return BondBatch(
            list(compress(self.input_chains, chain_mask)),
            topology.select_chains(chain_mask),
            self.rows.filter(bond_mask),
            (self.output_mask & has_selected_end)[bond_mask],
        )

    def exclude_training_chains(self, training_chains: TrainingChains) -> BondBatch:
        """Deselect the chains that are near-copies of ``training_chains`` or have no coordinates.

        The bonds whose donor is in such a chain are masked from output.
        """
        chains = [input_chain.chain for input_chain in self.input_chains]
        is_novel = np.array([chain is not None and chain not in training_chains for chain in chains], bool)
        input_chains = [
            replace(input_chain, is_selected=input_chain.is_selected and is_novel[index])
            for index, input_chain in enumerate(self.input_chains)
        ]
        output_mask = self.output_mask & is_novel[self.get_donor_chain_indices()]
        return BondBatch(input_chains, self.topology, self.rows, output_mask)._restrict_to_selection()

    def to_labelled_topology(self) -> LabelledTopology:
        """Return the topology with each chain's name and whether it is selected, as a topology file holds them."""
        chain_names = [input_chain.name for input_chain in self.input_chains]
        return LabelledTopology(self.topology, chain_names, self.get_selection_mask().tolist())

    def get_selection_mask(self) -> Bools:
        """Return whether each chain is selected, shape (chains,)."""
        return np.array([input_chain.is_selected for input_chain in self.input_chains], bool)

    def get_predictor_topology(self, twist: bool) -> Topology:
        """Return the topology for a predictor. Unless ``twist``, it does not reveal which bonds are twisted."""
        return self.topology if twist else self.topology.mask_twists()

    def get_rotations(self) -> Floats:
        """Return the observed rotation vectors in radians, shape (bonds, 3)."""
        return arrow.read_vectors(self.rows, "observed")

    def get_l_form_rotations(self) -> Floats:
        """Return the observed rotation vectors in radians, shape (bonds, 3), with those of all-D chains mirrored."""
        return mirror_rotations(self.get_rotations(), self.topology.is_mirrored)

    def get_donor_chain_indices(self) -> Ints:
        """Return the index in ``input_chains`` of the chain that has each bond's donor, shape (bonds,)."""
        return np.asarray(self.topology.chain_index[self.topology.donors])

    def filter_output_rows(self, rows: pa.Table) -> pa.Table:
        """Filter ``rows``, which has one row per bond, by ``output_mask``."""
        return rows if self.output_mask.all() else rows.filter(self.output_mask)

    def append_predictions(self, predictions: pa.Table) -> pa.Table:
        """Join the observed rows to ``predictions``, which has one row per bond, as ``hbindex.query`` returns them.

        The columns are the observed ones, the predicted rotation, its ``error`` in radians, the predictor's other
        columns, and ``file``.
        """
        errors = compute_rotation_distances(self.get_rotations(), arrow.read_vectors(predictions, "predicted"))
        predictions = predictions.add_column(
            _ERROR_COLUMN_INDEX, "error", arrow.to_rounded_column(errors, _ERROR_DECIMALS)
        )
        observed = self.rows.drop_columns("file")
        rows = pa.table(observed.columns + predictions.columns, observed.column_names + predictions.column_names)
        return rows.append_column("file", self.rows["file"])
