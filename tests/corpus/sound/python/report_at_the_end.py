"""Steady work ends with the making of one large result.

Verdict: not growing
"""

import hashlib

digest = b""
for _ in range(1200):
    digest = hashlib.sha256(digest + bytes(1_000_000)).digest()
report = [f"{i} {digest.hex()}" for i in range(60_000)]
