"""Each request starts threads and joins them. glibc keeps some of their stacks for reuse.

Verdict: not growing
"""

import threading
import time
import zlib

for request in range(150):
    threads = [
        threading.Thread(target=zlib.compress, args=[bytes(100_000)])
        for _ in range(1 + request % 6)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    time.sleep(0.008)
