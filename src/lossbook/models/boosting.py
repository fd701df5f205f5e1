"""Gradient boosting of stumps, for any loss."""

from dataclasses import dataclass

import numpy as np

from lossbook._arrays import Array
from lossbook._rows import inner
from lossbook.losses import Loss, MarginLoss
from lossbook.models._booster import Blurred, Booster, no_higher
from lossbook.models._constants import best_constant
from lossbook.models.base import Regressor
from lossbook.models.stumps import StumpSum, StumpSumClassifier, check_schedule


@dataclass(kw_only=True, eq=False)
class _Boosted(StumpSum):
    loss: Loss | None = None
    n_rounds: int = 200
    learning_rate: float = 0.2

    # A trial step may overflow or divide by a curvature of zero. None is kept unchecked.
    @np.errstate(all="ignore")
    def _fit(self, X: Array, y: Array, weights: Array) -> None:
        check_schedule(self.n_rounds, self.learning_rate)
        loss, start = self.loss_, best_constant(self.loss_, y, weights)
        z = np.full((len(y), *np.shape(start)), start)
        history = [float(inner(weights, loss.raw_value(y, z)))]
        if not np.isfinite(history[0]):
            raise ValueError(
                f"The loss {loss!r} is {history[0]} at the best constant score, {start}. "
                "If y is huge, divide it by a constant."
            )
        # The hinge gathers rows at its kink, where no one stump can lower it though two could.
        # So follow a blurred hinge, and hold each stump back until the true loss is no higher.
        margins = np.linspace(-2, 2, 40)
        blur = isinstance(loss, MarginLoss) and not loss.d2f(margins).any()
        booster = Booster(
            Blurred(loss, 1.0) if blur else loss, X, y, z, weights, self.learning_rate
        )
        stumps, self._stage_ends = [], [0]
        for _ in range(self.n_rounds):
            stumps += booster.round() if z.ndim == 1 else booster.softmax_round()
            value = float(inner(weights, loss.raw_value(y, booster.z))) if blur else booster.value
            kept = no_higher(value, history[-1]) or not blur
            self._stage_ends.append(len(stumps) if kept else self._stage_ends[-1])
            history.append(min(value, history[-1]))
        self.intercept_, self.stumps_ = start, stumps[: self._stage_ends[-1]]
        self.history_ = np.array(history)


class BoostedRegressor(_Boosted, Regressor):
    """Gradient boosting of stumps, to predict a number.

    It starts from the constant of least loss. Each round fits a stump to the gradient by least
    squares, and moves each of its two leaves part of the way to that leaf's own minimum.
    The training loss never rises.

    Parameters
    ----------
    loss : Loss, optional
        Any loss for numbers, your own included. The default is the squared error.
    n_rounds : int
        The number of stumps.
    learning_rate : float
        The part of the way that each leaf moves.

    Attributes
    ----------
    intercept_ : float
        The starting score.
    stumps_ : list of Stump
        Added to it, in order. Their answers include the learning rate.
    history_ : ndarray
        The mean training loss at the start and after each round.

    Examples
    --------
    >>> from lossbook.losses import AbsoluteError
    >>> from lossbook.models import BoostedRegressor
    >>> X, y = [[0], [0], [0], [1], [1], [1]], [1, 2, 300, 5, 6, 7]
    >>> BoostedRegressor().fit(X, y).predict([[0], [1]]).round(3)  # Means,
    array([101.,   6.])
    >>> BoostedRegressor(loss=AbsoluteError()).fit(X, y).predict([[0], [1]]).round(3)  # medians.
    array([2., 6.])
    """


class BoostedClassifier(_Boosted, StumpSumClassifier):
    """Gradient boosting of stumps, to predict a label.

    The method and the fitted attributes are those of `BoostedRegressor`. With softmax,
    ``intercept_`` has one entry for each class, and a round adds one stump for each.

    Parameters
    ----------
    loss : Loss, optional
        Any loss for labels, your own included. The default is the cross-entropy.
    n_rounds : int
        The number of rounds.
    learning_rate : float
        The part of the way to its own minimum that each leaf moves.

    Examples
    --------
    >>> from lossbook.models import BoostedClassifier
    >>> X, y = [[0], [1], [2], [3], [4], [5]], ["a", "a", "b", "b", "c", "c"]
    >>> BoostedClassifier().fit(X, y).predict([[0.5], [2.5], [9]]).tolist()
    ['a', 'b', 'c']
    """
