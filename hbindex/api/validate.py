"""The public functions ``validate`` and ``validate_structures``, which find likely errors in a backbone."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path

import pyarrow as pa

from hbindex.api.arguments import ChainNames, build_input_options
from hbindex.api.results import ValidationResult
from hbindex.models.registry import ModelDirectory
from hbindex.pipeline.batching import iter_input_bonds
from hbindex.pipeline.options import InputOptions
from hbindex.prediction.learned import LearnedPredictor
from hbindex.sources.inputs import Inputs, OnError, PathName, PathNames, get_input_names, raise_error
from hbindex.store.locations import SnapshotLocation
from hbindex.store.output_paths import validate_output_path
from hbindex.store.snapshot import Snapshot, open_snapshot
from hbindex.structure.file_labels import build_file_labels, format_entry
from hbindex.structure.notes import log_placeholder_sequences
from hbindex.support.argument_validation import validate_arguments
from hbindex.support.errors import InputError, UsageError, format_count, log
from hbindex.support.files import read_file_prefix, write_text
from hbindex.support.overwrite_guard import track_files
from hbindex.validation.bond_check import BondCheck, FreeEnergyCalculator
from hbindex.validation.findings import Finding, Residue
from hbindex.validation.peptide_check import PeptideCheck
from hbindex.validation.results import ValidationCollector

_BOND_COLUMNS = [
    "entry",
    "model",
    "chain",
    "acceptor_chain",
    "donor",
    "acceptor",
    "p_value",
    "free_energy",
    "motif",
    "file",
]
_FINDINGS_SCHEMA = pa.schema(
    {
        "entry": pa.string(),
        "model": pa.int32(),
        "chain": pa.string(),
        "residue": pa.string(),
        "second_chain": pa.string(),
        "second_residue": pa.string(),
        "type": pa.string(),
        "label": pa.string(),
        "p_value": pa.float64(),
        "turn": pa.float64(),
        "reason": pa.string(),
        "file": pa.string(),
    }
)
_MAX_SUMMARISED_CHAINS = 12
_SCRIPT_SIGNATURE = b"hbindex validate"  # near the start of every script that hbindex writes
_SCRIPT_HEADER_BYTES = 80


@validate_arguments
def validate(
    inputs: Inputs,
    *,
    by_chain: bool = False,
    by_peptide: bool = False,
    report: PathName | None = None,
    script: PathNames | None = None,
    index: SnapshotLocation | Snapshot = None,
    models: ModelDirectory = None,
    chain: ChainNames = (),
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    min_plddt: float | None = None,
    on_error: OnError = raise_error,
) -> pa.Table:
    """Find the bonds with an unlikely rotation, and the peptide units that look flipped or misoriented.

    A peptide unit is the planar group of atoms between two consecutive CA atoms. ``validate_structures`` returns all
    three of the tables below at once, and the list of findings.

    Args:
        inputs: Structure files, directories, archives, PDB or AlphaFold ids, or structures in memory: one, or any
            iterable.
        by_chain: Return a row per chain instead of one per bond.
        by_peptide: Return a row per peptide unit instead.
        report: An HTML page to write.
        script: Scripts that show the suspects: ``.pml`` for PyMOL, ``.cxc`` for ChimeraX, ``.py`` for Coot.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.
        chain: Only these chains' peptide units and the bonds with an end in them, as ``"A"``, ``"A,B"`` or a list.
        model: A model's number, or ``"all"``. By default the first.
        assembly: The id of a biological assembly to build first. Its copies of chain A are A, A-2, A-3 and so on.
        single_chains: Take each chain alone, as the paper does.
        min_plddt: Leave out the bonds and peptide units with a residue whose pLDDT, from 0 to 100, is lower.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.

    Returns:
        Rows that start with ``entry``, ``model`` and ``chain``, and end with ``file``. A ``p_value`` is the share of
        good crystal structures' bonds or peptide units that look as wrong, and under 0.01 is a suspect.

        - By bond: ``acceptor_chain``, ``donor`` and ``acceptor``; ``p_value``; ``free_energy``, the rotation's rarity
          among all of the snapshot's bonds, in units of kT; and ``motif``, its usual name.
        - By peptide: the ``residue`` with its C=O, and that one's ``residue_name``; ``p_value``; the ``turn`` that
          would best repair it, in degrees, right-handed about the line from that CA to the next; and the number of
          ``gained_bonds`` after that turn, from a ``gained_donor`` and to a ``gained_acceptor``, such as A:52.
        - By chain: its donors' ``bonds``, ``outliers``, ``outlier_share``, and that share's ``percentile`` among good
          crystal structures, where lower is better; likewise its ``units``, ``suspect_units``, ``suspect_share`` and
          ``unit_percentile``; and a ``verdict``: sound, doubtful or poor; or unfolded, if it has too few bonds.

    >>> import hbindex
    >>> hbindex.validate([hbindex.example("2yoi"), hbindex.example("2sdf")], by_chain=True)["verdict"].to_pylist()
    ['sound', 'poor']
    """
    if by_chain and by_peptide:
        raise UsageError("give `by_chain=` or `by_peptide=`, not both")
    result = validate_structures(
        inputs,
        check_bonds=not by_peptide,
        list_findings=False,
        report=report,
        script=script,
        index=index,
        models=models,
        chain=chain,
        model=model,
        assembly=assembly,
        single_chains=single_chains,
        min_plddt=min_plddt,
        on_error=on_error,
    )
    if by_chain:
        return result.chains
    for line in _summarise_chains(result.chains):
        log.info("%s", line)
    return result.peptide_units if by_peptide else result.bonds


@validate_arguments
@track_files()
def validate_structures(
    inputs: Inputs,
    *,
    check_bonds: bool = True,
    list_findings: bool = True,
    report: PathName | None = None,
    script: PathNames | None = None,
    index: SnapshotLocation | Snapshot = None,
    models: ModelDirectory = None,
    chain: ChainNames = (),
    model: int | str | None = None,
    assembly: int | str | None = None,
    single_chains: bool = False,
    min_plddt: float | None = None,
    on_error: OnError = raise_error,
) -> ValidationResult:
    """Check structures as ``validate`` does, and return all of its tables together with the list of findings.

    Args:
        inputs: Structure files, directories, archives, PDB or AlphaFold ids, or structures in memory: one, or any
            iterable.
        check_bonds: If False, only the peptide units are checked, which is faster. The other tables are then empty,
            unless ``report`` or ``script`` needs them.
        list_findings: If False, ``findings`` is empty, which saves time and memory on many structures.
        report: An HTML page to write.
        script: Scripts that show the suspects: ``.pml`` for PyMOL, ``.cxc`` for ChimeraX, ``.py`` for Coot.
        index: A snapshot's name or path, or an open ``Snapshot``. By default ``$HBINDEX_INDEX``, or else the built-in
            one.
        models: A directory that ``train`` wrote. By default ``$HBINDEX_MODELS``, or else the built-in models.
        chain: Only these chains' peptide units and the bonds with an end in them, as ``"A"``, ``"A,B"`` or a list.
        model: A model's number, or ``"all"``. By default the first.
        assembly: The id of a biological assembly to build first. Its copies of chain A are A, A-2, A-3 and so on.
        single_chains: Take each chain alone, as the paper does.
        min_plddt: Leave out the bonds and peptide units with a residue whose pLDDT, from 0 to 100, is lower.
        on_error: Called with the ``InputError`` of each input that cannot be used. By default the error is raised.

    Returns:
        A ``ValidationResult``, with the tables ``bonds``, ``peptide_units``, ``chains`` and ``findings``.

    >>> import hbindex
    >>> result = hbindex.validate_structures(hbindex.example("2sdf"))
    >>> result.chains["verdict"].to_pylist(), result.findings["p_value"][0].as_py() < 0.01
    (['poor'], True)
    """
    options = build_input_options(
        chain=chain, model=model, assembly=assembly, single_chains=single_chains, min_plddt=min_plddt, on_error=on_error
    )
    report_path = None if report is None else validate_output_path(report, (".html", ".htm"))
    script_paths = [] if script is None else _validate_script_paths(script)
    writes_files = bool(report_path or script_paths)
    if script_paths:
        options = replace(options, selection=replace(options.selection, side_chains=True))
    validation = run_validation(
        inputs,
        options,
        snapshot_location=index,
        models=models,
        check_bonds=check_bonds or writes_files,
        keep_findings=list_findings,
        keep_models=writes_files,
    )
    if validation.models:
        _write_report_and_scripts(validation, report_path, script_paths)
    return ValidationResult(
        bonds=validation.bonds.select(_BOND_COLUMNS),
        peptide_units=validation.peptide_units,
        chains=validation.chains,
        findings=_build_findings_table(validation.get_sorted_findings() if list_findings else ()),
    )


def run_validation(
    inputs: Inputs,
    options: InputOptions,
    *,
    snapshot_location: SnapshotLocation | Snapshot = None,
    models: ModelDirectory = None,
    check_bonds: bool = True,
    keep_findings: bool = False,
    keep_models: bool = False,
) -> ValidationCollector:
    """Score the peptide units of ``inputs`` and, if ``check_bonds``, their hydrogen bonds.

    The findings, and the models that a report shows, hold coordinates. They are retained only with ``keep_findings``
    and ``keep_models``.
    """
    bond_check = None
    if check_bonds:
        with open_snapshot(snapshot_location) as snapshot:
            bond_check = BondCheck(LearnedPredictor.load(models), FreeEnergyCalculator(snapshot))
    peptide_check = PeptideCheck.load(models)
    validation = ValidationCollector(bond_check, peptide_check, keep_findings, keep_models)
    network = bond_check.predictor.network if bond_check else peptide_check.network
    training_hashes = network.get_training_hashes()
    training_chain_count = 0
    batches = iter_input_bonds(inputs, options)
    for bonds in log_placeholder_sequences(batches, lambda bonds: (chain.sequence for chain in bonds.chains)):
        validation.add_batch(bonds, options.min_plddt)
        selected_chains = compress(bonds.chains, bonds.is_selected)
        training_chain_count += sum(chain.compute_sequence_hash() in training_hashes for chain in selected_chains)
    if training_chain_count:
        log.info(
            "%s had a training chain's sequence, which makes p-values a little high",
            format_count(training_chain_count, "chain"),
        )
    return validation


def _validate_script_paths(names: PathNames) -> list[Path]:
    """Check that viewer scripts may be written to ``names``. A user's own Python file is never overwritten."""
    paths = [validate_output_path(name, (".pml", ".cxc", ".py")) for name in get_input_names(names)]
    for path in paths:
        header = read_file_prefix(path)[:_SCRIPT_HEADER_BYTES] if path.suffix.lower() == ".py" else b""
        if header and _SCRIPT_SIGNATURE not in header:
            raise InputError(f"{path} is not a script that hbindex wrote, so it is not overwritten")
    return paths


