"""Groups of options that several commands take together and pass on to a public function."""

import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from functools import wraps
from typing import Any

from hbindex.cli import options


@dataclass(frozen=True)
class SelectionFlags:
    """The options that say what to take from each structure."""

    chain: options.Chain = None
    model: options.Model = None
    assembly: options.Assembly = None
    single_chains: options.SingleChains = False

    def to_keywords(self) -> dict[str, Any]:
        """Return the corresponding keyword arguments of a public function."""
        return asdict(self) | {"chain": self.chain or ()}


@dataclass(frozen=True)
class PredictorFlags:
    """The options that configure the methods of rotation prediction."""

    score: options.Score = "windowed"
    no_twist: options.NoTwist = False
    matrix: options.Matrix = "simple"
    gap: options.Gap = None
    clustered_only: options.ClusteredOnly = False
    models: options.Models = None

    def to_keywords(self) -> dict[str, Any]:
        """Return the corresponding keyword arguments of a public function."""
        keywords = asdict(self)
        keywords["twist"] = not keywords.pop("no_twist")
        return keywords


def expand_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Decorate a ``command`` that has keyword-only parameters of type ``SelectionFlags`` or ``PredictorFlags``.

    Typer sees each field of such a parameter as an option, and ``command`` receives the values as one instance.
    """
    group_classes = {}
    parameters = []
    for parameter in inspect.signature(command).parameters.values():
        if parameter.annotation in (SelectionFlags, PredictorFlags):
            group_classes[parameter.name] = parameter.annotation
            parameters += [
                parameter.replace(name=field.name, annotation=field.type, default=field.default)
                for field in fields(parameter.annotation)
            ]
        else:
            parameters.append(parameter)

    @wraps(command)
    def call_command(**arguments: Any) -> None:
        """Collect the flags in ``arguments`` into their group objects, and call the command."""
        for name, group_class in group_classes.items():
            values = {field.name: arguments.pop(field.name) for field in fields(group_class)}
            arguments[name] = group_class(**values)
        command(**arguments)

    call_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    call_command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call_command
