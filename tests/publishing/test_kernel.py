from pathlib import Path

import nbformat
import pytest

from coopddm_lib.publishing.execution import execute_notebook
from coopddm_lib.publishing.kernel import start_kernel

from .conftest import wait_until

CELL = """
import multiprocessing, os, sys
from importlib.util import find_spec
lock = multiprocessing.Lock()
print(find_spec("dask"), "dask" in sys.modules, "wave" in sys.modules, lock._semlock.name)
print(os.environ["COOPDDM_CACHE"])
"""


def execute_cell(source, kernel):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    notebook.metadata.language_info = {"name": "python"}
    return "".join(output.text for output in execute_notebook(notebook, "cell", kernel).cells[0].outputs)


def test_a_kernel_gets_its_settings_and_leaks_no_semaphore(tmp_path, monkeypatch):
    monkeypatch.setenv("COOPDDM_CACHE", "relative")
    with start_kernel(tmp_path, {}, preload=["wave"], exclude=["dask"]) as kernel:
        first_line, cache_directory = execute_cell(CELL, kernel).splitlines()
        *imports, semaphore_name = first_line.split()
        assert imports == ["None", "False", "True"]
        assert Path(cache_directory) == Path.cwd() / "relative"
        semaphore_path = Path(f"/dev/shm/sem.{semaphore_name.lstrip('/')}")
        if not semaphore_path.exists():
            pytest.skip("Only Linux lists semaphores as files.")
    wait_until(lambda: not semaphore_path.exists(), "the removal of the semaphore")


def test_a_kernel_that_ignores_sigterm_is_killed(tmp_path):
    with start_kernel(tmp_path, {}) as kernel:
        execute_cell("import signal\nsignal.signal(signal.SIGTERM, signal.SIG_IGN);", kernel)
        process = kernel.provisioner.process
    assert process.poll() == -9
