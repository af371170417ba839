"""The public functions that describe a structure: ``read``, ``example``, ``bonds`` and ``topology``."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from hbindex.api.arguments import ChainNames, build_input_options, build_selection
from hbindex.patterns.topology_file import to_document
from hbindex.pipeline.batching import SMALL_BATCH_SIZE, iter_bond_batches, read_single_model
from hbindex.pipeline.bond_batch import BOND_SCHEMA
from hbindex.sources.inputs import Input, Inputs, OnError, expand_inputs, get_input_names, raise_error
from hbindex.sources.reading import iter_structures
from hbindex.structure.structure import Structure
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import UsageError
from hbindex.support.resources import get_data_path


@validate_arguments
def read(
    input: Input, *, chain: ChainNames = (), model: int | str = "all", assembly: int | str | None = None
) -> Structure:
    """Read one structure, to inspect it or to pass it to several functions.

    Args:
        input: A structure file, a PDB or AlphaFold id, or a ``gemmi.Structure``.
        chain: Only these chains, as ``"A"``, ``"A,B"`` or a list. The others remain as context for their bonds.
        model: A model's number. By default all are read, so that a later call can select one.
        assembly: The id of a biological assembly to build first. Its copies of chain A are A, A-2, A-3 and so on.

    Returns:
        Its protein chains, with their side chains.

    >>> import hbindex
    >>> structure = hbindex.read(hbindex.example("2yoi"))
    >>> structure.chains[0].sequence[:10], len(hbindex.bonds(structure))
    ('MVIQVTNKEE', 62)
    """
    sources = expand_inputs(input)
    if len(sources) > 1:
        raise UsageError(f"{get_input_names(input)[0]} holds {len(sources):,} files; `input=` takes one structure")
    selection = build_selection(chain, model, assembly, side_chains=True)
    (structure,) = iter_structures(sources, selection, raise_error)
    return replace(structure, fingerprint_as_read=structure.compute_fingerprint())


@validate_arguments
def example(name: str) -> Path:
    """Return the path of one of the structure files that ship with hbindex.

    Args:
        name: ``2yoi``, ``1v5i``, ``2pr5``, ``2wci``, ``5lq6`` or ``6ekg`` (backbones of crystal structures), ``1emd``
            (with side chains) or ``2sdf`` (NMR, 30 models). ``all`` is their directory.

    Returns:
        Its path.

    >>> import hbindex
    >>> hbindex.example("2yoi").name
    '2yoi_A.cif.gz'
    """
    examples_directory = get_data_path("examples")
    paths = {path.name[:4]: path for path in sorted(examples_directory.iterdir())}  # by PDB id
    paths["all"] = examples_directory
    if name.lower() not in paths:
        raise UsageError(f"`name=` is one of {', '.join(paths)}, not {name!r}")
    return paths[name.lower()]


def bonds(
    inputs: Inputs,
    *,
    chain: ChainNames = (),
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    min_plddt: float | None = None,
    on_error: OnError = raise_error,
) -> pa.Table:
    """List the backbone hydrogen bonds, with their observed rotations.

    Args:
        inputs: Structure files, directories, archives, PDB or AlphaFold ids, or structures in memory: one, or any
            iterable.
        chain: Only the bonds with an end in these chains, as ``"A"``, ``"A,B"`` or a list. By default all.
        model: A model's number, or ``"all"``. By default the first.
        assembly: The id of a biological assembly to build first. Its copies of chain A are A, A-2, A-3 and so on.
        single_chains: Take each chain alone, as the paper does.
        min_plddt: Leave out the bonds with a residue whose pLDDT, from 0 to 100, is lower.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.

    Returns:
        A row per bond: ``entry`` and ``model``; the donor's ``chain`` and the ``acceptor_chain``; ``donor`` and
        ``acceptor``, the file's numbers of the residues with the N-H and the C=O, as text; ``donor_name`` and
        ``acceptor_name``; ``dssp``, the classes of residues d-1, d, a and a+1; the signed ``length``, which is -4 in an
        α-helix and NULL between chains; ``twisted``; ``energy``, in kcal/mol; the rotation vector ``observed_x``,
        ``observed_y`` and ``observed_z``, in radians; ``motif``, its usual name, such as ``beta turn II``; and
        the input ``file``.

    >>> import hbindex
    >>> rows = hbindex.bonds(hbindex.example("2yoi"))
    >>> rows["length"].to_pylist().count(-4), len(rows)
    (35, 62)
    """
    batches = bond_batches(
        inputs,
        chain=chain,
        model=model,
        assembly=assembly,
        single_chains=single_chains,
        min_plddt=min_plddt,
        on_error=on_error,
    )
    return pa.concat_tables(batches)


@validate_arguments
def bond_batches(
    inputs: Inputs,
    *,
    chain: ChainNames = (),
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    min_plddt: float | None = None,
    on_error: OnError = raise_error,
) -> Iterator[pa.Table]:
    """Yield the rows of ``bonds`` a table at a time, for more input than fits in memory.

    The arguments and columns are those of ``bonds``. There is at least one table.

    >>> import hbindex
    >>> sum(len(rows) for rows in hbindex.bond_batches(hbindex.example("all")))
    588
    """
    options = build_input_options(
        chain=chain, model=model, assembly=assembly, single_chains=single_chains, min_plddt=min_plddt, on_error=on_error
    )
    batches = iter_bond_batches(inputs, options, allow_topology_files=True, batch_size=SMALL_BATCH_SIZE)
    yield BOND_SCHEMA.empty_table()
    for batch in batches:
        yield batch.filter_output_rows(batch.rows)


@validate_arguments
def topology(
    input: Input,
    *,
    chain: ChainNames | None = None,
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    twist: bool = True,
    tertiary: bool = False,
) -> dict[str, Any]:
    """Return a model's sequences and bonds without its coordinates. ``query`` accepts this instead of a structure.

    Args:
        input: A structure file, a PDB or AlphaFold id, or a structure in memory.
        chain: Only these chains, with the chains that bonds connect to them as context. By default all.
        model: A model's number. By default the first.
        assembly: The id of a biological assembly to build first. Its copies of chain A are A, A-2, A-3 and so on.
        single_chains: Take each chain alone, as the paper does.
        twist: Whether to say which bonds are twisted.
        tertiary: Add the tertiary contacts, which need side chains.

    Returns:
        What a topology file holds: the ``sequence``, with ``-`` for an unmodelled residue; ``bonds``, each with its
        ``donor``, ``acceptor`` and ``twisted``; and perhaps ``ring``, ``all_d`` and ``contacts``. Positions start at 1.
        Several chains are a list of ``chains``, each with a ``name``, and a bond then names its ``chain`` and any other
        ``acceptor_chain``.

    >>> import hbindex
    >>> hbindex.topology(hbindex.example("2yoi"))["bonds"][0]
    {'donor': 3, 'acceptor': 54, 'twisted': False}
    """
    selection = replace(build_selection(chain or (), model, assembly, single_chains), contacts=tertiary)
    batch = read_single_model(input, selection)
    return to_document(replace(batch.to_labelled_topology(), topology=batch.get_predictor_topology(twist)))
