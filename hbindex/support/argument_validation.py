"""Run-time validation of a public function's arguments against its type annotations."""

import inspect
import os
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from functools import wraps
from numbers import Integral, Real
from types import NoneType
from typing import Any, Literal, TypeAliasType, Union, cast, get_args, get_origin

import numpy as np

from hbindex.support.errors import UsageError

# For each numeric annotation, the types that are converted to it.
_ACCEPTED_NUMBER_TYPES: dict[type, Any] = {bool: (Integral, np.bool_), int: Integral, float: Real}
_TYPE_DESCRIPTIONS = {
    str: "text",
    int: "a whole number",
    float: "a number",
    bool: "True or False",
    NoneType: "None",
    os.PathLike: "a path",
    date: "a date",
    dict: "a dict",
}
_CHOICE_ALIASES = {"neighbors": "neighbours"}

# An iterable whose items are validated as the function consumes them, unless it is an in-memory collection.
type Stream[Item] = Iterable[Item]


class _TypeMismatchError(Exception):
    """An argument, or an item inside it, does not match its annotation."""

    def __init__(self, value: Any) -> None:
        super().__init__(value)
        self.value = value


def validate_arguments[**Parameters, Result](function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Wrap ``function`` so that an argument that does not match its annotation raises a ``UsageError`` that names it.

    Valid arguments are converted: iterables other than a ``Stream`` to lists, NumPy numbers to Python numbers, and
    ``Literal`` choices to their form in the annotation.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call_with_validation(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        """Check and convert each argument by its annotation, and call the function."""
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            annotation = function.__annotations__.get(name, Any)
            with _report_mismatch(name, annotation):
                converted = _convert_value(value, annotation)
            is_stream = converted is not value and isinstance(converted, Iterator)
            bound.arguments[name] = _validate_stream(converted, name, annotation) if is_stream else converted
        return function(*bound.args, **bound.kwargs)

    return call_with_validation


def list_unique_choices[Choice: str](choices: Choice | Iterable[Choice]) -> list[Choice]:
    """Return ``choices``, one string or an iterable of them, as a list without duplicates and in the same order."""
    iterable = cast(Iterable[Choice], [choices] if isinstance(choices, str) else choices)
    return list(dict.fromkeys(iterable))


@contextmanager
def _report_mismatch(name: str, annotation: Any) -> Iterator[None]:
    """Convert a ``_TypeMismatchError`` in the block to a ``UsageError`` about the parameter ``name``."""
    try:
        yield
    except _TypeMismatchError as error:
        raise UsageError(f"`{name}=` takes {_describe_type(annotation)}, not {reprlib.repr(error.value)}") from None


def _validate_stream(items: Iterator[Any], name: str, annotation: Any) -> Iterator[Any]:
    """Yield the lazily converted ``items`` of the parameter ``name``, raising ``UsageError`` at an invalid one."""
    with _report_mismatch(name, annotation):
        yield from items


def _split_annotation(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    """Return the origin and type arguments of ``annotation``, resolving aliases: ``list, (int,)`` for ``list[int]``."""
    if isinstance(annotation, TypeAliasType):
        return _split_annotation(annotation.__value__)
    return get_origin(annotation) or annotation, get_args(annotation)


def _convert_value(value: Any, annotation: Any) -> Any:
    """Return ``value`` converted to the type ``annotation``, or raise ``_TypeMismatchError``."""
    origin, type_arguments = _split_annotation(annotation)
    if origin is Any:
        return value
    if origin is Union:
        return _convert_to_union(value, type_arguments)
    if origin is Literal:
        choices = {_normalise_choice(choice): choice for choice in type_arguments}
        if isinstance(value, str) and _normalise_choice(value) in choices:
            return choices[_normalise_choice(value)]
    elif origin in _ACCEPTED_NUMBER_TYPES:
        if isinstance(value, _ACCEPTED_NUMBER_TYPES[origin]) and (origin is bool or not isinstance(value, bool)):
            return origin(value)
    elif origin is Stream:
        items = (_convert_value(item, type_arguments[0]) for item in _require_iterable(value))
        return list(items) if isinstance(value, list | tuple | set | frozenset | np.ndarray) else items
    elif type_arguments and issubclass(origin, Mapping):
        if isinstance(value, Mapping):
            key_type, item_type = type_arguments
            return {_convert_value(key, key_type): _convert_value(item, item_type) for key, item in value.items()}
    elif type_arguments and issubclass(origin, Iterable):
        item_type = type_arguments[0]
        item_origin, _ = _split_annotation(item_type)
        raw_items = _split_choices(value) if item_origin is Literal else _require_iterable(value)
        return [_convert_value(item, item_type) for item in raw_items]
    elif isinstance(value, origin):
        return value
    raise _TypeMismatchError(value)


def _convert_to_union(value: Any, member_types: tuple[Any, ...]) -> Any:
    """Return ``value`` converted to the first of ``member_types`` that it matches, or raise ``_TypeMismatchError``."""
    invalid_value = value
    for member_type in member_types:
        try:
            return _convert_value(value, member_type)
        except _TypeMismatchError as error:
            if error.value is not value:  # an invalid item is more informative than the collection that holds it
                invalid_value = error.value
    raise _TypeMismatchError(invalid_value)


def _normalise_choice(choice: str) -> str:
    """Return ``choice`` in lower case, with ``-`` for ``_``, and with its alias resolved."""
    normalised = choice.strip().lower().replace("_", "-")
    return _CHOICE_ALIASES.get(normalised, normalised)


def _require_iterable(value: Any) -> Iterable[Any]:
    """Return ``value`` if it is an iterable other than a string, bytes or mapping, or raise ``_TypeMismatchError``."""
    if not isinstance(value, Iterable) or isinstance(value, str | bytes | Mapping):
        raise _TypeMismatchError(value)
    return value


def _split_choices(value: Any) -> list[Any]:
    """Return the choices in ``value``, a string or an iterable. A string such as ``"a,b"`` is split at its commas."""
    items = [value] if isinstance(value, str) else _require_iterable(value)
    choices: list[Any] = []
    for item in items:
        if isinstance(item, str):
            choices.extend(filter(None, item.split(",")))
        else:
            choices.append(item)
    return choices


def _flatten_union(annotation: Any) -> list[Any]:
    """Return the member types of the union ``annotation`` and of nested unions. Any other type is its only member."""
    origin, type_arguments = _split_annotation(annotation)
    if origin is not Union:
        return [annotation]
    return [member for argument in type_arguments for member in _flatten_union(argument)]


def _describe_type(annotation: Any) -> str:
    """Return ``annotation`` in English for an error message, such as ``a whole number or None``."""
    origin, type_arguments = _split_annotation(annotation)
    if origin is Literal:
        return _join_alternatives(map(repr, type_arguments))
    if origin is Union:
        return _join_alternatives(map(_describe_type, _flatten_union(annotation)))
    if origin in _TYPE_DESCRIPTIONS:
        return _TYPE_DESCRIPTIONS[origin]
    if type_arguments and origin is not Stream and issubclass(origin, Mapping):
        return "a dict"
    if origin is Stream or (type_arguments and issubclass(origin, Iterable)):
        return "several of them"
    return "a function" if origin is Callable else f"a {origin.__name__}"


def _join_alternatives(alternatives: Iterable[str]) -> str:
    """Join the distinct ``alternatives`` as ``a, b or c``."""
    *leading, last = dict.fromkeys(alternatives)
    return f"{', '.join(leading)} or {last}" if leading else last
