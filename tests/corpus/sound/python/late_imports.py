"""Modules are imported as features are first used, up to the end.

Verdict: not growing
"""

import importlib
import time
import zlib

for name in ("decimal", "asyncio", "xml.dom.minidom", "unittest", "numpy", "scipy.linalg"):
    for _ in range(40):
        zlib.compress(bytes(200_000))
        time.sleep(0.005)
    importlib.import_module(name)
