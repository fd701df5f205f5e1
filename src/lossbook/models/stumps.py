"""Decision stumps, the search for the best one, and models that are a sum of them."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from lossbook._arrays import Array
from lossbook._blocks import map_blocks
from lossbook.models._constants import ROUNDING
from lossbook.models.base import Classifier, Estimator, needs_probabilities
from lossbook.optimize.base import check_count, check_positive

# Features are searched in groups of about this many values, which stay in the processor's cache.
_GROUP_SIZE = 1 << 15
# Splits this close are tied, and the first wins: the order of the rows must not decide.
_TIE = 1 - 1e-10
_BITS = 61  # A running sum stays within three times the total size, which int64 then holds.
T = TypeVar("T")


@dataclass(frozen=True)
class Stump:
    """One question and two answers: ``left`` where ``X[:, feature] <= threshold``, else ``right``.

    ``column`` is the class whose score it adds to, in a model with one score a class.

    Examples
    --------
    >>> from lossbook.models import Stump
    >>> Stump(feature=0, threshold=2.5, left=1.0, right=-1.0)([[2], [3]])
    array([ 1., -1.])
    """

    feature: int
    threshold: float
    left: float
    right: float
    column: int = 0

    def __call__(self, X: ArrayLike) -> Array:
        """The answer for each row."""
        sides = goes_right(np.asarray(X), self.feature, self.threshold)
        return np.array([self.left, self.right]).take(sides)


def goes_right(X: Array, feature: int, threshold: float) -> Array:
    """Which rows lie above the threshold."""
    # Against a Python float, float32 data would round the threshold to float32 first.
    return np.asarray(X[:, feature] > np.float64(threshold))


class SplitFinder:
    """Finds the split whose two sides differ most in the sum of some values.

    Each feature is sorted once. After that, one cumulative sum gives the left-hand total of every
    split, so a search costs a few passes over n × d numbers.

    With ``weights``, the difference is divided by √(left weight × right weight). For weighted
    values that sum to zero, the winner is then the stump of least squared error.
    """

    def __init__(self, X: Array, weights: Array | None = None) -> None:
        self.X = X
        self.width = max(1, _GROUP_SIZE // len(X))
        columns = [X[:, first : first + self.width] for first in range(0, X.shape[1], self.width)]
        self.groups = self._each(lambda group: _SortedFeatures(group, weights), columns)

    def _each(self, work: Callable[[Any], T], groups: list[Any]) -> list[T]:
        """``work`` on every group, over threads if the features are long enough to repay that."""
        if len(self.X) < 2 * _GROUP_SIZE:
            return [work(group) for group in groups]
        parts = map_blocks(lambda some: [work(g) for g in groups[some]], len(groups), len(self.X))
        return list(chain.from_iterable(parts))

    def best(self, values: Array) -> tuple[int, float]:
        """The feature and threshold. A threshold of infinity sends every row left."""
        # Whole numbers add exactly in any order, and several times faster than floats. So count the
        # values in a unit so small that their sizes sum to nearly 2⁶¹.
        size, exponent = math.frexp(np.add.reduce(np.abs(values)))
        if not 0 < size < math.inf:
            return 0, np.inf
        counts = np.rint(np.ldexp(values, _BITS - exponent)).astype(np.int64)
        total = int(np.add.reduce(counts))
        contenders = self._each(lambda group: group.best(counts, total), self.groups)
        leader, peak, position = 0, -1.0, 0
        for index, (gain, where) in enumerate(contenders):
            if gain * _TIE > peak:
                leader, peak, position = index, gain, where
        if peak <= ROUNDING * size * 2**_BITS:  # No split is better than none.
            return 0, np.inf
        group = self.groups[leader]
        offset, rank = divmod(group.last_on_left(position), len(values))
        feature = leader * self.width + offset
        if rank == len(values) - 1:
            return feature, np.inf
        low = self.X.item(group.order.item(offset, rank), feature)
        high = self.X.item(group.order.item(offset, rank + 1), feature)
        # Halving first cannot overflow. Between adjacent floats there is no middle: take the lower.
        middle = low / 2 + high / 2
        return feature, middle if low <= middle < high else low


class _SortedFeatures:
    """A few columns of X, each in sorted order, laid end to end."""

    def __init__(self, columns: Array, weights: Array | None) -> None:
        features = np.ascontiguousarray(columns.T)
        self.order = features.argsort(axis=1)
        ranked = np.take_along_axis(features, self.order, axis=1)
        can_split = np.ones(ranked.shape, dtype=bool)  # Only after the last of equal values.
        can_split[:, :-1] = ranked[:, :-1] < ranked[:, 1:]
        scale = can_split.astype(float)
        if weights is not None:
            left = weights[self.order].cumsum(axis=1)
            # The ε keeps a side of next to no weight from magnifying rounding errors.
            scale /= np.sqrt(left * (left[:, -1:] - left) + np.finfo(float).eps)
            scale[:, -1] = 0
        self.scale = scale.ravel()
        self.candidates = np.arange(0)
        self.run_starts: Array | None = None
        self.feature_starts: Array | slice = slice(len(columns), None, len(columns))
        if np.count_nonzero(can_split) < can_split.size // 16:
            # Few distinct values: it is quicker to add up each run of equal ones first.
            self.candidates = np.flatnonzero(can_split)
            self.run_starts = np.append(0, self.candidates[:-1] + 1)
            self.feature_starts = can_split.sum(axis=1).cumsum()[:-1]
            self.scale = self.scale[self.candidates]

    def best(self, counts: Array, total: int) -> tuple[float, int]:
        """The largest gain, half of |left sum − right sum| scaled, and its split's position."""
        sums = counts.take(self.order.ravel(), mode="wrap")  # "wrap" skips the bounds check.
        if self.run_starts is not None:
            sums = np.add.reduceat(sums, self.run_starts)
        # The running sum is to start at −total/2 for each feature, and ends each at +total/2.
        sums[0] -= total // 2
        sums[self.feature_starts] -= total
        gains: Array = np.add.accumulate(sums, out=sums).astype(float)
        gains *= self.scale
        peak = gains.item(np.abs(gains, out=gains).argmax())
        return peak, int((gains >= peak * _TIE).argmax())

    def last_on_left(self, position: int) -> int:
        """Where in ``order``, flattened, the left side of the split at this position ends."""
        return position if self.run_starts is None else int(self.candidates[position])


