"""Keeps small Python objects, which the pool never sees."""

import time

records = None
for step in range(100):
    records = (records, [str(step * 5000 + i) for i in range(5000)])
    time.sleep(0.02)
