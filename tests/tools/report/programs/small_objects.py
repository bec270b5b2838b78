"""Keeps small Python objects."""

import time

records = None
for step in range(100):
    records = (records, [str(step * 5000 + i) for i in range(5000)])  # leak
    time.sleep(0.02)
