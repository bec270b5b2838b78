"""Each batch that is ingested stays in a list for debugging, and queries follow that never use it.

Verdict: growing
Kept by: seen
"""

import json
import time

seen, totals = [], [0] * 100
for batch in range(200):
    text = json.dumps([{"key": i % 100, "note": f"row {batch}:{i}"} for i in range(300)])
    rows = json.loads(text)  # ALLOCATES
    for row in rows:
        totals[row["key"]] += 1
    seen.append(rows)
    time.sleep(0.003)
for _ in range(300):
    json.dumps([{"key": key, "total": total} for key, total in enumerate(totals * 10)])
    time.sleep(0.003)
