"""A rough fit of a loss made of two straight lines, by rounding off its kink less and less.

Within ``reach`` of the kink the lines are replaced by a parabola, which turns |r| into Huber's
loss. Only the rows on that bend have curvature, so a Newton step costs little more than a gradient.
"""

import numpy as np

from lossbook._arrays import Array
from lossbook.losses import Huber
from lossbook.models.linear.interior_point import Kinked
from lossbook.optimize import Objective, Step, wolfe_search


def rough_fit(problem: Kinked, size: int) -> tuple[Array, Array, int]:
    """Narrow the bend to about ``size`` rows. Return θ, its residuals, and the rows' true number.

    That number is larger where many rows pile up on the kink itself, as whole-number targets do.
    """
    fit, distances = _RoundedFit(problem), np.abs(problem.kinks)
    reach = float(np.partition(distances, len(distances) // 2)[len(distances) // 2])
    counts, count = [np.inf, len(distances)], len(distances)
    for _ in range(30):
        bend = np.flatnonzero(distances <= reach)
        if len(bend) <= size:
            bend = np.argpartition(distances, size)[: size + 1]
            reach = float(distances[bend[-1]])
        reach = reach or float(distances.mean())
        if not 0 < reach < np.inf:
            break
        travel = fit.newton_step(reach, bend, sample_size=2 * size) / reach
        distances = np.abs(fit.r)
        count = int(np.count_nonzero(distances <= reach))
        if count < 1.5 * size:
            if travel < 0.15:
                break
        elif travel < 1:
            if count > counts[-2] / 2:  # Two narrowings have not halved it: the rows are piled up.
                break
            counts.append(count)
            reach /= 4
    return fit.theta, fit.r, count


class _RoundedFit:
    """Parameters θ and their residuals r, which Newton steps improve."""

    def __init__(self, problem: Kinked) -> None:
        self.design = design = problem.design
        self.theta, self.r = np.zeros(design.size), -problem.kinks
        # Two lines are a multiple of |r|, plus a tilt whose gradient never changes.
        self.steepness = (problem.right[0] - problem.left[0]) / 2
        self.tilt = design.correlate(design.weights * (problem.right + problem.left) / 2)

    def newton_step(self, reach: float, bend: Array, sample_size: int) -> float:
        """Take one step, and return how far it would move a typical row on the bend."""
        design, weights, penalty = self.design, self.design.weights, self.design.penalty
        huber, theta, r = Huber(reach), self.theta, self.r
        # Huber's slope is ±reach, so scale the tilt and the penalty to match.
        scale = reach / self.steepness
        some = bend[:: max(len(bend) // sample_size, 1)]
        # A trace of all the rows gives curvature to the directions that these few have missed.
        curvature = (design.take(some).gram + design.gram / 200) * weights[bend].sum()
        gradient = design.correlate(huber.df(r) * weights) + scale * (self.tilt + penalty * theta)
        d_theta = -np.linalg.solve(curvature + scale * np.diag(penalty), gradient)
        d_r = design.scores(d_theta)
        weighted_d_r = weights * d_r

        def along(length: Array) -> tuple[float, Array]:
            x = theta + length * d_theta
            values, slopes = huber.raw_value_and_gradient(-length * d_r, r)  # At r + length · d_r
            value = weights @ values + scale * (self.tilt + penalty * x / 2) @ x
            slope = scale * (self.tilt + penalty * x) @ d_theta + slopes @ weighted_d_r
            return value, np.array([slope])

        here = Step(np.zeros(1), *along(np.zeros(1)))
        there = wolfe_search(Objective(along), here, np.ones(1), flatness=0.5)
        if there is None:
            return 0.0
        self.theta, self.r = theta + there.x * d_theta, r + there.x * d_r
        return float(np.abs(d_r[some]).mean() * max(there.x[0], 1))
