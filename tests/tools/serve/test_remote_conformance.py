"""The programs that test every device, run on the devices of a server."""

import pytest
from serving import run_on_device

CONFORMANCE = [
    f"memory/conformance/conformance_{topic}"
    for topic in ("pools", "pressure", "reuse", "lifetimes", "failures", "model", "sweep")
]
OTHERS = [
    "memory/device/test_queues",
    *(
        f"runtime/tensor/tensor_{topic}"
        for topic in ("buffer", "transfer", "tensor", "strides", "sparse")
    ),
    "runtime/tensor/tensor_scope",
]


@pytest.mark.parametrize("program", CONFORMANCE)
def test_conformance_on_host_memory(build_dir, server, program):
    run_on_device(build_dir, program, server.name)


@pytest.mark.parametrize("program", OTHERS)
def test_queues_and_tensors_on_host_memory(build_dir, server, program):
    run_on_device(build_dir, program, server.name)


@pytest.mark.parametrize("program", CONFORMANCE + OTHERS)
@pytest.mark.parametrize("device", ["opencl:0", "vulkan:0"])
def test_everything_on_a_gpu(build_dir, server, program, device):
    run_on_device(build_dir, program, f"{server.name}/{device}")
