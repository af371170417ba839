"""Arguments and options that several commands share."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hbindex.cli import formats
from hbindex.support.errors import UsageError

Choice = Any  # text that the public function validates, so that its choices are listed only there
Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Structure files, directories, archives, or PDB or AlphaFold ids.")
]
OptionalInputs = Annotated[
    list[str] | None, Argument(metavar="[INPUT]...", help="Structure files, directories, archives or ids.")
]
Format = Annotated[
    formats.Format | None,
    Option("--format", "-f", case_sensitive=False, help="Default: by --output's name; else a table, or TSV in a pipe."),
]
OutputPath = Annotated[Path | None, Option("--output", "-o", help="Write the rows to this file.")]
Index = Annotated[
    str | None,
    Option("--index", "-i", help="A snapshot's name or path. Default: $HBINDEX_INDEX, then the built-in one."),
]
Models = Annotated[
    Path | None, Option("--models", help="A directory from `hbindex train`. Default: $HBINDEX_MODELS, then built in.")
]
Chain = Annotated[list[str] | None, Option("--chain", help="Only these chains, as A or A,B; the others surround them.")]
Assembly = Annotated[str | None, Option("--assembly", metavar="N", help="Build this biological assembly first.")]
SingleChains = Annotated[bool, Option("--single-chains", help="Take each chain alone, as the paper does.")]
Model = Annotated[str | None, Option("--model", metavar="N|all", help="Which model. Default: the first.")]
MinPlddt = Annotated[
    float | None, Option("--min-plddt", min=0, max=100, help="Leave out bonds with a residue whose pLDDT is lower.")
]
Score = Annotated[
    Choice, Option("--score", parser=str, metavar="windowed|original", help="For match: which of the paper's scores.")
]
NoTwist = Annotated[bool, Option("--no-twist", help="Hide the twists, which are one bit of the answer.")]
Matrix = Annotated[
    Choice, Option("--matrix", parser=str, metavar="simple|M1..M4", help="For align: the substitution matrix.")
]
Gap = Annotated[float | None, Option("--gap", help="For align: the gap score. Default: -5 for simple, else -1.")]
ClusteredOnly = Annotated[
    bool, Option("--clustered-only", help="For align: search only patterns seen 30 times or more.")
]
AsOf = Annotated[
    str | None, Option("--as-of", metavar="YYYY-MM-DD", help="Only entries first released up to this day.")
]
MaxResolution = Annotated[float | None, Option("--max-resolution", help="In Å.")]
MaxRFactor = Annotated[float | None, Option("--max-r-factor", help="R-work, as a fraction.")]
XrayOnly = Annotated[bool | None, Option("--xray-only/--no-xray-only", help="Only X-ray structures.")]
Preset = Annotated[
    Choice,
    Option("--preset", parser=str, metavar="hq60", help="The paper's selection: X-ray, 2.0 Å, R 0.2, 60% identity."),
]
Chains = Annotated[Path | None, Option("--chains", metavar="LIST", help="A PISCES list, or a list of ids.")]
Force = Annotated[bool, Option("--force", help="Replace what exists.")]
Plot = Annotated[Path | None, Option("--plot", help="Also draw a figure in this PNG or SVG file.")]


def parse_parameters(assignments: Collection[str]) -> dict[str, str]:
    """Parse ``assignments`` of the form ``NAME=VALUE`` or ``$NAME=VALUE`` as the values of SQL parameters."""
    values = {}
    for assignment in assignments:
        name, separator, value = assignment.partition("=")
        if not separator:
            raise UsageError("write a parameter as NAME=VALUE")
        values[name.lstrip("$")] = value
    return values
