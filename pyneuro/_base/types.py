"""Names for types that recur."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]

# Whatever a user may pass as X or y: an array, nested lists, a DataFrame or a sparse matrix.
Data: TypeAlias = Any
# X once it is checked: an aligned 2-D float32 or float64 array, or a CSR matrix of those types.
Matrix: TypeAlias = Any
