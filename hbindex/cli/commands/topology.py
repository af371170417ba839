"""The command ``hbindex topology``."""

import json
import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hbindex
from hbindex.cli import options
from hbindex.cli.flag_groups import SelectionFlags, expand_flag_groups
from hbindex.cli.formats import Format
from hbindex.cli.output import OutputWriter


@expand_flag_groups
def topology(
    input: Annotated[str, Argument(metavar="INPUT", help="A structure file or an id.")],
    *,
    selection: SelectionFlags,
    no_twist: options.NoTwist = False,
    tertiary: Annotated[bool, Option("--tertiary", help="Add the tertiary contacts.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", help="A file such as NAME.topology.json.")] = None,
) -> None:
    """Write a model's sequences and bonds as a file that query takes."""
    writer = OutputWriter(Format.json, output, is_topology=True)
    document = hbindex.topology(
        input,
        **selection.to_keywords(),
        twist=not no_twist,
        tertiary=tertiary,
    )
    text = re.sub(r' ?(\{"(donor|chain|name)": )', r"\n  \1", json.dumps(document))  # a line per chain and per bond
    writer.write_lines([text])
