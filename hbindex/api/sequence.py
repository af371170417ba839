"""The public functions of ``hbindex.sequence``: secondary structure from sequence, and its statistics."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import get_args

import pyarrow as pa

from hbindex.api.arguments import ChainNames, build_input_options, parse_amino_acid
from hbindex.models.registry import ModelDirectory, load_table
from hbindex.pipeline.batching import iter_bonds
from hbindex.secondary_structure.alignments import read_alignments
from hbindex.secondary_structure.fasta import parse_mapping, read_fasta, read_stdin_fasta
from hbindex.secondary_structure.methods import MethodName, build_prediction_table, evaluate_methods
from hbindex.secondary_structure.profiles import compute_profiles, read_profiles
from hbindex.sources.inputs import Inputs, OnError, PathName, PathNames, expand_inputs, get_input_names, raise_error
from hbindex.sources.reading import iter_structures
from hbindex.store.locations import SnapshotLocation, get_built_in_path
from hbindex.store.lookups import fetch_sequence_counts
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.support.argument_validation import list_unique_choices, validate_arguments
from hbindex.support.errors import UsageError


@validate_arguments
def predict(
    fasta: PathName | Mapping[str, str],
    *,
    method: MethodName | None = None,
    msa: PathNames = (),
    models: ModelDirectory = None,
) -> pa.Table:
    """Predict helix (H), strand (E) or coil (C) for each residue.

    Args:
        fasta: A FASTA file, ``"-"`` for standard input, or sequences by their ids. Chains separated by ``:`` or ``/``
            get the ids ``ID:1``, ``ID:2`` and so on. Ligands, DNA and RNA are left out, with a warning.
        method: How to predict. By default ``deep``, or with ``msa``, ``network``.
        msa: For ``network``: A3M, aligned FASTA, Stockholm, Clustal or MSF files, with every chain among their rows.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.

    Returns:
        A row per residue: ``id``, ``position`` (from 1), ``residue``, ``state``, and the probabilities ``p_h``, ``p_e``
        and ``p_c``. ``chou-fasman`` adds ``turn``.

    >>> from hbindex import sequence
    >>> sequence.predict({"leucines": "MKELEELLKKLEELLKEL"})["state"][8].as_py()
    'H'
    """
    if fasta == "-":
        records = read_stdin_fasta()
    elif isinstance(fasta, str | os.PathLike):
        records = read_fasta(Path(fasta))
    else:
        records = parse_mapping(fasta)
    msa_paths = [Path(name) for name in get_input_names(msa)]
    method = method or ("network" if msa_paths else "deep")
    if msa_paths and method != "network":
        raise UsageError('`msa=` applies only to `method="network"`')
    alignments = [alignment for path in msa_paths for alignment in read_alignments(path)]
    profiles = compute_profiles(records, alignments) if alignments else None
    return build_prediction_table(records, method, models, profiles)


@validate_arguments
def evaluate(
    inputs: Inputs,
    *,
    method: MethodName | Iterable[MethodName] = (),
    profiles: PathName | None = None,
    models: ModelDirectory = None,
    chain: ChainNames = (),
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    on_error: OnError = raise_error,
) -> pa.Table:
    """Score the methods against structures' DSSP classes. Near-copies of training chains are left out.

    Args:
        inputs: Structure files, directories, archives, PDB or AlphaFold ids, or structures in memory: one, or any
            iterable.
        method: One or several of the methods of ``predict``. By default all.
        profiles: A Parquet file of profiles. A further row then scores the network on the chains that have one.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.
        chain: Only these chains, as ``"A"``, ``"A,B"`` or a list. By default all.
        model: A model's number, or ``"all"``. By default the first.
        assembly: The id of a biological assembly to build first. Its copies of chain A are A, A-2, A-3 and so on.
        single_chains: Take each chain alone, as the paper does.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.

    Returns:
        A row per ``method``: its ``chains`` and ``residues``, and in percent ``q3``, ``sov``, and each state's recall
        and precision, such as ``recall_h`` and ``precision_h``.

    >>> import hbindex
    >>> hbindex.sequence.evaluate(hbindex.example("all"), method="network")["q3"][0].as_py() > 65
    True
    """
    options = build_input_options(
        chain=chain, model=model, assembly=assembly, single_chains=single_chains, on_error=on_error
    )
    sequence_profiles = None if profiles is None else read_profiles(Path(profiles))
    method_names = list_unique_choices(method) or get_args(MethodName.__value__)
    input_structures = iter_structures(expand_inputs(inputs, on_error), options.selection, on_error)
    return evaluate_methods(iter_bonds(input_structures, options), method_names, models, sequence_profiles)


@validate_arguments
def propensities(*, index: SnapshotLocation | Snapshot = None, models: ModelDirectory = None) -> pa.Table:
    """Return each amino acid's propensity for helix, strand and turn.

    Args:
        index: A full snapshot to count them in. By default they are read from ``models``.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.

    Returns:
        A row per ``residue``: its ``occurrences``, and ``helix``, ``strand`` and ``turn``, where 1 is average.

    >>> from hbindex import sequence
    >>> sequence.propensities().sort_by("strand")["residue"][-1].as_py()
    'V'
    """
    table = _load_statistics("propensities", index, models)
    return table.select(["residue", "occurrences", "helix", "strand", "turn"])


@validate_arguments
def turns(
    *, pairs: str | None = None, index: SnapshotLocation | Snapshot = None, models: ModelDirectory = None
) -> pa.Table:
    """Return the frequency of each amino acid, or pair of amino acids, in β-turns.

    Args:
        pairs: Such as ``PX`` or ``Pro-X``, with X for any residue: rank these pairs at a turn's middle instead.
        index: A full snapshot to count them in. By default they are read from ``models``.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.

    Returns:
        A row per ``residue``, with the fraction of its occurrences at each position: ``turn_1`` to ``turn_4``. Or a
        row per ``pair``, the likeliest to be in a turn first.

    >>> from hbindex import sequence
    >>> sequence.turns(pairs="Pro-X")["pair"][0].as_py()
    'PG'
    """
    if pairs is None:
        table = _load_statistics("propensities", index, models)
        return table.select(["residue", "turn_1", "turn_2", "turn_3", "turn_4"])
    names = pairs.split("-") if "-" in pairs else list(pairs)
    requested_letters = ["X" if name.upper() == "X" else parse_amino_acid(name, "pairs") for name in names]
    if len(requested_letters) != 2:
        raise UsageError(f"`pairs=` takes two residues, such as PX or Pro-X, not {pairs!r}")
    table = _load_statistics("turn_pairs", index, models)
    return table.filter([_matches_pair(requested_letters, pair) for pair in table["pair"].to_pylist()])


def _matches_pair(requested_letters: Iterable[str], pair: str) -> bool:
    """Return whether ``pair`` has the two ``requested_letters``, of which X matches any amino acid."""
    return all(requested in ("X", letter) for requested, letter in zip(requested_letters, pair, strict=True))


def _load_statistics(
    table_name: str, snapshot_location: SnapshotLocation | Snapshot, models: ModelDirectory
) -> pa.Table:
    """Count ``table_name`` in the snapshot. With no snapshot or the built-in one, read it from ``models``."""
    if snapshot_location is not None:
        with open_snapshot(snapshot_location) as snapshot:
            if snapshot.path != get_built_in_path():
                return fetch_sequence_counts(snapshot, table_name)
    return load_table(table_name, models)
