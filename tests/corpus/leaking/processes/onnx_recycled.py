"""gunicorn replaces a leaking ONNX Runtime worker every 60 requests.

Verdict: growing
Kept by: kept
"""

import numpy as np
import serving
from fastapi import FastAPI

if __name__ == "__main__":
    serving.load("onnx_recycled:app", "--max-requests", "60", request_count=135)
else:
    session = serving.open_encoder()
    app = FastAPI()
    kept = []

    @app.get("/")
    def rerank() -> float:
        output = session.run(None, serving.make_inputs())[0]  # ALLOCATES
        kept.append(output[:, 0])
        return float(np.mean(output))
