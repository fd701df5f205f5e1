"""Quicker forms of a few NumPy operations on rows. Each docstring gives the plain equivalent."""

import functools
from typing import Any

import numpy as np

from lossbook._arrays import Array

#: Up to this length, a row is summed by the BLAS, which adds one number after another.
SHORT = 128


def row_sums(table: Array) -> Array:
    """``table.sum(axis=1)``."""
    if table.shape[1] <= SHORT and table.dtype.kind == "f":
        return np.asarray(table.dot(_ones(table.shape[1], table.dtype)))
    # Along contiguous rows NumPy adds pairwise, so that rounding errors do not pile up.
    return np.asarray(np.ascontiguousarray(table).sum(axis=1))


def inner(weights: Array, values: Array) -> Any:
    """``weights @ values``. A long one would wake the BLAS's threads, which then hinder ours."""
    return weights.dot(values) if len(values) <= 8192 else np.einsum("...i,i", weights, values)


def gather(table: Array, rows: Array) -> Array:
    """``table[rows]``. ``take`` is quicker, but would first copy a table that is not in C order."""
    return table.take(rows, axis=0) if table.flags.c_contiguous else table[rows]


def positions(table: Array, columns: Array) -> Array:
    """Where ``table[range(n), columns]`` lie in ``table.ravel("K")``, if the table has no gaps."""
    n, width = table.shape
    columns = columns.astype(np.intp, copy=False)
    if table.flags.c_contiguous:
        return np.asarray(np.arange(0, n * width, width) + columns)
    return np.asarray(np.arange(n) + n * columns)


@functools.cache
def _ones(length: int, dtype: np.dtype[Any]) -> Array:
    return np.ones(length, dtype)
