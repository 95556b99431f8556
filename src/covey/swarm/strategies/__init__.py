"""Strategies: frozen settings and a generator of candidates. None of them touches the data."""

from importlib import import_module

from covey.engine.checks import check_choice
from covey.swarm.driver import Searcher

STRATEGIES = {
    "abc": "bees.BeeColony",
    "annealed-pso": "annealed_pso.AnnealedSwarm",
    "bacteria": "bacteria.BacterialForaging",
    "bat": "bat.Bats",
    "bfgsa": "flock_gsa.FlockingGravity",
    "butterfly": "butterfly.Butterflies",
    "cat": "cat.CatSwarm",
    "chicken": "chicken.ChickenFlock",
    "cuckoo": "cuckoo.CuckooSearch",
    "evolution": "evolution.EvolutionStrategy",
    "firefly": "firefly.Fireflies",
    "fish": "fish.FishSchool",
    "foa": "fruit_fly.FruitFlies",
    "frog": "frog.LeapingFrogs",
    "genetic": "genetic.Genetic",
    "grey-wolf": "grey_wolf.GreyWolves",
    "gsa": "gsa.Gravity",
    "gsa-km": "seeded_gsa.SeededGravity",
    "igsakhm": "harmonic_gsa.AlternatingGravity",
    "immune": "immune.ClonalSelection",
    "improved-gsa": "improved_gsa.ImprovedGravity",
    "pso": "pso.ParticleSwarm",
    "restarts": "restarts.Restarts",
    "spider": "spider.SocialSpiders",
}


def named(name: str, **settings: object) -> Searcher:
    """The strategy called `name`, with any of its settings changed."""
    module, _, kind = STRATEGIES[check_choice(name, "strategy", STRATEGIES)].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), kind)(**settings)
