"""Start and stop a Jupyter kernel in this very environment."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import TimeoutExpired
from threading import Event
from typing import Any

from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync

# Chapters run concurrently, and their matrices are too small to benefit from multithreaded BLAS.
_KERNEL_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "TQDM_DISABLE": "1",
    "PYTHONWARNINGS": "ignore:IProgress not found,ignore:resource_tracker",
}
_TERMINATE_TIMEOUT = 2  # seconds until SIGKILL follows SIGTERM
_MODE_VARIABLES = ("COOPDDM_PRACTICE", "COOPDDM_FULL", "COOPDDM_CHANGED", "COOPDDM_BOOK_CACHE")


class Kernel(AsyncKernelManager):
    """A kernel that ``kernel_launcher`` runs. Setting ``stop_event`` kills it while it executes a notebook."""

    def __init__(self, stop_event: Event) -> None:
        super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        self.stop_event = stop_event
        self._clients: list[Any] = []

    def format_kernel_cmd(self, extra_arguments: list[str] | None = None) -> list[str]:
        # With -P, no file in the working directory can shadow a module that the launcher imports.
        launcher = [sys.executable, "-P", "-m", f"{__package__}.kernel_launcher"]
        return [*launcher, "-f", self.connection_file, "--HistoryManager.hist_file=:memory:"]

    def client(self, **options: Any) -> Any:
        self._clients.append(super().client(**options))
        return self._clients[-1]

    async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
        await super().start_kernel(**options)
        self._poll_stop_event()

    async def shutdown_kernel(self, **options: Any) -> None:  # type: ignore[override]
        # Jupyter interrupts before it kills, which a kernel just finishing a cell reports as an error. SIGTERM
        # ends the process group except for its resource trackers, which then remove the kernel's semaphores.
        provisioner: Any = self.provisioner
        await provisioner.terminate()
        if provisioner.process:
            with suppress(TimeoutExpired):
                provisioner.process.wait(_TERMINATE_TIMEOUT)
                await provisioner.wait()
        await super().shutdown_kernel(**options)
        for client in self._clients:
            client.stop_channels()

    def _poll_stop_event(self) -> None:
        if not self.has_kernel:
            return
        if self.stop_event.is_set():
            self.provisioner.process.kill()  # type: ignore[union-attr]
        else:
            asyncio.get_running_loop().call_later(0.2, self._poll_stop_event)


@contextmanager
def start_kernel(
    working_directory: Path,
    variables: Mapping[str, object],
    *,
    preload: Sequence[str] = (),
    exclude: Sequence[str] = (),
    stop_event: Event | None = None,
) -> Iterator[Kernel]:
    """Launch a kernel in ``working_directory`` with the truthy environment ``variables``, and kill it on exit.

    This does not wait for the kernel, which starts and imports the ``preload`` modules while the caller works.
    To the kernel, the ``exclude`` packages appear not to be installed.
    """
    environment = {key: value for key, value in os.environ.items() if key not in _MODE_VARIABLES}
    environment |= _KERNEL_ENVIRONMENT | {
        "COOPDDM_PRELOAD": " ".join(preload),
        "COOPDDM_EXCLUDE": " ".join(exclude),
    }
    environment |= {key: str(value) for key, value in variables.items() if value}
    for key in ("COOPDDM_DATA", "COOPDDM_DOWNLOADS", "COOPDDM_CACHE"):
        if environment.get(key):
            environment[key] = str(Path(environment[key]).expanduser().absolute())
    kernel = Kernel(stop_event or Event())
    with tempfile.TemporaryDirectory() as socket_directory:
        if os.name == "posix":  # kernels that start together can pick the same free port
            kernel.transport, kernel.ip = "ipc", f"{socket_directory}/kernel"
        run_sync(kernel.start_kernel)(env=environment, cwd=str(working_directory))
        try:
            yield kernel
        finally:
            run_sync(kernel.shutdown_kernel)(now=True)
