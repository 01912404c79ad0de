"""Names for the kinds of array that the stages pass around, and the one way to compile a loop."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Bools = NDArray[np.bool_]
type Ints = NDArray[np.integer[Any]]
type Floats = NDArray[np.floating[Any]]
type Bits = NDArray[np.uint64]
type Vectors = NDArray[Any]
"""One row for each image, of any real type."""


def compiled[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """numba's `njit`: cached on disk, free of the GIL, and dividing by zero as NumPy does."""
    from numba import njit

    # Left unset, fastmath would be inherited from whichever caller is compiled first.
    defaults = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": False}
    decorator: Callable[[Function], Function] = njit(**defaults | options)
    return decorator
