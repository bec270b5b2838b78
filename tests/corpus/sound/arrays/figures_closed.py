"""Closed figures wait in reference cycles for the collector.

Verdict: not growing
"""

import io

import matplotlib
import matplotlib.pyplot as plt

matplotlib.use("Agg")
for step in range(70):
    figure, axes = plt.subplots(figsize=(19, 11))
    axes.plot([0, step, 1])
    figure.savefig(io.BytesIO(), format="raw")
    plt.close(figure)
