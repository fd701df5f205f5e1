"""`LinearRegressor` and `LinearClassifier`: which solver a loss gets, and what a fit reports."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from lossbook._arrays import Array, as_weights, require_finite
from lossbook.losses import (
    CLASSES,
    SIGNS,
    Loss,
    ResidualLoss,
    SoftmaxCrossEntropy,
    SquaredError,
)
from lossbook.models._constants import weighted_quantile
from lossbook.models._inputs import check_penalty
from lossbook.models.base import Classifier, Estimator, Regressor
from lossbook.models.linear.design import Design, sample_rows
from lossbook.models.linear.diagnosis import rank_warning
from lossbook.models.linear.envelope import solve_by_multipliers
from lossbook.models.linear.interior_point import Kinked
from lossbook.models.linear.least_squares import solve_least_squares
from lossbook.models.linear.problem import Problem, Solution
from lossbook.models.linear.shortlist import solve_kinked
from lossbook.models.linear.smooth import descend, follow_rate, solve_smooth
from lossbook.models.linear.whitening import whiten
from lossbook.optimize import LBFGS, ConvergenceWarning, Newton, Optimizer


@dataclass(kw_only=True, eq=False)
class LinearModel(Estimator):
    """What the linear models share. They minimise the weighted mean loss + ½·l2·‖coef‖².

    Parameters
    ----------
    loss : Loss, optional
        By default the squared error for a regressor, and the cross-entropy for a classifier.
    l2 : float
        The strength of the penalty. The intercept is not penalised.
    fit_intercept : bool
        Whether the scores have a constant term.
    optimizer : Optimizer, optional
        None picks a method that reaches the optimum, whatever the scale of the data.
        ``GradientDescent``, ``SGD`` and ``Adam`` start from zero and see X exactly as given.

    Attributes
    ----------
    coef_, intercept_
        The scores are ``X @ coef_.T + intercept_``. For a regressor, a vector and a number; for a
        classifier, one row and one entry for each score.
    converged_ : bool
        Whether the fit passed its test of optimality. If not, a warning has said why.
    history_ : ndarray
        The objective at the start and after each step.
    n_iter_ : int
        The number of those steps.
    dual_coef_ : ndarray of shape (n,)
        After an exact hinge, absolute or pinball fit: each row's pull on it, such that
        ``X.T @ dual_coef_`` is ``l2 * coef_``. Such a fit may have many optima, and returns one.

    Examples
    --------
    >>> from lossbook.losses import Hinge
    >>> from lossbook.models import LinearClassifier
    >>> svm = LinearClassifier(loss=Hinge(), l2=0.25).fit([[0], [1], [3], [4]], [0, 0, 1, 1])
    >>> svm.coef_.round(6), svm.intercept_.round(6), svm.support_
    (array([[1.]]), array([-2.]), array([1, 2]))
    """

    loss: Loss | None = None
    l2: float = 0.0
    fit_intercept: bool = True
    optimizer: Optimizer | None = None
    _checks_that_X_is_finite = True

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model and return it. If this raises, the model stays as it was.

        A weight of 2 counts as the row given twice, and a weight of 0 as the row left out.
        """
        super().fit(X, y, sample_weight)
        if hasattr(self, "dual_coef_") and sample_weight is not None:
            # Rows of no weight were dropped, but the duals are numbered as the caller's rows are.
            weights = as_weights(sample_weight, np.asarray(sample_weight).size)
            relative, duals = weights / weights.max(), np.zeros(len(weights))
            duals[relative / relative.sum() > 0] = self.dual_coef_
            self.dual_coef_: Array = duals
        return self

    @property
    def support_(self) -> Array:
        """The rows whose ``dual_coef_`` is not zero. For the hinge, the support vectors."""
        return np.flatnonzero(self.dual_coef_)

    def _fit(self, X: Array, y: Array, weights: Array) -> None:
        slopes = self.loss_.slopes
        self._check_parameters(kinked=slopes is not None)
        offset = 0.0
        if self.optimizer is None and self.fit_intercept and isinstance(self.loss_, ResidualLoss):
            # Residuals keep more digits if the targets are measured from one of their own.
            rows = sample_rows(len(y), 1000)
            offset = weighted_quantile(y[rows], weights[rows], 0.5)
        with np.errstate(all="ignore"):  # Whatever overflows is caught by the tests of optimality.
            problem = self._problem(X, y - offset if offset else y, weights, slopes is not None)
            solution = self._solve(problem, slopes)
            coef, intercept = problem.design.coefficients(problem.unpack(solution.theta))
        if not (np.isfinite(coef).all() and np.isfinite(intercept).all()):
            raise ValueError("The coefficients are too large for float64: rescale X or y.")

        self.coef_: Array = coef.T
        self.intercept_: Any = intercept + offset
        if isinstance(self, Classifier):
            self.coef_, self.intercept_ = np.atleast_2d(coef.T), np.atleast_1d(self.intercept_)
        self.converged_ = solution.fault is None
        self.history_, self.n_iter_ = np.array(solution.history), len(solution.history) - 1
        vars(self).pop("dual_coef_", None)
        if solution.slopes is not None:
            self.dual_coef_ = 0.0 - weights * solution.slopes
        if problem.design.dependent and not self.l2:
            warnings.warn(
                rank_warning(problem.design, self._columns or range(X.shape[1])), stacklevel=4
            )
        if solution.fault is not None:
            warnings.warn(solution.fault, stacklevel=4)

    def _check_parameters(self, kinked: bool) -> None:
        check_penalty(self.l2)
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False, not {self.fit_intercept!r}.")
        if isinstance(self.optimizer, Newton | LBFGS) and kinked:
            raise ValueError(
                f"{type(self.optimizer).__name__} needs a smooth loss, and {self.loss_!r} has a "
                "kink. Use optimizer=None, an interior-point method that fits it exactly; "
                "GradientDescent and SGD can come close."
            )

    def _problem(self, X: Array, y: Array, weights: Array, kinked: bool) -> Problem:
        """Choose the coordinates to work in."""
        loss, contrasts = self.loss_, None
        design = Design.of(X, weights, bool(self.fit_intercept), float(self.l2))
        if loss.targets is CLASSES:
            contrasts = np.eye(y.max() + 1)
        if not isinstance(self.optimizer, Newton | LBFGS | None):
            require_finite(X, "X")
            return Problem(loss, design, y, contrasts)
        if contrasts is not None and isinstance(loss, SoftmaxCrossEntropy):
            # Softmax ignores what all the scores share, so keep only the directions that sum to 0.
            contrasts = np.linalg.svd(np.ones((1, len(contrasts))))[2][1:]
        problem = Problem(loss, design, y, contrasts)
        # Newton's method is blind to scaling, and copes with some correlation. L-BFGS does neither.
        blind = problem.objective().hessian and not isinstance(self.optimizer, LBFGS)
        limit = 1e3 if kinked else 1e6
        if blind and design.is_safe(limit, by_sample=type(loss) is not SquaredError):
            return problem
        require_finite(X, "X")
        # Softmax curves far less than least squares does, so to L-BFGS the penalty counts for more.
        boost = 1.0 if blind or contrasts is None else 256.0
        design = whiten(X, weights, design.intercept, boost * float(self.l2))
        return Problem(loss, replace(design, penalty=design.penalty / boost), y, contrasts)

    def _solve(self, problem: Problem, slopes: tuple[float, float] | None) -> Solution:
        loss, zero = problem.loss, np.zeros(problem.size)
        if problem.size == 0:  # Every column is zero, and there is no intercept.
            losses = loss.raw_value(problem.y, problem.scores(zero))
            return Solution(zero, [float(problem.design.weights @ losses)])
        if isinstance(self.optimizer, Newton | LBFGS):
            return descend(problem, zero, self.optimizer, [], care=1.0)
        if self.optimizer is not None:
            return follow_rate(problem, self.optimizer)
        if type(loss) is SquaredError:
            return solve_least_squares(problem)
        if slopes:
            return solve_kinked(Kinked.of(problem.design, problem.y, slopes, loss.targets is SIGNS))
        solution = solve_smooth(problem)
        if type(solution.fault) is ConvergenceWarning and problem.contrasts is None:
            # Newton's method may have caught on a kink.
            return solve_by_multipliers(problem, solution.theta, solution.history) or solution
        return solution

    def _scores(self, X: Array) -> Array:
        z = X @ self.coef_.T + self.intercept_
        return np.asarray(z[:, 0] if z.shape[1:] == (1,) else z)


@dataclass(kw_only=True, eq=False)
class LinearRegressor(LinearModel, Regressor):
    """Least squares, or with another loss robust, quantile, Poisson or gamma regression.

    The parameters and attributes are those of `LinearModel`.

    Examples
    --------
    >>> from lossbook.losses import AbsoluteError
    >>> from lossbook.models import LinearRegressor
    >>> X, y = [[0], [1], [2], [3], [4]], [0, 2, 4, 6, 108]
    >>> LinearRegressor().fit(X, y).coef_.round(6)
    array([22.])
    >>> LinearRegressor(loss=AbsoluteError()).fit(X, y).coef_.round(6)
    array([2.])
    """


@dataclass(kw_only=True, eq=False)
class LinearClassifier(LinearModel, Classifier):
    """Logistic or softmax regression, or with the hinge and a penalty a support vector machine.

    The parameters and attributes are those of `LinearModel`.

    Examples
    --------
    >>> from lossbook.models import LinearClassifier
    >>> model = LinearClassifier().fit([[0], [0], [0], [1], [1], [1]], list("nnynyy"))
    >>> model.predict_proba([[1]]).round(3), model.predict([[1]]).tolist()
    (array([[0.333, 0.667]]), ['y'])
    """
