"""An index of small objects is built, and then queried.

Verdict: not growing
"""

import collections
import random

random.seed(4)
index = collections.defaultdict(list)
for document in range(3000):
    for word in random.choices(range(20_000), k=100):
        index[f"word{word}"].append((document, word))
for _ in range(40_000):
    words = [f"word{random.randrange(20_000)}" for _ in range(3)]
    sorted({document for word in words for document, _ in index.get(word, ())})
