"""Just-in-time compilation with Numba. Numba is slow to import, so a default query never imports this module."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compile_kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """Return a decorator that compiles a function on first use, passing ``options`` to ``numba.njit``.

    The machine code is cached on disk if possible, and releases the GIL so that threads can run it in parallel.
    """

    def decorate_function(function: Function) -> Function:
        """Compile ``function`` with Numba, with a disk cache if a directory for one is writable."""
        try:
            return cast(Function, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:  # neither the installed package nor the home directory is writable
            return cast(Function, njit(nogil=True, **options)(function))

    return decorate_function
