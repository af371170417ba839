"""The command ``hbindex validate``."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import hbindex
from hbindex.cli import options
from hbindex.cli.columns import format_residues, round_values
from hbindex.cli.flag_groups import SelectionFlags, expand_flag_groups
from hbindex.cli.formats import Format
from hbindex.cli.output import OutputWriter
from hbindex.cli.source_columns import SourceColumns
from hbindex.cli.tables import TableFormatter, format_table
from hbindex.support.errors import format_count

if TYPE_CHECKING:
    import pyarrow as pa

_FINDINGS_LEGEND = "p-value: the share in good structures that look as wrong   – unit   → N-H to C=O"
_NO_CHAINS_TEXT = "nothing to check"
_MIN_DECIMAL_P_VALUE = 1e-3  # smaller ones are shown with an exponent


@expand_flag_groups
def validate(
    inputs: options.Inputs,
    by_chain: Annotated[
        bool, Option("--by-chain", help="A row per chain: its verdict, and its shares of suspects.")
    ] = False,
    by_peptide: Annotated[
        bool, Option("--by-peptide", help="A row per peptide unit: its p-value, and the turn that would repair it.")
    ] = False,
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a self-contained report.")] = None,
    script: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also write a script for PyMOL (.pml), ChimeraX (.cxc) or Coot (.py)."),
    ] = None,
    index: options.Index = None,
    models: options.Models = None,
    *,
    selection: SelectionFlags,
    min_plddt: options.MinPlddt = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Find flipped peptides, and bonds with an unlikely rotation."""
    writer = OutputWriter(format, output)
    keywords: dict[str, Any] = {
        "report": report,
        "script": script,
        "index": index,
        "models": models,
        "min_plddt": min_plddt,
        "on_error": writer.report_error,
        **selection.to_keywords(),
    }
    if by_chain or writer.format != Format.table:
        rows = hbindex.validate(inputs, by_chain=by_chain, by_peptide=by_peptide, **keywords)
        writer.write_table(rows, lambda chains: _format_verdicts(chains, show_percentiles=True))
    elif by_peptide:
        rows = hbindex.validate_structures(inputs, check_bonds=False, list_findings=False, **keywords).peptide_units
        writer.stream_tables([rows], lambda pages: _format_peptide_units(rows, pages))
    else:
        result = hbindex.validate_structures(inputs, **keywords)
        writer.write_table(result.chains, lambda chains: _format_overview(chains, result.findings))


def _format_verdicts(chains: pa.Table, show_percentiles: bool) -> str:
    """Format the verdict of each of ``chains``, with its numbers of suspect peptide units and outlier bonds."""
    from hbindex.validation.verdicts import UNFOLDED, UNFOLDED_MEANING

    if not len(chains):
        return _NO_CHAINS_TEXT
    rows = chains.to_pydict()
    sources = SourceColumns([chains])
    columns = sources.format_rows(rows) | {"verdict": rows["verdict"]}
    for heading, flagged_column, total_column, percentile_column in (
        ("suspect units", "suspect_units", "units", "unit_percentile"),
        ("outlier bonds", "outliers", "bonds", "percentile"),
    ):
        counts = zip(rows[flagged_column], rows[total_column], strict=True)
        columns[heading] = [f"{flagged:,} of {total:,}" for flagged, total in counts]
        if show_percentiles:
            columns[percentile_column.replace("_", " ")] = round_values(rows[percentile_column])
    verdict_counts = Counter(rows["verdict"])
    lines = []
    if len(chains) > 1:
        verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdict_counts.most_common())
        lines.append(f"{format_count(len(chains), 'chain')}: {verdicts}")
    if show_percentiles:
        lines.append("percentile: the share of good crystal structures' chains that have fewer")
    lines.append(format_table(columns, sources.get_redundant_names()))
    if UNFOLDED in verdict_counts:
        lines.append(f"{UNFOLDED}: {UNFOLDED_MEANING}")
    return "\n".join(lines)


def _format_overview(chains: pa.Table, findings: pa.Table) -> str:
    """Format the verdicts of ``chains``, followed by the list of ``findings``."""
    if not len(chains):
        return _NO_CHAINS_TEXT
    verdicts = _format_verdicts(chains, show_percentiles=False)
    if not len(findings):
        return f"{verdicts}\n\nNothing to look at: no unit or bond has a p-value under 0.01."
    rows = findings.to_pydict()
    sources = SourceColumns([chains])
    columns = {"p-value": [_format_p_value(p_value) for p_value in rows["p_value"]], **sources.format_rows(rows)}
    if sources.get_redundant_names():
        del columns["entry"]
    columns["residues"] = rows["label"]
    columns["why"] = rows["reason"]
    heading = f"{format_count(len(findings), 'finding')} to look at, worst first"
    return f"{verdicts}\n\n{heading}\n{_FINDINGS_LEGEND}\n{format_table(columns)}"


def _format_peptide_units(peptide_units: pa.Table, pages: Iterator[pa.Table]) -> Iterator[str]:
    """Format ``pages``, which are the rows of ``peptide_units``, below a count of the suspects and a legend."""
    from hbindex.validation.bond_check import OUTLIER_P_VALUE

    total = format_count(len(peptide_units), "peptide unit")
    suspect_count = (peptide_units["p_value"].to_numpy() < OUTLIER_P_VALUE).sum()
    yield f"{total}, of which {suspect_count:,} with a p-value under {OUTLIER_P_VALUE} are marked !"
    yield "residue: has the C=O   turn: degrees about CA→next CA   gains: bonds after it"
    sources = SourceColumns([peptide_units])
    formatter = TableFormatter(sources.get_redundant_names())
    for page in pages:
        rows = page.to_pydict()
        columns = sources.format_rows(rows)
        columns["residue"] = format_residues(rows["residue_name"], rows["residue"])
        columns["p-value"] = [
            _format_p_value(p_value) + (" !" if p_value < OUTLIER_P_VALUE else "") for p_value in rows["p_value"]
        ]
        columns["turn"] = round_values(rows["turn"])
        columns["gains"] = list(map(_format_gained_bonds, rows["gained_donor"], rows["gained_acceptor"], strict=True))
        yield formatter.format_page(columns)


def _format_gained_bonds(donor: str | None, acceptor: str | None) -> str:
    """Format the partners that a repaired peptide unit would bond to, as in ``from A:12, to A:52``."""
    descriptions = []
    if donor:
        descriptions.append(f"from {donor}")
    if acceptor:
        descriptions.append(f"to {acceptor}")
    return ", ".join(descriptions)


def _format_p_value(p_value: float) -> str:
    """Format ``p_value`` with two significant digits, or in exponent form if it is small."""
    return f"{p_value:.2g}" if p_value >= _MIN_DECIMAL_P_VALUE else f"{p_value:.0e}"
