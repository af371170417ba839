"""The command ``hbindex rotamers``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import hbindex
from hbindex.cli import options
from hbindex.cli.columns import round_values
from hbindex.cli.output import OutputWriter
from hbindex.cli.tables import format_table

if TYPE_CHECKING:
    import pyarrow as pa

_ROTAMER_LEGEND = "Angles in degrees   rotamer: a letter per χ; m near -60, p near 60, t near 180"
_ACCURACY_LEGEND = "Percent of residues whose likeliest χ1 is within 40°, with and without φ and ψ"


def rotamers(
    inputs: options.OptionalInputs = None,
    residue: Annotated[str | None, Option(metavar="LEU", help="Look this type up in the library instead.")] = None,
    phi: Annotated[float | None, Option(help="With --residue, in degrees.")] = None,
    psi: Annotated[float | None, Option(help="With --residue, in degrees.")] = None,
    top: Annotated[int | None, Option(help="Rotamers per residue. Default: 3, or all with --residue.")] = None,
    build: Annotated[
        Path | None, Option(metavar="FILE", help="Write a .pdb or .cif with the likeliest side chains.")
    ] = None,
    force: options.Force = False,
    evaluate: Annotated[bool, Option("--evaluate", help="Give the percentage of chi1 within 40° instead.")] = False,
    models: options.Models = None,
    chain: options.Chain = None,
    model: options.Model = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """List the likeliest side-chain rotamers, given the backbone."""
    writer = OutputWriter(format, output)
    rows = hbindex.rotamers(
        inputs or (),
        residue=residue,
        phi=phi,
        psi=psi,
        top=top,
        build=build,
        force=force,
        evaluate=evaluate,
        models=models,
        chain=chain or (),
        model=model,
        on_error=writer.report_error,
    )
    if evaluate:
        writer.write_table(rows, lambda table: _format_non_null_columns(table, _ACCURACY_LEGEND))
    elif residue is not None:
        writer.write_table(rows, lambda table: _format_non_null_columns(table, _ROTAMER_LEGEND))
    else:
        writer.write_table(rows, _format_residue_rotamers)


def _format_non_null_columns(table: pa.Table, legend: str) -> str:
    """Format ``table`` below ``legend``, without the columns that are all NULL."""
    names = [name for name in table.column_names if table[name].null_count < len(table)]
    return f"{legend}\n{format_table(table.select(names).to_pydict())}"


def _format_residue_rotamers(table: pa.Table) -> str:
    """Format ``table``, which has a row per residue and rank, with one line per residue."""
    residue_rows = []
    rotamer_lists: list[str] = []
    for row in table.to_pylist():
        if row["rank"] == 1:
            residue_rows.append(row)
            rotamer_lists.append("")
        rotamer_lists[-1] += f"{row['rotamer']:<5}{row['probability']:<5.0%}"
    columns = {name: [row[name] for row in residue_rows] for name in ("entry", "chain", "name", "residue")}
    for name in ("phi", "psi"):
        columns[name] = round_values([row[name] for row in residue_rows])
    columns["observed"] = [row["observed_rotamer"] for row in residue_rows]
    columns["likeliest"] = [text.strip() for text in rotamer_lists]
    return f"{_ROTAMER_LEGEND}\n{format_table(columns)}"
