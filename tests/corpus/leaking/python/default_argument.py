"""A mutable default argument gathers the tokens of every call.

Verdict: growing
Kept by: tokens
"""

import time

TEXT = "the quick brown fox jumps over the lazy dog " * 100


def tokenize(text: str, tokens: list[str] = []) -> list[str]:  # noqa: B006
    tokens += text.split()  # ALLOCATES
    return tokens


for _ in range(300):
    tokenize(TEXT)
    time.sleep(0.005)
