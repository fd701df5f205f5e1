"""The default fit for a smooth loss: a good start, then Newton's method."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from lossbook._arrays import Array
from lossbook._blocks import map_blocks
from lossbook.losses import NON_NEGATIVE, POSITIVE, SIGNS, ResidualLoss, SquaredError, SquaredHinge
from lossbook.models._constants import best_shift
from lossbook.models.linear.design import EPS, is_well_conditioned, sample_rows
from lossbook.models.linear.diagnosis import find_separation
from lossbook.models.linear.interior_point import Kinked
from lossbook.models.linear.least_squares import solve_least_squares
from lossbook.models.linear.problem import Problem, Solution
from lossbook.models.linear.shortlist import solve_kinked
from lossbook.optimize import (
    LBFGS,
    ConvergenceWarning,
    Newton,
    Objective,
    Optimizer,
    Reason,
    Result,
    minimize,
)
from lossbook.optimize.curvature import newton_step

#: The share of the objective that may be left to gain. Digits come cheaply on small data, where
#: Newton's method doubles them at each step. On large data each costs a pass.
FINE, COARSE = 1e-20, 1e-9
#: What a fit promises. It serves as the tolerance only for a test that errs far on the safe side.
PROMISED = 1e-8


def solve_smooth(problem: Problem) -> Solution:
    """Find the optimum, or the reason why there is none."""
    loss, n, theta = problem.loss, len(problem.y), np.zeros(problem.size)
    # A sample of this size has nearly the optimum and the curvature of the whole.
    # Wide data get fewer rows a column, because each of their Hessians costs more.
    columns = problem.design.size
    size = max(min(100 * columns, 10_000), 40 * columns, n // 30, 2000)
    rows = sample_rows(n, size) if n >= 4 * size else None
    sample = problem if rows is None else problem.take(rows)
    if problem.design.intercept and loss.targets in (NON_NEGATIVE, POSITIVE):
        few = sample_rows(len(sample.y), 1000)
        y, weights = sample.y[few], sample.design.weights[few]
        theta[-1] = best_shift(loss, y, np.zeros(len(y)), weights, halvings=14)
    history, care = [_constant_value(problem, theta)], 1.0

    if isinstance(loss, ResidualLoss):
        # One wild target can make up nearly all of the objective, and hide the other rows.
        ordinary = np.median(np.abs(loss.raw_value(sample.y, np.zeros(len(sample.y)))))
        care = float(np.clip(ordinary / (abs(history[0]) or 1.0), 1e-30, 1))
        theta = _or_least_squares(sample, theta)
        if not _is_bowl(sample, theta):
            return _from_absolute_fit(problem, history, care)
    elif loss.targets is SIGNS and not loss.convex:
        # From zero, a bounded loss can leap to a plateau on which it gives up a whole class.
        theta = _or_least_squares(sample, theta)

    if loss.convex and problem.objective().hessian is not None:
        if rows is None:
            theta = _warm_up(problem, theta)
        else:
            # The rows of a convex loss each add curvature, so the Hessian is at least the sample's
            # times its share of the weight. That makes a test on the sample's Hessian a sound one.
            share = float(problem.design.weights[rows].sum())
            tolerance = care * (PROMISED * share if n >= 50_000 else FINE)
            if result := _guided_by_sample(problem, sample, theta, history[0], tolerance):
                theta = result.x
                if result.converged:
                    return conclude(problem, result, history)
    solution = descend(problem, theta, None, history, care)
    if type(loss) is SquaredHinge and problem.design.penalty.any() and solution.history[-1] < 1e-6:
        return _hard_margin(problem, history) or solution
    return solution


def descend(
    problem: Problem, theta: Array, optimizer: Optimizer | None, history: list[float], care: float
) -> Solution:
    """Run Newton's method or L-BFGS on all rows, pausing once to look for separation."""
    objective, weights = problem.objective(), problem.design.weights
    tolerance = FINE * care * max(weights.min() / weights.max(), 1e-30)
    if optimizer is None and objective.hessian is None:
        optimizer, tolerance = LBFGS(), (tolerance if problem.size <= 500 else 1e-11)
    pause, limit = (300, 10_000) if isinstance(optimizer, LBFGS) else (30, 1000)
    result = minimize(objective, theta, optimizer, max_steps=pause, tolerance=tolerance)
    solution = conclude(problem, result, history)
    unfinished = result.reason is Reason.MAX_STEPS and type(solution.fault) is ConvergenceWarning
    # With no curvature at any row, the loss is made of straight lines: more steps will not help.
    if unfinished and problem.loss.raw_curvature(problem.y, problem.scores(result.x)).any():
        result = minimize(objective, result.x, optimizer, max_steps=limit, tolerance=tolerance)
        solution = conclude(problem, result, solution.history)
    return solution


