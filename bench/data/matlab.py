"""Read one variable of a MATLAB file."""

from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BenchError


def read_mat(path: Path, variable: str) -> Any:
    """Axes of length 1 are dropped, and a struct array's fields are read by name."""
    from scipy.io import loadmat

    try:
        variables = loadmat(path, variable_names=[variable], squeeze_me=True)
    except Exception as error:  # SciPy raises whatever a damaged file happens to cause
        raise BenchError(f"Cannot read {path}: {error}. Download it again.") from None
    if variable not in variables:
        raise BenchError(f"{path} has no variable '{variable}'. It is not the published file; download it again.")
    return np.atleast_1d(variables[variable])
