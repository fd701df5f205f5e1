"""Losses whose score stands for a probability, σ(z), or for a positive mean, eᶻ."""

# NumPy's stubs type much array arithmetic as Any.
# mypy: disable-error-code=no-any-return

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lossbook._arrays import Array, as_parameter, largest, smallest
from lossbook._exact import (
    exp_remainder,
    exp_remainder_series,
    log_or_zero,
    near,
    patch,
    times,
    wider,
)
from lossbook.losses.base import Loss, not_inherited
from lossbook.losses.targets import BINARY, NON_NEGATIVE, POSITIVE, PROBABILITIES
from lossbook.numerics import raw_sigmoid_slope, sigmoid


class _SigmoidOutput(Loss):
    def probability(self, z: ArrayLike) -> Array:
        """The probability of the label 1, σ(z)."""
        return sigmoid(z)


class _ExpOutput(Loss):
    convex = True

    @np.errstate(over="ignore", under="ignore")
    def prediction(self, z: ArrayLike) -> Array:
        """The predicted mean, eᶻ."""
        return np.exp(super().prediction(z))


class _Verdict:
    # A sigmoid output a = σ(z), held as the nearer of 0 and 1 and the odds against
    # that. Near 1, a itself has no digits left for 1 − a. The odds keep them all.

    def __init__(self, y: Array, z: Array) -> None:
        self.y, self.z = y, z
        self.negative = np.signbit(z).astype(z.dtype)  # 1 − round(a)
        self.miss = (1.0 - self.negative) - y  # round(a) − y
        self.odds = np.exp(-abs(z))

    def cross_entropy(self) -> Array:
        # −y ln a − (1 − y) ln(1 − a), as two terms that are never negative
        value = times(self.miss, self.z)
        value += np.log1p(self.odds)
        return value

    def error(self) -> Array:
        # a − y. Since a lies between round(a) and 1 − round(a), this is the mean of
        # their two misses, with weights 1 and odds.
        error = self.negative - self.y
        error *= self.odds
        error += self.miss
        error /= 1.0 + self.odds
        return error


@dataclass(frozen=True)
class BinaryCrossEntropy(_SigmoidOutput):
    """−y ln a − (1 − y) ln(1 − a), with a = σ(z) and y in [0, 1]. Its gradient is a − y.

    Pass the raw score z, not the probability a. For a layer of outputs, y and z have shape
    (n, K), and a sample's value is the sum of its row.

    >>> from lossbook.losses import BinaryCrossEntropy
    >>> [f"{value:.3g}" for value in BinaryCrossEntropy().value(1, [-800, 0, 45])]
    ['800', '0.693', '2.86e-20']
    """

    targets = PROBABILITIES
    convex = True
    _takes_layers = True

    def raw_value(self, y: Array, z: Array) -> Array:
        return _Verdict(y, z).cross_entropy()

    def raw_gradient(self, y: Array, z: Array) -> Array:
        return _Verdict(y, z).error()

    def raw_curvature(self, y: Array, z: Array) -> Array:
        return raw_sigmoid_slope(z)

    def raw_value_and_gradient(self, y: Array, z: Array) -> tuple[Array, Array]:
        verdict = _Verdict(y, z)
        return verdict.cross_entropy(), verdict.error()


@dataclass(frozen=True)
class SigmoidSquaredError(_SigmoidOutput):
    """½(a − y)², with a = σ(z) and y in [0, 1]. Its gradient, (a − y)σ′(z), fades in both tails.

    For a layer of outputs, y and z have shape (n, K), and a sample's value is the sum of its row.

    >>> from lossbook.losses import SigmoidSquaredError
    >>> SigmoidSquaredError().gradient(0, [0, 4, 8]).round(4).tolist()
    [0.125, 0.0173, 0.0003]
    """

    targets = PROBABILITIES
    _takes_layers = True

    def raw_value(self, y: Array, z: Array) -> Array:
        return 0.5 * _Verdict(y, z).error() ** 2

    def raw_gradient(self, y: Array, z: Array) -> Array:
        return _Verdict(y, z).error() * raw_sigmoid_slope(z)

    def raw_curvature(self, y: Array, z: Array) -> Array:
        slope = raw_sigmoid_slope(z)
        lean = np.tanh(0.5 * z)  # 2a − 1
        return slope * (slope - _Verdict(y, z).error() * lean)


@dataclass(frozen=True)
class Focal(_SigmoidOutput):
    """−(1 − p)^γ ln p, with p the probability of the true class: σ(z) if y = 1, σ(−z) if y = 0.

    For γ > 0 it is not convex, and the σ(z) that minimises it is nearer ½ than the truth.

    Parameters
    ----------
    gamma
        γ ≥ 0: how strongly easy samples are discounted. With 0 this is the cross-entropy.

    Examples
    --------
    >>> from lossbook.losses import Focal
    >>> Focal(gamma=2.0).value(1, [-2, 0, 2]).round(4).tolist()
    [1.6501, 0.1733, 0.0018]
    """

    gamma: float = 2.0
    targets = BINARY

    def __post_init__(self) -> None:
        object.__setattr__(self, "gamma", as_parameter(self.gamma, "gamma"))
        if self.gamma < 0:
            raise ValueError(f"gamma is {self.gamma}. It must be 0 or more; 2 is usual.")

    @property
    def convex(self) -> bool:
        return self.gamma == 0

    def raw_value(self, y: Array, z: Array) -> Array:
        return _Discounted(y, z, self.gamma).value()

    def raw_gradient(self, y: Array, z: Array) -> Array:
        return _Discounted(y, z, self.gamma).gradient()

    def raw_curvature(self, y: Array, z: Array) -> Array:
        return _Discounted(y, z, self.gamma).curvature()

    @not_inherited
    def raw_value_and_gradient(self, y: Array, z: Array) -> tuple[Array, Array]:
        shared = _Discounted(y, z, self.gamma)
        return shared.value(), shared.gradient()


