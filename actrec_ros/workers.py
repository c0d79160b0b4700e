"""Running independent jobs on every core, with a progress bar."""

from __future__ import annotations

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, TypeVar

from tqdm import tqdm

from actrec_ros.errors import ActrecError
from actrec_ros.threads import use_one_thread

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")

_task: Callable[[Any], Any]  # In a worker process: the function applied to each job.


def get_core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@dataclass(frozen=True)
class WorkerPool:
    """With several processes, the calling script needs the `if __name__ == "__main__"` guard."""

    process_count: int = 1
    show_progress: bool = False

    def map(
        self, task: Callable[[_Job], _Result], jobs: Sequence[_Job], title: str
    ) -> list[_Result]:
        """Return the results in job order. `task` is pickled once for each process."""
        process_count = min(self.process_count, len(jobs))
        if process_count <= 1:
            return list(self.create_progress_bar(map(task, jobs), title, len(jobs)))
        use_one_thread()
        # A forked copy of a process whose libraries have started threads can hang.
        context = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(process_count, context, _initialize_worker, (task,))
        try:
            return list(self.create_progress_bar(pool.map(_run_job, jobs), title, len(jobs)))
        except BrokenProcessPool as error:
            raise ActrecError(
                f"a worker process died while {title.lower()}; if memory ran out, try --jobs 1"
            ) from error
        finally:
            pool.shutdown(cancel_futures=True)

    def create_progress_bar(
        self, items: Iterable[Any], title: str, total: int | None, line: int = 0
    ) -> tqdm:
        """Drawn on a terminal only."""
        disable = None if self.show_progress else True
        return tqdm(items, title, total, leave=False, disable=disable, position=line, unit="")


def _initialize_worker(task: Callable[[Any], Any]) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback.
    tqdm.set_lock(threading.RLock())  # The default lock is a semaphore, which Ctrl-C would leak.
    logging.basicConfig(format="actrec: %(message)s")


def _run_job(job: Any) -> Any:
    return _task(job)
