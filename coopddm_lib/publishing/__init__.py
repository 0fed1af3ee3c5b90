"""Run the chapters and turn them into a site, or one chapter into a page of its own."""

import atexit
import gc
import sys
from typing import Literal

type DataMode = Literal["real", "simulated", "either"]  # "either" is the real data if available


class BookError(Exception):
    """A user-facing error, which commands print without a traceback."""


def reduce_process_overhead() -> None:
    """Speed up the later imports and the exit of a process that this package owns: a command, a kernel or Sphinx."""
    # At the default threshold of 2,000 allocations, garbage collection is a seventh of the time of imports.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # skips the final collections, which would traverse every imported module
    # jsonschema would import this module, which spends 1.5 s on a grammar that no notebook needs.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
