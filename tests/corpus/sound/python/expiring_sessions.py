"""Sessions of random sizes come, and go after a random number of requests.

Verdict: not growing
"""

import random
import time

random.seed(3)
sessions = {}
for now in range(800):
    sessions[now] = (now + random.expovariate(1 / 50), bytearray(random.randint(1000, 300_000)))
    sessions = {key: value for key, value in sessions.items() if value[0] > now}
    time.sleep(0.002)
