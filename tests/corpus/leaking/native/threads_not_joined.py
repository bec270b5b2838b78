"""Each request starts a thread that never ends, and so keeps its stack.

Verdict: growing
Kept by: _active
"""

import threading
import time

never = threading.Event()
for _ in range(400):
    threading.Thread(target=never.wait, daemon=True).start()  # ALLOCATES
    time.sleep(0.005)
