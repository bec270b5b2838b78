"""pyplot keeps every figure that is not closed.

Verdict: growing
Kept by: figs
"""

import io

import matplotlib
import matplotlib.pyplot as plt

matplotlib.use("Agg")
matplotlib.rcParams["figure.max_open_warning"] = 0
for step in range(30):
    figure, axes = plt.subplots()
    axes.plot([0, step, 1])
    figure.savefig(io.BytesIO(), format="raw")  # ALLOCATES
