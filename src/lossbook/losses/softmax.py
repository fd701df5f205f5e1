"""Cross-entropy over any number of classes."""

# NumPy's stubs type much array arithmetic as Any.
# mypy: disable-error-code=no-any-return

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lossbook._arrays import Array, as_parameter, largest, refuse, smallest
from lossbook._exact import times
from lossbook._rows import positions, row_sums
from lossbook.losses.base import Loss
from lossbook.losses.targets import CLASSES
from lossbook.numerics import raw_log_softmax, raw_softmax, require_softmax_limit, shift, softmax


@dataclass(frozen=True)
class SoftmaxCrossEntropy(Loss):
    """−Σ yₖ ln pₖ, with p = softmax(z). Its gradient is p − y.

    z has shape (n, K), and y holds class indices, (n,), or distributions, (n, K). One sample may
    drop the first axis. A score of −∞ masks its class. The curvature is the diagonal of the
    Hessian, pₖ(1 − pₖ).

    Parameters
    ----------
    label_smoothing
        α in [0, 1]: the target becomes (1 − α)y + α/K.

    Examples
    --------
    >>> from lossbook.losses import SoftmaxCrossEntropy
    >>> loss = SoftmaxCrossEntropy()
    >>> [f"{value:.3g}" for value in loss.value([0, 1], [[45, 0], [3, 3]])]
    ['2.86e-20', '0.693']
    """

    label_smoothing: float = 0.0
    targets = CLASSES
    convex = True

    def __post_init__(self) -> None:
        smoothing = as_parameter(self.label_smoothing, "label_smoothing")
        object.__setattr__(self, "label_smoothing", smoothing)
        if not 0 <= smoothing <= 1:
            raise ValueError(f"label_smoothing is {smoothing}. It must be in [0, 1]; 0.1 is usual.")

    def raw_value(self, y: Array, z: Array) -> Array:
        return self._terms(y, z).value()

    def raw_gradient(self, y: Array, z: Array) -> Array:
        return self._terms(y, z).gradient()

    def raw_curvature(self, y: Array, z: Array) -> Array:
        return raw_softmax(z) * abs(np.expm1(raw_log_softmax(z)))  # p(1 − p)

    def raw_value_and_gradient(self, y: Array, z: Array) -> tuple[Array, Array]:
        shared = self._terms(y, z)
        return shared.value(), shared.gradient()

    def probability(self, z: ArrayLike) -> Array:
        """The probability of each class, softmax(z)."""
        return softmax(z)

    def _terms(self, y: Array, z: Array) -> "_OneLabel":
        smoothing = self.label_smoothing
        return _SoftLabels(y, z, smoothing) if y.ndim == 2 or smoothing else _OneLabel(y, z)

    def _arrange(self, y: Array, z: Array) -> tuple[Array, Array, tuple[int, ...]]:
        if z.ndim not in (1, 2) or y.shape not in (z.shape, z.shape[:-1], ()):
            raise ValueError(
                f"y has shape {y.shape} and z has shape {z.shape}. Pass scores of shape (n, K), "
                "with class indices of shape (n,) or distributions of shape (n, K)."
            )
        if z.shape[-1] == 1:
            raise ValueError(
                f"y has shape {y.shape} and z has shape {z.shape}: one class, whose softmax is "
                "always 1. Pass one score a class, or use BinaryCrossEntropy."
            )
        rows = z.reshape(-1, z.shape[-1])
        y = y.reshape(rows.shape) if y.ndim == z.ndim else y
        return (y if y.ndim else np.broadcast_to(y, len(rows))), rows, z.shape[:-1]

    def _check_arguments(self, y: Array, z: Array) -> None:
        n_classes = z.shape[1]
        if y.ndim == 1 and largest(y) >= n_classes:
            advice = f"z has {n_classes} classes: number them from 0 to {n_classes - 1}."
            refuse(y, y >= n_classes, "y", advice)
        super()._check_arguments(y, z)

    def _check_limits(self, z: Array) -> None:
        require_softmax_limit(z)


class _OneLabel:
    # Softmax as the true class against all the others, whose sum keeps its digits
    # however small it is. Taking the gradient uses up the powers.

    def __init__(self, y: Array, z: Array) -> None:
        # Moderate scores need no shift: even float32 holds their powers, and any
        # ratio of two.
        self.moderate = smallest(z) > -30 and largest(z) < 30
        self.label = y
        self.z = z if self.moderate else shift(z)
        self.powers = np.exp(self.z)
        self.flat, self.true = self.powers.ravel("K"), positions(self.powers, y)
        self.true_power = self.flat[self.true]
        self.flat[self.true] = 0
        self.others = row_sums(self.powers)

    def value(self) -> Array:
        if self.moderate:
            return np.log1p(self.others / self.true_power)
        # The true power may have underflowed, so take its logarithm from the score.
        true_score = self.z.ravel("K")[self.true]
        return np.log1p(self.others + (self.true_power - 1)) - true_score

    def gradient(self) -> Array:
        self.flat[self.true] = -self.others
        self.powers *= np.reciprocal(self.others + self.true_power)[:, None]
        return self.powers


class _SoftLabels(_OneLabel):
    # Take the class of the top score as if it were the label, and then correct for
    # the true targets. No two large terms cancel.

    def __init__(self, y: Array, z: Array, smoothing: float) -> None:
        super().__init__(z.argmax(axis=1), z)
        self.targets = np.full_like(self.powers, smoothing / z.shape[1])
        if y.ndim == 1:
            self.targets.ravel("K")[positions(self.targets, y)] += 1 - smoothing
        else:
            self.targets += (1 - smoothing) * y if smoothing else y

    def value(self) -> Array:
        # −ln pₖ is that of the top class, plus the distance of zₖ below the top.
        top = self.z[np.arange(len(self.z)), self.label]
        distances = times(self.targets, top[:, None] - self.z)
        return row_sums(self.targets) * super().value() + row_sums(distances)

    def gradient(self) -> Array:
        gradient = super().gradient()
        gradient -= self.targets
        # p − y cancels for a class that is nearly certain. A row of the gradient
        # sums to zero, so get that entry from the others.
        self.flat[self.true] = 0
        p = self.true_power / (self.others + self.true_power)
        plain = p - self.targets.ravel("K")[self.true]
        self.flat[self.true] = np.where(p > 0.75, -row_sums(gradient), plain)
        return gradient
