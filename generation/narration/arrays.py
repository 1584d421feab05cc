"""The array types of the kernels. Fixed types mean one compiled version of each."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
#: Genes and indexes. Unsigned, so that compiled code need not allow for negative indexes.
Genes = NDArray[np.uint16]
