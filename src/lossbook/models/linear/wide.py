"""The principal axes of a table with far more columns than rows, found without a second copy.

Both methods take the table Z·units, write its axes over Z, and return the rows in those axes and
the axes themselves, one a column.
"""

import math

import numpy as np

from lossbook._arrays import Array
from lossbook.models.linear.design import blocks


def axes_by_gram(Z: Array, units: Array, rank: int) -> tuple[Array, Array] | None:
    """The quick way, from the rows' inner products. If the rows are too alike, leave Z alone."""
    n, d = Z.shape
    products = sum((part := Z[:, cols] * units[cols]) @ part.T for cols in blocks(d, n))
    variances, mixtures = np.linalg.eigh(products)
    if rank == 0 or not variances[-rank] > 1e-7 * variances[-1]:
        return None
    spreads, mixtures = np.sqrt(variances[-rank:]), mixtures[:, -rank:]
    for cols in blocks(d, n):
        Z[:rank, cols] = (mixtures / spreads).T @ Z[:, cols] * units[cols]
    return mixtures * spreads, Z[:rank].T


def axes_by_qr(Z: Array, units: Array, floor: float) -> tuple[Array, Array]:
    """For any rows. An axis whose spread is below ``floor`` times the largest is dropped."""
    Z *= units
    mixtures, spreads = _svd_in_place(Z)
    rank = np.count_nonzero(spreads > floor * spreads[0])
    return mixtures[:, :rank] * spreads[:rank], Z[:rank].T


def _svd_in_place(Z: Array) -> tuple[Array, Array]:
    """Of the three factors, return the first two and write the third over Z."""
    n, d = Z.shape
    if d < 8 * n:
        mixtures, spreads, Z[:] = np.linalg.svd(Z, full_matrices=False)
        return mixtures, spreads
    # Each slab of columns is a triangle times orthonormal rows. Side by side, the triangles make a
    # far narrower table with the same spreads.
    count = 2 * math.isqrt(d // n)
    narrow = np.empty((n, count * n))
    pairs = list(zip(np.array_split(Z, count, axis=1), np.hsplit(narrow, count), strict=True))
    for slab, part in pairs:
        slab.T[:], part.T[:] = np.linalg.qr(slab.T)
    mixtures, spreads = _svd_in_place(narrow)
    for slab, part in pairs:
        slab[:] = part @ slab
    return mixtures, spreads