class StumpSum(Estimator):
    """A model whose score is a constant plus a sum of stumps."""

    intercept_: float | Array
    stumps_: list[Stump]
    history_: Array
    _stage_ends: list[int]  # How many stumps are in use at the start and after each round.

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """Yield what ``predict`` would give after round 1, 2, …, for the cost of one prediction."""
        return map(self._predictions, self._stages(self._read_X(X)))

    def _scores(self, X: Array) -> Array:
        return deque(self._running_scores(X), maxlen=1)[0]

    def _stages(self, X: Array) -> Iterator[Array]:
        running = self._running_scores(X)
        next(running)
        return (scores.copy() for scores in running)

    def _running_scores(self, X: Array) -> Iterator[Array]:
        """The scores at the start and after each round: one array, updated in place."""
        X = np.asfortranarray(X)  # A stump reads one column.
        columns = np.repeat(np.reshape(self.intercept_, (-1, 1)), len(X), axis=1)
        scores = columns.T if len(columns) > 1 else columns[0]
        yield scores
        for first, end in pairwise(self._stage_ends):
            for stump in self.stumps_[first:end]:
                columns[stump.column] += stump(X)
            yield scores


class StumpSumClassifier(StumpSum, Classifier):
    """A classifier that can show its scores and probabilities round by round."""

    def staged_decision_function(self, X: ArrayLike) -> Iterator[Array]:
        """Yield what ``decision_function`` would give after round 1, 2, …."""
        return map(self._decisions, self._stages(self._read_X(X)))

    @needs_probabilities
    def staged_predict_proba(self, X: ArrayLike) -> Iterator[Array]:
        """Yield what ``predict_proba`` would give after round 1, 2, …."""
        return map(self._probabilities, self._stages(self._read_X(X)))


def check_schedule(n_rounds: int, learning_rate: float) -> None:
    """Refuse a number of rounds or a learning rate that boosting cannot use."""
    check_count("n_rounds", n_rounds)
    check_positive("learning_rate", learning_rate)
    if learning_rate > 2:
        raise ValueError(
            f"learning_rate is {learning_rate}, but above 2 a round overshoots so far that the "
            "loss rises. Use at most 1, the full step."
        )
