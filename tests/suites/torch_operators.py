"""Runs each operator of PyTorch's own database on its samples, and reports a digest of the results.

test_suites.py hands this file to pytest, and compares the digests.
"""

import hashlib

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves

# The "empty" family returns whatever its memory held.
OPERATORS = [
    each for each in op_db if each.supports_dtype(torch.float32, "cpu") and "empty" not in each.name
]


@pytest.mark.parametrize("operator", OPERATORS, ids=lambda each: each.full_name)
def test_operator(operator, record_property):
    torch.manual_seed(0)
    digest = hashlib.sha256()
    for sample in operator.sample_inputs("cpu", torch.float32):
        for value in tree_leaves(operator(sample.input, *sample.args, **sample.kwargs)):
            plain = value.to_dense().tolist() if isinstance(value, torch.Tensor) else value
            digest.update(repr(plain).encode())
    record_property("digest", digest.hexdigest())
