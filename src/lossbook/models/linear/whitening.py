"""A change of coordinates after which the columns are uncorrelated and of one size.

The optimum is the same in any coordinates, but only in good ones can it be computed. Timestamps,
powers of x and repeated columns all come through here, at the price of at most one copy of X.
"""

from dataclasses import replace

import numpy as np

from lossbook._arrays import Array
from lossbook._blocks import map_blocks
from lossbook.models.linear.design import (
    ALL,
    EPS,
    NARROW,
    Design,
    blocks,
    is_well_conditioned,
    sample_rows,
)
from lossbook.models.linear.wide import axes_by_gram, axes_by_qr


def whiten(X: Array, weights: Array, intercept: bool, l2: float) -> Design:
    """Centre, scale and rotate X, and drop the directions in which it does not vary."""
    n, d = X.shape
    if n >= 50_000 and n >= 40 * d and (view := _whiten_by_sample(X, weights, intercept, l2)):
        return view
    Z, origin, scale = _standardise(X, weights, intercept)
    # How large the rounding error of the caller's own numbers is, beside each column's spread.
    noise = EPS / 2 * np.abs(origin) / scale
    constant = (noise > 1) | ~Z.any(axis=0)
    Z[:, constant], noise[constant] = 0, 0
    # Beside the largest spread, what the rounding in a QR factorisation can make out of nothing.
    floor = EPS * (8 + np.sqrt(d) + np.sqrt(n))
    if d > max(2 * n, 200) and noise.max() < 1e-8 and weights.max() < 1e4 * weights.min():
        units = np.where(constant, 0.0, scale if l2 else 1.0)
        units /= units.max() or 1.0
        wide = axes_by_gram(Z, units, n - intercept)
        # QR is exact only beside the largest column, which must not dwarf another or its noise.
        if wide is None and noise.max() < 100 * floor and units[~constant].min(initial=1) > 1e-3:
            wide = axes_by_qr(Z, units, floor + noise.max())
        if wide is not None:
            rows, basis = wide
            basis *= (units / scale)[:, None]
            penalty = l2 * np.einsum("jk,jk->k", basis, basis) if l2 else 0
            sizes = np.sqrt(weights @ rows**2 + penalty)
            basis /= sizes
            return _design(rows / sizes, weights, intercept, l2, origin, basis, np.arange(d))

    spreads, axes = _principal_axes(Z, weights)
    kept = spreads > floor * spreads[0] + np.sqrt(np.einsum("kj,kj,j->k", axes, axes, noise**2))
    spreads, axes = spreads[kept], axes[kept]
    dependent = np.flatnonzero(np.einsum("kj,kj->j", axes, axes) < 1 - 1e-9)
    if l2 and len(spreads):
        basis = _penalised_basis(spreads, axes * scale * ~constant, l2)
    else:
        basis = axes.T / spreads / scale[:, None]
    basis[constant] = 0
    rotation = basis * scale[:, None]
    for block in blocks(n, d):
        Z[block, : len(spreads)] = (rotation.T @ Z[block].T).T
    return _design(Z[:, : len(spreads)], weights, intercept, l2, origin, basis, dependent)


def _design(
    X: Array,
    weights: Array,
    intercept: bool,
    l2: float,
    origin: Array,
    basis: Array,
    dependent: Array,
) -> Design:
    penalty = l2 * np.einsum("jk,jk->k", basis, basis) if l2 else np.zeros(X.shape[1])
    penalty = np.append(penalty, [0.0] * intercept)
    return Design(X, weights, intercept, penalty, origin, basis, tuple(dependent.tolist()))


class View(Design):
    """A whitened design whose X is still the caller's: the parameters are converted instead."""

    def take(self, rows: Array) -> Design:
        weights = self.weights[rows]
        return Design(self.columns(rows), weights / weights.sum(), self.intercept, self.penalty)

    def scores(self, theta: Array, rows: slice | Array = ALL) -> Array:
        coef, intercept = self.coefficients(theta)
        return super().scores(np.concatenate([coef, [intercept]]), rows)

    def correlate(self, values: Array, rows: slice | Array = ALL) -> Array:
        product, d = super().correlate(values, rows), len(self.origin)
        product[:d] = self.basis.T @ (product[:d] - np.multiply.outer(self.origin, product[-1]))
        return product

    def columns(self, rows: slice | Array) -> Array:
        return np.asarray((self.X[rows] - self.origin) @ self.basis)


