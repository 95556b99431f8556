"""How far to trust a split, and why it was chosen, in words for someone who must defend it."""

from typing import NamedTuple

import numpy as np
from sklearn.metrics import adjusted_rand_score

from covey.auto.selector.choosing import Contest
from covey.auto.selector.models import CENTRES, DENSITY, MIXTURE, TREE, Split
from covey.auto.selector.result import Candidate, Reference
from covey.auto.selector.rules import CONVINCING, PARTED
from covey.centres.kmeans import kmeans
from covey.engine.arrays import Floats, Indices
from covey.selection.references import shuffled
from covey.selection.stability import resampled_overlap

_STABLE = 0.75
_RESAMPLES = {CENTRES: 8, MIXTURE: 5}  # the others are slower to refit
_FEWEST_RESAMPLES = 3
_CLEAR_GAP = 0.15  # in the logarithm of the error, against the shuffled table

_WON = {
    CENTRES: "No more intricate method does better, so each row goes to the nearest average.",
    MIXTURE: "The segments overlap or differ in spread, which bell curves describe best.",
    DENSITY: "The borders run where rows are scarce, whatever shape that gives the segments.",
    TREE: "The segments are chains of close rows, with the clearest gaps between them.",
}
_LOST = {
    CENTRES: "Its straight borders follow the data less well.",
    MIXTURE: "Bell curves do not describe these rows well enough.",
    DENSITY: "It found no gaps clear enough to overrule the compact segments.",
    TREE: "Its borders are no more convincing than the chosen ones.",
}
_FEWER = "One segment fewer leaves more of the differences between rows unexplained."
_MORE = "One segment more gains too little to be worth acting on separately."
_VERDICTS = {
    "strong": "Rows are clearly scarcer between the segments than inside them, and the same "
    "segments come back when the rows are resampled.",
    "weak": "The rows group more than chance would make them, but the segments are weak: {}.",
    "none": "The rows group no more tightly than the columns' own values, and their tendency to "
    "rise and fall together, would make them. The segments are weak: slices of one spread.",
}


class Verdict(NamedTuple):
    structure: str
    words: str
    stabilities: Floats
    reference: Reference


def judge(contest: Contest, split: Split, sources: Indices) -> Verdict:
    sample = contest.sample
    resamples = _RESAMPLES.get(split.method, _FEWEST_RESAMPLES)
    stabilities = resampled_overlap(
        split.labels, split.refit, resamples, sample.rng, split.k, sample.weights
    )
    reference = _against_shuffled(contest, split.k, sources)
    parted, grouped = _evidence(contest, split, reference)
    counted = split.labels >= 0
    stable = np.average(stabilities[split.labels[counted]], weights=sample.weights[counted])
    structure = "strong" if parted and stable >= _STABLE else "weak" if grouped else "none"
    fault = "they change when the rows are resampled" if parted else "some shade into each other"
    return Verdict(structure, _VERDICTS[structure].format(fault), stabilities, reference)


def _evidence(contest: Contest, split: Split, reference: Reference) -> tuple[bool, bool]:
    """Whether gaps part these segments, and whether the rows form groups of any kind."""
    winner = contest.winner
    if winner.k < 2:
        return False, False
    parted, gapped = contest.centres.parted(winner) > PARTED, False
    if contest.density:
        # A gap in measurements stands even if shuffling keeps it, as with the corners of a square.
        shaped = contest.by_density
        gapped = contest.density.landscape.level_of(2).weakest > CONVINCING
        parted |= gapped and winner.odds > 0
        parted |= gapped and shaped.odds > CONVINCING and _agree(shaped, winner) > 0.9
    elif not contest.sample.smooth_columns.size:
        # Categories make gaps by themselves, so the columns must also agree with each other.
        unexplained = np.log(np.maximum([1 - reference.shuffled, 1 - reference.observed], 1e-12))
        parted &= unexplained[0] - unexplained[1] > _CLEAR_GAP
    grouped = parted or gapped or contest.gaps[: max(winner.k, 3)].max() > contest.chance
    return parted and _agree(split, winner) > _STABLE, grouped


def _against_shuffled(contest: Contest, k: int, sources: Indices) -> Reference:
    sample = contest.sample
    X = sample.X[sample.plain]
    ones, total = np.ones(len(X)), np.square(X - X.mean(axis=0)).sum()
    shares = [
        1 - kmeans(rows, min(k, len(X)), ones, sample.rng, n_threads=sample.n_threads).cost / total
        if total
        else 0.0
        for rows in (X, shuffled(X, sources, sample.rng))
    ]
    measure = f"the share of the differences between rows that {k} compact segments account for"
    return Reference(measure, *map(float, shares))


def candidates(contest: Contest, chosen: Split, structure: str) -> tuple[Candidate, ...]:
    """The chosen split; then other methods' and the nearest other counts, the most alike first."""
    others = [
        Candidate(split.method, split.k, alike, _why_not(split, alike, chosen))
        for split in contest.tried.values()
        if split.method != chosen.method
        for alike in [_agree(split, chosen)]
    ]
    if not contest.given and contest.winner.method in (CENTRES, MIXTURE):
        for step in contest.centres.steps(chosen.k + 1)[max(1, chosen.k - 2) :]:
            if (k := len(step.centres)) != chosen.k:
                alike = _agree(contest.centres.nearest_of(step.centres), chosen)
                others.append(Candidate(CENTRES, k, alike, _FEWER if k < chosen.k else _MORE))
    won = _WON.get(chosen.method, "You asked for this method.")
    reason = f"{won} {_why_k(contest, chosen, structure)}"
    first = Candidate(chosen.method, chosen.k, 1.0, reason.strip())
    return first, *sorted(others, key=lambda other: -other.agreement)


def _why_k(contest: Contest, chosen: Split, structure: str) -> str:
    if contest.given:
        return f"You asked for {contest.given}."
    if chosen.method not in _WON or chosen.k < 2:
        return ""
    if structure == "none":
        return f"No number stands out, so {chosen.k} is only a convenient one."
    if structure == "strong" or chosen.odds > 0:
        return f"Rows thin out between these {chosen.k}; more would cut through crowded places."
    return f"Past {chosen.k}, more segments gain little that a structureless table would not."


def _why_not(split: Split, agreement: float, chosen: Split) -> str:
    if split.k < 2:
        return "It found no border worth drawing."
    if agreement > 0.9:
        return "It finds nearly the same segments, which supports them."
    if chosen.method not in _WON:
        return "Tried for comparison; it divides the rows differently."
    if split.method == DENSITY and chosen.method == TREE:
        return _LOST[TREE]
    return _LOST[split.method]


def _agree(first: Split, second: Split) -> float:
    return 1.0 if first is second else float(adjusted_rand_score(first.labels, second.labels))
