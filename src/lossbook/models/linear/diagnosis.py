"""Data on which an unpenalised fit has no single answer: dependent columns, and separation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lossbook._arrays import Array
from lossbook.losses import BINARY, NON_NEGATIVE, PROBABILITIES, SIGNS
from lossbook.models.linear.design import EPS, Design, is_well_conditioned, sample_rows
from lossbook.models.linear.interior_point import Kinked
from lossbook.models.linear.problem import Problem
from lossbook.models.linear.shortlist import solve_kinked
from lossbook.models.linear.whitening import whiten
from lossbook.optimize import ConvergenceWarning

_GIVEN_UP = (
    "The loss has given up on some misclassified rows, and separation of the others lets the "
    "coefficients grow without limit. Set l2 > 0, or use a convex loss such as Logistic()."
)


class RankWarning(UserWarning):
    """Some columns are combinations of others, so that many sets of coefficients fit equally well.

    Examples
    --------
    >>> import warnings
    >>> from lossbook.models import LinearRegressor, RankWarning
    >>> with warnings.catch_warnings(action="ignore", category=RankWarning):
    ...     LinearRegressor().fit([[0, 0], [1, 1], [2, 2]], [0, 2, 4]).coef_.round(6)
    array([1., 1.])
    """


class SeparationWarning(ConvergenceWarning):
    """The loss falls for ever as the coefficients grow, so that there is no optimum to find.

    Examples
    --------
    >>> import warnings
    >>> from lossbook.models import LinearClassifier, SeparationWarning
    >>> with warnings.catch_warnings(action="ignore", category=SeparationWarning):
    ...     LinearClassifier().fit([[-1], [1]], [0, 1]).converged_
    False
    """


def rank_warning(design: Design, names: Sequence[object]) -> RankWarning:
    """Name the rank, and the columns that are to blame."""
    listed = ", ".join(repr(names[j]) for j in design.dependent[:10])
    more = ", …" if len(design.dependent) > 10 else ""
    return RankWarning(
        f"X is rank deficient: its {len(names)} columns have rank {design.X.shape[1]}"
        f"{' once centred' if design.intercept else ''}. The columns {listed}{more} are constant "
        "or combinations of one another, so other coefficients would fit these rows just as well. "
        "Drop the redundant columns, or set l2 > 0."
    )


def find_separation(problem: Problem, theta: Array, complete_only: bool = False) -> Warning | None:
    """Look for a direction in which no row's loss ever rises and some row's falls for ever.

    θ is a fit that has gone far enough for the separated rows to have stopped pulling on it. The
    direction must leave the scores of all other rows alone, and usually those rows rule out every
    direction. What is left is searched by a linear programme, and the answer is checked.
    """
    if problem.design.penalty.any():  # Only the intercept is free, and only if all targets agree.
        sides = _open_sides(problem) if problem.design.intercept and not np.ptp(problem.y) else None
        return None if sides is None else _warning(problem, "Complete")
    if (sides := _open_sides(problem)) is None:
        return None
    if not complete_only and _sample_rules_it_out(problem, theta, sides):
        return None
    if (_margins(problem, theta, sides) > 0).all():
        return _warning(problem, "Complete")
    if complete_only or not problem.design.X.size:
        return None
    pulling = _pulling(problem, theta, sides, problem.design.weights)
    problem, theta = _whitened(problem, theta)
    sizes, axes = np.linalg.eigh(_gram_of(problem, pulling))
    is_free = sizes <= 1e-13 * max(sizes[-1], 1)
    if not is_free.any():
        return None
    # The free directions are known less well the nearer another one comes to being free.
    free, error = axes[:, is_free], max(1e-11, 100 * EPS / np.sqrt(sizes[~is_free].min(initial=1)))
    if not _separates(problem, free @ (theta @ free), sides, error):
        margins = np.array([_margins(problem, direction, sides) for direction in free.T]).T
        if not _separates(problem, free @ _best_mixture(margins), sides, error):
            return SeparationWarning(_GIVEN_UP) if _has_given_up(problem, theta, sides) else None
    return _warning(problem, "Quasi-complete")


def _sample_rules_it_out(problem: Problem, theta: Array, sides: Array) -> bool:
    """The usual case: a few of the rows that still pull are enough to pin every direction."""
    design = problem.design
    rows = sample_rows(len(problem.y), 20 * design.size + 1000)
    sample = problem if len(rows) == len(problem.y) else problem.take(rows)
    pulling = _pulling(sample, theta, sides[rows], design.weights[rows])
    if sample is problem and pulling.all():
        return True
    sizes = np.maximum(sample.design.gram.diagonal(), design.origin.size > 0)  # 1 if whitened.
    return is_well_conditioned(_gram_of(sample, pulling), 1e8, np.resize(sizes, problem.size))


def _whitened(problem: Problem, theta: Array) -> tuple[Problem, Array]:
    """The same scores in whitened coordinates. Weights have no bearing on separation."""
    z, n = problem.scores(theta), len(problem.y)
    design = whiten(problem.design.X, np.full(n, 1 / n), problem.design.intercept, l2=0.0)
    theta = problem.pack(np.linalg.solve(design.gram, design.correlate(z / n)))
    return replace(problem, design=design), theta


def _open_sides(problem: Problem) -> Array | None:
    """Each row's side (±1) on which its loss falls for ever, or 0. None if no row has one."""
    loss, y = problem.loss, problem.y
    if problem.contrasts is not None:
        sure = 30 * np.eye(1, problem.contrasts.shape[1])
        falls = loss.raw_gradient(np.zeros(1, int), sure)[0, 0] < 0
        return np.ones(len(y), np.int8) if falls else None
    labels = {
        SIGNS: {-1.0: -1, 1.0: 1},
        BINARY: {0.0: -1, 1.0: 1},
        PROBABILITIES: {0.0: -1, 1.0: 1},
        NON_NEGATIVE: {0.0: -1},
    }.get(loss.targets, {})
    sides = np.zeros(len(y), np.int8)
    for label, side in labels.items():
        # Far out, but not so far that a plainly written slope such as 1 − tanh² rounds to zero.
        if side * loss.raw_gradient(np.array([label]), np.array([12.0 * side]))[0] < 0:
            sides += np.int8(side) * (y == label)
    return sides if sides.any() else None


