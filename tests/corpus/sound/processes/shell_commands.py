"""A driver runs many brief commands.

Verdict: not growing
"""

import subprocess
import time

for _ in range(60):
    subprocess.run("seq 20000 | sort -r", shell=True, check=True, capture_output=True)
    time.sleep(0.01)
