"""The exception classes, the logger, and functions that format messages.

A message names an argument as Python does, in backticks: `min_plddt=`, `force=True` or `hbindex.build`. The
command line replaces those with its flags and commands.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import SupportsInt

log = logging.getLogger("hbindex")


class HbindexError(Exception):
    """A failure whose message tells the user the cause. The command exits with status 1."""


class InputError(HbindexError):
    """A file, id, list or string that cannot be used."""


class SnapshotError(HbindexError):
    """A snapshot that is missing, damaged or locked, or that lacks the requested data."""


class UsageError(HbindexError):
    """Options that are out of range or incompatible. The command exits with status 2."""


@contextmanager
def prefix_errors(prefix: object) -> Iterator[None]:
    """Prepend ``prefix``, usually a path or a name, to the message of any ``InputError`` raised in the block."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{prefix}: {error}") from None


def format_count(number: SupportsInt, noun: str) -> str:
    """Return ``number`` followed by ``noun`` in the singular or plural: ``1 chain`` or ``1,200 chains``."""
    plural_suffix = "" if number == 1 else "s"
    return f"{int(number):,} {noun}{plural_suffix}"


def format_truncated_list(names: list[str], limit: int = 6) -> str:
    """Join the first ``limit`` of ``names`` with commas, and count the rest: ``a, b and 3 more``."""
    remainder = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + remainder
