"""Run independent tasks on this machine's cores, or on a Dask cluster."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from tqdm import tqdm

from ._validation import validate_count


def count_cores() -> int:
    """Return the number of cores that this process may use."""
    return os.process_cpu_count() or 1


def create_process_pool(workers: int) -> Any:
    """Return an executor of ``workers`` processes. Unlike multiprocessing, loky needs no ``__main__`` guard."""
    from joblib.externals.loky import ProcessPoolExecutor

    return ProcessPoolExecutor(workers)


def run_tasks[Task, Result](
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    *,
    label: str,
    workers: int | None = None,
    scheduler: str | None = None,
    processes: bool = False,
) -> Iterator[Result]:
    """Yield ``function(task)`` for each task in order, with a progress bar after 2 s if stderr is a terminal.

    Local work runs on ``workers`` threads (default: one per core), since NumPy, numba and JAX release the
    interpreter lock, or with ``processes`` in that many processes, for tasks that mostly hold it. With a Dask
    ``scheduler`` address it runs there. At most 4 tasks per worker are pending.
    """
    if workers is not None:
        validate_count("workers", workers, 1)
    if len(tasks) == 1 and scheduler is None and not processes:
        yield function(tasks[0])
        return
    with ExitStack() as stack:
        if scheduler is None:
            workers = workers or count_cores()
            if processes and workers > 1:
                executor = create_process_pool(workers)
                # Killed workers leak their semaphores, so only an interruption or an error kills them.
                stack.push(lambda error_type, *_: executor.shutdown(kill_workers=error_type is not None))
            else:
                executor = ThreadPoolExecutor(workers)
                stack.callback(executor.shutdown, cancel_futures=True)
        else:
            from distributed import Client

            client = stack.enter_context(Client(scheduler, timeout=10, set_as_default=False))
            workers = workers or max(1, sum(client.nthreads().values()))
            executor = client.get_executor(pure=False)
        progress = stack.enter_context(tqdm(total=len(tasks), desc=label, delay=2, leave=False, disable=None))
        pending: deque[Future[Result]] = deque()
        for submitted_count, task in enumerate(tasks, start=1):
            pending.append(executor.submit(function, task))
            while len(pending) > (4 * workers if submitted_count < len(tasks) else 0):
                yield pending.popleft().result()
                progress.update()
