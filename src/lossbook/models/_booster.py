"""One round of gradient boosting: where to split, and how far to move each leaf."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from lossbook._arrays import Array
from lossbook._rows import inner
from lossbook.losses import Loss, ResidualLoss
from lossbook.models._constants import ROUNDING, best_shift, weighted_quantile
from lossbook.models.stumps import SplitFinder, Stump, goes_right

# A step that raises the loss is halved this many times before it is given up.
_HALVINGS = 20
# Softmax scores are log-odds: no leaf multiplies the odds of a class by more than about 1,000.
_LONGEST_SOFTMAX_STEP = 7.0
# The blurs tried in turn when a split is chosen beside a kink, in typical starting residuals.
_WIDTHS = (4.0, 1.0, 0.25, 0.05)
# A blur is the mean of the loss at these points, evenly spread over ±1 of its width.
# They are irrational, so that a score does not land on a kink, where rounding would decide.
_OFFSETS = np.arange(-7, 8, 2) / np.sqrt(65)


def no_higher(value: float, before: float) -> bool:
    """Whether a loss has fallen, or stayed the same to within rounding."""
    return value <= before + ROUNDING * abs(before)


@dataclass(frozen=True)
class Blurred(Loss):
    """A loss averaged over the scores within ``width`` of z, which rounds off its kinks."""

    loss: Loss
    width: float

    def raw_value(self, y: Array, z: Array) -> Array:
        return self._average(self.loss.raw_value, y, z)

    def raw_gradient(self, y: Array, z: Array) -> Array:
        return self._average(self.loss.raw_gradient, y, z)

    def raw_curvature(self, y: Array, z: Array) -> Array:
        above, below = (self.loss.raw_gradient(y, z + side * self.width) for side in (1, -1))
        return np.asarray((above - below) / (2 * self.width))

    def _average(self, formula: Callable[[Array, Array], Array], y: Array, z: Array) -> Array:
        total = sum(formula(y, z + offset) for offset in self.width * _OFFSETS)
        return np.asarray(total / len(_OFFSETS))


class Booster:
    """A fit in progress: the scores of the training rows, their loss and its gradient."""

    def __init__(
        self, loss: Loss, X: Array, y: Array, z: Array, weights: Array, rate: float
    ) -> None:
        self.loss, self.X, self.y, self.z, self.weights, self.rate = loss, X, y, z, weights, rate
        self.finder = SplitFinder(X, weights)
        self.value, self.gradient = self.evaluate(z)
        self.near_kink = self.straight = loss.slopes is not None
        self.widths = cycle(_WIDTHS)
        self.typical_residual = 0.0
        if isinstance(loss, ResidualLoss):
            self.typical_residual = weighted_quantile(np.abs(z - y), weights * (z != y), 0.5)

    def evaluate(self, z: Array) -> tuple[float, Array]:
        values, gradient = self.loss.raw_value_and_gradient(self.y, z)
        return float(inner(self.weights, values)), gradient

    def split(self, gradient: Array) -> tuple[int, float, Array]:
        """The least-squares split of a gradient: feature, threshold, and the rows on its right."""
        centred = gradient - gradient[0]  # Exactly zero, not rounding noise, if all are equal.
        centred -= inner(self.weights, centred)
        centred *= self.weights
        feature, threshold = self.finder.best(centred)
        return feature, threshold, goes_right(self.X, feature, threshold)

    def leaf_sums(self, right: Array) -> Array:
        """A (2, n) matrix that takes the weighted sum of a vector over each leaf."""
        return np.asarray(np.array([~right, right], float) * self.weights)

    def move(self, step: Array) -> float:
        """Add the step to the scores, halved until the loss does not rise; return the fraction."""
        for halvings in range(_HALVINGS):
            z = self.z + step
            value, gradient = self.evaluate(z)
            if no_higher(value, self.value):
                self.z, self.value, self.gradient = z, value, gradient
                return 0.5**halvings
            step = step / 2
        return 0.0

    def round(self) -> list[Stump]:
        """Add one stump."""
        gradient = self.gradient
        if self.near_kink and self.typical_residual:
            # The gradient of |r| ignores how small r has become, so it would pick the same split
            # for ever. A blurred gradient lets go of the rows that are nearly right.
            blurred = Blurred(self.loss, self.typical_residual * next(self.widths))
            gradient = blurred.raw_gradient(self.y, self.z)
        feature, threshold, right = self.split(gradient)
        answers = self.newton_move(right)
        self.near_kink = answers is None
        if answers is None:
            answers = self.searched_move(right)
        return [Stump(feature, threshold, *answers.tolist())]

    def newton_move(self, right: Array) -> Array | None:
        """Move each leaf by a Newton step, if the loss proves to be near enough a parabola."""
        if self.straight:
            return None
        sums = self.leaf_sums(right)
        slopes = inner(sums, self.gradient)
        answers = -self.rate * slopes / inner(sums, self.loss.raw_curvature(self.y, self.z))
        if not all(map(math.isfinite, answers.tolist())):
            return None
        z = self.z + answers.take(right)
        value, gradient = self.evaluate(z)
        # On a parabola each slope would have shrunk by exactly the learning rate.
        remaining = (inner(sums, gradient) / slopes).tolist()
        as_expected = all(0.2499 < (1 - share) / self.rate < 1.999 for share in remaining)
        if not (as_expected and no_higher(value, self.value)):
            return None
        self.z, self.value, self.gradient = z, value, gradient
        return np.asarray(answers)

    def searched_move(self, right: Array) -> Array:
        """Move each leaf towards the minimum of its loss, found without the curvature."""
        answers = np.zeros(2)
        for side, rows in enumerate([np.flatnonzero(~right), np.flatnonzero(right)]):
            if len(rows):
                shift = best_shift(self.loss, self.y[rows], self.z[rows], self.weights[rows])
                answers[side] = self.rate * shift
        return answers * self.move(answers.take(right))

    def softmax_round(self) -> list[Stump]:
        """Add one stump to the score of each class."""
        n_classes = self.z.shape[1]
        curvature = self.loss.raw_curvature(self.y, self.z)
        splits, answers, step = [], np.zeros((n_classes, 2)), np.empty_like(self.z)
        for k, gradient in enumerate(np.ascontiguousarray(self.gradient.T)):
            feature, threshold, right = self.split(gradient)
            sums = self.leaf_sums(right)
            slopes = inner(sums, gradient)
            # Raising one class lowers the others, so K separate Newton steps would overshoot.
            newton = -slopes / np.abs(inner(sums, curvature[:, k])) * (n_classes - 1) / n_classes
            newton = newton.clip(-_LONGEST_SOFTMAX_STEP, _LONGEST_SOFTMAX_STEP)
            answers[k] = self.rate * np.where(slopes == 0, 0, newton)
            step[:, k] = answers[k].take(right)
            splits.append((feature, threshold))
        answers *= self.move(step)
        return [Stump(*splits[k], low, high, k) for k, (low, high) in enumerate(answers.tolist())]