def _write_report_and_scripts(
    validation: ValidationCollector, report_path: Path | None, script_paths: list[Path]
) -> None:
    """Write the HTML report to ``report_path``, if given, and a viewer script to each of ``script_paths``."""
    if report_path:
        from hbindex.report.page import render_report

        write_text(report_path, render_report(validation))
    if script_paths:
        from hbindex.report.viewer_scripts import write_viewer_script

        for path in script_paths:
            write_viewer_script(path, validation.models)


def _build_findings_table(findings: Iterable[Finding]) -> pa.Table:
    """Return the table ``ValidationResult.findings``, with a row for each of ``findings``."""
    rows = [
        {
            "entry": finding.chain.entry,
            "model": finding.chain.model,
            "chain": finding.chain.name,
            "residue": _format_residue_number(finding.first_residue),
            "second_chain": finding.second_residue.chain.name,
            "second_residue": _format_residue_number(finding.second_residue),
            "type": "peptide_unit" if finding.is_peptide_unit else "bond",
            "label": finding.location_label,
            "p_value": finding.p_value,
            "turn": finding.rotation_angle,
            "reason": finding.reason,
            "file": finding.chain.file,
        }
        for finding in findings
    ]
    return pa.Table.from_pylist(rows, schema=_FINDINGS_SCHEMA)


