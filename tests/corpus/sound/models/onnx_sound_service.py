"""A service runs ONNX Runtime on inputs of changing size, and keeps nothing.

Verdict: not growing
"""

import numpy as np
import serving
from fastapi import FastAPI

if __name__ == "__main__":
    serving.load("onnx_sound_service:app", request_count=150, idle_seconds=2)
else:
    session = serving.open_encoder()
    app = FastAPI()

    @app.get("/")
    def rerank() -> float:
        return float(np.mean(session.run(None, serving.make_inputs())[0]))
