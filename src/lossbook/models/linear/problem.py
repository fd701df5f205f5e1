"""The objective of a linear model: the weighted mean loss of its scores, plus the penalty."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from lossbook._arrays import Array
from lossbook._rows import inner
from lossbook.losses import Loss, SoftmaxCrossEntropy
from lossbook.models.linear.design import Design, blocks
from lossbook.optimize import Objective

#: The most parameters for which a Hessian larger than X is written out.
MAX_HESSIAN = 2000


@dataclass(frozen=True, eq=False)
class Solution:
    """Parameters, the objective on the way to them, and what is wrong if they are not optimal."""

    theta: Array
    history: list[float]
    fault: Warning | None = None
    #: For a piecewise-linear loss, the slope that each row has at the optimum.
    slopes: Array | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Problem:
    """A loss on a design, as a function of a flat vector of parameters θ."""

    loss: Loss
    design: Design
    y: Array
    #: With a score for each class: the matrix that turns the columns of θ into one a class.
    contrasts: Array | None = None

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.design.size * (1 if self.contrasts is None else len(self.contrasts))

    def take(self, rows: Array) -> Self:
        """The same problem on some of the rows."""
        return replace(self, design=self.design.take(rows), y=self.y[rows])

    def unpack(self, theta: Array) -> Array:
        """θ as the design takes it: a vector, or a column for each class."""
        if self.contrasts is None:
            return theta
        return np.asarray(theta.reshape(len(self.contrasts), -1).T @ self.contrasts)

    def scores(self, theta: Array) -> Array:
        """The raw scores of all rows."""
        return np.concatenate(self.design.sweep(partial(self.design.scores, self.unpack(theta))))

    def objective(self) -> Objective:
        """The problem as an optimiser wants it."""
        if self.contrasts is None:
            affordable = self.size <= max(len(self.y) + 1, MAX_HESSIAN)
        else:  # Other losses of several scores give only their Hessian's diagonal.
            affordable = self.size <= MAX_HESSIAN and isinstance(self.loss, SoftmaxCrossEntropy)
        return Objective(
            self.value_and_gradient,
            self.hessian if affordable else None,
            n_samples=len(self.y),
            batch_gradient=self.batch_gradient,
            convex=self.loss.convex,
        )

    def value_and_gradient(self, theta: Array) -> tuple[float, Array]:
        """One pass over X: each block gives its scores and its gradient while it is in cache."""
        design, coef = self.design, self.unpack(theta)

        def block(rows: slice) -> tuple[float, Array]:
            part, y, weights = design, self.y[rows], design.weights[rows]
            if design.X.dtype != float:  # Widen the rows once, for both products.
                part, rows = replace(design, X=design.X[rows].astype(float)), slice(0, len(y))
            values, slopes = self.loss.raw_value_and_gradient(y, part.scores(coef, rows))
            return float(inner(weights, values)), part.correlate((slopes.T * weights).T, rows)

        values, gradients = zip(*design.sweep(block, coef[:1].size), strict=True)
        pull = (design.penalty * coef.T).T
        return float(sum(values) + np.vdot(pull, coef) / 2), self.pack(sum(gradients) + pull)

    def batch_gradient(self, theta: Array, rows: Array) -> Array:
        """An unbiased estimate of the gradient from a few rows."""
        design, coef = self.design, self.unpack(theta)
        slopes = self.loss.raw_gradient(self.y[rows], design.scores(coef, rows))
        weights = design.weights[rows] * (len(self.y) / len(rows))
        gradient = design.correlate((slopes.T * weights).T, rows)
        return self.pack(gradient + (design.penalty * coef.T).T)

    def hessian(self, theta: Array) -> Array:
        """The matrix of second derivatives."""
        z = self.scores(theta)
        total = self._one_score_hessian(z) if z.ndim == 1 else self._softmax_hessian(z)
        total.flat[:: self.size + 1] += np.tile(self.design.penalty, self.size // self.design.size)
        return total

    def contract(self, matrix: Array) -> Array:
        """Turn a matrix indexed [class, column, class, column] into one over θ."""
        assert self.contrasts is not None
        half = np.tensordot(self.contrasts, matrix, (1, 2))
        return np.tensordot(self.contrasts, half, (1, 1)).swapaxes(1, 2).reshape(self.size, -1)

    def pack(self, columns: Array) -> Array:
        """The reverse of `unpack`."""
        return columns if self.contrasts is None else (self.contrasts @ columns.T).ravel()

    def _one_score_hessian(self, z: Array) -> Array:
        weights, curvatures = self.design.weights, self.loss.raw_curvature(self.y, z)
        if curvatures.min() <= 1e-8 * curvatures.max():
            # Rows on a straight stretch of the loss would leave the Newton step unbounded.
            values, slopes = self.loss.raw_value_and_gradient(self.y, z)
            trace = np.divide(slopes, np.abs(values), out=np.zeros_like(z), where=values != 0)
            curvatures = np.where(
                curvatures < 0, curvatures, np.maximum(curvatures, 1e-10 * trace * slopes)
            )
        return self.design.weighted_gram(weights * curvatures)

    def _softmax_hessian(self, z: Array) -> Array:
        """Each row adds (diag(p) − ppᵀ) ⊗ xxᵀ."""
        assert isinstance(self.loss, SoftmaxCrossEntropy)
        design, (n, K), d = self.design, z.shape, self.design.size
        p, total = self.loss.probability(z), np.zeros((K * d, K * d))
        for rows in blocks(n, K * d):
            roots = design.scaled(np.sqrt(design.weights[rows]), rows)
            spread = (p[rows].T[:, None, :] * roots.T).reshape(K * d, -1)
            total -= spread @ spread.T
        # p(1 − p) is p times the sum of the other classes' p, which does not cancel when p nears 1.
        by_class, k = total.reshape(K, d, K, d), np.arange(K)
        by_class[k, :, k, :] = 0
        by_class[k, :, k, :] = -by_class.sum(axis=2)
        return self.contract(by_class)
