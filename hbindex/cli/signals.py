"""Convert signals to exceptions, so that a stopped command removes its partial files and ends its workers."""

import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_TERMINATION_SIGNALS = [
    signal_number for signal_number in signal.Signals if signal_number.name in ("SIGTERM", "SIGHUP", "SIGBREAK")
]
_SIGNAL_STATUS_BASE = 128  # a shell reports this plus the signal's number
_RETRY_SECONDS = 0.5
_received_signals: list[int] = []
_terminating = threading.Event()


@contextmanager
def handle_signals() -> Iterator[None]:
    """Within the block, raise ``KeyboardInterrupt`` on SIGINT and ``SystemExit`` on a termination signal.

    A termination signal that the parent process ignores, as ``nohup`` does SIGHUP, stays ignored.
    """
    signal.signal(signal.SIGINT, _raise_interrupt)
    previous_handlers = {signal_number: signal.getsignal(signal_number) for signal_number in _TERMINATION_SIGNALS}
    for signal_number, handler in previous_handlers.items():
        if handler != signal.SIG_IGN:
            signal.signal(signal_number, _raise_exit)
    try:
        yield
    finally:
        for signal_number in _TERMINATION_SIGNALS:  # an exception would abort the exit handlers
            signal.signal(signal_number, signal.SIG_IGN if _terminating.is_set() else previous_handlers[signal_number])


def get_signal_status() -> int | None:
    """Return the exit status for the last signal received, or None if there was none."""
    return _SIGNAL_STATUS_BASE + _received_signals[-1] if _received_signals else None


def discard_stdout() -> None:
    """Redirect standard output to the null device, so that flushing it can neither block nor fail."""
    with open(os.devnull, "wb") as null_device:  # noqa: PTH123
        os.dup2(null_device.fileno(), sys.stdout.fileno())


def _is_starting_thread(frame: FrameType | None) -> bool:
    """Return whether ``frame`` is inside ``Thread.start``.

    An exception there can leave a lock of ``threading`` held, after which no thread can end and the process hangs.
    """
    return any(caller.f_code is threading.Thread.start.__code__ for caller, _ in traceback.walk_stack(frame))


def _raise_interrupt(signal_number: int, frame: FrameType | None) -> None:
    """Raise ``KeyboardInterrupt``, or schedule the signal again if an exception is unsafe at ``frame``."""
    if _is_starting_thread(frame):
        threading.Timer(_RETRY_SECONDS, _send_signal, [signal_number]).start()
        return
    _received_signals.append(signal_number)
    raise KeyboardInterrupt


def _raise_exit(signal_number: int, frame: FrameType | None) -> None:
    """Raise ``SystemExit``, since the SQL prompt continues after a ``KeyboardInterrupt``."""
    if not _terminating.is_set():
        _terminating.set()
        _received_signals.append(signal_number)
        threading.Thread(target=_repeat_signal, args=(signal_number,), daemon=True).start()
        if not sys.stdout.isatty():
            discard_stdout()
    elif sys.exception() is not None:
        return  # the cleanup is under way
    if not _is_starting_thread(frame):
        sys.exit(get_signal_status())


def _repeat_signal(signal_number: int) -> None:
    """Send ``signal_number`` repeatedly, until the process exits.

    Native code can discard the handler's exception, as Arrow does while it tries an optional import.
    """
    while True:
        time.sleep(_RETRY_SECONDS)
        _send_signal(signal_number)


def _send_signal(signal_number: int) -> None:
    """Send ``signal_number`` from another thread, so that it also interrupts a blocking call of the main thread."""
    if sys.platform == "win32":
        signal.raise_signal(signal_number)  # there, os.kill would end the process at once
    else:
        os.kill(os.getpid(), signal_number)
