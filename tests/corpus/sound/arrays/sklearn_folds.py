"""A forest is fitted and dropped for each of several folds.

Verdict: not growing
"""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

rng = np.random.default_rng(0)
for _ in range(6):
    features = rng.random((4000, 8))
    ExtraTreesRegressor(25).fit(features, features.sum(axis=1)).predict(features)
