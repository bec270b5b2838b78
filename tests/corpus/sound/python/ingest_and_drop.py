"""Each batch that is ingested is counted and dropped, and queries follow.

Verdict: not growing
"""

import json
import time

totals = [0] * 100
for batch in range(200):
    text = json.dumps([{"key": i % 100, "note": f"row {batch}:{i}"} for i in range(300)])
    rows = json.loads(text)
    for row in rows:
        totals[row["key"]] += 1
    time.sleep(0.003)
for _ in range(300):
    json.dumps([{"key": key, "total": total} for key, total in enumerate(totals * 10)])
    time.sleep(0.003)
