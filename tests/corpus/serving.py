"""What the corpus's services share: a small model, and gunicorn on the loopback under load."""

import contextlib
import socket
import subprocess
import sys
import time
import urllib.request

import numpy as np

WIDTH = 256


def open_encoder():
    import onnxruntime
    from onnx import TensorProto, helper, numpy_helper

    weights = numpy_helper.from_array(np.full((WIDTH, WIDTH), 0.01, np.float32), "w")
    nodes = [helper.make_node("MatMul", [f"x{i}", "w"], [f"x{i + 1}"]) for i in range(6)]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None, WIDTH])]
        for name in ("x0", "x6")
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "encoder", *ends, [weights]),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=9,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def make_inputs() -> dict[str, np.ndarray]:
    return {"x0": np.ones((8, np.random.randint(24, 64), WIDTH), np.float32)}


def load(app: str, *flags: str, request_count: int, idle_seconds: float = 0) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", app, "-k", "uvicorn.workers.UvicornWorker"]
        command += ["--bind", f"fd://{listener.fileno()}", "--timeout", "300", *flags]
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with subprocess.Popen(command, pass_fds=[listener.fileno()], cwd=sys.path[0]) as server:
            try:
                for _ in range(request_count):
                    # A worker that is being replaced may drop a connection.
                    with contextlib.suppress(ConnectionError):
                        opener.open(f"http://127.0.0.1:{listener.getsockname()[1]}/").close()
                    time.sleep(0.01)
                time.sleep(idle_seconds)
            finally:
                server.terminate()
