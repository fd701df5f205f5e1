"""Checks on what a caller hands to an estimator.

Some phrases in the messages are those that scikit-learn's conformance checks look for.
"""

import math
import numbers
import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lossbook._arrays import Array, as_floats, require_aligned, require_finite

# Fractional labels with more distinct values than this are taken for a regression target.
_MOST_FRACTIONAL_CLASSES = 20


def sklearn_class(name: str, otherwise: type[Any]) -> type[Any]:
    """scikit-learn's exception of that name, if the caller has loaded it and could catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def check_penalty(l2: Any) -> None:
    """Refuse a penalty that is not a finite number, zero or more."""
    if not (isinstance(l2, numbers.Real) and 0 <= float(l2) < math.inf):
        raise ValueError(f"l2 must be a finite number, zero or more, not {l2!r}.")


def check_pairing(X: Any, **others: Any) -> None:
    """Refuse pandas objects that hold the same rows in different orders."""
    for name, other in others.items():
        differ = hasattr(X, "iloc") and hasattr(other, "iloc") and not X.index.equals(other.index)
        if differ and set(X.index) == set(other.index):
            require_aligned(X=X, **{name: other})


def as_finite(values: ArrayLike, name: str) -> Array:
    """Finite floats, copied only if they must be converted."""
    array = as_floats(values, name)
    require_finite(array, name)
    return array


def as_features(X: Any) -> Array:
    """An (n, d) matrix of floats, which have yet to pass `require_finite`."""
    if hasattr(X, "shape") and len(X.shape) == 2 and X.shape[1] == 0:
        raise ValueError(f"X has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required.")
    matrix = as_floats(X, "X")
    if matrix.ndim != 2:
        raise ValueError(
            f"X must be a table with one row a sample, but its shape is {matrix.shape}. Reshape "
            "your data: X.reshape(-1, 1) for one feature, or X.reshape(1, -1) for one sample."
        )
    return matrix


def column_names(X: Any) -> list[Any] | None:
    """The names of a data frame's columns; None for an array."""
    return list(X.columns) if hasattr(X, "columns") else None


def check_columns(fitted: list[Any] | None, given: list[Any] | None) -> None:
    """Refuse a data frame whose columns are not those that were fitted, in the same order."""
    if fitted is None or given is None or fitted == given:
        return
    known, present = set(fitted), set(given)
    missing = [name for name in fitted if name not in present]
    unseen = [name for name in given if name not in known]
    fault = f"Missing: {missing}; unseen: {unseen}" if missing or unseen else "The order differs"
    raise ValueError(
        f"The feature names should match those that were passed during fit. {fault}. "
        f"X has the columns {given}, but the model was fitted on {fitted}."
    )


def as_vector(y: Any, n_samples: int) -> Array:
    """One target a row, of any type."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        raise ValueError("y has masked entries: drop those rows.")
    vector = np.asarray(y)
    if vector.shape == (n_samples, 1):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected: pass y.ravel().",
            sklearn_class("DataConversionWarning", UserWarning),
            stacklevel=2,
        )
        return vector[:, 0]
    if vector.shape != (n_samples,):
        raise ValueError(
            f"y should be a 1d array with one entry for each of the {n_samples} rows of X, "
            f"but its shape is {vector.shape}."
        )
    return vector


def as_labels(y: Any, n_samples: int) -> Array:
    """One label a row: all text, or all finite numbers, or all of some other sortable type."""
    labels = as_vector(y, n_samples)
    if labels.dtype.kind == "O" or (labels.dtype.kind == "U" and not hasattr(y, "dtype")):
        # NumPy turns the list ["a", nan] into text without a word, so look at the originals.
        kinds = set(map(type, np.asarray(y, dtype=object).ravel()))
        if all(issubclass(kind, numbers.Real | np.bool_) for kind in kinds):
            labels = np.array(labels.tolist())
        elif type(None) in kinds or len({issubclass(kind, str) for kind in kinds}) > 1:
            names = sorted(kind.__name__ for kind in kinds)
            raise ValueError(f"y has missing labels (None, NaN) or mixes types: found {names}.")
    if labels.dtype.kind in "fc":
        as_finite(labels, "y")
    return labels


def find_classes(labels: Array) -> Array:
    """The distinct labels, sorted."""
    try:
        # Asked for counts, NumPy sorts instead of hashing, which for numbers is far quicker.
        classes = (
            np.unique_counts(labels).values if labels.dtype.kind in "iu" else np.unique(labels)
        )
    except TypeError as error:
        raise ValueError(f"y has missing labels, or labels that do not sort: {error}.") from error
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()}, among the rows of positive weight: "
            "a classifier needs at least two."
        )
    fractional = classes.dtype.kind == "f" and (classes % 1).any()
    if fractional and len(classes) > max(2, min(_MOST_FRACTIONAL_CLASSES, len(labels) // 2)):
        raise ValueError(
            f"Unknown label type: y looks continuous, with {len(classes)} distinct values in "
            f"{len(labels)} rows. Use a regressor, or give the labels as text or whole numbers."
        )
    return classes
