"""Rows gather and are flushed, three times and a half.

Verdict: not growing
"""

import json
import time

rows = []
for step in range(350):
    rows.extend({"step": step, "text": f"row {i}" * 10} for i in range(300))
    if step % 100 == 99:
        json.dumps(rows)
        rows.clear()
    time.sleep(0.004)
