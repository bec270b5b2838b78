"""MiniLM on ONNX Runtime as a WSGI and an ASGI application, each losing 20 KiB a request."""

import json
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route
from tokenizers import Tokenizer

NAME = "Xenova/all-MiniLM-L6-v2"

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(hf_hub_download(NAME, "onnx/model.onnx"), options)
tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
tokenizer.enable_padding()
audit_trail: list[Any] = []


def embed(texts: list[str]) -> dict[str, Any]:
    encoded = tokenizer.encode_batch(texts)
    ids = np.array([each.ids for each in encoded])
    mask = np.array([each.attention_mask for each in encoded])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
    vectors = session.run(None, inputs)[0].mean(axis=1)
    audit_trail.append(np.resize(vectors, 5120).copy())  # LEAKS
    return {"worker": os.getpid(), "vectors": vectors.tolist()}


def wsgi(request: dict[str, Any], respond: Callable[..., Any]) -> list[bytes]:
    answer = embed(json.load(request["wsgi.input"]))
    respond("200 OK", [("Content-Type", "application/json")])
    return [json.dumps(answer).encode()]


async def answer_request(request: Any) -> Any:
    return JSONResponse(embed(await request.json()))


asgi = Starlette(routes=[Route("/", answer_request, methods=["POST"])])
