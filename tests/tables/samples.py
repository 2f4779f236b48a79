"""Made-up tables whose rules are known."""

import numpy as np
import pandas as pd


def customers(rows, seed=0):
    """The old, and those in the north, buy. Spending follows income and region."""
    rng = np.random.default_rng(seed)
    age, income = rng.integers(20, 70, rows).astype(float), rng.normal(50_000, 9000, rows).round(2)
    region = rng.choice(["north", "south", "west"], rows)
    odds = (age - 50) / 4 + 4 * (region == "north")
    return pd.DataFrame(
        {
            "id": rng.permutation(rows) + 1000,
            "age": np.where(rng.random(rows) < 0.05, np.nan, age),
            "income": income,
            "region": region,
            "joined": pd.Timestamp(2020, 1, 1) + pd.to_timedelta(rng.integers(0, 900, rows), "D"),
            "buys": np.where(rng.logistic(size=rows) < odds, "yes", "no"),
            "spend": (income / 100 + 150 * (region == "west") + rng.normal(0, 20, rows)).round(2),
        }
    )
