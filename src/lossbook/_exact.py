"""Small pieces of arithmetic that keep a formula exact at zero and at infinity."""

import math
from collections.abc import Callable

import numpy as np

from lossbook._arrays import Array, largest


def times(weight: Array, x: Array) -> Array:
    """weight · x, where a zero weight gives zero even if x is infinite."""
    product: Array = weight * x
    if math.isnan(largest(product)):
        return np.where(weight == 0, 0, product)
    return product


def wider(x: Array) -> Array:
    """x with more digits and range. On Windows and Apple silicon, none is wider than float64."""
    return x.astype(np.float64 if x.dtype == np.float32 else np.longdouble)


def sign(x: Array) -> Array:
    """−1, 0 or 1, like ``np.sign`` but with no branch for the processor to guess wrong."""
    signs: Array = (x > 0).view(np.int8) - (x < 0).view(np.int8)
    return signs.astype(x.dtype)


def log_or_zero(x: Array) -> Array:
    """ln x, and 0 at x = 0: for terms that are then multiplied by x."""
    logarithm: Array = np.log(x + (x == 0))
    return logarithm


def near(x: Array) -> float:
    """Below this size, subtracting 1 or 1 + x from eˣ loses more digits than we can spare."""
    return 0.125 if x.itemsize == 4 else 0.0125


def patch(result: Array, where: Array, formula: Callable[..., Array], *arguments: Array) -> Array:
    """Overwrite the few entries ``where`` with ``formula(*arguments)``, computed only there."""
    if np.count_nonzero(where):
        index = where.ravel().nonzero()[0]
        if any(np.shape(argument) != result.shape for argument in arguments):
            arguments = np.broadcast_arrays(*arguments)
        result.put(index, formula(*[argument.take(index) for argument in arguments]))
    return result


def exp_remainder(u: Array) -> Array:
    """eᵘ − 1 − u, for u < ∞."""
    return patch(np.expm1(u) - u, abs(u) < near(u), exp_remainder_series, u)


def exp_remainder_series(u: Array) -> Array:
    """eᵘ − 1 − u, for u near zero."""
    tail = 1 / 24 + u * (1 / 120 + u * (1 / 720 + u / 5040))
    remainder: Array = u * u * (1 / 2 + u * (1 / 6 + u * tail))
    return remainder
