"""A database on disk grows, and SQLite's cache of pages stops at its bound.

Verdict: not growing
"""

import sqlite3
import tempfile
import time

with tempfile.TemporaryDirectory() as folder:
    connection = sqlite3.connect(f"{folder}/events.db", isolation_level=None)
    connection.executescript("pragma cache_size=-8000; pragma synchronous=off; create table t(x)")
    for _ in range(300):
        connection.execute("insert into t values (randomblob(100000))")
        time.sleep(0.005)
