"""Exact fits to many rows, of which only those near the kink are worked on one by one.

A rough fit shows which rows are far from the kink. As long as they stay on their side, the loss is
linear in them, so that their mean can stand in for them all. Any that turn out to cross are put
back. The idea is Portnoy and Koenker's. A poor rough fit costs time, but never accuracy.
"""

from dataclasses import replace

import numpy as np

from lossbook._arrays import Array
from lossbook.models.linear.interior_point import Kinked, interior_point
from lossbook.models.linear.problem import Solution
from lossbook.models.linear.rounding import rough_fit


def solve_kinked(problem: Kinked) -> Solution:
    """Fit exactly, by way of a shortlist if the rows are many."""
    n, size = len(problem.kinks), 8 * problem.design.size + 100
    if n < 3 * size + 800:
        return interior_point(problem)
    start, r, on_bend = rough_fit(problem, size)
    history = [problem.value(np.zeros(len(start)), -problem.kinks), problem.value(start, r)]
    above, distances, near = r > 0, np.abs(r), np.zeros(n, bool)
    size = max(size, on_bend) * 5 // 4
    for _ in range(10):
        if size > n / 2:
            break
        edge = np.partition(distances, size)[size]
        near |= distances <= edge
        solution = interior_point(_merge_far_rows(problem, near, above), start, blur=edge / 4)
        if solution.fault or solution.slopes is None:
            break
        r = problem.residuals(solution.theta)
        crossed = ~near & ((above & (r < 0)) | (~above & (r > 0)))
        if not crossed.any():
            slopes = np.where(above, problem.right, problem.left)
            slopes[near] = solution.slopes[: np.count_nonzero(near)]
            history.append(problem.value(solution.theta, r))
            return Solution(solution.theta, history, None, slopes)
        if np.count_nonzero(crossed) > size / 2:  # Too many to trust: widen the band instead.
            size *= 4
        else:
            near |= crossed
    return interior_point(problem)


def _merge_far_rows(problem: Kinked, near: Array, above: Array) -> Kinked:
    """The near rows, then one mean row for the others of each side and each pair of slopes."""
    design, mirrored = problem.design, problem.left != problem.left[0]
    groups = [~near & side & kind for side in (above, ~above) for kind in (mirrored, ~mirrored)]
    groups = [group for group in groups if group.any()]
    part = problem.take(np.append(np.flatnonzero(near), [g.argmax() for g in groups]).astype(int))
    weights = np.append(design.weights[near], np.zeros(len(groups)))
    for i, group in enumerate(groups, start=-len(groups)):
        shares = design.weights * group
        weights[i] = shares.sum()
        part.design.X[i] = design.correlate(shares)[: design.X.shape[1]] / weights[i]
        part.kinks[i] = shares @ problem.kinks / weights[i]
    return replace(part, design=replace(part.design, weights=weights))
