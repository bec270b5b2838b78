"""A Jupyter kernel keeps the result of every cell. The allocating line is in a cell.

Verdict: growing
Kept by: Out
"""

import time

from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel(kernel_name="python3")
cells = [f"a = np.random.rand(1000, {1000 + i})\na * 2" for i in range(24)]
for cell in ["import numpy as np", *cells]:
    client.execute_interactive(cell, output_hook=lambda message: None, timeout=120)
    time.sleep(0.2)
manager.shutdown_kernel()
