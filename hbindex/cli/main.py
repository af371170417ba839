"""The entry point of the ``hbindex`` command."""

import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from hbindex import __version__
from hbindex.cli.signals import get_signal_status, handle_signals
from hbindex.cli.terminal import configure_logging, print_message
from hbindex.support.errors import HbindexError, UsageError
from hbindex.support.overwrite_guard import track_files

# Each is a module of cli.commands, with a function of the same name or, if it has subcommands, a Typer ``app``.
COMMAND_NAMES = (
    "query",
    "bonds",
    "search",
    "validate",
    "topology",
    "build",
    "sql",
    "pattern",
    "evaluate",
    "paper",
    "fetch",
    "train",
    "rotamers",
    "snapshot",
    "sequence",
)


def make_app(command_names: Sequence[str] = COMMAND_NAMES) -> typer.Typer:
    """Create the Typer application, importing only the modules of ``command_names``."""
    app = typer.Typer(
        callback=_handle_global_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in command_names:
        module = import_module(f"hbindex.cli.commands.{name}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command()(getattr(module, name))
    return app


def _print_version(is_requested: bool) -> None:
    """Print the version and exit, if ``--version`` was given."""
    if is_requested:
        print(f"hbindex {__version__}")
        raise typer.Exit


def _handle_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Index protein backbone hydrogen-bond patterns in DuckDB, and predict each bond's rotation."""
    configure_logging()


@track_files()
def run_command(arguments: list[str]) -> None:
    """Run the command line ``arguments``, and exit with 0 for success, 1 for bad input or 2 for bad usage."""
    try:
        make_app(_select_commands(arguments))(arguments, prog_name="hbindex")
    except Exception as error:
        if signal_status := get_signal_status():  # DuckDB and Numba report a signal as their own exception type
            sys.exit(signal_status)
        if not isinstance(error, HbindexError | MemoryError | OSError):
            raise
        print_message(f"error: {_format_error(error)}")
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _select_commands(arguments: list[str]) -> Sequence[str]:
    """Return the commands that ``arguments`` needs. Setting up the others would take a tenth of a query's time."""
    if arguments == ["--version"]:
        return []
    if arguments and arguments[0] in COMMAND_NAMES:
        return arguments[:1]
    return COMMAND_NAMES


def _format_error(error: Exception) -> str:
    """Return a one-line message for ``error``, without Python's own decoration."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return "out of memory" if isinstance(error, MemoryError) else str(error)


def main() -> None:
    """Configure the process, and run the command in ``sys.argv``."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are tiny, and idle threads busy-wait
    os.environ["PYTHONSAFEPATH"] = "1"  # worker processes must not import modules from the working directory
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the help has letters, such as Å, that some code pages lack
    gc.set_threshold(200_000)  # imports make many objects and no garbage
    try:
        with handle_signals():
            run_command(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        # Skip the garbage collection at exit, except with PyTorch, whose extensions would then report leaks.
        if "torch" not in sys.modules:
            gc.freeze()
