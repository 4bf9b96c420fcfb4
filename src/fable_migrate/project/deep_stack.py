"""Room to recurse: a prompt of thousands of concatenated strings is a tree thousands of levels deep."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import TypeVar

from fable_migrate.project.limits import MAX_PYTHON_DEPTH

_Result = TypeVar("_Result")

_STACK_BYTES = 255 * 1024 * 1024  # Windows refuses 256 MiB. Only the pages that are used take memory.
_RECURSION_LIMIT = 8 * MAX_PYTHON_DEPTH  # Visitors take several frames for each level of a tree.
_POLL_SECONDS = 0.1  # On Windows, a wait without a timeout does not see Ctrl-C.
_UNWIND_SECONDS = 2.0


def with_deep_stack(function: Callable[[], _Result]) -> _Result:
    """Calls `function` on a large stack, and returns or raises what it does."""
    results: list[_Result] = []
    errors: list[BaseException] = []
    finished = threading.Event()
    usual_limit = sys.getrecursionlimit()

    def work() -> None:
        try:
            sys.setrecursionlimit(_RECURSION_LIMIT)
            results.append(function())
        except BaseException as error:
            errors.append(error)
        finally:
            sys.setrecursionlimit(usual_limit)
            finished.set()

    worker = threading.Thread(target=work, daemon=True)
    usual_stack = threading.stack_size(_STACK_BYTES)
    try:
        worker.start()
        while not finished.wait(_POLL_SECONDS):
            pass
    except KeyboardInterrupt:
        _interrupt(worker)
        finished.wait(_UNWIND_SECONDS)
        raise
    finally:
        threading.stack_size(usual_stack)
    if errors:
        raise errors[0]
    return results[0]


def _interrupt(worker: threading.Thread) -> None:
    """Only the main thread gets signals. Passing Ctrl-C on lets the worker's cleanup run."""
    import ctypes

    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker.ident or 0), ctypes.py_object(KeyboardInterrupt))
