"""Connections to SQLite are never closed, and each has a cache of pages in C.

Verdict: growing
Kept by: connections
"""

import sqlite3
import time

connections = []
for _ in range(150):
    connection = sqlite3.connect(":memory:")
    connection.execute("create table t as select randomblob(200000)")  # ALLOCATES
    connections.append(connection)
    time.sleep(0.01)
