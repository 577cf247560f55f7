"""Holds the intervals and tests of `report --json` against statsmodels and SciPy.

Usage: statistics_check.py RUNS.csv REPORT.json
"""

import json
import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.proportion import proportion_confint


def interval(runs):
    share, sizes = runs.passed.mean(), runs.groupby("task").size()
    size = least = sizes.sum() ** 2 / (sizes**2).sum()
    if 0 < share < 1:
        clusters = {"groups": pd.factorize(runs.task)[0]}
        fit = sm.OLS(runs.passed.to_numpy(float), np.ones(len(runs)))
        low, high = fit.fit(cov_type="cluster", cov_kwds=clusters, use_t=True).conf_int()[0]
        # How many independent runs would give an interval of that width.
        size = share * (1 - share) * (2 * stats.norm.ppf(0.975) / (high - low)) ** 2
        size = stats.hmean([size, least], weights=[len(sizes), 2])
    size = np.clip(size, least, len(runs))
    return proportion_confint(share * size, size, method="wilson")


def p_value(first, second):
    pairs = first.merge(second, on=["task", "seed", "repeat"])
    if pairs.task.is_unique:
        only = [(pairs.passed_x > pairs.passed_y).sum(), (pairs.passed_x < pairs.passed_y).sum()]
        return mcnemar([[0, only[0]], [only[1], 0]], exact=True).pvalue
    leads = (pairs.passed_x - pairs.passed_y).groupby(pairs.task).sum().to_numpy()
    return stats.permutation_test((leads,), np.sum, permutation_type="samples").pvalue


runs = pd.read_csv(sys.argv[1]).query("outcome != 'quarantined'")
runs["passed"] = (runs.outcome == "passed").astype(int)
with open(sys.argv[2]) as file:
    report = json.load(file)


def of(split, model):
    return runs[(runs.split == split) & (runs.model == model)]


for group in report["groups"]:
    found = group["intervals"]["pass_at_3"]
    expected = interval(of(group["split"], group["model"]))
    np.testing.assert_allclose([found["low"], found["high"]], expected, atol=1e-6)
for pair in report["comparisons"]:
    expected = p_value(of(pair["split"], pair["first"]), of(pair["split"], pair["second"]))
    np.testing.assert_allclose(pair["p_value"], expected)
print(len(report["groups"]), "intervals and", len(report["comparisons"]), "tests agree")
