"""The command ``hbindex evaluate``."""

from typing import Annotated, cast

from typer import Option

import hbindex
from hbindex.cli import options
from hbindex.cli.flag_groups import PredictorFlags, SelectionFlags, expand_flag_groups
from hbindex.cli.output import OutputWriter, make_legend_view

_LEGENDS = {  # by --table
    "accuracy": "Percent of bonds within each radius, in degrees   volume: % of all rotations",
    "dssp": "Percent of bonds predicted within 33°, by the DSSP classes of d-1, d, a, a+1",
    "settings": "share: % of bonds   within_0_1, within_1: % of those within 15° and 33°",
    "calibration": "confidence: its mean, in %   within_1: % of bonds predicted within 33°",
}


@expand_flag_groups
def evaluate(
    inputs: options.Inputs,
    method: Annotated[
        list[str] | None, Option("--method", "-m", metavar="match,align,learned", help="One or more. Default: match.")
    ] = None,
    table: Annotated[
        options.Choice, Option(parser=str, metavar="accuracy|dssp|settings|calibration", help="Which table to make.")
    ] = "accuracy",
    intervals: Annotated[bool, Option("--intervals", help="Add 95% intervals, from resampling chains.")] = False,
    best_cluster: Annotated[bool, Option("--best-cluster", help="Add the bound from always choosing best.")] = False,
    plot: options.Plot = None,
    index: options.Index = None,
    *,
    predictor: PredictorFlags,
    selection: SelectionFlags,
    min_plddt: options.MinPlddt = None,
    format: options.Format = None,
    output: options.OutputPath = None,
) -> None:
    """Score predictions against observed rotations."""
    writer = OutputWriter(format, output)
    rows = hbindex.evaluate(
        inputs,
        method=cast(options.Choice, method or "match"),
        table=table,
        intervals=intervals,
        best_cluster=best_cluster,
        plot=plot,
        index=index,
        **predictor.to_keywords(),
        **selection.to_keywords(),
        min_plddt=min_plddt,
        on_error=writer.report_error,
    )
    legend = _LEGENDS[table.strip().lower()]
    writer.write_table(rows, make_legend_view(legend, radian_columns=["radius"]))
