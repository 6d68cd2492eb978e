"""The kinds of array that stages exchange."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
"""An array of numbers."""
type Ints = NDArray[np.integer[Any]]
"""An array of whole numbers."""
type Bools = NDArray[np.bool_]
"""An array of truth values."""


def read_only(array: Any) -> Any:
    # Stages share their inputs across models and threads, so none may write to them.
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def taken(optional: Any, rows: Ints | Bools | slice) -> Any:
    return None if optional is None else optional[rows]
