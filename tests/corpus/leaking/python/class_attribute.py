"""A list that was meant for each instance belongs to the class.

Verdict: growing
Kept by: chunks
"""

import os
import time
import zlib


class Upload:
    chunks = []  # noqa: RUF012

    def receive(self) -> int:
        self.chunks.append(os.urandom(200_000))  # ALLOCATES
        return zlib.crc32(self.chunks[-1])


for _ in range(150):
    Upload().receive()
    time.sleep(0.01)
