"""What all estimators share: parameters, fitting, predicting and scoring.

A model is a keyword-only dataclass that derives from `Regressor` or `Classifier` and writes two
methods, ``_fit`` and ``_scores``. The rest follows scikit-learn's protocol without importing it.
"""

import copy
import dataclasses
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from lossbook._arrays import Array, as_weights, require_finite
from lossbook.losses import (
    BINARY,
    CLASSES,
    NON_NEGATIVE,
    POSITIVE,
    REAL,
    SIGNS,
    BinaryCrossEntropy,
    Loss,
    SoftmaxCrossEntropy,
    SquaredError,
    Targets,
)
from lossbook.models import _inputs


class Estimator(ABC):
    """The base of every model. Its parameters are the fields of the subclass.

    Attributes
    ----------
    loss_ : Loss
        The loss that was minimised: ``loss``, or the default where that is None.
    n_features_in_ : int
        The number of columns seen by `fit`.
    feature_names_in_ : ndarray of str
        Their names, where they had names.

    Examples
    --------
    >>> from lossbook.losses import Huber
    >>> from lossbook.models import BoostedRegressor
    >>> BoostedRegressor(loss=Huber()).set_params(loss__delta=2.0).loss
    Huber(delta=2.0)
    """

    # A model whose own first pass over X would notice NaN can spare it a pass for that alone.
    _checks_that_X_is_finite: ClassVar[bool] = False
    _columns: list[Any] | None
    feature_names_in_: Array
    n_features_in_: int
    loss_: Loss

    @abstractmethod
    def _fit(self, X: Array, y: Array, weights: Array) -> None:
        """Minimise ``self.loss_`` and set the fitted attributes.

        X is finite, float32 or float64, and may be the caller's own array: never write to it.
        y is float64 in the loss's coding (integer indices for softmax). The weights are positive
        and sum to one: rows of weight zero are gone.
        """

    @abstractmethod
    def _scores(self, X: Array) -> Array:
        """The raw scores of checked rows: (n,), or (n, K) with one column a class."""

    @abstractmethod
    def _predictions(self, scores: Array) -> Array:
        """What `predict` makes of raw scores."""

    @abstractmethod
    def _quality(self, predictions: Array, y: Array, weights: Array) -> float:
        """What `score` makes of predictions."""

    @abstractmethod
    def _read_y(self, y: ArrayLike, n_samples: int) -> Array:
        """The caller's y as a checked vector."""

    @abstractmethod
    def _choose_loss(self, y: Array) -> Loss:
        """The loss to minimise, once it is known to suit this model and these targets."""

    @abstractmethod
    def _encode(self, y: Array) -> Array:
        """The targets as ``self.loss_`` wants them."""

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model and return it. If this raises, the model stays as it was.

        Parameters
        ----------
        X : array_like of shape (n, d)
            Finite numbers, one row a sample.
        y : array_like of shape (n,)
            Numbers for a regressor, labels of any one type for a classifier.
        sample_weight : array_like of shape (n,), optional
            A weight of 2 counts as the row given twice, and a weight of 0 as the row left out.
        """
        draft, data = self._draft(X, y, sample_weight)
        draft._fit(*data)
        self.__dict__ = draft.__dict__
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The label of highest score, or a number on the scale of y (for Poisson, the count)."""
        return self._predictions(self._scores(self._read_X(X)))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """A classifier's accuracy, or a regressor's R². Both are 1 for perfect predictions."""
        _inputs.check_pairing(X, y=y, sample_weight=sample_weight)
        predictions = self.predict(X)
        n = len(predictions)
        return self._quality(predictions, self._read_y(y, n), _scaled(sample_weight, n))

    def _draft(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[Self, tuple[Array, Array, Array]]:
        """A copy to be fitted in this model's place, and the checked data to fit it on."""
        _inputs.check_pairing(X, y=y, sample_weight=sample_weight)
        draft = copy.copy(self)
        vars(draft).pop("feature_names_in_", None)
        draft._columns = _inputs.column_names(X)
        if draft._columns and all(isinstance(name, str) for name in draft._columns):
            draft.feature_names_in_ = np.array(draft._columns, dtype=object)
        X = _inputs.as_features(X)
        if sample_weight is not None or not self._checks_that_X_is_finite:
            require_finite(X, "X")
        y = draft._read_y(y, len(X))
        if sample_weight is None:
            weights = np.full(len(X), 1 / len(X))
        else:
            weights = _scaled(sample_weight, len(X))
            weights /= weights.sum()
            if not (kept := weights > 0).all():
                X, y, weights = X[kept], y[kept], weights[kept]
        draft.n_features_in_ = X.shape[1]
        draft.loss_ = draft._choose_loss(y)
        return draft, (X, draft._encode(y), weights)

    def _read_X(self, X: ArrayLike) -> Array:
        """Rows to predict, checked against those that were fitted."""
        name = type(self).__name__
        if not self.__sklearn_is_fitted__():
            error = _inputs.sklearn_class("NotFittedError", ValueError)
            raise error(f"This {name} is not fitted yet: call fit(X, y) first.")
        _inputs.check_columns(self._columns, _inputs.column_names(X))
        X = _inputs.as_features(X)
        require_finite(X, "X")
        if X.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {X.shape[1]} features, but {name} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return X

    def _given_loss(self) -> Any:
        """The ``loss`` parameter, unchecked. A model with one fixed loss overrides this."""
        return getattr(self, "loss", None)

    def _suitable_loss(self, default: Loss, unsuitable: list[Targets], advice: str) -> Loss:
        loss = self._given_loss()
        if loss is None:
            return default
        if not isinstance(loss, Loss):
            raise TypeError(
                f"loss must be a loss object such as lossbook.losses.{type(default).__name__}(), "
                f"with the brackets, or None; got {loss!r}."
            )
        if loss.targets in unsuitable:
            raise ValueError(f"{type(self).__name__} cannot use the loss {loss!r}: {advice}")
        return loss

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name; with ``deep``, nested ones such as ``loss__delta`` too."""
        params = _fields(self)
        if deep:
            for name, value in list(params.items()):
                params |= {f"{name}__{key}": inner for key, inner in _fields(value).items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change parameters, nested ones included, and return the model."""
        values = _fields(self)
        # Plain names go first, so that loss__delta applies to a loss given in the same call.
        for key in sorted(params, key=lambda key: "__" in key):
            name, _, inner = key.partition("__")
            if name not in values:
                raise ValueError(
                    f"Invalid parameter {key!r}: {type(self).__name__} has {list(values)}."
                )
            if not inner:
                values[name] = params[key]
            elif inner in _fields(values[name]):
                values[name] = dataclasses.replace(values[name], **{inner: params[key]})
            else:
                raise ValueError(
                    f"Invalid parameter {key!r}: {name} is {values[name]!r}, without {inner!r}."
                )
        vars(self).update(values)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "loss_")

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is there to be imported.
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=True))


