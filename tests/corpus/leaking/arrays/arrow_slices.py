"""A slice of ten rows pins each Arrow column.

Verdict: growing
Kept by: previews
"""

import time

import pyarrow as pa
import pyarrow.compute as pc

prices = pa.repeat(1.5, 100_000)
previews = []
for day in range(150):
    adjusted = pc.multiply(prices, day)  # ALLOCATES
    previews.append(adjusted.slice(0, 10))
    time.sleep(0.01)
