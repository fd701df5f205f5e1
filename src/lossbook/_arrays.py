"""Turn what people pass in into NumPy arrays, or say why that cannot be done."""

import math
import numbers
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lossbook._blocks import map_blocks

Array = NDArray[Any]


def as_numbers(x: ArrayLike, name: str) -> Array:
    """Return a non-empty array of booleans, integers or floats, without a copy if possible."""
    if type(x) is not np.ndarray:
        if isinstance(x, np.ma.MaskedArray):
            raise ValueError(
                f"{name} is a masked array, and its mask would be ignored. "
                f"Drop the masked samples, or pass {name}.filled(...) and give them zero weight."
            )
        if hasattr(x, "toarray"):
            raise TypeError(f"{name} is sparse, which is not supported. Pass {name}.toarray().")
        try:
            x = np.asarray(x)
        except ValueError as error:
            raise ValueError(f"{name} has rows of different lengths. Make them equal.") from error
    if x.size == 0:
        raise ValueError(f"{name} is empty: its shape is {x.shape}. Pass at least one sample.")
    if x.dtype.kind in "fiub":
        return x
    if x.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is {x.dtype}. Pass real numbers.")
    if x.dtype.kind != "O":
        raise ValueError(f"{name} holds {x.flat[0]!r}, not a number. Encode it as numbers.")
    for item in x.flat:
        if isinstance(item, str | bytes):
            raise ValueError(f"{name} holds the string {item!r}. Encode it as numbers.")
        if item is None or type(item).__name__ == "NAType":  # pandas.NA
            raise ValueError(f"{name} holds a missing value ({item}, like NaN). Drop or fill it.")
    try:
        return x.astype(np.float64)
    except TypeError as error:
        raise TypeError(f"{name} must hold real numbers: {error}.") from error


def as_floats(x: ArrayLike, name: str) -> Array:
    """Return float32 as it is and all else as float64. It may be the caller's own array.

    The values are not looked at: see `require_finite` and `require_no_nan`.
    """
    x = as_numbers(x, name)
    return x.astype(float_type(x), copy=False)


def as_weights(sample_weight: ArrayLike | None, n: int) -> Array:
    """Return n finite, non-negative float64 weights, not all zero. None gives ones."""
    if sample_weight is None:
        return np.ones(n)
    return checked_weights(sample_weight, n)[0].astype(np.float64, copy=False)


def checked_weights(sample_weight: ArrayLike, n: int) -> tuple[Array, float]:
    """Validate n weights. Return them with their type left alone, and the heaviest."""
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape != (n,) and (weights.ndim, n) != (0, 1):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but there are {n} samples. "
            f"Pass one weight a sample, shape ({n},)."
        )
    lightest, heaviest = smallest(weights), largest(weights)
    if not (lightest >= 0 and heaviest < math.inf):
        bad = ~((weights >= 0) & np.isfinite(weights))
        refuse(weights, bad, "sample_weight", "Weights must be finite and non-negative.")
    if heaviest == 0:
        raise ValueError("sample_weight is all zero. Give at least one sample a positive weight.")
    return weights.reshape(n), heaviest


def as_parameter(value: object, name: str) -> float:
    """Return a finite Python float, which, unlike a NumPy one, leaves float32 arrays float32."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} is {value!r}. Pass one real number.")
    if not math.isfinite(value):
        raise ValueError(f"{name} is {value}. Pass a finite number.")
    return float(value)


def float_type(x: Array) -> type[np.floating[Any]]:
    """The precision in which to compute with x."""
    return np.float32 if x.dtype.type is np.float32 else np.float64


def smallest(x: Array) -> float:
    """The minimum, or NaN if x holds one. On short arrays argmin is much quicker than min."""
    value: float = x.item(x.argmin()) if x.size < 1024 else x.min().item()
    return value


def largest(x: Array) -> float:
    """The maximum, or NaN if x holds one."""
    value: float = x.item(x.argmax()) if x.size < 1024 else x.max().item()
    return value


def require_no_nan(x: Array, name: str) -> None:
    """Raise if x holds a NaN."""
    if math.isnan(largest(x)):
        refuse(x, np.isnan(x), name, "Drop that sample, or mend the step that produced it.")


def require_finite(x: Array, name: str) -> None:
    """Raise if x holds a NaN or an infinity."""
    table = np.atleast_1d(x.T if x.flags.f_contiguous else x)  # Read in the order of memory.
    if not all(map_blocks(lambda rows: np.isfinite(table[rows]).all(), len(table), table[0].size)):
        refuse(x, ~np.isfinite(x), name, "It must be finite: drop or fill that sample.")


def require_distributions(p: Array, name: str) -> None:
    """Raise unless p holds probabilities that sum to 1 along its last axis."""
    if not (smallest(p) >= 0 and largest(p) <= 1):
        advice = "Probabilities lie in [0, 1]: divide counts by their sum, or softmax raw scores."
        refuse(p, ~((p >= 0) & (p <= 1)), name, advice)
    totals = np.asarray(np.einsum("...k->...", p, dtype=np.float64))
    # Loose enough for probabilities that were once float32.
    if smallest(totals) < 1 - 1e-5 or largest(totals) > 1 + 1e-5:
        advice = f"A distribution sums to 1: pass {name} / {name}.sum(axis=-1, keepdims=True)."
        refuse(totals, abs(totals - 1) > 1e-5, f"The sum of {name}", advice)


def require_aligned(**arguments: object) -> None:
    """Raise if pandas objects are labelled differently: pairing by position might be wrong."""
    tables: list[tuple[str, Any]] = [(k, v) for k, v in arguments.items() if hasattr(v, "iloc")]
    for name, table in tables[1:]:
        first_name, first = tables[0]
        if len(first) == len(table) and not first.index.equals(table.index):
            raise ValueError(
                f"{first_name} and {name} have different pandas indexes. Pair them by label with "
                f"{name}.reindex({first_name}.index), or by position with {name}.to_numpy()."
            )
        ours, theirs = list(getattr(first, "columns", ())), list(getattr(table, "columns", ()))
        if ours != theirs and set(ours) == set(theirs):
            raise ValueError(
                f"{first_name} has the columns {ours}, but {name} has them in the order {theirs}. "
                f"Pass {name}[{first_name}.columns]."
            )


def refuse(x: Array, bad: Array, name: str, advice: str) -> NoReturn:
    """Raise a ValueError that shows the first bad entry of x."""
    index = np.unravel_index(np.argmax(bad), x.shape)
    found = "NaN" if np.isnan(x[index]) else str(x[index])
    place = f" at position {', '.join(map(str, index))}" if index else ""
    raise ValueError(f"{name} is {found}{place}. {advice}")
