"""Rewrite the Python names in error and log messages as the command line's flags and commands."""

import re
import shlex

_KEYWORD_ARGUMENT = re.compile(r"`(?P<keyword>[a-z_]+)=(?P<value>[^`]*)`")
_FUNCTION_NAME = re.compile(r"`hbindex((?:\.[a-z]+)+)`")
_FUNCTION_CALL = re.compile(r"`hbindex\.(?P<function>[a-z]+)\((?P<arguments>[^`]*)\)`")
_IRREGULAR_FLAGS = {"inputs": "INPUT", "input": "INPUT", "source": "--from", "parameters": "--param"}


def replace_keywords_with_flags(message: str) -> str:
    """Rewrite the Python names that ``message`` has in backticks.

    ``min_plddt=`` becomes --min-plddt, ``method="align"`` --method align, and ``hbindex.build`` hbindex build.
    """
    message = _FUNCTION_CALL.sub(_format_command, message)
    message = _KEYWORD_ARGUMENT.sub(_format_flag, message)
    return _FUNCTION_NAME.sub(lambda match: match[0].replace(".", " "), message)


def _format_command(call: re.Match[str]) -> str:
    """Format a function ``call`` as a shell command. Its keywords stay in backticks, for ``_format_flag``."""
    arguments = re.findall(r'(\w+)="([^"]*)"', call["arguments"])
    options = [f"`{keyword}=` {shlex.quote(value)}" for keyword, value in arguments]
    return " ".join(["hbindex", call["function"], *options])


def _format_flag(argument: re.Match[str]) -> str:
    """Format a keyword ``argument`` as a flag, followed by its value unless that is empty or True."""
    keyword = argument["keyword"]
    value = argument["value"]
    flag = "--" + keyword.replace("_", "-")
    if not value:  # only then, since with a value `input=` is an option and not the positional argument
        return _IRREGULAR_FLAGS.get(keyword, flag)
    return flag if value == "True" else f"{flag} {value.strip('"')}"