class Regressor(Estimator):
    """A model of a number. The default loss is the squared error.

    Examples
    --------
    >>> from lossbook.models import BoostedRegressor
    >>> model = BoostedRegressor().fit([[0], [1]], [10, 20])
    >>> model.predict([[0], [1]]).round(2)
    array([10., 20.])
    """

    def _quality(self, predictions: Array, y: Array, weights: Array) -> float:
        kept = weights > 0
        y, errors, weights = y[kept], (y - predictions)[kept], weights[kept]
        spread = np.ptp(y)  # Dividing by it keeps the squares in range, whatever the units.
        if spread == 0:
            return float(not errors.any())
        deviations = y - np.average(y, weights=weights)
        return float(1 - weights @ (errors / spread) ** 2 / (weights @ (deviations / spread) ** 2))

    def _predictions(self, scores: Array) -> Array:
        return np.asarray(getattr(self.loss_, "probability", self.loss_.prediction)(scores))

    def _read_y(self, y: ArrayLike, n_samples: int) -> Array:
        return _inputs.as_finite(_inputs.as_vector(y, n_samples), "y").astype(float, copy=False)

    def _choose_loss(self, y: Array) -> Loss:
        return self._suitable_loss(
            SquaredError(),
            [SIGNS, BINARY, CLASSES],
            "it is for class labels. Use a classifier, or a loss such as SquaredError().",
        )

    def _encode(self, y: Array) -> Array:
        self.loss_.check_targets(y)
        return y

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags

        tags = super().__sklearn_tags__()
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        domain = getattr(self._given_loss(), "targets", None)
        tags.target_tags.positive_only = domain in (NON_NEGATIVE, POSITIVE)
        return tags


