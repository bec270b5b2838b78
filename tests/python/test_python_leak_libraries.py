"""no_leaks beside libraries that have pools and caches of their own."""

import pytest
from checkout import ROOT

CASES = """
    import numpy as np, pandas as pd, pyarrow as pa, pytest, serving, tokenizers, torch
    from pydoc_data.topics import topics
    TEXTS = list(topics.values())[:20]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.train_from_iterator(TEXTS, tokenizers.trainers.BpeTrainer(vocab_size=500))
    session, inputs, kept = serving.open_encoder(), serving.make_inputs(), []

    WORK = {
        "linear": lambda: torch.nn.Linear(512, 512)(torch.ones(256, 512)),
        "convolution": lambda: torch.nn.Conv2d(16, 32, 3)(torch.ones(8, 16, 64, 64)),
        "shared": lambda: torch.ones(1 << 18).share_memory_(),
        "product": lambda: np.ones((900, 900)) @ np.ones((900, 900)),
        "pandas": lambda: pd.DataFrame({"a": [f"row {i}" for i in range(50_000)]}).sort_values("a"),
        "arrow": lambda: pa.repeat(1.5, 100_000),
        "onnx": lambda: session.run(None, inputs)[0][0, 0],
        "session": serving.open_encoder,
        "tokens": lambda: [tokenizer.encode(text) for text in TEXTS],
    }

    WORK["tokens"]()  # It caches the words that it has seen.

    @pytest.mark.parametrize("name", WORK)
    def test_clean(no_leaks, name):
        WORK[name]()

    @pytest.mark.parametrize("name", WORK)
    def test_leak(no_leaks, name):
        kept.append(WORK[name]())
"""


@pytest.mark.parametrize("flags", [None, ""])
def test_their_results_leak_when_kept_and_only_then(python, flags, build_dir):
    variables = {
        "PYTHONPATH": f"{build_dir / 'python'}:{ROOT / 'tests/corpus'}",
        "ORT_DISABLE_TELEMETRY": "1",
    }
    command = ["-m", "pytest", "-q", "-p", "tenure.pytest_plugin"]
    output = python(CASES, flags=flags, module=command, env=variables).output
    assert "9 failed, 9 passed" in output and "FAILED program.py::test_clean" not in output, output
    assert "in 1 ONNX Runtime output from " in output
    assert ("781 KiB in Arrow's memory pool" if flags is None else "781 KiB in 1 block") in output
