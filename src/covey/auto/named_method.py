"""A catalogue method, made ready for prepared points."""

from typing import Any

from covey.catalogue import make
from covey.tables import Preparation


def named_method(name: str, preparation: Preparation, n_threads: int | None) -> Any:
    return make(name, n_threads=n_threads)