def _format_residue_number(residue: Residue) -> str:
    """Return the number of ``residue`` in its file, with any insertion code, as in ``52A``."""
    insertion_code = residue.chain.insertion_codes[residue.residue_index].decode("latin-1")
    return f"{residue.chain.numbers[residue.residue_index]}{insertion_code}"


def _summarise_chains(chains: pa.Table) -> Iterator[str]:
    """Yield a line with the verdict and counts for each of the first rows of ``chains``."""
    file_labels = build_file_labels(zip(chains["entry"].to_pylist(), chains["file"].to_pylist(), strict=True))
    has_several_models = len(set(chains["model"].to_pylist())) > 1
    for row in chains.slice(0, _MAX_SUMMARISED_CHAINS).to_pylist():
        source = format_entry(row["entry"], row["file"], file_labels)
        if has_several_models:
            source += f" model {row['model']}"
        bond_counts = f"{format_count(row['outliers'], 'outlier')} in {format_count(row['bonds'], 'bond')}"
        peptide_counts = (
            f"{format_count(row['suspect_units'], 'suspect')} in {format_count(row['units'], 'peptide unit')}"
        )
        yield f"{source} chain {row['chain']}: {row['verdict']}; {bond_counts}, {peptide_counts}"
    if len(chains) > _MAX_SUMMARISED_CHAINS:
        yield f"and {format_count(len(chains) - _MAX_SUMMARISED_CHAINS, 'more chain')}; `by_chain=True` lists them all"
