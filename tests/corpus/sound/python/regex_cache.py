"""Every request compiles a new pattern, and the library's own cache bounds them.

Verdict: not growing
"""

import re
import time

for number in range(2000):
    re.search(f"(user|group)-{number}-[a-z]+" * 4, "user-1-abc")
    time.sleep(0.0005)
