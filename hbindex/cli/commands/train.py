"""The command ``hbindex train``."""

from pathlib import Path
from typing import Annotated, cast

from typer import Option

import hbindex
from hbindex.cli import options
from hbindex.cli.terminal import print_message, show_progress
from hbindex.support.errors import UsageError


def train(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIRECTORY", help="Where to write; use it later as --models.")
    ],
    index: options.Index = None,
    only: Annotated[
        list[str] | None,
        Option(
            metavar="PART,...", help="Of tables, rotamers, states, rotations, precedents, peptides; or calibration."
        ),
    ] = None,
    epochs: Annotated[
        str | None, Option(metavar="N[,N]", help="Passes over the data; several make an ensemble.")
    ] = None,
    structures: Annotated[
        list[str] | None, Option(metavar="INPUT", help="Sound structures, to train the peptide check on.")
    ] = None,
    valid: Annotated[
        list[str] | None, Option(metavar="INPUT", help="Structures to calibrate on. Default: 2% are held out.")
    ] = None,
    profiles: Annotated[
        Path | None, Option(metavar="FILE", help="Parquet profiles, for the network behind --msa.")
    ] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model on one machine.")] = 0,
    device: Annotated[str | None, Option(help="A PyTorch device. Default: cuda if there is one, else cpu.")] = None,
    force: options.Force = False,
) -> None:
    """Fit the models and tables on a full snapshot. Run it again to resume."""
    try:
        epoch_counts = [float(count) for count in epochs.split(",")] if epochs else None
    except ValueError:
        raise UsageError(f"--epochs takes numbers such as 10 or 16,7, not {epochs!r}") from None
    with show_progress() as progress:
        files = hbindex.train(
            output=output,
            index=index,
            only=cast(options.Choice, only or ()),
            epochs=epoch_counts,
            structures=structures or None,
            valid=valid or None,
            profiles=profiles,
            seed=seed,
            device=device,
            force=force,
            progress=progress,
        )
    for row in files.to_pylist():
        print_message(f"{row['file']} ({row['bytes'] / 1e6:.1f} MB)")
