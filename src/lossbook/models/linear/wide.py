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
    n, d = Z.shape
    Z *= units
    # Factor each slab of columns, and then the slabs' triangles stacked on one another.
    slabs, triangles = np.array_split(Z, math.isqrt(d // n), axis=1), []
    for slab in slabs:
        slab.T[:], triangle = np.linalg.qr(slab.T)
        triangles.append(triangle)
    turns, spreads, mixtures = np.linalg.svd(np.vstack(triangles), full_matrices=False)
    rank = np.count_nonzero(spreads > floor * spreads[0])
    for slab, turn in zip(slabs, np.split(turns[:, :rank], len(slabs)), strict=True):
        slab[:rank] = turn.T @ slab
    return mixtures[:rank].T * spreads[:rank], Z[:rank].T