class _Discounted:
    # The cross-entropy −ln p, times the discount q^γ with q = 1 − p.

    def __init__(self, y: Array, z: Array, gamma: float) -> None:
        # Raising q to the power γ multiplies its rounding error by γ,
        # so a large γ needs spare digits.
        verdict = _Verdict(y, z if gamma <= 5 else wider(z))
        self.surprise, self.q = verdict.cross_entropy(), abs(verdict.error())
        self.discount, self.gamma = self.q**gamma, gamma
        self.y, self.dtype = y, z.dtype

    def value(self) -> Array:
        return np.asarray(self.discount * self.surprise, self.dtype)

    def gradient(self) -> Array:
        pull = self.discount * (self.bonus() + self.q)
        return np.asarray((1 - 2 * self.y) * pull, self.dtype)

    def curvature(self) -> Array:
        gamma, p, q = self.gamma, np.exp(-self.surprise), self.q
        bend = self.bonus() * (gamma * p - q) + (2 * gamma + 1) * p * q
        return np.asarray(self.discount * bend, self.dtype)

    def bonus(self) -> Array:
        # −γ p ln p, by way of √p, which underflows later than p.
        root = np.exp(-0.5 * self.surprise)
        return self.gamma * times(root, self.surprise) * root


@dataclass(frozen=True)
class Poisson(_ExpOutput):
    """eᶻ − y − y(z − ln y), for counts or rates y ≥ 0: half the Poisson deviance.

    The score z is the logarithm of the predicted mean. At y = 0 the loss is eᶻ.

    >>> from lossbook.losses import Poisson
    >>> Poisson().value([0, 1, 2], [0, 0, 0]).round(4).tolist()
    [1.0, 0.0, 0.3863]
    """

    targets = NON_NEGATIVE

    def raw_value(self, y: Array, z: Array) -> Array:
        return self._deviance(y, z, np.exp(z))

    def raw_gradient(self, y: Array, z: Array) -> Array:
        return self._error(y, z, np.exp(z))

    def raw_curvature(self, y: Array, z: Array) -> Array:
        return np.exp(z)

    @not_inherited
    def raw_value_and_gradient(self, y: Array, z: Array) -> tuple[Array, Array]:
        mean = np.exp(z)
        return self._deviance(y, z, mean), self._error(y, z, mean)

    @np.errstate(all="ignore")  # Entries that go out of range are patched.
    def _deviance(self, y: Array, z: Array, mean: Array) -> Array:
        def when_close(y: Array, z: Array) -> Array:
            return y * exp_remainder_series(z - np.log(y))

        def when_out_of_range(y: Array, z: Array) -> Array:
            return np.exp(z) - y - times(y, z - log_or_zero(y))

        # With t = y / eᶻ the loss is eᶻ(1 − t + t ln t). Adding tiny keeps ln 0 out.
        t, tiny = y / mean, np.finfo(mean.dtype).tiny
        share = t * np.log(t + tiny) + (1.0 - t)
        value = patch(mean * share, share < near(z) ** 2 / 2, when_close, y, z)
        if smallest(mean) > tiny and largest(share) < np.inf:
            return value
        out_of_range = (mean <= tiny) | ~np.isfinite(share)
        return patch(value, out_of_range, when_out_of_range, y, z)

    def _error(self, y: Array, z: Array, mean: Array) -> Array:
        def when_small(y: Array, z: Array) -> Array:
            return np.expm1(z) + (1.0 - y)

        return patch(mean - y, abs(z) < near(z), when_small, y, z)


@dataclass(frozen=True)
class Gamma(_ExpOutput):
    """ye⁻ᶻ − 1 + z − ln y, for amounts y > 0: half the gamma deviance.

    The score z is the logarithm of the predicted mean. Only the ratio of y to that mean counts.

    >>> from lossbook.losses import Gamma
    >>> Gamma().value([0.5, 1, 2], [0, 0, 0]).round(4).tolist()
    [0.1931, 0.0, 0.3069]
    """

    targets = POSITIVE

    def raw_value(self, y: Array, z: Array) -> Array:
        # With u = ln(y / eᶻ) the loss is eᵘ − 1 − u.
        # Beyond u = 40, all but eᵘ rounds away.
        u = np.log(y) - z
        return patch(exp_remainder(u), u > 40, self.raw_curvature, y, z)

    def raw_gradient(self, y: Array, z: Array) -> Array:
        def when_small(y: Array, z: Array) -> Array:
            return (1 - y) - y * np.expm1(-z)

        return patch(1 - self.raw_curvature(y, z), abs(z) < near(z), when_small, y, z)

    def raw_curvature(self, y: Array, z: Array) -> Array:
        half = np.exp(-0.5 * z)  # ye⁻ᶻ can be in range when e⁻ᶻ is not.
        return y * half * half
