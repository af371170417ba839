"""Print messages and progress to standard error. Control characters are escaped, since text may come from a file."""

import logging
import os
import re
import shutil
import sys
import textwrap
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hbindex.cli.messages import replace_keywords_with_flags
from hbindex.support.errors import log
from hbindex.support.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_MAX_PROGRESS_STEP = 0.3  # a larger change means that a job was resumed or another began, so timing restarts
_MIN_TIMED_FRACTION = 0.01  # of a job, before the remaining time is estimated
_LOG_INTERVAL_SECONDS = 10  # between progress lines, if standard error is not a terminal
recent_messages = deque[str](
    maxlen=100
)  # the latest lines printed to a terminal; a pager would hide them, so it repeats them


def escape_control_characters(text: str) -> str:
    """Replace each control character in ``text`` with its Python escape sequence."""
    return _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def print_message(text: str) -> None:
    """Print ``text`` to standard error, with Python keywords rewritten as flags. On a terminal, wrap long lines."""
    lines = [escape_control_characters(line) for line in replace_keywords_with_flags(text).split("\n")]
    if sys.stderr.isatty():
        lines = list(wrap_lines(lines, _get_stderr_width()))
        recent_messages.extend(lines)
    print("\n".join(lines), file=sys.stderr)


def _get_stderr_width() -> int:
    """Return the width in characters of the terminal on standard error. Standard output may be redirected."""
    try:
        column_count = os.get_terminal_size(sys.stderr.fileno()).columns
    except OSError:  # on Windows, isatty is true for NUL, which has no size
        column_count = 0
    return shutil.get_terminal_size((column_count or 80, 24)).columns


def wrap_lines(lines: Iterable[str], width: float) -> Iterator[str]:
    """Wrap each of ``lines`` to ``width`` characters, and indent its continuation lines."""
    for line in lines:
        if len(line) <= width:
            yield line
        else:
            yield from textwrap.wrap(line, int(width), subsequent_indent="  ", break_on_hyphens=False)


class _MessageHandler(logging.Handler):
    """Prints each log record as a message on standard error."""

    def emit(self, record: logging.LogRecord) -> None:
        print_message(escape_control_characters(record.getMessage()))


def configure_logging() -> None:
    """Print the package's log messages from level INFO."""
    log.handlers[:] = [_MessageHandler()]
    log.setLevel(logging.INFO)


class _RemainingTimeEstimator:
    """Extrapolates a job's remaining time from its average speed, for both the bar and the log lines."""

    def __init__(self) -> None:
        self._start_time = time.monotonic()
        self._start_fraction = 0.0
        self._latest_fraction = 0.0

    def format_estimate(self, fraction_done: float) -> str:
        """Record ``fraction_done``, and return text such as ``about 2:05 left``, or "" if it is too early to tell."""
        if abs(fraction_done - self._latest_fraction) > _MAX_PROGRESS_STEP:
            self._start_time = time.monotonic()
            self._start_fraction = fraction_done
        self._latest_fraction = fraction_done
        timed_fraction = fraction_done - self._start_fraction
        if timed_fraction <= _MIN_TIMED_FRACTION:
            return ""
        seconds = round((time.monotonic() - self._start_time) * (1 - fraction_done) / timed_fraction)
        return f"about {seconds // 60}:{seconds % 60:02} left"


@contextmanager
def show_progress() -> Iterator[Progress]:
    """Provide a progress callback that draws a bar on a terminal, and otherwise prints a line at intervals.

    The bar is visible only while the reported fraction is below 1.
    """
    estimator = _RemainingTimeEstimator()
    last_line_time = time.monotonic()
    bar = None

    def print_line(stage: str, fraction_done: float) -> None:
        """Print the progress as a log line, at most once every ``_LOG_INTERVAL_SECONDS``."""
        nonlocal last_line_time
        if time.monotonic() - last_line_time > _LOG_INTERVAL_SECONDS and fraction_done < 1:
            last_line_time = time.monotonic()
            print_message(f"{fraction_done:4.0%} {stage}, {estimator.format_estimate(fraction_done)}".rstrip(", "))

    def update_bar(stage: str, fraction_done: float) -> None:
        """Show the progress bar, or erase it if ``fraction_done`` is 1."""
        nonlocal bar
        if fraction_done < 1:
            bar = bar or _create_bar()
            estimate = estimator.format_estimate(fraction_done)
            bar.update(bar.task_ids[0], description=stage, completed=fraction_done, remaining_time=estimate)
            bar.start()
        elif bar and bar.live.is_started:
            bar.stop()

    try:
        yield update_bar if sys.stderr.isatty() else print_line
    finally:
        update_bar("", 1)


def _create_bar() -> rich.progress.Progress:
    """Create a progress bar with one task, on standard error. It is erased when it stops."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description:20}"),
        progress.BarColumn(20),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[remaining_time]}"),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("starting", total=1, remaining_time="")
    return bar
