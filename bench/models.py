#!/usr/bin/env python3
"""What users run: pretrained models with their tokenizers, and a pandas job.

Usage: models.py NAME [SEED]. The models are downloaded from Hugging Face on first use.
Prints the same JSON line as workloads.py.
"""

import io
import random
import sys
from pydoc_data.topics import topics

from measuring import finish
from workloads import Step, measure

# English prose that comes with every Python.
WORDS = " ".join(topics.values()).split()


def draw_texts(rng: random.Random, most_texts: int, most_words: int) -> list[str]:
    length = rng.randint(most_words // 8, most_words)
    starts = (rng.randrange(len(WORDS) - length) for _ in range(rng.randint(1, most_texts)))
    return [" ".join(WORDS[start : start + rng.randint(length // 2, length)]) for start in starts]


def minilm_embed() -> tuple[Step, int]:
    """Sentence embeddings for batches of texts of changing length."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()

    def step(rng: random.Random) -> float:
        texts = draw_texts(rng, 16, 120)
        inputs = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            return float(model(**inputs).last_hidden_state.abs().mean())

    return step, 24


def gpt2_generate() -> tuple[Step, int]:
    """Greedy text generation from prompts of changing length."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    name = "distilbert/distilgpt2"
    tokenizer = AutoTokenizer.from_pretrained(name)
    model = AutoModelForCausalLM.from_pretrained(name).eval()

    def step(rng: random.Random) -> float:
        inputs = tokenizer(draw_texts(rng, 1, 120), return_tensors="pt")
        with torch.inference_mode():
            tokens = model.generate(**inputs, max_new_tokens=12, do_sample=False, pad_token_id=0)
        return len(tokenizer.decode(tokens[0]))

    return step, 10


def onnx_embed() -> tuple[Step, int]:
    """The same encoder on ONNX Runtime, with its default options."""
    import numpy as np
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    name = "Xenova/all-MiniLM-L6-v2"
    session = onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(512)

    def step(rng: random.Random) -> float:
        encoded = tokenizer.encode_batch(draw_texts(rng, 16, 120))
        ids = np.array([each.ids for each in encoded])
        mask = np.array([each.attention_mask for each in encoded])
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
        return float(np.abs(session.run(None, inputs)[0]).mean())

    return step, 24


def resnet_classify() -> tuple[Step, int]:
    """ResNet-50 on batches of pictures of changing size, with its own preprocessing."""
    import numpy as np
    import torch
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    name = "microsoft/resnet-50"
    processor = AutoImageProcessor.from_pretrained(name)
    model = AutoModelForImageClassification.from_pretrained(name).eval()
    draw = np.random.default_rng(0)

    def step(rng: random.Random) -> float:
        shapes = [(rng.randint(300, 1200), 900, 3) for _ in range(rng.randint(1, 4))]
        pictures = [draw.integers(0, 256, shape, dtype=np.uint8) for shape in shapes]
        with torch.inference_mode():
            return float(model(**processor(pictures, return_tensors="pt")).logits.abs().mean())

    return step, 14


def tokenize() -> tuple[Step, int]:
    """Long documents through a tokenizer alone, where small objects do all the work."""
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    name = "cross-encoder/ms-marco-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))

    def step(rng: random.Random) -> float:
        return sum(len(each.tokens) for each in tokenizer.encode_batch(draw_texts(rng, 32, 3000)))

    return step, 40


def pandas_parquet() -> tuple[Step, int]:
    """A frame with text keys through Parquet, then grouped and turned into records."""
    import numpy as np
    import pandas as pd

    draw = np.random.default_rng(0)

    def step(rng: random.Random) -> float:
        count = rng.randint(50_000, 400_000)
        columns = {f"x{i}": draw.integers(0, 99, count) / 3 for i in range(8)}
        frame = pd.DataFrame({"key": draw.integers(0, count // 20, count).astype(str), **columns})
        totals = pd.read_parquet(io.BytesIO(frame.to_parquet())).groupby("key").sum()
        return float(sum(row["x0"] for row in totals.to_dict("records")))

    return step, 12


MODELS = {
    f.__name__.replace("_", "-"): f
    for f in (minilm_embed, gpt2_generate, onnx_embed, resnet_classify, tokenize, pandas_parquet)
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in MODELS:
        sys.exit(f"usage: models.py {{{'|'.join(MODELS)}}} [SEED]")
    finish(measure(MODELS[sys.argv[1]], int(sys.argv[2]) if sys.argv[2:] else 1))
