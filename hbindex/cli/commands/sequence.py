"""The subcommands of ``hbindex sequence``."""

from collections.abc import Sequence
from itertools import batched, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option, Typer

import hbindex
from hbindex.cli import options
from hbindex.cli.flag_groups import SelectionFlags, expand_flag_groups
from hbindex.cli.output import OutputWriter, make_legend_view
from hbindex.cli.terminal import escape_control_characters

if TYPE_CHECKING:
    import pyarrow as pa

app = Typer(no_args_is_help=True, help="Secondary structure from sequence, and the statistics behind it.")
CountedSnapshot = Annotated[str | None, Option("--index", "-i", help="Count afresh in this full snapshot.")]
_METHOD_NAMES = "deep|network|chou-fasman|gor|neighbours"
_RESIDUES_PER_LINE = 60


@app.command()
def predict(
    fasta: Annotated[Path, Argument(help="Protein sequences; - for standard input.", allow_dash=True)],
    method: Annotated[
        options.Choice,
        Option("--method", "-m", parser=str, metavar=_METHOD_NAMES, help="Default: deep, or with --msa, network."),
    ] = None,
    msa: Annotated[
        list[Path] | None, Option(help="An alignment that holds the sequence: A3M, FASTA, Stockholm, Clustal or MSF.")
    ] = None,
    models: options.Models = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Predict helix (H), strand (E) or coil (C) for each residue."""
    writer = OutputWriter(format, output)
    rows = hbindex.sequence.predict(str(fasta), method=method, msa=msa or (), models=models)
    writer.write_table(rows, _format_predictions)


def _format_predictions(table: pa.Table) -> str:
    """Format each sequence in ``table`` like an alignment, with its predicted states below it."""
    third_line_legend = "T turn" if "turn" in table.column_names else "certainty: 0 to 9"
    blocks = [f"H helix, E strand, C coil   {third_line_legend}"]
    for sequence_id, rows in groupby(table.to_pylist(), lambda row: row["id"]):
        blocks.append(f">{escape_control_characters(sequence_id)}")
        for index, segment in enumerate(batched(rows, _RESIDUES_PER_LINE, strict=False)):
            blocks.append(_format_segment(segment, first_position=index * _RESIDUES_PER_LINE + 1))
    return "\n".join(blocks).rstrip()


def _format_segment(rows: Sequence[dict[str, Any]], first_position: int) -> str:
    """Format consecutive residues' ``rows`` as three lines: sequence, state, and turn or certainty."""
    lines = {str(first_position): [row["residue"] for row in rows], "state": [row["state"] for row in rows]}
    if "turn" in rows[0]:
        lines["turn"] = ["T" if row["turn"] else " " for row in rows]
    else:
        probabilities = [max(row["p_h"], row["p_e"], row["p_c"]) for row in rows]
        lines["certainty"] = [str(min(9, int(10 * probability))) for probability in probabilities]
    return "".join(f"{label:>9}  {''.join(letters)}".rstrip() + "\n" for label, letters in lines.items())


@app.command()
@expand_flag_groups
def evaluate(
    inputs: options.Inputs,
    method: Annotated[list[str] | None, Option("--method", "-m", metavar=_METHOD_NAMES, help="Default: all.")] = None,
    profiles: Annotated[
        Path | None, Option(metavar="FILE", help="Parquet profiles, to score the network with them.")
    ] = None,
    models: options.Models = None,
    *,
    selection: SelectionFlags,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Score the methods against structures: Q3, SOV, and each state's recall and precision."""
    writer = OutputWriter(format, output)
    rows = hbindex.sequence.evaluate(
        inputs,
        method=cast(options.Choice, method or ()),
        profiles=profiles,
        models=models,
        **selection.to_keywords(),
        on_error=writer.report_error,
    )
    legend = "Percent   q3: residues right   sov: segment overlap   h helix, e strand, c coil"
    writer.write_table(rows, make_legend_view(legend))


@app.command()
def propensities(
    index: CountedSnapshot = None,
    models: options.Models = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Each amino acid's helix, strand and turn propensity."""
    legend = "Its share in each state over its share overall: above 1 favours the state"
    writer = OutputWriter(format, output)
    writer.write_table(hbindex.sequence.propensities(index=index, models=models), make_legend_view(legend))


@app.command()
def turns(
    pairs: Annotated[str | None, Option(metavar="Pro-X", help="Rank these middle pairs instead; X-X for all.")] = None,
    index: CountedSnapshot = None,
    models: options.Models = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Amino-acid frequencies at the four positions of a beta turn, or a ranking of pairs."""
    writer = OutputWriter(format, output)
    rows = hbindex.sequence.turns(pairs=pairs, index=index, models=models)
    location = "in the middle" if pairs else "at each position"
    writer.write_table(rows, make_legend_view(f"The share of its occurrences that are {location} of a β-turn"))
