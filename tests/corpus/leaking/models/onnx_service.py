"""A service keeps a view of each output of ONNX Runtime, and then waits for more requests.

Verdict: growing
Kept by: kept
"""

import numpy as np
import serving
from fastapi import FastAPI

if __name__ == "__main__":
    serving.load("onnx_service:app", request_count=100, idle_seconds=5)
else:
    session = serving.open_encoder()
    app = FastAPI()
    kept = []

    @app.get("/")
    def rerank() -> float:
        output = session.run(None, serving.make_inputs())[0]  # ALLOCATES
        kept.append(output[:, 0])
        return float(np.mean(output))
