"""Run a NumPy formula on cache-sized blocks of rows, over threads.

A formula of ten operations on a large array makes ten trips to main memory. On a block that fits
the cache it makes one, and since NumPy releases the GIL, blocks can run side by side.
"""

import functools
import math
import os
import sys
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

BLOCK_SIZE = 2**17  # Numbers a block. Much smaller, and threads spend their time on the GIL.
MAX_THREADS = 8
THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

# glibc hands freed memory back to the system, only to fault it in again for the next block, until
# it has seen one large allocation freed (mallopt(3), M_MMAP_THRESHOLD). This one is never touched.
np.empty(2**24, np.uint8)


def thread_count() -> int:
    """The CPUs that this process may use, or the lowest limit that its user has set."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    settings = (os.environ.get(name, "").split(",")[0].strip() for name in THREAD_LIMITS)
    limits = [int(setting) for setting in settings if setting.isdecimal() and int(setting) > 0]
    if hasattr(sys.modules.get("threadpoolctl"), "ThreadpoolController"):
        limits += [pool["num_threads"] or MAX_THREADS for pool in _blas_pools().info()]
    return min(cpus or 1, MAX_THREADS, *limits)


@functools.cache
def _blas_pools() -> Any:
    """A program that has loaded threadpoolctl may limit the BLAS with it. Our threads follow."""
    return sys.modules["threadpoolctl"].ThreadpoolController().select(user_api="blas")


def map_blocks(work: Callable[[slice], T], n_rows: int, row_size: int = 1) -> list[T]:
    """Return ``[work(rows) for rows in blocks]``, for rows of ``row_size`` numbers each.

    The blocks do not depend on the number of threads, so neither does the result. Each runs under
    the caller's ``np.errstate``.
    """
    step = BLOCK_SIZE // (row_size or 1) or 1
    if n_rows <= step:
        return [work(slice(0, n_rows))]
    count = min(2 * math.ceil(n_rows / step / 2), n_rows)  # Equal blocks, which two can share.
    blocks = [slice(n_rows * k // count, n_rows * (k + 1) // count) for k in range(count)]
    threads = min(thread_count(), n_rows // step)
    if threads == 1:
        return [work(rows) for rows in blocks]

    waiting, results = deque(enumerate(blocks)), dict[int, T]()

    def run(take: Callable[[], tuple[int, slice]]) -> None:
        while True:
            try:
                number, rows = take()
            except IndexError:
                return
            results[number] = work(rows)

    # Threads help themselves from both ends, so one that gets little of its core holds nobody up.
    ends = waiting.popleft, waiting.pop
    helpers = [_hire() for _ in range(threads - 1)]
    jobs = []
    with suppress(RuntimeError):  # Once Python is exiting, helpers take no work. This thread does.
        for k, helper in enumerate(helpers, start=1):
            jobs.append(helper.submit(copy_context().run, run, ends[k % 2]))
    try:
        run(ends[0])
    finally:
        waiting.clear()
        wait(jobs)
        _idle.extend(helpers)
    for job in jobs:
        job.result()  # Raises whatever it raised.
    return [results[number] for number in range(len(blocks))]


# Starting a thread takes as long as a block, so helpers sleep here between calls. A call takes its
# own out of the list, which lets calls nest, or come from several threads.
_idle: list[ThreadPoolExecutor] = []


def _hire() -> ThreadPoolExecutor:
    try:
        return _idle.pop()
    except IndexError:
        return ThreadPoolExecutor(1, thread_name_prefix="lossbook")


def _dismiss() -> None:
    while _idle:
        _hire().shutdown()


if hasattr(os, "register_at_fork"):
    # Python warns of a fork among threads, and a child would inherit helpers without theirs.
    os.register_at_fork(before=_dismiss, after_in_child=_idle.clear)
