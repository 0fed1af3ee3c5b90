import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from coopddm_lib.ddm import simd

KERNEL_SOURCE = """
from . import simd
from .constants import OFFSET

@simd.kernel
def evaluate(x):
    return call_sinpi(x) + OFFSET

@simd.inline
def call_sinpi(x):
    return simd.sinpi(x)
"""
SCRIPT = "from package.kernels import evaluate as f; print(round(f(0.5), 9), len(f.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    directory = tmp_path / "package"
    directory.mkdir()
    for name in ("simd.py", "vectors.py", "kernel_cache.py"):
        shutil.copy(Path(simd.__file__).with_name(name), directory)
    (directory / "kernels.py").write_text(KERNEL_SOURCE)
    (directory / "constants.py").write_text("OFFSET = 0")
    (directory / "charts.py").write_text("WIDTH = 1")
    (directory / "__init__.py").write_text("from . import charts")
    return directory


def run_kernel(package, **variables):
    """Return the kernel's result and its cache hit count in a new process."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")}
    output = subprocess.check_output(
        [sys.executable, "-B", "-c", SCRIPT], cwd=package.parent, env=environment | variables, text=True
    )
    return tuple(map(float, output.split()))


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_only_edits_to_dependencies_invalidate_the_cache(package):
    assert run_kernel(package) == (1, 0)
    cache_files = set((package / "__pycache__").iterdir())
    replace_text(package / "charts.py", "1", "2")
    assert run_kernel(package) == (1, 1)
    replace_text(package / "simd.py", "return x * evaluate", "return 2 * x * evaluate")
    assert run_kernel(package) == (2, 0)
    replace_text(package / "constants.py", "0", "10")
    assert run_kernel(package) == (12, 0)
    replace_text(package / "vectors.py", "LANE_COUNT = 8", "LANE_COUNT = 2")
    assert run_kernel(package) == (12, 0)
    replace_text(package / "kernels.py", "@simd.kernel", "\n@simd.reduction_kernel")
    assert run_kernel(package) == (12, 0)
    assert set((package / "__pycache__").iterdir()) == cache_files


def test_kernels_run_without_a_writable_cache_directory(package):
    # A regular file blocks directory creation for every user; permission bits do not stop root.
    blocked_path = package / "__pycache__"
    blocked_path.touch()
    assert run_kernel(package, HOME=str(blocked_path), XDG_CACHE_HOME=str(blocked_path)) == (1, 0)
    assert not list(package.parent.rglob("*.nbi"))
