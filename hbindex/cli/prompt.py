"""The interactive prompt of ``hbindex sql``."""

import os
import re
import shlex
from collections.abc import Callable, Mapping
from contextlib import suppress

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.lexers import PygmentsLexer
from pygments.lexers.sql import SqlLexer

from hbindex import SqlShell
from hbindex.cli.options import parse_parameters
from hbindex.cli.output import OutputWriter
from hbindex.cli.terminal import print_message, recent_messages
from hbindex.support.errors import HbindexError, UsageError

type StatementRunner = Callable[[str, Mapping[str, str]], None]  # takes SQL or a query's name, and its parameters

_HELP = f"""\
End SQL with ; to run it. Tab completes names, Ctrl-C stops a query, and Ctrl-D leaves.
.tables lists the tables, and .schema [TABLE] their columns.
.queries lists the ready-made queries, which run as: commonest window=3
Note that {SqlShell.SUM_NOTE}."""
_QUIT_COMMAND = re.compile(r"[.\\]?(q|quit|exit)\s*;?", re.IGNORECASE)
_HELP_COMMAND = re.compile(r"[.\\]?(help|\?)\s*;?", re.IGNORECASE)
_SCHEMA_COMMAND = re.compile(r"\.schema\b\s*(?P<table>.*?)\s*;?")
_QUERY_CALL = re.compile(r"(?P<name>[\w-]+)\s*(;?$|\$?\w+=)")
_CREATE_KEYWORD = re.compile(r"\bCREATE\b", re.IGNORECASE)


def run_repl(shell: SqlShell, run_statement: StatementRunner, output: OutputWriter) -> None:
    """Read and run commands on ``shell`` until the user quits.

    ``run_statement`` runs SQL or a named query and prints its rows. The dot commands print to ``output``.
    """
    completions = _get_completions(shell) | dict.fromkeys(shell.list_queries()["name"].to_pylist(), "query")
    session = _create_prompt_session(completions)
    print_message(_HELP)
    while True:
        try:
            text = session.prompt(handle_sigint=False).strip()
            recent_messages.clear()
            if _QUIT_COMMAND.fullmatch(text):
                return
            if _HELP_COMMAND.fullmatch(text):
                print_message(_HELP)
            elif text.startswith("."):
                _run_dot_command(text, shell, output)
            elif _is_query_call(text):
                name, *assignments = _split_arguments(text)
                run_statement(name, parse_parameters(assignments))
            elif text.strip(";"):
                run_statement(text, {})
                if _CREATE_KEYWORD.search(text):
                    completions |= _get_completions(shell)
        except EOFError:
            return
        except KeyboardInterrupt:
            print_message("stopped")
        except (HbindexError, MemoryError) as error:
            print_message(f"error: {str(error) or 'out of memory'}")


def _run_dot_command(text: str, shell: SqlShell, output: OutputWriter) -> None:
    """Run ``text``, which is ``.tables``, ``.schema [TABLE]`` or ``.queries``, and print its rows to ``output``."""
    if text.rstrip(";") == ".tables":
        output.write_table(shell.list_tables())
    elif schema_command := _SCHEMA_COMMAND.fullmatch(text):
        output.write_table(shell.list_columns(schema_command["table"]))
    elif text.rstrip(";") == ".queries":
        output.write_table(shell.list_queries())
    else:
        raise UsageError(f"no command {text}; there are .tables, .schema [TABLE], .queries, .help and .quit")


def _get_completions(shell: SqlShell) -> dict[str, str]:
    """Return each name that SQL can use in ``shell``, with its type: table, column or macro."""
    return {row["name"]: row["kind"] for row in shell.list_names().to_pylist()}


def _is_query_call(text: str) -> bool:
    """Return whether ``text`` calls a named query. ``explain donor=5`` does, but ``EXPLAIN SELECT …`` is SQL."""
    call = _QUERY_CALL.match(text)
    return call is not None and SqlShell.is_query_name(call["name"])


def _split_arguments(text: str) -> list[str]:
    """Split ``text`` into words as a POSIX shell does, without its final semicolon."""
    try:
        return shlex.split(text.rstrip(";"))
    except ValueError:
        raise UsageError("a quotation is not closed") from None


def _create_prompt_session(completions: dict[str, str]) -> PromptSession[str]:
    """Create the line editor. It reads ``completions`` at each Tab, so it sees names that are added later."""
    completer = WordCompleter(
        lambda: list(completions), ignore_case=True, meta_dict=completions, pattern=re.compile(r"\w+")
    )
    return PromptSession[str](
        "hbindex> ",
        multiline=True,
        prompt_continuation="     ... ",
        history=_open_history(),
        completer=completer,
        complete_while_typing=False,
        lexer=PygmentsLexer(SqlLexer),
        key_bindings=_create_key_bindings(),
    )


def _create_key_bindings() -> KeyBindings:
    """Bind Enter so that SQL continues until a semicolon or an empty line, and every other command is one line."""
    bindings = KeyBindings()

    @bindings.add("enter")
    def handle_enter(event: KeyPressEvent) -> None:
        """Run the typed text if it is a complete command or statement; otherwise start a new line."""
        buffer = event.current_buffer
        text = buffer.text.strip()
        is_empty_line = not buffer.document.current_line.strip()
        if _is_one_line_command(text) or SqlShell.is_complete_statement(text) or is_empty_line:
            buffer.validate_and_handle()
        else:
            buffer.newline(copy_margin=False)

    return bindings


def _is_one_line_command(text: str) -> bool:
    """Return whether ``text`` is a dot command, a named query, or a request to quit or for help."""
    if text.startswith(".") or _is_query_call(text):
        return True
    return bool(_QUIT_COMMAND.fullmatch(text) or _HELP_COMMAND.fullmatch(text))


def _open_history() -> History:
    """Open the history file, which only its owner can read. If it is not writable, keep the history in memory."""
    path = SqlShell.get_history_path()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_APPEND | os.O_WRONLY, 0o600))
        return FileHistory(path)
    return InMemoryHistory()
