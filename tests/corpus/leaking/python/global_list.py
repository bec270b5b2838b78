"""A module's list gains a record of small objects for each request.

Verdict: growing
Kept by: history
"""

import time

history = []
for request in range(300):
    history.append([{"request": request, "word": f"word {i}"} for i in range(150)])  # ALLOCATES
    time.sleep(0.006)
