"""A cache holds its values weakly.

Verdict: not growing
"""

import time
import weakref


class Page:
    def __init__(self, number: int) -> None:
        self.lines = [f"{number} {i}" for i in range(2000)]


pages = weakref.WeakValueDictionary()
for number in range(300):
    pages[number] = current = Page(number)
    time.sleep(0.005)
