"""What the estimators on the driver share: a problem, a budget, a search and a finish."""

from typing import Any, NamedTuple, Self

import numpy as np

from covey.centres.base import CentreClusterer
from covey.centres.objectives import (
    CentreObjective,
    Fuzzy,
    Harmonic,
    SquaredError,
    SumOfDistances,
)
from covey.centres.population import match
from covey.engine.arrays import Floats, Indices
from covey.engine.checks import (
    check_choice,
    check_count,
    check_n_clusters,
    check_number,
    check_weights,
    make_rng,
)
from covey.swarm.budget import Budget, default_evaluations
from covey.swarm.driver import CONVERGED, Run, Searcher
from covey.swarm.finishing import finish
from covey.swarm.problem import Problem

OBJECTIVES = ("sse", "distance", "fuzzy", "harmonic", "medoid")

# For each `refine`: local steps on the first agents, and on every later candidate.
_STEPS = {True: (2, 2), "start": (CONVERGED, 0), "end": (0, 0), False: (0, 0)}


class Plan(NamedTuple):
    """The settings that make an estimator one method rather than another."""

    strategy: Searcher
    objective: str = "sse"
    refine: bool | str = False
    init: Any = "auto"
    m: float = 2.0
    p: float = 3.0

    def cost(self) -> tuple[CentreObjective, float]:
        """The objective, and the power of the data's unit in which its values come."""
        name = check_choice(self.objective, "objective", OBJECTIVES)
        if name == "fuzzy" and check_number(self.m, "m", 1) > 1:
            return Fuzzy(float(self.m)), 2
        if name == "harmonic":
            return Harmonic(check_number(self.p, "p", 2)), self.p
        return (SumOfDistances(), 1) if name in ("distance", "medoid") else (SquaredError(), 2)


class SwarmEstimator(CentreClusterer):
    """Base of the estimators that search for a given number of centres."""

    n_clusters: int
    max_evaluations: int | None
    time_limit: float | None
    random_state: Any

    def _plan(self) -> Plan:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        rows = self._training_rows(X).astype(np.float64, copy=False)
        k, plan = check_n_clusters(self.n_clusters, len(rows)), self._plan()
        if not isinstance(plan.refine, bool | np.bool_ | str) or plan.refine not in _STEPS:
            raise ValueError(f"refine must be True, False, 'start' or 'end', not {plan.refine!r}.")
        budget, rng = Budget(self.max_evaluations, self.time_limit), make_rng(self.random_state)
        weights = self._counted(rows, check_weights(sample_weight, len(rows)), k, rng)
        (objective, degree), medoids = plan.cost(), plan.objective == "medoid"
        problem = Problem(
            rows, weights, k, objective, rng, medoids=medoids, n_threads=self.n_threads
        )

        budget.plan(default_evaluations(*problem.rows.shape, k), finishing=bool(plan.refine))
        starts = self._first_agents(plan, rows, problem, budget, rng)
        run = Run(problem, budget, rng, _STEPS[plan.refine][1], bool(plan.refine))
        if len(problem.rows) > k:
            run.drive(plan.strategy, starts, _STEPS[plan.refine][0])
            best = problem.centres(run.best[None])
            chosen = problem.medoid_rows(best)[0] if medoids else None
        else:  # each distinct row is a centre, and there is nothing to search for
            chosen = np.arange(k) % len(problem.rows)

        steps = budget.spare if plan.refine else 0
        if chosen is None:
            centres = problem.origin + problem.unit * best[0]
        else:
            chosen = problem.sources[chosen]
            if medoids and steps and len(problem.rows) > k:
                chosen, budget.used = self._swapped(rows, weights, chosen, rng), budget.used + 1
            centres, steps = rows[chosen], 0
        centres, labels, self.objective_, n_iter = finish(
            objective, rows, weights, centres, steps, self.n_threads
        )
        self.n_evaluations_ = budget.used + n_iter
        self._store_history(run.history, np.float64(problem.unit) ** degree)
        if given := not (isinstance(plan.init, str) or callable(plan.init)):
            order = match(np.asarray(plan.init, float), centres)
            centres, labels = centres[order], order.argsort().astype(np.int32)[labels]
        self._store_centres(centres, rows, weights, labels=labels, keep_order=given)
        if medoids:
            self.medoid_indices_ = np.array(
                [(rows == centre).all(axis=1).argmax() for centre in self.cluster_centers_]
            )
        return self

    def _counted(self, X: Floats, weights: Floats, k: int, rng: np.random.Generator) -> Floats:
        """The weights that the search sees."""
        return weights

    def _first_agents(
        self, plan: Plan, X: Floats, problem: Problem, budget: Budget, rng: np.random.Generator
    ) -> Floats:
        count = check_count(getattr(plan.strategy, "population", 30), "population")
        agents, init = problem.sample(count, rng), plan.init
        if isinstance(init, str) and init == "auto":
            init = "k-means++" if _STEPS[plan.refine][1] else "random"
        if not (isinstance(init, str) and init == "random"):
            start = self._starts(init, X[problem.sources], problem.k, problem.weights)
            seeded = count if isinstance(init, str) or callable(init) else 1
            for agent in range(min(seeded, 1 if len(problem.rows) <= problem.k else count)):
                agents[agent] = problem.points((start(rng)[None] - problem.origin) / problem.unit)
                if budget.progress > 0.25:  # by the clock, since nothing is evaluated yet
                    break
        # The last bits change with the data's origin and unit, and some searches are chaotic.
        return np.round(agents * 2**30) / 2**30

    def _swapped(
        self, X: Floats, weights: Floats, medoids: Indices, rng: np.random.Generator
    ) -> Indices:
        from covey.centres.medoids.kmedoids import KMedoids

        pam = KMedoids(
            len(medoids), effort="swap", init=medoids, random_state=rng, n_threads=self.n_threads
        )
        return pam.fit(X, sample_weight=weights).medoid_indices_

    def _store_history(self, history: list[tuple[int, float]], scale: float) -> None:
        if history and history[-1][0] == self.n_evaluations_:
            history.pop()
        counts, costs = np.array([*history, (self.n_evaluations_, 0)], float).T
        self.history_evaluations_ = counts.astype(np.intp)
        # Costs on a sample are estimates, and may fall short of the final cost on all rows.
        self.history_ = np.maximum(costs * scale, self.objective_)
