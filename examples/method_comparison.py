"""Compare three published swarms, and one of your own, with k-means on Iris and Wine.

Run `python examples/method_comparison.py`, then open method-comparison/report.html.
"""

from sklearn.datasets import load_iris, load_wine

import covey


class ShrinkingJitter:
    """A strategy is a generator: it yields candidates and receives them scored."""

    population = 20

    def search(self, swarm, rng):
        while True:
            size = 0.1 * (1 - swarm.run.progress)
            trials = yield swarm.points + rng.normal(0, size, swarm.points.shape)
            swarm.keep_better(trials)


def main():
    sets = {"iris": load_iris(), "wine": load_wine()}
    comparison = covey.compare(
        {name: bunch.data for name, bunch in sets.items()},
        {
            "bees": "abc",
            "wolves": "grey-wolf",
            "flies with k-means": "foa-kmeans",
            "jitter": covey.SwarmClustering(strategy=ShrinkingJitter(), refine=False),
        },
        labels={name: bunch.target for name, bunch in sets.items()},
        objective="sse",
        runs=5,
        max_evaluations=2000,
        n_jobs=1,  # these runs take less time than starting worker processes
        out="method-comparison",
    )
    for data, method, best, mean in comparison.summary["data", "method", "best", "mean"].rows():
        print(f"{data:5} {method:19} best {best:12.2f}   mean {mean:12.2f}")
    print("Mean ranks:", comparison.tests["ranks"])


if __name__ == "__main__":
    main()
