"""A table's rows in the forms that selection and explanation need."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from covey.engine.arrays import Floats
from covey.tables import Preparation


def prepared(
    preparation: Preparation, frame: pl.DataFrame, n_threads: int | None
) -> tuple[pl.DataFrame, Floats, NDArray[np.bool_]]:
    """The values in their own units, the points, and which rows have nothing observed."""
    # A frame of no columns would lose the number of rows.
    values = preparation.values(frame) if preparation.used else frame
    return values, preparation.transform(values, n_threads), preparation.unobserved(values)
