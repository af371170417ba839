"""The public function ``rotamers``, which predicts side-chain conformations from the backbone."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from hbindex.api.arguments import ChainNames, build_selection, parse_amino_acid
from hbindex.geometry.chirality import D_FORM, L_FORM
from hbindex.modelling import side_chains
from hbindex.modelling.rotamer_library import CHI_WELLS, RotamerLibrary
from hbindex.models.registry import ModelDirectory, load_table
from hbindex.sources.inputs import Inputs, OnError, PathName, expand_inputs, raise_error
from hbindex.sources.reading import iter_structures
from hbindex.store.output_paths import validate_output_path
from hbindex.structure.formats import writer
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import HbindexError, InputError, UsageError, format_count, log
from hbindex.support.files import write_text
from hbindex.support.overwrite_guard import track_files

_DEFAULT_ROTAMERS_PER_RESIDUE = 3


@validate_arguments
@track_files()
def rotamers(
    inputs: Inputs = (),
    *,
    residue: str | None = None,
    phi: float | None = None,
    psi: float | None = None,
    top: int | None = None,
    build: PathName | None = None,
    force: bool = False,
    evaluate: bool = False,
    models: ModelDirectory = None,
    chain: ChainNames = (),
    model: int | str | None = None,
    on_error: OnError = raise_error,
) -> pa.Table:
    """List the likeliest side-chain rotamers, given the backbone.

    Args:
        inputs: Structure files, directories, archives, PDB or AlphaFold ids, or structures in memory: one, or any
            iterable.
        residue: A type such as ``Leu``, to look up in the library instead.
        phi: With ``residue``, in degrees. Without it and ``psi``, the backbone-independent library is used.
        psi: With ``residue``, in degrees.
        top: Rotamers per residue. By default 3, or all with ``residue``.
        build: A ``.pdb`` or ``.cif`` file to write, with the likeliest side chains.
        force: Let ``build`` replace another structure.
        evaluate: Return the percentage of χ1 angles within 40° instead.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.
        chain: Only these chains, as ``"A"``, ``"A,B"`` or a list. By default all.
        model: A model's number, or ``"all"``. By default the first.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.

    Returns:
        A row per rotamer: ``rank``, ``rotamer``, ``probability``, and in degrees the means ``chi1`` to ``chi4`` and
        standard deviations ``spread1`` to ``spread4``. For structures, also ``entry``, ``model``, ``chain``,
        ``residue``, ``name``, ``phi``, ``psi``, ``observed_rotamer`` and ``observed_chi1`` to ``observed_chi4``. With
        ``evaluate``: ``name``, ``residues``, ``backbone_dependent`` and ``backbone_independent``.

        A D residue gets the mirror image of its L form's rotamers, with the signs of all angles reversed.

    >>> import hbindex
    >>> hbindex.rotamers(residue="Leu", phi=-60, psi=-45, top=2)["rotamer"].to_pylist()
    ['mt', 'tp']
    """
    has_inputs = inputs not in ([], ())
    has_angles = phi is not None or psi is not None
    if has_inputs == (residue is not None) or (has_inputs and has_angles):
        raise UsageError("give either structures, or `residue=` with `phi=` and `psi=`")
    if top is not None and top < 1:
        raise UsageError("`top=` must be at least 1")
    library = RotamerLibrary(load_table("rotamers", models))
    if residue is not None:
        letter = parse_amino_acid(residue, "residue")
        if letter not in CHI_WELLS:
            raise InputError(f"{residue} has no χ angles, and so no rotamers")
        if build or evaluate or not all(angle is None or abs(angle) <= 360 for angle in (phi, psi)):
            raise UsageError("`residue=` takes only `phi=` and `psi=`, in degrees from -360 to 360, and `top=`")
        angles = np.array([[phi, psi]], float)  # None becomes NaN
        return side_chains.rank_rotamers(
            letter, library.estimate_rotamers(letter, *angles.T), top, signs=np.array([L_FORM])
        )

    output_path = None if build is None else validate_output_path(build, writer.SUFFIXES, overwrite_structure=True)
    sources = expand_inputs(inputs, on_error)
    if output_path and len(sources) > 1:
        raise UsageError("`build=` takes one structure")
    selection = build_selection(chain, model, side_chains=True)
    chains = [chain for structure in iter_structures(sources, selection, on_error) for chain in structure.chains]
    if not chains:
        schema = side_chains.ACCURACY_SCHEMA if evaluate else side_chains.LISTING_SCHEMA
        return schema.empty_table()
    residues = side_chains.ResidueTorsions.from_chains(chains)
    d_residue_count = np.count_nonzero((residues.signs == D_FORM) & (residues.letters != "X"))
    if d_residue_count:
        log.info("mirrored the library for %s", format_count(d_residue_count, "D residue"))
    if output_path:
        text = writer.format_structure(side_chains.rebuild_side_chains(residues, library), output_path.suffix)
        _write_structure(output_path, text, force)
        log.info("wrote %s: the protein chains alone, with side chains that are not checked for clashes", build)
    if evaluate:
        return side_chains.evaluate_chi1_accuracy(residues, library)
    return side_chains.list_rotamers(residues, library, top or _DEFAULT_ROTAMERS_PER_RESIDUE)


def _write_structure(path: Path, text: str, force: bool) -> None:
    """Write ``text`` to ``path``. Unless ``force``, an existing file must be empty or have the same content."""
    if not force and path.is_file() and path.read_bytes() not in (b"", text.encode(errors="replace")):
        raise HbindexError(f"{path} holds another structure, so it is not overwritten; pass `force=True` to replace it")
    write_text(path, text)
