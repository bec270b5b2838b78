"""Encodings are kept, whose memory is Rust's.

Verdict: growing
Kept by: encoded
"""

import time

from tokenizers import Tokenizer, models, pre_tokenizers

tokenizer = Tokenizer(models.WordLevel({f"w{i}": i for i in range(100)}, unk_token="w0"))
tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
TEXT = " ".join(f"w{i % 100}" for i in range(400))
encoded = []
for _ in range(300):
    encoded.append(tokenizer.encode(TEXT))  # ALLOCATES
    time.sleep(0.005)