class needs_probabilities:
    """Decorate a method so that ``hasattr`` finds it only where the loss gives probabilities."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self.method = method
        functools.update_wrapper(self, method)  # type: ignore[arg-type]

    def __get__(self, model: "Classifier | None", owner: type) -> Any:
        if model is not None:
            loss = getattr(model, "loss_", model._given_loss())
            if loss is not None and not hasattr(loss, "probability"):
                raise AttributeError(
                    f"{self.method.__name__} is not available: {loss!r} gives no probabilities. "
                    "Use decision_function, or a loss such as Logistic()."
                )
        return self.method.__get__(model, owner)


class Classifier(Estimator):
    """A model of a label. The default loss is the cross-entropy: binary, or softmax.

    Attributes
    ----------
    classes_ : ndarray
        The labels in sorted order. Of two, the second is the positive class.

    Examples
    --------
    >>> from lossbook.models import BoostedClassifier
    >>> model = BoostedClassifier().fit([[0], [1]], ["no", "yes"])
    >>> model.predict([[1], [0]]).tolist()
    ['yes', 'no']
    """

    classes_: Array
    # Whether a two-class loss may be summed over one output a class, with y of shape (n, K).
    _one_output_a_class: ClassVar[bool] = False

    def decision_function(self, X: ArrayLike) -> Array:
        """Raw scores: (n,) for two classes, positive for the second; otherwise (n, K)."""
        return self._decisions(self._scores(self._read_X(X)))

    @needs_probabilities
    def predict_proba(self, X: ArrayLike) -> Array:
        """Probabilities, one column a class. Absent where the loss gives none, as the hinge."""
        return self._probabilities(self._scores(self._read_X(X)))

    def _quality(self, predictions: Array, y: Array, weights: Array) -> float:
        if isinstance(y[0], str) != isinstance(self.classes_[0], str):
            raise ValueError(
                f"y holds labels like {y[:1].tolist()}, but the model was fitted on "
                f"{self.classes_.tolist()}: one is text and the other is not."
            )
        return float(np.average(predictions == y, weights=weights))

    def _decisions(self, scores: Array) -> Array:
        return scores[:, 1] - scores[:, 0] if scores.shape[1:] == (2,) else scores

    def _predictions(self, scores: Array) -> Array:
        winners = scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)
        return np.asarray(self.classes_[winners])

    def _probabilities(self, scores: Array) -> Array:
        probability: Callable[[Array], Array] = self.loss_.probability  # type: ignore[attr-defined]
        if scores.ndim == 1:
            # The negated score keeps a tiny probability that 1 − p would round to zero,
            # but a reader's loss need not be symmetric.
            positive, mirrored = probability(scores), probability(-scores)
            symmetric = np.allclose(positive + mirrored, 1, rtol=0, atol=1e-6)
            return np.column_stack([mirrored if symmetric else 1 - positive, positive])
        shares = probability(scores)
        if self.loss_.targets == CLASSES:
            return shares
        # Separate sigmoids need not sum to one, and may all underflow.
        best = scores == scores.max(axis=1, keepdims=True)
        shares = np.where(shares.any(axis=1, keepdims=True), shares, best)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def _read_y(self, y: ArrayLike, n_samples: int) -> Array:
        return _inputs.as_labels(y, n_samples)

    def _choose_loss(self, y: Array) -> Loss:
        self.classes_ = _inputs.find_classes(y)
        many = len(self.classes_) > 2
        loss = self._suitable_loss(
            SoftmaxCrossEntropy() if many else BinaryCrossEntropy(),
            [NON_NEGATIVE, POSITIVE],
            "it is for counts or amounts. Use a regressor, or a loss such as Logistic().",
        )
        if many and not self._takes_many_classes():
            raise ValueError(
                f"Only binary classification is supported. {type(self).__name__} with the loss "
                f"{loss!r} is for two classes, but y has {len(self.classes_)}. Use "
                "SoftmaxCrossEntropy(), the default of the linear, boosted and network classifiers."
            )
        return loss

    def _takes_many_classes(self) -> bool:
        domain = getattr(self._given_loss(), "targets", CLASSES)
        if self._one_output_a_class:
            return domain != SIGNS
        return domain == CLASSES

    def _encode(self, y: Array) -> Array:
        if self.loss_.targets == CLASSES:
            numbered = np.array_equal(self.classes_, range(len(self.classes_)))
            return y.astype(np.intp) if numbered else np.searchsorted(self.classes_, y)
        member = y == self.classes_[1:] if len(self.classes_) == 2 else y[:, None] == self.classes_
        # A residual loss regresses on ±1, so that its score changes sign between the classes.
        return np.asarray(2.0 * member - 1 if self.loss_.targets in (SIGNS, REAL) else 1.0 * member)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags(multi_class=self._takes_many_classes())
        return tags


def _fields(value: Any) -> dict[str, Any]:
    """The constructor arguments of a dataclass instance; none for anything else."""
    if not dataclasses.is_dataclass(value) or isinstance(value, type):
        return {}
    return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}


def _scaled(sample_weight: ArrayLike | None, n_samples: int) -> Array:
    """Weights of at most one, so that their sum cannot overflow."""
    weights = as_weights(sample_weight, n_samples)
    return weights if sample_weight is None else np.asarray(weights / weights.max())
