"""The GEMM against ONNX Runtime's MatMulInteger."""

import itertools
import sys

import numpy as np
import pytest
from checkout import ROOT

sys.path.insert(0, str(ROOT / "bench"))
from gemm_contestants import OrtGemm, TenureGemm

NATIVE, RESHAPED = 1, 2


@pytest.mark.parametrize("shape", [(1, 1, 1), (1, 515, 129), (7, 33, 17), (131, 1027, 67)])
def test_uint8_results_match_onnx_runtime(build_dir, shape):
    rows, depth, columns = shape
    random = np.random.default_rng(depth)
    a = random.integers(0, 256, (rows, depth), np.uint8)
    b = random.integers(0, 256, (depth, columns), np.uint8)
    for zero_points in itertools.product((0, 121, 255), repeat=2):
        expected = OrtGemm(a, b, zero_points).run()
        for kernel in (NATIVE, RESHAPED):
            actual = TenureGemm(build_dir, a, b, zero_points, kernel).run()
            np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("kernel", [NATIVE, RESHAPED])
@pytest.mark.parametrize("weight", [-128, 127])
def test_uint8_times_int8_does_not_saturate(build_dir, kernel, weight):
    a = np.full((7, 100), 255, np.uint8)
    b = np.full((100, 33), weight, np.int8)
    assert (TenureGemm(build_dir, a, b, (0, 0), kernel).run() == 100 * 255 * weight).all()
