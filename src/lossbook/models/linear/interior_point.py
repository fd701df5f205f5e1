"""Exact fits for losses made of two straight lines: absolute, pinball and hinge.

Such a loss of the residual r is the largest of a·r over the slopes a between ``left`` and
``right``. At the optimum each row has one slope a: ``right`` if r > 0, ``left`` if r < 0, and
something between if the row sits on the kink; and those slopes balance the penalty. A primal-dual
interior-point method (Mehrotra's) finds θ and a together, and the duality gap proves them optimal.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lossbook._arrays import Array, largest, smallest
from lossbook.models.linear.design import EPS, Design
from lossbook.models.linear.problem import Solution
from lossbook.optimize import ConvergenceWarning

MAX_STEPS = 500
#: Relative duality gaps: the aim, and the largest that counts as converged.
AIM, ENOUGH = 1e-13, 1e-9


@dataclass(frozen=True, eq=False)
class Kinked:
    """Minimise Σ weight · max(left · r, right · r) plus the penalty, with r = score − kink."""

    design: Design
    kinks: Array
    left: Array
    right: Array

    @classmethod
    def of(cls, design: Design, y: Array, slopes: tuple[float, float], margin: bool) -> Self:
        """From a loss's slopes. A margin loss of a negative label is the mirror image."""
        left, right = slopes
        if margin:
            return cls(design, y, np.where(y > 0, left, -right), np.where(y > 0, right, -left))
        return cls(design, y, np.broadcast_to(left, len(y)), np.broadcast_to(right, len(y)))

    def take(self, rows: Array) -> Self:
        """The same problem on some of the rows."""
        return type(self)(
            self.design.take(rows), self.kinks[rows], self.left[rows], self.right[rows]
        )

    def residuals(self, theta: Array) -> Array:
        """Each score's distance above its kink."""
        return np.asarray(self.design.scores(theta) - self.kinks)

    def losses(self, r: Array) -> Array:
        """Each row's loss at its residual."""
        return np.asarray(np.maximum(self.left * r, self.right * r))

    def value(self, theta: Array, r: Array) -> float:
        """The objective at θ, whose residuals are r."""
        design = self.design
        return float(design.weights.dot(self.losses(r)) + (design.penalty * theta).dot(theta) / 2)

    def ordinary_loss(self) -> float:
        """A typical row's loss at θ = 0. Beside it, one wild target cannot hide the rest."""
        sizes = np.abs(self.kinks[self.kinks != 0])
        return float(np.median(sizes) * (self.right[0] - self.left[0])) if sizes.size else 0.0


def interior_point(problem: Kinked, start: Array | None = None, blur: float = 0.0) -> Solution:
    """Fit all the rows exactly: from zero, or from a start whose scores are about ``blur`` off."""
    design, weights, penalty = problem.design, problem.design.weights, problem.design.penalty
    theta, r, width = np.zeros(design.size), -problem.kinks, problem.right - problem.left
    history = [problem.value(theta, r)]
    if history[0] == 0:
        return Solution(theta, history, None, np.zeros(len(r)))
    ordinary = problem.ordinary_loss()
    column_sizes = np.sqrt(design.gram.diagonal()) + np.finfo(float).tiny
    # Each row keeps a share of the gap in proportion to its weight, as its repeats would. A very
    # light row keeps more, or it would reach a bound early and block every step.
    lightest = weights.min() / weights.mean()
    keep = np.ones(len(r)) if lightest > 0.05 else np.maximum(1, weights.mean() / weights)
    keep /= weights @ keep
    # r = parts[0] − parts[1], and the slope is right − room[0] = left + room[1]. All four stay
    # positive while each part times its room is driven to zero: their sum is the duality gap.
    if start is not None and blur > 0:
        theta, r = start, problem.residuals(start)
        history = [problem.value(theta, r)]
        parts, room = _centred(r, width, blur * keep / np.median(keep))
    else:
        room = np.array([problem.right, -problem.left])
        room = room if room.min() > 0 else np.array([width, width]) / 2
        parts = np.maximum([r, -r], 0) + keep * (weights @ (np.abs(r) * width)) / (2 * room)
    aim, perfect = AIM * lightest, 0 if penalty.any() else 4 * EPS * ordinary
    best, least_error, since_best = (theta, parts, room, 1), np.inf, 0
    for _ in range(MAX_STEPS):
        if history[-1] <= perfect:  # That needs no other proof, and no row pulls on it.
            return Solution(theta, history, None, np.zeros(len(r)))
        slopes = _slopes(problem, room)
        imbalance = design.correlate(weights * slopes) + penalty * theta
        gap = _gap(parts, room, weights)
        pull = weights.dot(np.abs(slopes) + 1e-4 * np.minimum(room[0], room[1]))
        out_of_balance = largest(np.abs(imbalance / column_sizes)) / pull
        error = np.maximum(gap / min(history[-1], ordinary), out_of_balance / 100)
        since_best += 1
        if error < least_error:
            best, least_error, since_best = (theta, parts, room, len(history)), error, 0
        if not (aim < error < np.inf and gap > 0) or (least_error < ENOUGH and since_best > 2):
            break
        # Chasing the rounding error of the scores would only throw the slopes out of balance.
        mismatch = r - parts[0] + parts[1]
        mismatch *= np.abs(mismatch) > 16 * EPS * (np.abs(theta) @ column_sizes)
        try:
            theta, parts, room = _step(design, theta, mismatch, parts, room, imbalance, gap, keep)
        except np.linalg.LinAlgError:
            break
        r = problem.residuals(theta)
        history.append(problem.value(theta, r))

    theta, parts, room, length = best
    # A row that is further from the kink than its slope is from a bound has that bound as slope.
    at_bound = parts / ordinary * (weights @ width) > room / np.abs(_slopes(problem, room)).max()
    slopes = np.select(list(at_bound), [problem.right, problem.left], _slopes(problem, room))
    fault = ConvergenceWarning(
        f"The exact fit stalled with a relative duality gap of {least_error:.1g}. "
        "Look for extreme values or weights, or raise l2."
    )
    return Solution(theta, history[:length], None if least_error <= ENOUGH else fault, slopes)