def follow_rate(problem: Problem, optimizer: Optimizer) -> Solution:
    """Run a method that has a learning rate, and judge its last point by the Newton decrement."""
    objective = problem.objective()
    result = minimize(objective, np.zeros(problem.size), optimizer)
    _raise_if_lost(problem, result)
    fault = find_separation(problem, result.x, complete_only=True)
    if fault is None and not result.converged:
        fault = ConvergenceWarning(f"{result.message} optimizer=None reaches the optimum.")
        if objective.hessian is not None and not problem.loss.slopes:
            gradient = objective(result.x)[1]
            step, bowl = newton_step(objective, result.x, gradient)
            # The second term is for a perfect fit, where all that is left can always be gained.
            enough = COARSE * abs(result.value) + EPS * abs(result.history[0] - result.value)
            if bowl is not None and -gradient @ step / 2 <= enough:
                fault = None
    return Solution(result.x, result.history.tolist(), fault)


def conclude(problem: Problem, result: Result, history: list[float]) -> Solution:
    """Add a run to the history so far, and say what is wrong with where it ended."""
    _raise_if_lost(problem, result)
    fault = find_separation(problem, result.x)
    # With a convex loss or none left, a zero gradient is proof enough, even with no curvature.
    level = result.reason is Reason.STALLED and (problem.loss.convex or result.value == 0)
    level = level and not problem.value_and_gradient(result.x)[1].any()
    if fault is None and not (result.converged or level):
        cause = result.message.partition(". ")[0]
        fault = ConvergenceWarning(
            f"{cause}. Set l2 > 0 or raise it, and look for extreme values or weights. If the loss "
            "is your own, test it with lossbook.checks.check_loss. One with kinks must be convex "
            "and have optimizer=None; if it is not convex, round off the kinks."
        )
    repeated = bool(history) and math.isclose(history[-1], result.history[0], rel_tol=1e-12)
    return Solution(result.x, history + result.history[int(repeated) :].tolist(), fault)


def _raise_if_lost(problem: Problem, result: Result) -> None:
    """Refuse to make a model of a run that diverged, or never began."""
    if result.reason in (Reason.DIVERGED, Reason.NOT_FINITE):
        raise ValueError(f"The fit with {problem.loss!r} failed. {result.message}")


def _constant_value(problem: Problem, theta: Array) -> float:
    """The objective where only the intercept is set, which takes no pass over X."""
    if problem.contrasts is None:
        loss, y, weights = problem.loss, problem.y, problem.design.weights

        def total(rows: slice) -> float:
            z = np.full_like(y[rows], theta[-1])
            return float(np.sum(weights[rows] * loss.raw_value(y[rows], z)))

        return sum(map_blocks(total, len(y)))
    K = problem.contrasts.shape[1]
    shares = np.bincount(problem.y, problem.design.weights, K)
    return float(shares @ problem.loss.raw_value(np.arange(K), np.zeros((K, K))))


def _or_least_squares(problem: Problem, theta: Array) -> Array:
    """The least-squares fit, if that is a better start than θ."""
    if not problem.design.is_safe(1e10, by_sample=False):
        return theta
    squares = solve_least_squares(replace(problem, loss=SquaredError())).theta
    return min(squares, theta, key=lambda start: problem.value_and_gradient(start)[0])


def _inverse(matrix: Array) -> Callable[[Array], Array]:
    """Multiplication by a matrix's inverse, of a vector or of several laid end to end."""
    scale = np.outer(*[np.sqrt(matrix.diagonal())] * 2)
    inverse = np.linalg.inv(matrix / scale) / scale
    return lambda vectors: (vectors.reshape(-1, len(inverse)) @ inverse).ravel()