def _margins(problem: Problem, theta: Array, sides: Array) -> Array:
    """How far each score is on its open side; for softmax, ahead of each other class's score."""
    z = problem.scores(theta)
    if z.ndim == 1:
        return np.asarray(sides * z)
    own = problem.y[:, None] == np.arange(z.shape[1])
    return np.asarray((z[own][:, None] - z)[~own])


def _pulling(problem: Problem, theta: Array, sides: Array, weights: Array) -> Array:
    """Which rows (for softmax, which classes in each row) still have a say in the fit."""
    forces = np.abs(problem.loss.raw_gradient(problem.y, problem.scores(theta)).T) * weights
    return np.asarray(((forces > 1e-8 * max(forces.sum(), problem.y.max(), 1)) | (sides == 0)).T)


def _gram_of(problem: Problem, pulling: Array) -> Array:
    """A matrix whose null space holds the directions that change no margin that is pulling."""
    design = problem.design
    if pulling.ndim == 1:
        return design.weighted_gram(pulling * design.weights)
    K = pulling.shape[1]
    total = np.zeros((K, design.size, K, design.size))
    for j in range(K):
        rows = np.flatnonzero(problem.y == j)
        roots = design.scaled(np.sqrt(design.weights[rows]), rows)
        for k in set(range(K)) - {j}:
            chosen = roots[pulling[rows, k]]
            gram = chosen.T @ chosen
            total[[j, k], :, [j, k], :] += gram
            total[[j, k], :, [k, j], :] -= gram
    return problem.contract(total)


def _best_mixture(margins: Array) -> Array:
    """Mix the columns so that no margin is negative and their mean is 1, or as nearly as can be."""
    rows = np.vstack([margins, margins.mean(axis=0)])
    design = whiten(rows, np.full(len(rows), 1 / len(rows)), intercept=False, l2=0.0)
    if not design.size:
        return np.zeros(margins.shape[1])
    kinks = np.append(np.zeros(len(margins)), 1.0)
    shortfall = Kinked.of(design, kinks, (-1.0, 0.0), margin=False)
    return design.coefficients(solve_kinked(shortfall).theta)[0]


def _separates(problem: Problem, direction: Array, sides: Array, error: float) -> bool:
    margins = _margins(problem, direction, sides)
    slack = error * margins.max()
    held = np.abs(problem.scores(direction)[sides == 0])
    return bool(slack > 0 and margins.min() >= -slack and (held <= slack).all())


def _has_given_up(problem: Problem, theta: Array, sides: Array) -> bool:
    """Whether a row is far on the wrong side and no longer pulls, as a bounded loss allows."""
    z = problem.scores(theta)
    idle = np.abs(problem.loss.raw_gradient(problem.y, z)) < 1e-6
    return z.ndim == 1 and bool((idle & (sides * z < -10)).any()) and not problem.loss.convex


def _warning(problem: Problem, kind: str) -> SeparationWarning:
    if problem.loss.targets is NON_NEGATIVE:
        finding = "picks out rows whose targets are all zero"
    else:
        finding = f"classifies {'all' if kind == 'Complete' else 'some'} of the rows without error"
    return SeparationWarning(
        f"{kind} separation: a combination of the columns {finding}, so the loss falls for ever "
        "as the coefficients grow, and no optimum exists. The size of the coefficients is "
        "arbitrary. Set l2 > 0 to get a finite fit, unless every target is the same."
    )
