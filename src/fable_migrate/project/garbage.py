"""Syntax trees live until the end of a run, so looking for garbage among them only costs time."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            # Together these move what was made to the oldest generation, unexamined.
            gc.freeze()
            gc.unfreeze()
            gc.enable()