def _centred(r: Array, width: Array, blur: Array) -> tuple[Array, Array]:
    """Parts that differ by r, and room that sums to the width, with products blur · width / 2."""
    lesser = blur * (1 + blur / (np.hypot(r, blur) + np.abs(r))) / 2
    parts = np.maximum([r, -r], 0) + lesser
    return parts, blur * width / 2 / parts


def _gap(parts: Array, room: Array, weights: Array) -> float:
    return sum((parts * room).dot(weights).tolist())


def _slopes(problem: Kinked, room: Array) -> Array:
    """Each row's slope, measured from the nearer bound so that a tiny one keeps its digits."""
    return np.asarray(np.where(room[0] < room[1], problem.right - room[0], problem.left + room[1]))


def _step(
    design: Design,
    theta: Array,
    mismatch: Array,
    parts: Array,
    room: Array,
    imbalance: Array,
    gap: float,
    keep: Array,
) -> tuple[Array, Array, Array]:
    """Take a Newton step towards a gap of zero to see how far it gets, then a better-aimed one."""
    weights, ratios = design.weights, parts / room
    stiffness = np.reciprocal(ratios[0] + ratios[1])
    weighted = weights * stiffness
    matrix = design.weighted_gram(weighted)
    diagonal = matrix.ravel()[:: design.size + 1]
    diagonal += design.penalty
    scale = np.sqrt(diagonal)
    scale[scale == 0] = 1
    # Where the optimum is not unique the matrix tends to a singular one, so it gets a tiny ridge.
    matrix /= scale
    matrix /= scale[:, None]
    diagonal += (8 + design.size) * EPS
    in_step = np.count_nonzero(design.penalty)  # The penalty ties θ to the slopes.

    def direction(wanted: Array) -> tuple[Array, Array, Array, float, float]:
        """The changes that would move the parts by ``wanted`` if the room stayed as it is."""
        offset = mismatch - wanted[0] + wanted[1]
        pull = imbalance + design.correlate(weighted * offset)
        d_theta = -np.linalg.solve(matrix, pull / scale) / scale
        d_slopes = (design.scores(d_theta) + offset) * stiffness
        d_room = np.array([-d_slopes, d_slopes])
        d_parts = wanted - ratios * d_room
        primal, dual = 1 / max(-smallest(d_parts / parts), 1), 1 / max(-smallest(d_room / room), 1)
        if in_step:
            primal = dual = min(primal, dual)
        return d_theta, d_parts, d_room, primal, dual

    _, d_parts, d_room, primal, dual = direction(-parts)
    hoped = np.float64(_gap(parts + primal * d_parts, room + dual * d_room, weights))
    target = (hoped / gap) ** 3 * gap / 2 * keep
    d_theta, d_parts, d_room, primal, dual = direction((target - d_parts * d_room) / room - parts)
    # Stop short of the bounds, by less as the steps grow more successful.
    reach = 1 - min(max(hoped / gap, 1e-4), 1) / 10
    primal, dual = reach * primal, reach * dual
    return theta + primal * d_theta, parts + primal * d_parts, room + dual * d_room
