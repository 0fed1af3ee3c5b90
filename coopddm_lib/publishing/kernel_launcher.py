"""The entry point of a chapter's kernel: ipykernel, less the start-up work that no chapter needs."""

import gc
import os
import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import reduce_process_overhead


def exclude_packages(names: set[str]) -> None:
    """Make the packages ``names`` unimportable. None in ``sys.modules`` would tell xarray that Dask is loaded."""

    class FilteredPathFinder(PathFinder):
        @classmethod
        def find_spec(cls, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
            return None if fullname in names else super().find_spec(fullname, path, target)

    sys.meta_path[sys.meta_path.index(PathFinder)] = FilteredPathFinder


if __name__ == "__main__":
    reduce_process_overhead()
    # Without debugpy, ipykernel starts no debugger.
    exclude_packages({"debugpy", *os.environ.pop("COOPDDM_EXCLUDE", "").split()})
    gc.disable()
    for module_name in os.environ.pop("COOPDDM_PRELOAD", "").split():
        import_module(module_name)

    from ipykernel.kernelapp import launch_new_instance

    gc.freeze()  # the modules live as long as the kernel, so no collection needs to traverse them
    gc.enable()
    launch_new_instance()
