"""``Structure``: the protein chains of a file or of arrays, which every API function works on."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from numpy.typing import ArrayLike

from hbindex.structure.assemblies import build_assembly
from hbindex.structure.atoms import ModelChoice, select_models
from hbindex.structure.backbone_arrays import trace_frames
from hbindex.structure.chain import Chain, Header
from hbindex.structure.chain_tracing.model import TracedModel
from hbindex.structure.entry_identity import ChainKey
from hbindex.structure.notes import compose_chain_notes
from hbindex.support.errors import InputError, format_count, format_truncated_list, prefix_errors

_MAX_LISTED_CHAINS = 30  # in an error message


@dataclass(frozen=True)
class Selection:
    """Which parts of a structure to use: by default the backbone of every protein chain of its first model."""

    chains: Collection[str] = ()  # chain names; empty for all
    model: ModelChoice = None
    side_chains: bool = False
    assembly: str | None = None  # the id of a biological assembly to build
    single_chains: bool = False  # as in the paper: ignore bonds between chains, and treat cyclic chains as linear
    contacts: bool = False  # whether to compute tertiary contacts, which need side chains


@dataclass(frozen=True, repr=False, eq=False)
class Structure:
    """Protein chains in memory, which every API function accepts instead of a path.

    Get one from ``hbindex.read`` or ``Structure.from_backbone``. As with a file, a function uses its first model
    unless it is called with ``model=``.

    Attributes:
        chains: Each model's selected chains, model by model. A chain has ``entry``, ``model``, ``name``, ``sequence``,
            ``file`` and the file's ``numbers``; its ``backbone`` is N, CA, C and O in Å, of shape (residues, 4, 3).
        all_chains: The same, plus the context chains: those that are not selected but can bond to selected ones.
        notes: Messages on what was omitted from the input, or repaired in it.

    >>> import hbindex
    >>> structure = hbindex.read(hbindex.example("2sdf"))
    >>> structure
    <Structure 2SDF: 30 models; chain A; 67 residues>
    >>> structure.chains[0].backbone.shape
    (67, 4, 3)
    """

    path: str  # or, for arrays, their name
    file_hash: str | None  # SHA-256 of the file as stored
    header: Header
    all_chains: list[Chain]
    notes: list[str]
    model_count: int  # of the input, also if only its first was read
    matches_file: bool = False  # whether a viewer that opens ``path`` shows these coordinates
    fingerprint_as_read: str | None = None  # set if the user holds the object, and so could change its coordinates
    context_chain_keys: frozenset[ChainKey] = frozenset()  # of the chains in ``all_chains`` that are not selected
    assembly: str | None = None  # the id of the assembly that has been built

    @classmethod
    def from_backbone(
        cls,
        coordinates: ArrayLike,
        sequence: str | Iterable[str],
        *,
        chains: str | Iterable[str] = "A",
        numbers: ArrayLike | None = None,
        box: ArrayLike | None = None,
        name: str = "structure",
    ) -> Structure:
        """Create a structure from arrays, such as a trajectory or a design model's output, by the rules for a file.

        Args:
            coordinates: N, CA, C and O in Å, of shape (residues, 4, 3) or (frames, residues, 4, 3). Frames become
                models 1, 2, …, so pass ``model="all"`` to a function to use them all. NaN is a missing atom. With three
                atoms instead of four, O is placed in the peptide plane.
            sequence: A letter for each residue, or a list of residue names such as ``ALA``.
            chains: One chain id for all residues, or one for each.
            numbers: Each residue's number; by default from 1 in each chain. They give the length of any gap.
            box: The periodic box in Å, if frames are wrapped into one: three lengths; those and three angles in
                degrees; or three vectors as rows. Give one for all frames, or one for each.
            name: The ``entry`` of the rows that come from it.

        >>> import hbindex, numpy as np
        >>> (chain,) = hbindex.read(hbindex.example("2yoi")).chains
        >>> frames = np.stack([chain.backbone, chain.backbone + 5])
        >>> trajectory = hbindex.Structure.from_backbone(frames, chain.sequence, name="run")
        >>> hbindex.bonds(trajectory, model="all")["model"].value_counts().to_pylist()
        [{'values': 1, 'counts': 62}, {'values': 2, 'counts': 62}]
        """
        with prefix_errors(name):
            models = trace_frames(coordinates, sequence, chains, numbers, box, name)
            return cls.from_models(name, None, Header(), models, file_notes=[], model_count=len(models))

    @classmethod
    def from_models(
        cls,
        path: str,
        file_hash: str | None,
        header: Header,
        models: Sequence[TracedModel],
        file_notes: list[str],
        model_count: int,
        noted_chains: Collection[str] = (),
    ) -> Structure:
        """Create a structure from traced ``models``. Raises an ``InputError`` if they have no protein chain.

        Its notes are ``file_notes``, then those on the chains named in ``noted_chains``, or on all if that is empty.
        """
        notes = file_notes + compose_chain_notes(models, noted_chains)
        chains = [chain for model in models for chain in model.chains]
        if not chains:
            raise InputError("; ".join(["no protein chain with N, CA and C atoms", *notes]))
        return cls(path, file_hash, header, chains, notes, model_count)

    @cached_property
    def chains(self) -> list[Chain]:
        """The selected chains of every model."""
        return [chain for chain in self.all_chains if (chain.model, chain.name) not in self.context_chain_keys]

    @property
    def entry(self) -> str:
        """The PDB id in the header, or else the name of the file or the arrays."""
        return self.chains[0].entry

    @property
    def models(self) -> list[int]:
        """The models' numbers."""
        return list(dict.fromkeys(chain.model for chain in self.chains))

    def compute_fingerprint(self) -> str:
        """Return the SHA-256 of the fingerprints of all chains, selected or not."""
        return hashlib.sha256("".join(chain.compute_fingerprint() for chain in self.all_chains).encode()).hexdigest()

    def compute_source_hash(self) -> str:
        """Return ``file_hash`` if there is one and the chains are unchanged since reading, or else the fingerprint."""
        fingerprint = self.compute_fingerprint()
        return self.file_hash if self.file_hash and fingerprint == self.fingerprint_as_read else fingerprint

    def apply_selection(self, selection: Selection) -> Structure:
        """Return a copy with only the models of ``selection``, as its assembly, and with its chains selected."""
        model_numbers = set(select_models(self.models, selection.model))
        notes = list(self.notes)
        structure = replace(self, all_chains=[chain for chain in self.all_chains if chain.model in model_numbers])
        if selection.assembly is not None and selection.assembly != self.assembly:
            structure = structure._expand_to_assembly(selection.assembly)
        if selection.chains:
            available_names = list(dict.fromkeys(chain.name for chain in structure.chains))
            if set(available_names).isdisjoint(selection.chains):
                requested = " or ".join(selection.chains)
                available = format_truncated_list(available_names, _MAX_LISTED_CHAINS)
                raise InputError("; ".join([f"no protein chain {requested}; the file has {available}", *notes]))
            notes += [f"no protein chain {name}" for name in selection.chains if name not in available_names]
            structure = structure.deselect_chains(
                (chain.model, chain.name) for chain in structure.chains if chain.name not in selection.chains
            )
        if selection.model is None and self.model_count > 1:
            notes.append(f"used the first of {self.model_count:,} models (`model=` chooses)")
        return replace(structure, notes=notes, model_count=len(model_numbers))

    def copy_coordinates(self) -> Structure:
        """Return a copy that later changes to this structure's ``backbone`` arrays do not affect."""
        return replace(self, all_chains=[replace(chain, backbone=chain.backbone.copy()) for chain in self.all_chains])

    def deselect_chains(self, chain_keys: Iterable[ChainKey]) -> Structure:
        """Return a copy in which the chains with ``chain_keys`` are in ``all_chains`` but not in ``chains``."""
        return replace(self, context_chain_keys=self.context_chain_keys.union(chain_keys))

    def _expand_to_assembly(self, assembly_id: str) -> Structure:
        """Return the assembly ``assembly_id``. If only some chains are selected, just those stay selected in it."""
        if self.assembly is not None:
            raise InputError(
                f"the structure is already assembly {self.assembly}; read the file again for assembly {assembly_id}"
            )
        copies = build_assembly(self.all_chains, self.header, assembly_id)
        context_keys: set[ChainKey] = set()
        if self.context_chain_keys:
            selected_keys = {(chain.model, chain.name) for chain in self.chains}
            context_keys = {(chain.model, chain.name) for chain in copies} - selected_keys
        if len(context_keys) == len(copies):
            raise InputError(f"assembly {assembly_id} has none of the selected chains")
        return replace(self, all_chains=copies, context_chain_keys=frozenset(context_keys), assembly=assembly_id)

    def __repr__(self) -> str:
        first_model = [chain for chain in self.chains if chain.model == self.chains[0].model]
        chain_names = format_truncated_list([chain.name for chain in first_model])
        residue_count = sum(len(chain.sequence) for chain in first_model)
        summary = (
            f"{format_count(len(self.models), 'model')}; chain {chain_names}; {format_count(residue_count, 'residue')}"
        )
        return f"<Structure {self.entry}: {summary}>"