def _warm_up(problem: Problem, theta: Array) -> Array:
    """Where a Hessian costs as much as many gradients, go most of the way on gradients alone."""
    if problem.size <= 100:
        return theta
    metric = problem.design.gram + np.diag(problem.design.penalty)
    if not is_well_conditioned(metric, 1e10):
        return theta
    objective = replace(problem.objective(), precondition=_inverse(metric))
    for step in islice(LBFGS().steps(objective, theta), 15):
        assert step.gradient is not None
        assert step.direction is not None
        if abs(step.gradient @ step.direction) < 1e-4 * step.value:
            break
    return step.x


def _guided_by_sample(
    problem: Problem, sample: Problem, theta: Array, ceiling: float, tolerance: float
) -> Result | None:
    """Take the start and the curvature from a sample, then only gradients from all the rows."""
    latest: list[Array] = []

    def hessian(theta: Array) -> Array:
        latest[:] = [sample.hessian(theta)]
        return latest[0]

    objective = replace(sample.objective(), hessian=hessian)
    rough = minimize(objective, _warm_up(sample, theta), Newton(), max_steps=15, tolerance=1e-3)
    if not (rough.converged and is_well_conditioned(latest[0], 1e10)):
        return None
    first = problem.value_and_gradient(rough.x)
    if not first[0] < ceiling + abs(ceiling):  # The sample has missed some row that matters.
        return None
    objective = Objective(
        lambda x: first if np.array_equal(x, rough.x) else problem.value_and_gradient(x),
        hessian,
        precondition=_inverse(latest[0]),
        convex=True,
    )
    result = minimize(objective, rough.x, LBFGS(), max_steps=40, tolerance=tolerance)
    return result if result.reason in (Reason.CONVERGED, Reason.MAX_STEPS) else None


def _hard_margin(problem: Problem, history: list[float]) -> Solution | None:
    """The squared hinge on separable rows, with a penalty so slight that Newton cannot feel it.

    The optimum is then the hinge's. A row whose hinge has the slope a there could lower the
    squared hinge's objective by at most a²/4, which tells whether that is near enough.
    """
    exact = solve_kinked(Kinked.of(problem.design, problem.y, (-1.0, 0.0), margin=True))
    assert exact.slopes is not None
    value = problem.value_and_gradient(exact.theta)[0]
    if exact.fault or problem.design.weights @ exact.slopes**2 / 4 > COARSE * value:
        return None
    return Solution(exact.theta, [*history, value])


def _is_bowl(problem: Problem, theta: Array) -> bool:
    """Whether a residual loss curves upwards at enough rows for Newton's method to be at home."""
    z = problem.scores(theta)
    curvatures, slopes = (
        f(problem.y, z) for f in (problem.loss.raw_curvature, problem.loss.raw_gradient)
    )
    curved = (curvatures > 0) & (curvatures * np.abs(z - problem.y) >= np.abs(slopes) / 100)
    return bool(curvatures.min() >= 0 and curved.sum() >= min(10 * problem.size, len(z) / 2))


def _from_absolute_fit(problem: Problem, history: list[float], care: float) -> Solution:
    """Start a loss that is nearly two straight lines, or is not convex, from an exact robust fit.

    That fit passes through as many rows as there are parameters, which gives Newton's method the
    curvature it needs, and outliers have not pulled it away from the data.
    """
    loss, y, weights = problem.loss, problem.y, problem.design.weights
    far = 4 * np.abs(y).max() * np.array([-1.0, 1.0])
    left, right = loss.raw_gradient(np.zeros(2), far).tolist()
    straight = (
        -np.inf < left < 0 < right < np.inf and loss.raw_curvature(np.zeros(2), far).min() >= 0
    )
    lines = Kinked.of(problem.design, y, (left, right) if straight else (-1.0, 1.0), margin=False)
    exact = solve_kinked(lines)
    solution = descend(problem, exact.theta, None, history, care)
    if solution.fault and straight and exact.fault is None:
        # The bend may be too narrow to resolve. The loss is never further below the two lines than
        # at its far ends, and that bounds what is left to gain.
        r = np.append(lines.residuals(exact.theta), far)
        below = np.maximum(left * r, right * r) - loss.raw_value(np.zeros(len(r)), r)
        if below.max() - weights @ below[:-2] <= COARSE * solution.history[-1]:
            return replace(solution, fault=None)
    return solution
