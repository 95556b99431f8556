"""Segment a messy customer table, write the report, and label next month's customers."""

from pathlib import Path

import numpy as np
import polars as pl

import covey


def customers(n, seed):
    """Three kinds of customer, with an ID, money as text, gaps and an outcome."""
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    spend = rng.lognormal(np.log([300, 1500, 5000])[kind], 0.35)
    age = rng.normal(np.array([26, 58, 41])[kind], 5).round()
    usual_channel = np.array(["app", "shop", "web"])[kind]
    return pl.DataFrame(
        {
            "customer": [f"C{seed}{i:05d}" for i in range(n)],
            "age": np.where(rng.random(n) < 0.04, np.nan, age),
            "yearly spend": [f"${amount:,.2f}" for amount in spend],
            "orders": rng.poisson(np.array([9, 4, 30])[kind]),
            "channel": np.where(rng.random(n) < 0.95, usual_channel, "web"),
            "left": np.where(rng.random(n) < np.array([0.3, 0.1, 0.03])[kind], "yes", "no"),
        }
    )


table = customers(2000, seed=1)
model = covey.AutoCluster(describe=["left"], min_size=0.05, random_state=0).fit(table)

facts = model.explain(table)
print(facts["verdict"]["headline"])
for segment in facts["segments"]:
    print(f"{segment['cluster']}: {segment['name']} ({segment['share']:.0%})")
    print(f"   {segment['rule']['text']}")
Path("customers.html").write_text(model.report(table, "Customers"), encoding="utf-8")
covey.save(model, "customers.covey")

# Next month, someone exports the ages in months.
next_month = customers(500, seed=2).with_columns(pl.col("age") * 12)
assignment = covey.load("customers.covey").assign(next_month)
print(*assignment.warnings, sep="\n")
print(f"{assignment.unusual.sum()} of {len(next_month)} rows are unusual")
