"""What the selector returns: the chosen segments, and the evidence for them."""

from dataclasses import dataclass

from covey.auto.selector.models import Model
from covey.auto.selector.outliers import Fence
from covey.engine.arrays import Floats, Labels


@dataclass(frozen=True)
class Candidate:
    """One method's best split, and why it was or was not chosen."""

    method: str
    n_clusters: int
    agreement: float  # adjusted Rand index with the chosen split
    reason: str


@dataclass(frozen=True)
class Reference:
    """A measure of the table, beside its value once each source column is shuffled alone."""

    measure: str
    observed: float
    shuffled: float


@dataclass(frozen=True)
class Selection:
    """The chosen segments, numbered from 0 in no particular order. Outliers are -1."""

    model: Model  # its `predict` gives any row a segment, however remote
    fence: Fence | None
    labels: Labels
    method: str
    n_clusters: int
    structure: str  # "strong", "weak" or "none"
    verdict: str  # the evidence for `structure`, in a sentence or two
    stability: float  # the mean of `cluster_stability`, by weight
    cluster_stability: Floats  # mean Jaccard overlap with the best match in resampled fits
    reference: Reference
    candidates: tuple[Candidate, ...]  # the chosen one first

    def predict(self, Z: Floats, n_threads: int | None = None) -> Labels:
        """Each row's segment, or -1 for an outlier. Training rows get `labels`."""
        return label_rows(self.model, self.fence, Z, n_threads)


def label_rows(model: Model, fence: Fence | None, Z: Floats, n_threads: int | None) -> Labels:
    labels = model.predict(Z, n_threads)
    if fence is not None:
        labels[fence.excludes(Z, n_threads)] = -1
    return labels
