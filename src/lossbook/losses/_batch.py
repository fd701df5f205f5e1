"""The machinery behind a call to a loss: types, checks, blocks and the mean. No formula is here."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lossbook import _blocks
from lossbook._arrays import (
    Array,
    as_numbers,
    checked_weights,
    float_type,
    largest,
    require_aligned,
    smallest,
)
from lossbook._exact import wider
from lossbook._rows import gather, row_sums

if TYPE_CHECKING:
    from lossbook.losses.base import Loss

T = TypeVar("T")
Work = Callable[[slice, Array, Array], T]
ALL = slice(None)


class Batch:
    """The targets and scores of one call, laid out as one row a sample."""

    def __init__(self, loss: Loss, y: ArrayLike, z: ArrayLike) -> None:
        self.loss = loss
        targets, scores = as_numbers(y, "y"), as_numbers(z, "z")
        if targets is not y:
            require_aligned(y=y, z=z)
        self.dtype = float_type(scores)
        # Labels, counts and Python numbers follow the scores; a float64 array keeps its precision.
        if self.dtype is np.float32 and targets.dtype.type is np.float64:
            self.dtype = np.float32 if isinstance(y, float | list | tuple) else np.float64
        self.score_shape = scores.shape
        self.y, self.z, self.sample_shape = loss._arrange(targets, scores)

    def values(self) -> Array:
        """The loss of each sample."""
        values = np.empty(len(self.z), self.dtype)

        def work(rows: slice, y: Array, z: Array) -> None:
            values[rows] = _one_a_sample(self.loss.raw_value(y, z), z)

        self._map(work)
        return _shaped(values, self.sample_shape)

    def derivatives(self, formula: Callable[[Array, Array], Array]) -> Array:
        """The gradient or the curvature, shaped like the scores."""
        derivatives = np.empty(self.z.shape, self.dtype)

        def work(rows: slice, y: Array, z: Array) -> None:
            derivatives[rows] = formula(y, z)

        self._map(work)
        return _shaped(derivatives, self.score_shape)

    def values_and_gradient(self) -> tuple[Array, Array]:
        """Both, from one pass."""
        values, gradient = np.empty(len(self.z), self.dtype), np.empty(self.z.shape, self.dtype)

        def work(rows: slice, y: Array, z: Array) -> None:
            value, gradient[rows] = self.loss.raw_value_and_gradient(y, z)
            values[rows] = _one_a_sample(value, z)

        self._map(work)
        return _shaped(values, self.sample_shape), _shaped(gradient, self.score_shape)

    def mean(self) -> float:
        """The mean of the loss's values."""

        def work(rows: slice, y: Array, z: Array) -> float:
            return float(np.add.reduce(self.loss.raw_value(y, z), None) / len(self.z))

        return sum(self._map(work))

    @np.errstate(all="ignore")
    def weighted_mean(self, sample_weight: ArrayLike) -> float:
        """The weighted mean of the loss's values."""
        weights, heaviest = checked_weights(sample_weight, len(self.z))

        def work(rows: slice, y: Array, z: Array) -> tuple[Any, Any]:
            """The total loss and the total weight of some rows."""
            w = weights[rows]
            if (lightest := smallest(w)) == 0:  # Such samples are void, even at an infinite loss.
                kept = np.flatnonzero(w)
                if kept.size == 0:
                    return 0, 0
                y, z, w = gather(y, kept), gather(z, kept), gather(w, kept)
                lightest = smallest(w)
            # Weights of at most 1 cannot overflow in their sum. None may underflow to zero.
            precision = np.float64 if lightest / heaviest > 1e-300 else np.longdouble
            w = np.divide(w, heaviest, dtype=precision)
            self.loss._check_limits(z)  # Only the rows that count need a limit at infinity.
            return np.add.reduce(self.loss.raw_value(y, z).T * w, None), w.sum()

        totals, shares = zip(*self._map(work, all_count=False), strict=True)
        return float(sum(totals, np.longdouble(0)) / sum(shares))

    @np.errstate(all="ignore", over="raise")
    def _map(self, work: Work[T], all_count: bool = True) -> list[T]:
        """Call ``work(rows, y, z)`` on each block."""
        y, z = self.y, self.z
        if z.size <= _blocks.BLOCK_SIZE:
            return [self._run(work, ALL, y, z, all_count)]
        return _blocks.map_blocks(
            lambda rows: self._run(work, rows, y[rows], z[rows], all_count), len(z), z[0].size
        )

    def _run(self, work: Work[T], rows: slice, y: Array, z: Array, all_count: bool) -> T:
        """Check and convert one block, and work on it while it is still in cache."""
        try:
            self.loss._check_arguments(y, z)
        except ValueError as fault:
            raise self._first_fault() or fault from None
        if y.ndim < z.ndim:
            y, z = y.astype(np.intp, copy=False), z.astype(self.dtype, copy=False)
        elif not (y.dtype is z.dtype and z.dtype.type is self.dtype):
            # If float32 cannot hold the targets, round the result instead.
            dtype = self.dtype if self.dtype is np.float64 or _fits_float32(y) else np.float64
            y, z = y.astype(dtype, copy=False), z.astype(dtype, copy=False)
        if all_count:
            self.loss._check_limits(z)
        try:
            return work(rows, y, z)
        except FloatingPointError:  # A step overflowed, but the result may fit: go wider.
            with np.errstate(over="ignore"):
                with contextlib.suppress(TypeError):  # A reader's loss may refuse long doubles.
                    return work(rows, wider(y) if y.ndim == z.ndim else y, wider(z))
                return work(rows, y, z)

    def _first_fault(self) -> ValueError | None:
        """A block knows that there is a fault, but only the whole knows its position."""
        try:
            self.loss._check_arguments(self.y, self.z)
        except ValueError as error:
            return error
        return None


def _one_a_sample(values: Array, z: Array) -> Array:
    """A layer of outputs has a value for each: the sample's is their sum."""
    return row_sums(values) if z.ndim == 2 == values.ndim else values


def _shaped(output: Array, shape: tuple[int, ...]) -> Array:
    return output if output.shape == shape else output.reshape(shape)[()]


@np.errstate(over="ignore")
def _fits_float32(y: Array) -> bool:
    if y.dtype.kind != "f" and smallest(y) >= -(2**24) and largest(y) <= 2**24:
        return True
    return bool((y == y.astype(np.float32)).all())
