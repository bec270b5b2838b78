"""A leaking service is killed, as by a container's limit.

Verdict: growing
Kept by: sessions
"""

import os
import signal
import time

sessions = {}
for user in range(300):
    sessions[user] = {str(i): float(i) for i in range(500)}  # ALLOCATES
    time.sleep(0.005)
os.kill(os.getpid(), signal.SIGKILL)
