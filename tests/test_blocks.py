"""Blocks cover the rows once, in order, under the caller's settings."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

from lossbook import _blocks


@pytest.mark.parametrize("threads", [1, 2, 5])
@pytest.mark.parametrize(("n", "row_size"), [(1, 1), (8, 1), (9, 1), (101, 3), (7, 50)])
def test_blocks_cover_the_rows_in_order(n, row_size, threads, monkeypatch):
    monkeypatch.setattr(_blocks, "BLOCK_SIZE", 8)
    monkeypatch.setattr(_blocks, "thread_count", lambda: threads)
    with np.errstate(under="raise"):
        results = _blocks.map_blocks(lambda rows: (range(n)[rows], np.geterr()), n, row_size)
    assert [row for rows, _ in results for row in rows] == list(range(n))
    assert all(state["under"] == "raise" for _, state in results)


@pytest.mark.skipif(not _blocks._blas_pools().info(), reason="This BLAS cannot be limited.")
def test_a_limit_set_with_threadpoolctl_is_honoured_while_it_lasts(monkeypatch):
    monkeypatch.setattr(_blocks.os, "sched_getaffinity", lambda _: {0, 1, 2, 3}, raising=False)
    for name in _blocks.THREAD_LIMITS:
        monkeypatch.delenv(name, raising=False)
    for limit in 1, 3, 1:
        with threadpoolctl.threadpool_limits(limit):
            assert _blocks.thread_count() == limit


@pytest.fixture
def two_threads(monkeypatch):
    monkeypatch.setattr(_blocks, "BLOCK_SIZE", 8)
    monkeypatch.setattr(_blocks, "thread_count", lambda: 2)


def threads_at_work():
    """Run two blocks that can finish only side by side, and say which threads took them."""
    together = threading.Barrier(2, timeout=10)

    def work(rows):
        together.wait()
        return threading.current_thread()

    return set(_blocks.map_blocks(work, 16))


def test_one_helper_serves_call_after_call(two_threads):
    assert threads_at_work() == threads_at_work()


def test_calls_can_nest_and_come_from_several_threads(two_threads):
    def inner(rows):
        return sum(_blocks.map_blocks(lambda some: len(range(50)[some]), 50))

    with ThreadPoolExecutor(4) as callers:
        results = callers.map(lambda _: _blocks.map_blocks(inner, 32), range(20), timeout=60)
        assert list(results) == [[50] * 4] * 20


@pytest.mark.parametrize("failing", [0, 8])
def test_an_error_on_either_thread_is_raised_and_leaves_the_helper_fit(two_threads, failing):
    together = threading.Barrier(2, timeout=10)

    def work(rows):
        together.wait()
        return 1 / (rows.start - failing)

    with pytest.raises(ZeroDivisionError):
        _blocks.map_blocks(work, 16)
    assert len(threads_at_work()) == 2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
def test_a_forked_process_gets_helpers_of_its_own():
    program = """
import os, signal, threading
from lossbook import _blocks
_blocks.thread_count = lambda: 2
count = lambda: len(_blocks.map_blocks(str, 4 * _blocks.BLOCK_SIZE))
count()
if os.fork() == 0:
    signal.alarm(20)
    os._exit(count())
print(threading.active_count(), os.waitstatus_to_exitcode(os.wait()[1]), count())
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60)
    assert output.split() == ["1", "4", "4"]


@pytest.mark.parametrize(
    ("setting", "expected"), [("1", 1), ("2,1", 2), ("64", 4), ("0", 4), ("", 4)]
)
@pytest.mark.parametrize("name", _blocks.THREAD_LIMITS)
def test_thread_limits_and_affinity_are_honoured(name, setting, expected, monkeypatch):
    monkeypatch.setattr(_blocks.os, "sched_getaffinity", lambda _: {0, 1, 2, 3}, raising=False)
    monkeypatch.delitem(sys.modules, "threadpoolctl")
    for other in _blocks.THREAD_LIMITS:
        monkeypatch.delenv(other, raising=False)
    monkeypatch.setenv(name, setting)
    assert _blocks.thread_count() == expected


def test_a_call_works_while_python_exits():
    program = """
import atexit
from lossbook import _blocks
_blocks.thread_count = lambda: 2
atexit.register(lambda: print(len(_blocks.map_blocks(str, 4 * _blocks.BLOCK_SIZE))))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True, timeout=60) == "4\n"
