"""Read inputs, compute their hydrogen bonds, and group those into batches for a predictor."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from hbindex.geometry.bond_diagnostics import log_missing_bonds
from hbindex.geometry.bonds import Bonds, find_bonds
from hbindex.geometry.plddt import log_low_plddt_bonds
from hbindex.patterns.topology_file import LabelledTopology, from_document, read_topology
from hbindex.pipeline.bond_batch import BondBatch
from hbindex.pipeline.options import InputOptions
from hbindex.sources import archives
from hbindex.sources.inputs import Input, Inputs, Source, expand_inputs, get_input_names, open_sources
from hbindex.sources.naming import InputNamer
from hbindex.sources.reading import create_namer, iter_structures
from hbindex.structure.chain import Chain, Header
from hbindex.structure.formats.detect import get_file_stem
from hbindex.structure.notes import log_placeholder_sequences
from hbindex.structure.structure import Selection, Structure
from hbindex.support.errors import InputError, UsageError, log, prefix_errors
from hbindex.support.parallel import batch_by_size

# In bonds. A large batch amortises the cost of one scan of a snapshot.
SMALL_BATCH_SIZE = 10_000
LARGE_BATCH_SIZE = 100_000
_RESIDUES_PER_BOND_SEARCH = 40_000
_EMPTY_TOPOLOGY = {"sequence": "X", "bonds": [], "contacts": []}  # supplies the columns if no input could be read


def iter_bonds(input_structures: Iterable[Structure], options: InputOptions) -> Iterator[Bonds]:
    """Compute the hydrogen bonds of ``input_structures``, and yield them for several structures at a time."""
    for group in batch_by_size(input_structures, _count_residues, _RESIDUES_PER_BOND_SEARCH):
        bonds = find_bonds(group, lambda _, error: options.on_error(error), options.selection)
        if bonds:
            yield bonds


def iter_input_bonds(inputs: Inputs, options: InputOptions) -> Iterator[Bonds]:
    """Read the structures in ``inputs``, and yield their hydrogen bonds together with their coordinates.

    Bonds below ``options.min_plddt`` are counted in a log message, but are not removed.
    """
    return _iter_source_bonds(open_sources(inputs, options.on_error), options, namer=None)


def iter_bond_batches(
    inputs: Inputs, options: InputOptions, *, allow_topology_files: bool = False, batch_size: int = LARGE_BATCH_SIZE
) -> Iterator[BondBatch]:
    """Read ``inputs`` in order, and yield their chains and bonds in batches of about ``batch_size`` bonds.

    A topology file, which lists bonds without coordinates, is an input error unless ``allow_topology_files``.
    """
    sources = open_sources(inputs, options.on_error)
    if options.selection.contacts:  # tertiary contacts are computed from side chains
        options = replace(options, selection=replace(options.selection, side_chains=True))
    namer = create_namer(sources, options.selection)

    def iter_small_batches() -> Iterator[BondBatch]:
        """Yield batches as the inputs are read, before small ones are joined."""
        for are_topologies, source_group in _group_by_type(sources, allow_topology_files):
            if are_topologies:
                yield from _read_topology_files(source_group, options, namer or InputNamer())
            else:
                for bonds in _iter_source_bonds(source_group, options, namer):
                    yield BondBatch.from_bonds(bonds, options.min_plddt)

    return map(BondBatch.from_batches, batch_by_size(iter_small_batches(), lambda batch: len(batch.rows), batch_size))


def iter_prediction_batches(
    inputs: Inputs | dict[str, Any],
    options: InputOptions,
    *,
    reads_sequence: bool = True,
    batch_size: int = LARGE_BATCH_SIZE,
) -> Iterator[BondBatch]:
    """Yield the batches of ``inputs``, which are structures, topology files or one topology dict.

    There is at least one batch, so that a result has its columns even if every input fails. If the predictor
    ``reads_sequence``, placeholder sequences such as poly-glycine are reported in a log message.
    """
    if isinstance(inputs, dict):
        batches = iter([_convert_topology_document(inputs, options.selection)])
    else:
        batches = iter_bond_batches(inputs, options, allow_topology_files=True, batch_size=batch_size)
    batches = log_placeholder_sequences(batches, lambda batch: batch.topology.get_sequences() if reads_sequence else ())
    yield next(batches, None) or _convert_topology_document(_EMPTY_TOPOLOGY, Selection())
    yield from batches


def read_single_model(input: Input | dict[str, Any], selection: Selection) -> BondBatch:
    """Read one structure or topology as one batch. Raise an error if ``input`` has several files or models."""
    if isinstance(input, dict):
        return _convert_topology_document(input, selection)
    input_name = get_input_names(input)[0]
    if len(expand_inputs(input)) > 1:
        raise UsageError(f"{input_name} holds several files; give one")
    batch = next(iter_bond_batches(input, InputOptions(selection=selection), allow_topology_files=True))
    model_numbers = {input_chain.chain.model for input_chain in batch.input_chains if input_chain.chain}
    if len(model_numbers) > 1:
        raise InputError(f"{input_name} has several models; choose one with `model=`")
    return batch


def compute_isolated_chain_bonds(chain: Chain) -> BondBatch:
    """Compute the hydrogen bonds of ``chain``, ignoring all other chains.

    A cyclic chain keeps its closing peptide bond, which ``single_chains=True`` would remove.
    """
    structure = Structure("", None, Header(), [chain], [], 1)
    (bonds,) = iter_bonds([structure], InputOptions())
    return BondBatch.from_bonds(bonds, None)


def _count_residues(structure: Structure) -> int:
    return sum(len(chain.sequence) for chain in structure.all_chains)


def _iter_source_bonds(sources: Iterable[Source], options: InputOptions, namer: InputNamer | None) -> Iterator[Bonds]:
    """Parse ``sources`` and yield their bonds. Log why bonds are missing, and how many have a low pLDDT."""
    for bonds in iter_bonds(iter_structures(sources, options.selection, options.on_error, namer), options):
        log_missing_bonds(bonds)
        if options.min_plddt:
            log_low_plddt_bonds(bonds, options.min_plddt)
        yield bonds


def _group_by_type(sources: Iterable[Source], allow_topology_files: bool) -> Iterator[tuple[bool, Iterable[Source]]]:
    """Group consecutive ``sources`` by whether they are topology files.

    If ``sources`` is a sequence, each group is a list, so that the reader knows how much work remains.
    """
    groups = groupby(sources, lambda source: source.is_topology and allow_topology_files)
    if isinstance(sources, Sequence):
        return ((are_topologies, list(group)) for are_topologies, group in groups)
    return groups


def _convert_topology_document(document: dict[str, Any], selection: Selection) -> BondBatch:
    """Convert a dict such as ``hbindex.topology`` returns to a batch."""
    labelled_topology = _apply_selection(from_document(document), selection)
    return BondBatch.from_topology(labelled_topology, entry="topology", path="")


def _read_topology_files(sources: Iterable[Source], options: InputOptions, namer: InputNamer) -> Iterator[BondBatch]:
    """Yield one batch for each topology file in ``sources``."""
    for source in sources:
        path = source.path
        try:
            labelled_topology = read_topology(path, source.read_raw_bytes())
            with prefix_errors(path):
                labelled_topology = _apply_selection(labelled_topology, options.selection)
            if options.selection.contacts and labelled_topology.topology.contacts is None:
                raise InputError(
                    f"{path}: this snapshot needs contacts, which `hbindex.topology` adds with `tertiary=True`"
                )
        except InputError as error:
            options.on_error(error)
            continue
        entry = namer.name_topology(source)
        if entry != get_file_stem(path):
            log.warning("%s: called %s, because another input has its name", path, entry)
        if not len(labelled_topology.topology.donors):
            log.warning("%s: no bonds are listed", path)
        yield BondBatch.from_topology(labelled_topology, entry=entry, path=str(path))
    archives.close_cached_archive()


def _apply_selection(labelled_topology: LabelledTopology, selection: Selection) -> LabelledTopology:
    """Mark the chains in ``selection`` as selected. With ``single_chains``, remove the bonds between chains."""
    if selection.assembly is not None:
        raise InputError("a topology has no coordinates to build an assembly from")
    selected = labelled_topology.select_chains(selection.chains)
    topology = labelled_topology.topology
    return replace(selected, topology=topology.remove_interchain_bonds() if selection.single_chains else topology)