def _whiten_by_sample(X: Array, weights: Array, intercept: bool, l2: float) -> Design | None:
    """Use a sample's coordinates if they suit all rows, with no copy if that loses few digits."""
    rows = sample_rows(len(X), 10 * X.shape[1] + 1000)
    part = whiten(X[rows], weights[rows] / weights[rows].sum(), intercept, l2)
    if part.dependent:
        return None
    view = View(X, weights, intercept, part.penalty, part.origin, part.basis)
    design: Design = view
    if not (np.abs(X[rows]).mean(axis=0) @ np.abs(part.basis)).max() < 1e6:
        Z = np.empty(X.shape)
        map_blocks(lambda block: np.copyto(Z[block], view.columns(block)), *X.shape)
        design = replace(part, X=Z, weights=weights)
    probe = np.random.default_rng(0).normal(size=view.size)
    spread = sum(design.sweep(lambda b: np.sum(weights[b] * design.scores(probe, b) ** 2)))
    return design if spread < 100 * view.size else None


def _standardise(X: Array, weights: Array, centre: bool) -> tuple[Array, Array, Array]:
    """Return (X − origin) / scale, the origin and the scale."""
    # Down a column that is contiguous NumPy is quick, and adds pairwise, which rounds far less.
    Z, (origin, scale) = np.empty(X.shape, order="F"), np.zeros((2, X.shape[1]))
    map_blocks(lambda rows: np.copyto(Z[rows], X[rows]), *X.shape)

    def work(chosen: slice) -> None:
        columns = Z.T[chosen]
        # Dividing by a power of two rounds nothing, and keeps the squares below in range.
        size = np.maximum(columns.max(axis=1), -columns.min(axis=1))
        unit = np.ldexp(1.0, np.frexp(size)[1] - 1)
        columns /= unit[:, None]
        for _ in range(2 * centre):  # The second round removes the rounding of the first mean.
            mean = (columns * weights).sum(axis=1)
            columns -= mean[:, None]
            origin[chosen] += mean
        spread = np.sqrt(np.einsum("i,ji,ji->j", weights, columns, columns))
        spread[spread == 0] = 1
        columns /= spread[:, None]
        origin[chosen] *= unit
        scale[chosen] = spread * unit

    map_blocks(work, X.shape[1], len(X))
    return Z, origin, scale


def _principal_axes(Z: Array, weights: Array) -> tuple[Array, Array]:
    """The singular values of the weighted rows, largest first, and their axes, one a row."""
    n, d = Z.shape
    rows_of = Design.of(Z, weights, intercept=False, l2=0.0)
    if n > d and is_well_conditioned(rows_of.gram, 1e9):
        variances, axes = np.linalg.eigh(rows_of.gram)
        return np.sqrt(variances[::-1]), axes.T[::-1]

    # A Gram matrix has lost the small singular values. QR keeps them, and can go block by block.
    def block(rows: slice) -> Array:
        return _shortened(rows_of.scaled(np.sqrt(weights[rows]), rows))

    R = np.empty((0, d))
    for part in rows_of.each_block(block):
        R = np.vstack([R, part])
        R = np.asarray(np.linalg.qr(R, mode="r")) if len(R) > d else R
    axes, spreads, _ = np.linalg.svd(R.T, full_matrices=False)
    return spreads, axes.T


def _shortened(rows: Array) -> Array:
    """Fewer rows with the same Gram matrix: the triangles of stacks that fit the nearest cache."""
    d = rows.shape[1]
    height = max(3 * d, 128)
    while d <= NARROW and len(rows) >= 2 * height:
        stacks, rest = np.split(rows, [len(rows) // height * height])
        triangles = np.asarray(np.linalg.qr(stacks.reshape(-1, height, d), mode="r"))
        rows = np.vstack([*triangles, rest])
    return rows


def _penalised_basis(spreads: Array, axes: Array, l2: float) -> Array:
    """Orthogonal directions that whiten the data and the penalty together.

    ``axes`` are in the caller's units, as the penalty is. A coefficient outside their span would
    add to the penalty and change no score, so the optimum lies inside it.
    """
    rank, d = axes.shape
    span = np.eye(d) if rank == d else _orthonormal_span(axes.T)
    both = np.vstack([spreads[:, None] * (axes @ span), np.sqrt(l2) * np.eye(rank)])
    whitener = np.linalg.inv(np.linalg.qr(both, mode="r"))
    # One more rotation makes the directions orthogonal, and so the penalty a plain sum of squares.
    return np.asarray(span @ (whitener @ np.linalg.svd(whitener)[2].T))


def _orthonormal_span(columns: Array) -> Array:
    # With its largest rows first, QR is accurate in the small rows too.
    order = np.argsort(-np.abs(columns).max(axis=1))
    return np.asarray(np.linalg.qr(columns[order])[0][np.argsort(order)])
