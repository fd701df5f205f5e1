"""The design matrix: X and a column of ones, in coordinates where the arithmetic is safe."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Self, TypeVar

import numpy as np

from lossbook._arrays import Array, largest, smallest
from lossbook._blocks import BLOCK_SIZE, map_blocks
from lossbook._rows import gather

T = TypeVar("T")
EPS = float(np.finfo(float).eps)
ALL = slice(None)
#: Up to this many columns our threads share the work; beyond it, those of the BLAS do.
NARROW = 64


def blocks(n_rows: int, n_columns: int, size: int = BLOCK_SIZE) -> Iterator[slice]:
    """Slices of rows, few enough for a temporary to stay small, many enough to keep BLAS busy."""
    step = max(size // max(n_columns, 1), 2 * n_columns)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def sample_rows(n_rows: int, size: int) -> Array:
    """About ``size`` rows: one at random from each stretch, so that sorted data are covered."""
    stretch = max(n_rows // size, 1)
    starts = np.arange(0, n_rows - stretch + 1, stretch)
    if stretch == 1:
        return starts
    return starts + np.random.default_rng(0).integers(stretch, size=len(starts))


def is_well_conditioned(matrix: Array, limit: float, diagonal: Array | None = None) -> bool:
    """Whether a Gram matrix, scaled to a unit diagonal, has no eigenvalue below 1 / limit."""
    diagonal = matrix.diagonal() if diagonal is None else diagonal
    if not (diagonal.min() > 1e-100 and diagonal.max() < 1e100):  # NaN fails here too.
        return False
    try:
        np.linalg.cholesky(matrix - np.diag(diagonal / limit))
    except np.linalg.LinAlgError:
        return False
    return True


def _dot(left: Array, rows: Array) -> Array:
    # For a small result only dot lets other threads run, but it would copy scattered rows.
    product: Array = np.dot(left, rows) if rows.flags.c_contiguous else left @ rows
    return product


@dataclass(frozen=True, eq=False)
class Design:
    """Weighted rows, and a penalty ½ Σ penalty · θ² on the parameters θ that multiply them.

    The column of ones is never stored. Its parameter, the intercept, comes last.
    """

    X: Array
    weights: Array
    intercept: bool
    penalty: Array
    #: If the coordinates were changed, X is (the caller's X − origin) @ basis.
    origin: Array = field(default_factory=lambda: np.empty(0))
    basis: Array = field(default_factory=lambda: np.empty((0, 0)))
    #: The caller's columns that are combinations of one another, or of the ones.
    dependent: tuple[int, ...] = ()

    @classmethod
    def of(cls, X: Array, weights: Array, intercept: bool, l2: float) -> Self:
        """The caller's own coordinates, with no copy."""
        return cls(X, weights, intercept, np.append(np.full(X.shape[1], l2), [0.0] * intercept))

    @property
    def size(self) -> int:
        """The number of columns, the ones included."""
        return len(self.penalty)

    def take(self, rows: Array) -> "Design":
        """Some of the rows, with their weights scaled to sum to one."""
        weights = self.weights[rows]
        return replace(
            self, X=gather(self.X, rows).astype(float, copy=False), weights=weights / weights.sum()
        )

    def sweep(self, work: Callable[[slice], T], classes: int = 1) -> list[T]:
        """Call ``work`` on blocks of rows, which it multiplies by one vector a class.

        Once woken, the threads of the BLAS spin for a while and take the cores from ours. So narrow
        data go to our threads, in blocks too small to wake them, and wide data go to theirs.
        """
        n = len(self.X)
        if self.size > max(NARROW, 2 * classes) and self.X.dtype == float:
            return [work(rows) for rows in blocks(n, self.size, 8 * BLOCK_SIZE)]
        return map_blocks(work, n, max(self.size // 3 + 1, classes, 2))

    def scores(self, theta: Array, rows: slice | Array = ALL) -> Array:
        """The design times θ, which is a vector or has a column for each class."""
        if rows is ALL and self.X.dtype != float:  # NumPy would widen all of X at once.
            return np.concatenate(self.sweep(lambda b: Design.scores(self, theta, b)))
        # Transposed twice, so that each class's scores lie together in memory.
        z: Array = (theta[: self.X.shape[1]].T @ self.X[rows].T).T
        if self.intercept:
            z += theta[-1]
        return z

    def correlate(self, values: Array, rows: slice | Array = ALL) -> Array:
        """The design's transpose times one value, or one row of values, for each row."""
        if rows is ALL and self.X.dtype != float:
            return reduce(np.add, self.sweep(lambda b: Design.correlate(self, values[b], b)))
        product = _dot(values.T, self.X[rows]).T
        if self.intercept:
            return np.concatenate([product, values.sum(axis=0, keepdims=True)])
        return product

    def columns(self, rows: slice | Array) -> Array:
        """Some rows, without their ones."""
        return self.X[rows]

    def scaled(self, factors: Array, rows: slice | Array = ALL) -> Array:
        """Rows written out with their ones, each times its factor."""
        out = np.empty((len(factors), self.size), order="F" if self.size < 16 else "C")
        np.multiply(self.columns(rows), factors[:, None], out=out[:, : self.X.shape[1]])
        if self.intercept:
            out[:, -1] = factors
        return out

    def weighted_gram(self, weights: Array) -> Array:
        """Σ weight · x xᵀ over the rows x."""
        signed = smallest(weights) < 0

        def block(rows: slice) -> Array:
            # A matrix times its own transpose takes half the work of any other product.
            roots = self.scaled(np.sqrt(np.abs(weights[rows])), rows)
            left = roots.T * np.sign(weights[rows]) if signed else roots.T
            return np.asarray(np.dot(left, roots))

        return reduce(np.add, self.each_block(block))

    @cached_property
    def gram(self) -> Array:
        """The Gram matrix under the rows' own weights."""
        weights, d = self.weights, self.X.shape[1]
        if smallest(weights) != largest(weights):
            return self.weighted_gram(weights)

        def block(rows: slice) -> Array:
            X, total = self.columns(rows).astype(float, copy=False), np.empty((self.size,) * 2)
            total[:d, :d] = _dot(X.T, X) * weights[0]
            if self.intercept:
                total[-1, :d] = total[:d, -1] = _dot(weights[rows], X)
                total[-1, -1] = len(X) * weights[0]
            return total

        if type(self) is Design and self.X.dtype == float and self.size > NARROW:
            return block(ALL)  # Nothing is copied, and the BLAS is quickest on the whole.
        return reduce(np.add, self.each_block(block))

    def each_block(self, product: Callable[[slice], Array]) -> Iterable[Array]:
        """A matrix from each block of rows. Wide ones are made one by one, to save memory."""
        if self.size <= NARROW:
            return map_blocks(product, len(self.X), self.size)
        return map(product, blocks(len(self.X), self.size))

    def is_safe(self, limit: float, by_sample: bool) -> bool:
        """Whether no column is nearly a combination of the others.

        A yes also proves X finite, since it rests on the sum of every column's squares.
        """
        n = len(self.X)
        if n < self.size:
            return False
        penalty = np.diag(self.penalty)
        if by_sample and self.size > 8 and n > 40 * self.size and self.X.size > 50_000:
            # More rows only add to a Gram matrix, so a sample's share of it is a lower bound.
            rows = sample_rows(n, max(10 * self.size, n // 100))
            part = self.take(rows).gram * self.weights[rows].sum() + penalty
            squares = sum(map_blocks(self._squares, *self.X.shape)) * self.weights.max()
            diagonal = np.append(squares, [1.0] * self.intercept) + self.penalty
            if is_well_conditioned(part, limit, diagonal):
                return True
        return is_well_conditioned(self.gram + penalty, limit)

    def _squares(self, rows: slice) -> Array:
        return np.asarray(np.einsum("ij,ij->j", self.X[rows], self.X[rows], dtype=float))

    def coefficients(self, theta: Array) -> tuple[Array, Array]:
        """The coefficients and the intercept in the caller's coordinates."""
        coef = theta[: self.X.shape[1]]
        intercept = theta[-1] if self.intercept else np.zeros(theta.shape[1:])
        if not self.origin.size:
            return coef, intercept
        coef = self.basis @ coef
        return coef, intercept - self.origin @ coef
