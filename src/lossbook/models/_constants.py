"""The best constant to add to some scores: a model's starting point, or the answer of a leaf."""

import numpy as np

from lossbook._arrays import Array, largest, smallest
from lossbook._rows import inner
from lossbook.losses import CLASSES, Loss, MarginLoss, ResidualLoss

# Sums that differ by this share may differ by the order of the rows alone, which must not matter.
ROUNDING = 1e-13


def best_constant(loss: Loss, y: Array, weights: Array) -> float | Array:
    """The one score of least loss: the mean for squared error, log-odds for cross-entropy, …."""
    y, inverse = np.unique(y, return_inverse=True)
    weights = np.bincount(inverse, weights)
    if loss.targets == CLASSES:
        smoothing = getattr(loss, "label_smoothing", 0.0)
        return np.asarray(np.log((1 - smoothing) * weights + smoothing / len(y)))
    # From the median, even a loss that gives up on distant points starts among the data.
    start = weighted_quantile(y, weights, 0.5) if isinstance(loss, ResidualLoss) else 0.0
    return start + best_shift(loss, y, np.full(len(y), start), weights, slack=0, halvings=64)


def best_shift(
    loss: Loss, y: Array, z: Array, weights: Array, slack: float = 1e-3, halvings: int = 20
) -> float:
    """The t that minimises the weighted loss of the scores z + t.

    A piecewise-linear loss is solved exactly. Any other is followed downhill until its slope has
    shrunk by the factor ``slack``, which ends the walk even where the minimum lies at infinity.
    """
    if slopes := loss.slopes:
        return _best_kink(loss, y, z, weights, *slopes)
    gradient = loss.raw_gradient(y, z)
    slope = inner(weights, gradient)
    flat = max(slack * abs(slope), ROUNDING * inner(weights, np.abs(gradient)))
    if abs(slope) <= flat:
        return 0.0
    downhill = -np.sign(slope)
    # Bisecting on the exponent of t covers every float, so the units of y do not matter.
    low, high = -1075.0, 1023.0
    with np.errstate(all="ignore"):  # A trial far too long may overflow, and is then rejected.
        for _ in range(halvings):
            middle = (low + high) / 2
            if downhill * inner(weights, loss.raw_gradient(y, z + downhill * 2**middle)) < -flat:
                low = middle
            else:
                high = middle
    return float(downhill * 2**low)


def _best_kink(loss: Loss, y: Array, z: Array, weights: Array, left: float, right: float) -> float:
    """Each row's kink is at t = y − z. The minimum is at the kink where the slope turns upward."""
    share = -left / (right - left)  # Of the weight, this much must lie below the minimum.
    if isinstance(loss, MarginLoss):  # A negative label's loss is the mirror image.
        share = np.average(np.where(y > 0, share, 1 - share), weights=weights)
    return weighted_quantile(y - z, weights, float(share))


def weighted_quantile(values: Array, weights: Array, share: float) -> float:
    """A weighted quantile. Where a whole interval qualifies, its middle."""
    if smallest(weights) == largest(weights):  # Sorting alone is several times quicker.
        values = np.sort(values)
    else:
        order = values.argsort()
        values, weights = values[order], weights[order]
    below = weights.cumsum()
    ends = below[:-1].searchsorted(below[-1] * np.array([share - 1e-11, share + 1e-11]))
    return float((values[ends] / 2).sum())
