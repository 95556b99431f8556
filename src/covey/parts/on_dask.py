"""Parts that Dask computes. Nothing imports this module until it is given a Dask object."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler

from covey.engine.checks import check_weights, is_dask
from covey.parts.base import Part, Parts, in_turn

_ROOM = 0.25  # the share of the workers' memory that a fit may fill with its rows
_FILE_WAVE = 256


@dataclass(frozen=True)
class DaskParts(Parts):
    """Parts whose items may be delayed. Dask schedules the passes, and redoes lost work."""

    wave: int | None = None  # parts to compute at once; all, so that shared inputs are made once

    def kept(self, n_bytes: int) -> Self:
        client: Any = getattr(get_scheduler(), "__self__", None)
        if client is None:  # without a cluster, they would fill this process
            return self
        listed = client.scheduler_info()["workers"].values()  # only the first few
        least = min((worker["memory_limit"] or 0 for worker in listed), default=0)
        if n_bytes > _ROOM * least * len(client.nthreads()):
            return self
        held = client.persist(_delayed(partial(in_turn, self.steps), self.items))
        return replace(self, items=held, steps=())

    def _wave(self) -> int:
        return self.wave or len(self)

    def _run(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Sequence[Any]:
        return dask.compute(*_delayed(task, items))


def _delayed(task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    # As a value of its own, the task and the model in it are sent once, not once for each part.
    shared = dask.delayed([task], traverse=False)
    return [dask.delayed(_call)(shared, item) for item in items]


def _call(shared: list[Callable[[Any], Any]], item: Any) -> Any:
    return shared[0](item)


def dask_parts(X: Any, sample_weight: Any = None) -> DaskParts:
    """The partitions of a Dask array or frame, each with its weights."""
    X = _in_whole_rows(X)
    pieces = list(np.ravel(X.to_delayed()))
    weights = [None] * len(pieces) if sample_weight is None else _split(sample_weight, X)
    if len(weights) != len(pieces):
        raise ValueError(f"sample_weight has {len(weights)} partitions, but X has {len(pieces)}.")
    return DaskParts(
        [
            dask.delayed(Part)(number, rows, weights[number], f"Partition {number}")
            for number, rows in enumerate(pieces)
        ]
    )


def _in_whole_rows(X: Any) -> Any:
    if getattr(X, "ndim", None) != 2:
        raise ValueError("Expected a 2D Dask array or a Dask data frame.")
    return X.rechunk({1: -1}) if isinstance(X, da.Array) and X.numblocks[1] > 1 else X


def _split(sample_weight: Any, X: Any) -> list[Any]:
    """Weights cut where `X` is. Dask ones of unknown length must be cut there already."""
    weights = sample_weight
    if is_dask(weights) and np.isnan(_lengths(weights)).any():
        return list(np.ravel(weights.to_delayed()))
    if np.isnan(lengths := _lengths(X)).any():
        lengths = dask.compute(*map(dask.delayed(len), np.ravel(X.to_delayed())))
    if not is_dask(weights):
        weights = da.from_array(check_weights(weights, sum(lengths)))
    if weights.shape != (sum(lengths),):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {sum(lengths)} rows.")
    return list(weights.rechunk((lengths,)).to_delayed())


def _lengths(X: Any) -> tuple[Any, ...]:
    return X.chunks[0] if isinstance(X, da.Array) else (np.nan,) * X.npartitions


def lazy_rows(function: Callable[[Part], Any], X: Any, like: np.ndarray) -> Any:
    """A Dask array of `function(part)`, whose rows have the shape and type of `like`'s."""
    parts = dask_parts(X)
    pieces = zip(_delayed(function, parts.items), _lengths(X), strict=True)
    return da.concatenate(
        [
            da.from_delayed(piece, (rows, *like.shape[1:]), like.dtype, like)
            for piece, rows in pieces
        ]
    )


def on_workers(parts: Parts) -> DaskParts:
    """Parts that are read from files, to be read by the workers instead."""
    items = [dask.delayed(item, traverse=False) for item in parts.items]
    return DaskParts(items, parts.steps, None, parts.progress, _FILE_WAVE)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Make the scheduler at `address` Dask's default, with its failures as plain errors."""
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise ValueError(f"No Dask scheduler answers at {address} ({error}).") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise ValueError(f"The scheduler at {address} has had no worker for 60 s.") from None
        try:
            yield
        except KilledWorker:
            raise ValueError(
                "Workers keep dying on the same part. Give them more memory."
            ) from None
        except CancelledError as error:
            raise ValueError(f"The scheduler at {address} dropped the work ({error}).") from None
